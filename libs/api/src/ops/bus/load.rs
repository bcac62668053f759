//! Loading a bus, and measuring how the device answers.

use rigd_base::BytePattern;
use rigd_base::values::{Hex, IdNumber};
use rigd_frames::CanFrame;

use crate::ops::CanSend;
use crate::ops::prelude::*;

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CanLoad {
    /// The bus, as rig_status names it.
    pub bus: Name,
    /// The id of the frame to send: an integer or "0x…".
    pub id: IdNumber,
    /// The frame's bytes in hex, such as "01a2ff". A frame has up to 8 bytes, or 64 with `fd`.
    #[serde(default)]
    pub data: Hex,
    /// Whether the id has 29 bits.
    #[serde(default)]
    pub extended: bool,
    /// Whether it is a CAN FD frame.
    #[serde(default)]
    pub fd: bool,
    /// Send the data of an FD frame at the data bitrate.
    #[serde(default)]
    pub brs: bool,
    /// How many frames to send each second. Give this or `percent`.
    pub rate: Option<f64>,
    /// The share of the bus's time that these frames are to take, on top of other traffic.
    pub percent: Option<f64>,
    /// How long to send, such as "10s".
    pub duration: Span,
    /// By how many percent the achieved rate may fall short. The default is 5.
    pub tolerance: Option<f64>,
    /// Measure the time from each frame to an answer with this id. A 29-bit id of up to 0x7FF
    /// counts only with `extended`.
    pub response_id: Option<IdNumber>,
    /// The bytes of a right answer, such as "05 62 *". Without this, any frame is one but an
    /// invalid frame or a UDS negative response.
    pub response_data: Option<BytePattern>,
    /// A request with no response for this long is unanswered. The default is "1s".
    pub timeout: Option<Span>,
    /// How many requests may go unanswered. The default is 0.
    pub max_unanswered: Option<u64>,
    /// The limit for the median latency, such as "2ms".
    pub max_p50: Option<Span>,
    /// The limit for the 95th percentile.
    pub max_p95: Option<Span>,
    /// The limit for the 99th percentile.
    pub max_p99: Option<Span>,
    /// The limit for the slowest response.
    pub max_latency: Option<Span>,
}

/// The seconds from a request's timestamp to that of its response.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Latency {
    pub min: f64,
    pub p50: f64,
    pub p95: f64,
    pub p99: f64,
    pub max: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Responses {
    pub answered: u64,
    pub unanswered: u64,
    /// How many requests got a negative response, an invalid frame or other bytes than
    /// `response_data`. They have no part in the latency.
    #[serde(default)]
    pub wrong: u64,
    /// How many frames with the response's id came while no request was waiting.
    pub unsolicited: u64,
    /// The latency in seconds, or null if nothing was answered.
    pub latency: Option<Latency>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Loaded {
    pub summary: String,
    /// How many frames were to be sent.
    pub planned: u64,
    /// How many frames were seen on the bus.
    pub sent: u64,
    /// The rate that was asked for, in frames per second.
    pub target_rate: f64,
    /// The rate that was seen on the bus, in frames per second.
    pub rate: f64,
    /// The share of the bus's time that these frames took, or null if the bitrate is not known.
    pub percent: Option<f64>,
    /// The share of the bus's time that all traffic took.
    pub bus_percent: Option<f64>,
    /// The longest delay from a frame's time until it was on the bus, in seconds.
    pub late_max: f64,
    /// How the device answered, if `response_id` was given.
    pub responses: Option<Responses>,
    /// Spans of the run in which frames may be missing.
    pub gaps: Vec<GapView>,
    /// The position just before the first frame.
    pub cursor: Seq,
}

impl CanLoad {
    pub fn frame(&self) -> Result<CanFrame, Failure> {
        let &Self { id, extended, fd, brs, .. } = self;
        let bare = CanSend::by_name(self.bus.clone(), String::new(), Default::default());
        let send = CanSend { id: Some(id), data: self.data.clone(), extended, fd, brs, ..bare };
        send.frame().map_err(|failure| Failure {
            summary: failure.summary.replacen(CanSend::SPEC.name, Self::SPEC.name, 1),
            ..failure
        })
    }
}

impl Operation for CanLoad {
    const SPEC: Spec = Spec::bus(        "can_load",
        "Send one frame at a paced rate or share of the bus for a while, and report what was seen \
         on the bus. With `response_id`, measure latency percentiles against limits. It fails if \
         the rate falls short, a limit is passed, or nothing was measured.",
        r#"{"bus": "can0", "id": "0x7f0", "data": "0102030405060708", "percent": 10, "duration": "1s", "tolerance": 20}"#,
    )
    .on(ResourceKind::Can)
    .driving(Permission::CanWrite);
    type Response = Loaded;
    acts_on!(bus);

    fn implied_needs(&self, rig: &RigFile, bus: &Name) -> Vec<Requirement> {
        self.frame().map(|frame| Requirement::of_frame(rig, bus, &frame)).unwrap_or_default()
    }

    fn conceal(&self, rig: &RigFile, arguments: &mut serde_json::Value) {
        if let Ok(frame) = self.frame() {
            crate::secrets::conceal_in_frame(rig, &self.bus, &frame, arguments);
        }
    }

    fn check(&self) -> Result<(), Failure> {
        refuse_if(
            self.rate.is_some() == self.percent.is_some(),
            "can_load: give either `rate` or `percent`",
            "`rate` is in frames per second, and `percent` is a share of the bus's time",
        )?;
        let thresholds = [self.max_p50, self.max_p95, self.max_p99, self.max_latency, self.timeout];
        let judges = thresholds.iter().any(Option::is_some) || self.max_unanswered.is_some();
        refuse_if(
            (judges || self.response_data.is_some()) && self.response_id.is_none(),
            "can_load: without `response_id` there are no responses to judge",
            "add the id with which the device answers",
        )?;
        let seconds = |span: Span| span.0.as_secs_f64();
        let longest = limits::WAIT.as_secs_f64();
        check_within("`duration` in seconds", Some(seconds(self.duration)), 0.001..=longest)?;
        check_within("`timeout` in seconds", self.timeout.map(seconds), 0.001..=longest)?;
        check_within("`rate`", self.rate, 0.01..=limits::LOAD_RATE)?;
        check_within("`percent`", self.percent, 0.01..=100.0)?;
        check_within("`tolerance`", self.tolerance, 0.0..=99.0)?;
        self.frame().map(drop)
    }

    fn judges(&self) -> bool {
        self.response_id.is_some()
    }
}
