//! Reading and sending CAN frames.

use std::collections::BTreeMap;

use rigd_base::text::{printable, shortened};
use rigd_base::values::{Hex, IdFilter, IdNumber};
use rigd_frames::{CanFrame, CanId, FrameFormat};
use rigd_signals::catalog::{Catalog, FoundMessage};
use rigd_signals::{EncodeError, Message, SignalValue};

use super::Confirmation;
use super::prelude::*;
use crate::view::FrameView;

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CanRead {
    /// The bus, as rig_status names it.
    pub bus: Name,
    /// How far to look back, such as "2s". With no `since` or `cursor`, the read covers the last
    /// second but no earlier test, or starts now if there is a `wait`.
    pub since: Option<Span>,
    /// Start at this time, written as for `find`.
    pub from: Option<Moment>,
    /// Stop at this time.
    pub to: Option<Moment>,
    /// Go on from an earlier result's cursor.
    pub cursor: Option<Seq>,
    /// How long to wait for a first matching frame if there is none yet.
    pub wait: Option<Span>,
    /// The most frames to return, oldest first. The default is 200, or as many as fit in 40 kB.
    pub limit: Option<usize>,
    /// Take only these ids: 291, "0x123", a range "0x100-0x1ff", or an id and mask "0x100:0x700".
    #[serde(default)]
    pub ids: Vec<IdFilter>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct CanFrames {
    pub summary: String,
    pub frames: Vec<FrameView>,
    /// Spans of this read in which frames may be missing.
    pub gaps: Vec<GapView>,
    /// Whether there is more to read from `cursor` already.
    pub truncated: bool,
    /// Where the next read goes on.
    pub cursor: Seq,
}

impl Operation for CanRead {
    const SPEC: Spec = Spec::bench(
        "can_read",
        "Read CAN frames from the recording, which is always on, decoded if the bus has a DBC.",
        r#"{"bus": "can0", "since": "1s", "ids": ["0x100"], "limit": 10}"#,
    )
    .on(ResourceKind::Can)
    .shorthand("bus")
    .explaining(&["ids"]);
    type Response = CanFrames;

    fn check(&self) -> Result<(), Failure> {
        check_one_start(self.since, self.cursor)?;
        check_bounds(self.since, Bounds { from: self.from, to: self.to }, self.wait.is_some())?;
        check_wait("`wait`", self.wait)?;
        check_count("`limit`", self.limit, limits::RESULT_ITEMS)?;
        check_at_most("the number of `ids`", self.ids.len(), limits::ID_FILTERS)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CanSend {
    /// The bus, as rig_status names it.
    pub bus: Name,
    /// The frame's id, as an integer or "0x…". Give this or `message`.
    pub id: Option<IdNumber>,
    /// A message of the bus's DBC, which then decides the id, length and format. `Tyre@0x31` sends a
    /// J1939 message from that address.
    pub message: Option<String>,
    /// A physical value or a label for each signal of `message`. The other signals take their start
    /// values, or the counter and checksum that the rig file declares.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub signals: BTreeMap<String, SignalValue>,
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
    /// Whether it is a remote frame, which has no data.
    #[serde(default)]
    pub remote: bool,
    /// The length that a remote frame asks for.
    pub dlc: Option<u8>,
    /// Send the frame this many times, as fast as the bus takes it. The default is 1.
    pub count: Option<u32>,
    /// How long the bus may make no progress before the call fails. The default is "1s".
    pub timeout: Option<Span>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct CanSent {
    pub summary: String,
    /// How many frames were seen on the bus, as far as `confirmed` goes.
    pub sent: u32,
    /// How far this bus can confirm a frame.
    #[serde(default)]
    pub confirmed: Confirmation,
    /// The bytes that the signals of `message` came to, in hex.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub data: Option<String>,
    /// The position just before the first frame. Read from it to see what followed.
    pub cursor: Seq,
}

/// What `encode` makes of a message with these `signals`.
pub(super) fn encoded<T>(
    found: FoundMessage<'_>,
    signals: &BTreeMap<String, SignalValue>,
    encode: impl Fn(&Message, &[(usize, SignalValue)]) -> Result<T, EncodeError>,
) -> Result<T, Failure> {
    let mut settings = Vec::new();
    for (name, value) in signals {
        settings.push((found.signal(name)?.index, value.clone()));
    }
    encode(found.message, &settings).map_err(|error| {
        let mut summary = format!("cannot send {}: {error}", found.message.name);
        if let EncodeError::UnknownLabel { signal, .. } = &error {
            let choices = found.signal(signal).into_iter().flat_map(|found| &found.signal.choices);
            let labels: Vec<&str> = choices.map(|(_, label)| label.as_str()).collect();
            if !labels.is_empty() {
                summary += &format!(" ({})", labels.join(", "));
            }
        }
        Failure::invalid_argument(
            printable(&shortened(&summary, 1000)),
            "list_signals shows ranges and labels; `id` and `data` send any bytes",
        )
    })
}

impl CanSend {
    /// The call that sends `frame` once.
    pub fn of(bus: Name, frame: &CanFrame) -> Self {
        let remote = frame.format() == FrameFormat::Remote;
        Self {
            id: Some(IdNumber(frame.id().number())),
            message: None,
            data: Hex(frame.data().to_vec()),
            extended: frame.id().is_extended(),
            fd: frame.is_fd(),
            brs: matches!(frame.format(), FrameFormat::Fd { brs: true, .. }),
            remote,
            dlc: remote.then_some(frame.dlc()),
            ..Self::by_name(bus, String::new(), BTreeMap::new())
        }
    }

    /// The call that sends `message` once.
    pub fn by_name(bus: Name, message: String, signals: BTreeMap<String, SignalValue>) -> Self {
        Self {
            bus,
            id: None,
            message: Some(message),
            signals,
            data: Hex::default(),
            extended: false,
            fd: false,
            brs: false,
            remote: false,
            dlc: None,
            count: None,
            timeout: None,
        }
    }

    /// The frame that the call describes, by `id` or by `message`.
    pub fn frame_in(&self, catalog: &Catalog) -> Result<CanFrame, Failure> {
        let Some(name) = &self.message else { return self.frame() };
        let found = catalog.received_message(Some(&self.bus), name)?;
        Ok(encoded(found, &self.signals, Message::encode)?.with_id(found.id()))
    }

    /// The refusal of an FD frame on a bus that cannot carry it.
    pub fn fd_refusal(&self) -> Failure {
        let bus = &self.bus;
        let classic = if self.message.is_some() { "mend the DBC" } else { "leave out `fd`" };
        Failure::invalid_argument(
            format!("{bus} carries classic CAN only, and this is an FD frame"),
            format!("{classic}, or set `fd = true` and `data_bitrate` under [can.{bus}]"),
        )
    }

    fn check_by_name(&self) -> Result<(), Failure> {
        let raw = self.id.is_some() || !self.data.0.is_empty() || self.dlc.is_some();
        refuse_if(
            raw || self.extended || self.fd || self.brs || self.remote,
            "can_send: with `message`, the DBC decides the id, data and format",
            "give either `message` and `signals`, or `id`, `data` and the flags",
        )?;
        check_at_most("the number of `signals`", self.signals.len(), limits::SEND_SIGNALS)
    }

    /// The frame of a call by `id`.
    pub fn frame(&self) -> Result<CanFrame, Failure> {
        let refuse = |problem: &str, remedy: &str| {
            Err(Failure::invalid_argument(format!("can_send: {problem}"), remedy))
        };
        let either = "give `id` and `data`, or `message` and `signals`";
        if !self.signals.is_empty() {
            return refuse("`signals` needs `message`", either);
        }
        let Some(IdNumber(id)) = self.id else {
            return refuse("missing field `id` or `message`", either);
        };
        let format = match (self.fd, self.brs, self.remote) {
            (true, _, true) => {
                return refuse("CAN FD has no remote frames", "leave out `fd` or `remote`");
            }
            (false, true, _) => {
                return refuse(
                    "only an FD frame can switch its bitrate",
                    "add `fd`, or leave out `brs`",
                );
            }
            (true, brs, false) => FrameFormat::Fd { brs, esi: false },
            (false, false, true) => FrameFormat::Remote,
            (false, false, false) => FrameFormat::Classic,
        };
        if self.remote && !self.data.0.is_empty() {
            return refuse(
                "a remote frame has no data",
                "give the length that it asks for as `dlc`",
            );
        }
        if self.dlc.is_some_and(|dlc| !self.remote || dlc > 8) {
            return refuse(
                "`dlc` is the length, 0 to 8, that a remote frame asks for",
                "leave it out: a data frame's DLC follows from `data`",
            );
        }
        let frame = CanId::new(id, self.extended).and_then(|id| match self.dlc {
            Some(dlc) => CanFrame::with_dlc(id, format, dlc, &[]),
            None => CanFrame::new(id, format, &self.data.0),
        });
        frame.or_else(|error| {
            refuse(
                &error.to_string(),
                "a 29-bit id needs `extended`, and more than 8 bytes need `fd`",
            )
        })
    }
}

impl Operation for CanSend {
    const SPEC: Spec = Spec::bench(
        "can_send",
        "Send a CAN frame, by `id` and `data` or by `message` and `signals`, and wait until it \
         has been seen on the bus.",
        r#"{"bus": "can0", "id": "0x123", "data": "01a2ff"}"#,
    )
    .on(ResourceKind::Can)
    .driving(Permission::CanWrite)
    .anchored(Anchor::AtFirstEvent)
    .shorthand("bus")
    .explaining(&["data"]);
    type Response = CanSent;
    acts_on!(bus);

    fn implied_needs(&self, rig: &RigFile, bus: &Name) -> Vec<Requirement> {
        self.frame_in(&rig.catalog)
            .map(|frame| Requirement::of_frame(rig, bus, &frame))
            .unwrap_or_default()
    }

    fn conceal(&self, rig: &RigFile, arguments: &mut serde_json::Value) {
        if let Ok(frame) = self.frame_in(&rig.catalog) {
            crate::secrets::conceal_in_frame(rig, &self.bus, &frame, arguments);
        }
    }

    fn check(&self) -> Result<(), Failure> {
        check_count("`count`", self.count, limits::SEND_COUNT)?;
        check_wait("`timeout`", self.timeout)?;
        if self.message.is_some() { self.check_by_name() } else { self.frame().map(drop) }
    }
}
