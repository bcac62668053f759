//! Playing a log onto a bus.

use std::collections::BTreeMap;

use rigd_base::values::IdFilter;
use rigd_signals::SignalValue;

use super::LogChannel;
use crate::ops::JobId;
use crate::ops::prelude::*;

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CanReplay {
    /// The bus, as rig_status names it.
    pub bus: Name,
    /// The log's SHA-256, from artifact_upload.
    pub artifact: ArtifactId,
    /// The bus of the log to play. The default is its only one, or the one with the same name as
    /// `bus`.
    pub log_channel: Option<LogChannel>,
    /// Take only these ids: 291, "0x123", a range "0x100-0x1ff", or an id and mask "0x100:0x700".
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub ids: Vec<IdFilter>,
    /// Leave out these ids, such as those that the device under test sends itself.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub exclude: Vec<IdFilter>,
    /// Signals to change, each to a number, a label, or an expression of `time` and of its frame's
    /// signals, such as "Speed * 2". Declared checksums are mended.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub signals: BTreeMap<String, SignalValue>,
    /// How fast to play the log, from 0.001 to 1000. At 2 it plays twice as fast as it was logged.
    /// The default is 1.
    pub speed: Option<f64>,
    /// Play the log this many times. The default is 1.
    pub repeat: Option<u32>,
    /// Play the log again and again, until job_stop.
    #[serde(default, rename = "loop")]
    pub endless: bool,
    /// A frame that cannot be sent this soon after its time is dropped, which fails the replay. The
    /// default is "250ms".
    pub max_late: Option<Span>,
    /// How long to wait for the replay's end. By default the call returns once the replay has
    /// begun.
    pub wait: Option<Span>,
}

/// What one pass of a log leaves out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Skipped {
    /// Frames of the log's other channels.
    pub other_channels: u64,
    /// Frames that `ids` or `exclude` leave out.
    pub filtered: u64,
    pub error_frames: u64,
    /// FD frames, on a bus that carries only classic ones.
    pub fd_frames: u64,
    /// Frames with an id or a length that no bus carries.
    pub invalid_frames: u64,
    /// Lines or records that cannot be read, and gaps that the log tells of.
    pub unreadable: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ReplayState {
    Playing,
    Finished,
    Stopped,
    Failed,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Replay {
    pub summary: String,
    /// The replay's job, for job_stop. At its end `timeline` gets the action `replay_ended`, with
    /// these fields.
    pub job: JobId,
    pub state: ReplayState,
    /// How many frames one pass plays.
    pub frames: u64,
    /// The seconds that one pass takes.
    pub duration: f64,
    /// What one pass leaves out.
    pub skipped: Skipped,
    /// How many frames have been seen on the bus.
    pub sent: u64,
    /// How many frames were not sent, because they were more than `max_late` behind.
    pub dropped: u64,
    /// How many frames were queued, and not seen on the bus.
    pub unconfirmed: u64,
    /// The mean delay from a frame's time until it was on the bus, in seconds.
    pub late_mean: f64,
    /// The longest delay from a frame's time until it was on the bus, in seconds.
    pub late_max: f64,
    /// The position just before the first frame.
    pub cursor: Seq,
}

impl Replay {
    /// The audit trail's name for the last report of a replay.
    pub const ENDED: &str = "replay_ended";
}

impl Operation for CanReplay {
    const SPEC: Spec = Spec::bus(        "can_replay",
        "Play a CAN log (candump, ASC, BLF, TRC, pcap, pcapng or MCAP) onto a bus with its own \
         timing, as a job. It reports what it skips and how late it runs.",
        r#"{"bus": "can0", "artifact": "0000000000000000000000000000000000000000000000000000000000000000", "wait": "10s"}"#,
    )
    .on(ResourceKind::Can)
    .driving(Permission::CanWrite)
    .with_local_file(LocalFile::Artifact);
    type Response = Replay;
    acts_on!(bus);

    fn check(&self) -> Result<(), Failure> {
        refuse_if(
            self.endless && self.repeat.is_some(),
            "`loop` and `repeat` both say how often to play",
            "give only one",
        )?;
        check_within("`speed`", self.speed, 0.001..=1000.0)?;
        check_count("`repeat`", self.repeat, limits::REPLAY_PASSES)?;
        check_wait("`wait`", self.wait)?;
        let max_late = self.max_late.map(|late| late.0.as_secs_f64());
        check_within("`max_late` in seconds", max_late, 0.001..=300.0)?;
        check_at_most("the number of `signals`", self.signals.len(), limits::SEND_SIGNALS)?;
        check_at_most("the number of `ids`", self.ids.len(), limits::ID_FILTERS)?;
        check_at_most("the number of `exclude`", self.exclude.len(), limits::ID_FILTERS)
    }
}
