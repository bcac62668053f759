//! J1939: messages of any length, requests, trouble codes and the address claim.

use std::collections::BTreeMap;
use std::time::Duration;

use rigd_base::BytePattern;
use rigd_base::values::Hex;
use rigd_diag::j1939::{
    Address, Code, CodePattern, Lamp, Message, NodeName, Offer, Pgn, Report, USUAL_PRIORITY,
};
use rigd_frames::j1939::{FRAME_LEN, GLOBAL, Header, MAX_LEN, NULL, has_destination};
use rigd_frames::{CanFrame, Origin};
use rigd_signals::SignalValue;
use serde_json::{Map, Value};

use super::can::{CanSend, encoded};
use super::jobs::JobId;
use super::prelude::*;
use super::uds::{AbsentCodes, check_codes};

/// The address that J1939 sets aside for the first service tool.
const TOOL_ADDRESS: u8 = 0xf9;
const SHORTEST_PERIOD: Duration = Duration::from_millis(10);

/// Declares a struct that also has the keys which describe a message.
macro_rules! with_message {
    ($(#[$meta:meta])* $name:ident { $($own:tt)* }) => {
        $(#[$meta])*
        #[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
        #[serde(deny_unknown_fields)]
        pub struct $name {
            $($own)*
            /// The PGN, such as 65226, "0xFECA" or "DM1". Give this or `message`.
            pub pgn: Option<Pgn>,
            /// The bytes for `pgn` in hex, up to 1,785.
            pub data: Option<Hex>,
            /// The trouble codes for a DM1 or DM2, each as SPN-FMI, such as "110-3".
            pub dtcs: Option<Vec<Code>>,
            /// The lamps that a DM1 or DM2 has on.
            #[serde(default, skip_serializing_if = "Vec::is_empty")]
            pub lamps: Vec<Lamp>,
            /// A J1939 message of the bus's DBC.
            pub message: Option<String>,
            /// A physical value or a label for each signal of `message`.
            #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
            pub signals: BTreeMap<String, SignalValue>,
            /// The node that it is for. The default is that of `message`, or else all nodes.
            pub destination: Option<Address>,
            /// The priority from 0 to 7. The default is that of `message`, or else 6.
            pub priority: Option<u8>,
        }

        impl $name {
            fn content(&self) -> Content<'_> {
                Content {
                    subject: Subject { pgn: self.pgn, message: self.message.as_deref() },
                    data: self.data.as_ref(),
                    dtcs: self.dtcs.as_ref(),
                    lamps: &self.lamps,
                    signals: &self.signals,
                    destination: self.destination,
                    priority: self.priority,
                }
            }
        }
    };
}

/// A message as a call names it.
#[derive(Clone, Copy)]
struct Subject<'a> {
    pgn: Option<Pgn>,
    message: Option<&'a str>,
}

impl Subject<'_> {
    fn check(self) -> Result<(), Failure> {
        let is_unclear = self.pgn.is_some() == self.message.is_some();
        refuse_if(is_unclear, "it is not clear which message is meant", "give `pgn` or `message`")
    }

    /// Its usual header, and the sender that follows an `@` in its name.
    fn header_in(self, rig: &RigFile, bus: &Name) -> Result<(Header, Option<u8>), Failure> {
        let Some(name) = self.message else {
            let (Pgn(pgn), source) = (self.pgn.unwrap_or(Pgn(0)), TOOL_ADDRESS);
            return Ok((
                Header { priority: USUAL_PRIORITY, pgn, source, destination: GLOBAL },
                None,
            ));
        };
        let found = rig.catalog.received_message(Some(bus), name)?;
        let mut header =
            Header::of(found.id()).filter(|_| found.message.j1939).ok_or_else(|| {
                Failure::invalid_argument(
                    format!("{} is no J1939 message", found.message.name),
                    format!(
                        "if its DBC only fails to say so, set `j1939 = true` under [can.{bus}]"
                    ),
                )
            })?;
        // A DBC has the null address where any node may stand, and nothing is sent to that.
        if header.destination == NULL {
            header.destination = GLOBAL;
        }
        Ok((header, found.source))
    }
}

struct Content<'a> {
    subject: Subject<'a>,
    data: Option<&'a Hex>,
    dtcs: Option<&'a Vec<Code>>,
    lamps: &'a [Lamp],
    signals: &'a BTreeMap<String, SignalValue>,
    destination: Option<Address>,
    priority: Option<u8>,
}

impl Content<'_> {
    fn check(&self) -> Result<(), Failure> {
        self.subject.check()?;
        let has_codes = self.dtcs.is_some() || !self.lamps.is_empty();
        let forms = [self.data.is_some(), has_codes, self.subject.message.is_some()];
        refuse_if(
            forms.iter().filter(|&&is_given| is_given).count() != 1
                || !self.signals.is_empty() && self.subject.message.is_none(),
            "it is not clear what the message is to hold",
            "give `pgn` with `data`, `pgn` with `dtcs` and `lamps`, or `message` with `signals`",
        )?;
        refuse_if(
            has_codes && !self.subject.pgn.is_some_and(Pgn::lists_codes),
            "this message has no trouble codes or lamps",
            "those are in DM1, DM2, DM6 and DM12; give `data` for any other",
        )?;
        check_at_most("`priority`", self.priority.unwrap_or(0), 7)?;
        check_at_most("the number of `signals`", self.signals.len(), limits::SEND_SIGNALS)?;
        check_at_most("the number of `dtcs`", self.dtcs.map_or(0, Vec::len), (MAX_LEN - 2) / 4)?;
        check_at_most("the length of `data`", self.data.map_or(0, |Hex(data)| data.len()), MAX_LEN)
    }

    fn message_in(
        &self,
        rig: &RigFile,
        bus: &Name,
        source: Option<u8>,
    ) -> Result<Message, Failure> {
        let (usual, _) = self.subject.header_in(rig, bus)?;
        let header = Header {
            priority: self.priority.unwrap_or(usual.priority),
            source: source.unwrap_or(usual.source),
            destination: self.destination.map_or(usual.destination, |address| address.0),
            ..usual
        };
        let data = match (self.subject.message, self.data) {
            (Some(name), _) => {
                let found = rig.catalog.received_message(Some(bus), name)?;
                encoded(found, self.signals, rigd_signals::Message::encode_data)?
            }
            (None, Some(Hex(data))) => data.clone(),
            (None, None) => {
                let codes = self.dtcs.cloned().unwrap_or_default();
                Report { lamps: self.lamps.to_vec(), codes }.to_bytes()
            }
        };
        refuse_if(
            header.destination != GLOBAL && data.len() <= FRAME_LEN && !has_destination(header.pgn),
            "one frame of a PGN from 0xF000 up goes to all nodes, and has no room for `destination`",
            "leave `destination` out",
        )?;
        Ok(Message { header, data })
    }
}

/// The frame of a message that needs no more than one. It may be a diagnostic request.
fn single_frame(message: &Message) -> Option<CanFrame> {
    (message.data.len() <= FRAME_LEN).then(|| message.header.frame(&message.data))
}

fn check_source(source: Option<Address>) -> Result<(), Failure> {
    let problem = "0xff stands for all nodes, and is no source address";
    refuse_if(source == Some(Address(GLOBAL)), problem, "give an address from 0 to 0xfe")
}

with_message!(J1939Send {
    /// The bus, as rig_status names it.
    pub bus: Name,
    /// The address that it is sent from. The default is that of `message`, or else 0xF9.
    pub source: Option<Address>,
});

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct J1939Sent {
    pub summary: String,
    /// The message's bytes in hex.
    pub data: String,
    /// The position just before the first frame.
    pub cursor: Seq,
}

impl J1939Send {
    /// The call that stands for `send`, if its message needs the transport protocol.
    pub fn in_place_of(send: &CanSend, rig: &RigFile) -> Option<Self> {
        let found = rig.catalog.received_message(Some(&send.bus), send.message.as_ref()?).ok()?;
        found.message.needs_transport().then(|| Self {
            bus: send.bus.clone(),
            source: None,
            pgn: None,
            data: None,
            dtcs: None,
            lamps: Vec::new(),
            message: send.message.clone(),
            signals: send.signals.clone(),
            destination: None,
            priority: None,
        })
    }

    pub fn message_in(&self, rig: &RigFile) -> Result<Message, Failure> {
        self.content().message_in(rig, &self.bus, self.source.map(|address| address.0))
    }

    fn frame_in(&self, rig: &RigFile) -> Option<CanFrame> {
        single_frame(&self.message_in(rig).ok()?)
    }
}

impl Operation for J1939Send {
    const SPEC: Spec = Spec::bench(
        "j1939_send",
        "Send a J1939 message of up to 1,785 bytes. A long one goes as a broadcast, or over a \
         connection if it has a `destination`.",
        r#"{"bus": "can0", "pgn": "DM1", "source": 0, "dtcs": ["110-3", "190-2"]}"#,
    )
    .on(ResourceKind::Can)
    .driving(Permission::CanWrite)
    .unlisted();
    type Response = J1939Sent;
    acts_on!(bus);

    fn implied_needs(&self, rig: &RigFile, bus: &Name) -> Vec<Requirement> {
        self.frame_in(rig).map(|frame| Requirement::of_frame(rig, bus, &frame)).unwrap_or_default()
    }

    fn conceal(&self, rig: &RigFile, arguments: &mut Value) {
        if let Some(frame) = self.frame_in(rig) {
            crate::secrets::conceal_in_frame(rig, &self.bus, &frame, arguments);
        }
    }

    fn check(&self) -> Result<(), Failure> {
        check_source(self.source)?;
        self.content().check()
    }
}

/// All that is given must be true of each message.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct J1939Expectation {
    /// The message's bytes. A `?` is any digit, and one `*` is any number of bytes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub data: Option<BytePattern>,
    /// Trouble codes that must be listed, among any others. An SPN alone means any FMI.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dtcs: Option<Vec<CodePattern>>,
    /// Trouble codes that must not be listed, or true for none at all.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub no_dtcs: Option<AbsentCodes<CodePattern>>,
    /// The lamps that must be on. The others must not be.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lamps: Option<Vec<Lamp>>,
}

impl J1939Expectation {
    pub const fn judges_report(&self) -> bool {
        self.dtcs.is_some() || self.no_dtcs.is_some() || self.lamps.is_some()
    }

    fn check(&self, pgn: Option<Pgn>) -> Result<(), Failure> {
        refuse_if(
            *self == Self::default(),
            "`expect` is empty, and so judges nothing",
            "give one of `data`, `dtcs`, `no_dtcs` and `lamps` in it",
        )?;
        refuse_if(
            self.judges_report() && !pgn.is_some_and(Pgn::lists_codes),
            "`expect` judges trouble codes or lamps, and this message has none",
            "give DM1, DM2, DM6 or DM12 as `pgn`",
        )?;
        let bytes = self.data.as_ref().map_or(0, BytePattern::least_len);
        check_at_most("the number of bytes in `expect.data`", bytes, MAX_LEN)?;
        check_codes(self.dtcs.as_ref(), self.no_dtcs.as_ref())
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct J1939Code {
    /// The suspect parameter.
    pub spn: u32,
    /// The failure mode.
    pub fmi: u8,
    /// How often it has occurred.
    pub count: u8,
}

/// One message, however many frames it took.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct J1939Message {
    /// The time of its last frame, in seconds since the Unix epoch.
    pub timestamp: f64,
    pub pgn: u32,
    pub source: u8,
    /// This is 255 for all nodes.
    pub destination: u8,
    /// Its bytes in hex. There are none if the node only acknowledged a request.
    pub data: String,
    /// Its name in the bus's DBC.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    /// The physical value of each signal of `message`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub signals: Option<Map<String, Value>>,
    /// The trouble codes of a DM1 or DM2.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dtcs: Option<Vec<J1939Code>>,
    /// The lamps that a DM1 or DM2 has on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lamps: Option<Vec<Lamp>>,
    /// The name in an address claim.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<NodeName>,
}

impl J1939Message {
    /// `timestamp` is that of its last frame.
    pub fn new(
        Message { header, data }: &Message,
        timestamp: f64,
        rig: &RigFile,
        bus: &Name,
    ) -> Self {
        let pdu = rigd_frames::Pdu { id: header.id(), data, origin: Origin::Device };
        let described = rig.catalog.of(bus).and_then(|database| database.message_of(pdu));
        let signals = described.map(|message| {
            let mut signals = Map::new();
            message.decode(data, |index, value| {
                let value = crate::view::json_number(value).into();
                signals.insert(message.signals[index].name.clone(), value);
            });
            signals
        });
        let report = Report::parse(data).filter(|_| Pgn(header.pgn).lists_codes());
        let view = |&Code { spn, fmi, count }: &Code| J1939Code { spn, fmi, count };
        let name = data.first_chunk().filter(|_| Pgn(header.pgn) == Pgn::ADDRESS_CLAIMED);
        Self {
            timestamp,
            pgn: header.pgn,
            source: header.source,
            destination: header.destination,
            data: hex::encode(data),
            message: described.map(|message| message.name.clone()),
            signals,
            dtcs: report.as_ref().map(|report| report.codes.iter().map(view).collect()),
            lamps: report.map(|report| report.lamps),
            name: name.map(|&bytes| NodeName(u64::from_le_bytes(bytes))),
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct J1939Messages {
    pub summary: String,
    pub messages: Vec<J1939Message>,
    /// Spans in which frames may be missing.
    pub gaps: Vec<GapView>,
    /// Whether there is more to read from `cursor` already.
    pub truncated: bool,
    /// Where the next read goes on.
    pub cursor: Seq,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct J1939Request {
    /// The bus, as rig_status names it.
    pub bus: Name,
    /// The PGN to ask for, such as 65260, "0xFEEC" or "DM2". Give this or `message`.
    pub pgn: Option<Pgn>,
    /// A J1939 message of the bus's DBC.
    pub message: Option<String>,
    /// The node to ask. The default is all of them, which takes the whole `timeout`.
    pub destination: Option<Address>,
    /// The address to ask from. The default is 0xF9.
    pub source: Option<Address>,
    /// How long an answer may take to begin. The default is "1250ms".
    pub timeout: Option<Span>,
    /// What each answer must be. Only with this is the call an assertion of a test.
    pub expect: Option<J1939Expectation>,
}

impl J1939Request {
    fn subject(&self) -> Subject<'_> {
        Subject { pgn: self.pgn, message: self.message.as_deref() }
    }

    /// The addresses of the request, and the PGN that it asks for.
    pub fn header_in(&self, rig: &RigFile) -> Result<Header, Failure> {
        let (Header { pgn, .. }, sender) = self.subject().header_in(rig, &self.bus)?;
        Ok(Header {
            priority: USUAL_PRIORITY,
            pgn,
            source: self.source.map_or(TOOL_ADDRESS, |address| address.0),
            destination: self.destination.map(|address| address.0).or(sender).unwrap_or(GLOBAL),
        })
    }
}

impl Operation for J1939Request {
    const SPEC: Spec = Spec::bench(
        "j1939_request",
        "Ask one J1939 node, or all of them, for a PGN, and return the answers. A refusal or \
         silence fails the call.",
        r#"{"bus": "can0", "pgn": "DM2", "destination": 0}"#,
    )
    .on(ResourceKind::Can)
    .driving(Permission::CanWrite)
    .unlisted();
    type Response = J1939Messages;
    acts_on!(bus);

    fn check(&self) -> Result<(), Failure> {
        self.subject().check()?;
        check_source(self.source)?;
        self.timeout.map_or(Ok(()), |timeout| check_time("`timeout`", timeout, limits::WAIT))?;
        self.expect.as_ref().map_or(Ok(()), |expected| expected.check(self.pgn))
    }

    fn judges(&self) -> bool {
        self.expect.is_some()
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct J1939Read {
    /// The bus, as rig_status names it.
    pub bus: Name,
    /// The PGN, such as 65226, "0xFECA" or "DM1". Give this or `message`.
    pub pgn: Option<Pgn>,
    /// A J1939 message of the bus's DBC.
    pub message: Option<String>,
    /// Take only the messages of this node.
    pub source: Option<Address>,
    /// How far to look back. With no `since` or `cursor`, the read waits for the next message.
    pub since: Option<Span>,
    /// Go on from an earlier result's cursor.
    pub cursor: Option<Seq>,
    /// How long to wait for a first message. The default is "3s" for a read that starts now.
    pub wait: Option<Span>,
    /// The most messages to return, oldest first. The default is 200, or as many as fit in 40 kB.
    pub limit: Option<usize>,
    /// Whether the rig's own messages count too.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub own: bool,
    /// What each message must be. It needs `source`, and at least one message must come.
    pub expect: Option<J1939Expectation>,
}

impl J1939Read {
    fn subject(&self) -> Subject<'_> {
        Subject { pgn: self.pgn, message: self.message.as_deref() }
    }

    /// The PGN that is read, and the only node that is meant if there is one.
    pub fn wanted_in(&self, rig: &RigFile) -> Result<(Pgn, Option<u8>), Failure> {
        rig.named_or_only(Some(&self.bus), ResourceKind::Can)?;
        let (header, sender) = self.subject().header_in(rig, &self.bus)?;
        let source = self.source.map(|address| address.0).or(sender);
        refuse_if(
            self.expect.is_some() && source.is_none(),
            "several nodes may send this message, and `expect` would judge whichever came first",
            "give `source`",
        )?;
        Ok((Pgn(header.pgn), source))
    }
}

impl Operation for J1939Read {
    const SPEC: Spec = Spec::bench(
        "j1939_read",
        "Read whole J1939 messages of one PGN from the recording, with the trouble codes and lamps \
         of a DM1 or DM2. It sends nothing.",
        r#"{"bus": "can0", "pgn": "DM1", "since": "2s"}"#,
    )
    .on(ResourceKind::Can)
    .unlisted();
    type Response = J1939Messages;

    fn check(&self) -> Result<(), Failure> {
        self.subject().check()?;
        check_one_start(self.since, self.cursor)?;
        check_wait("`wait`", self.wait)?;
        check_count("`limit`", self.limit, limits::RESULT_ITEMS)?;
        self.expect.as_ref().map_or(Ok(()), |expected| expected.check(self.pgn))
    }

    fn judges(&self) -> bool {
        self.expect.is_some()
    }
}

with_message!(
    /// A message that a node sends on request.
    J1939Offer {
        /// It is also sent at this pace, unasked.
        pub period: Option<Span>,
    }
);

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct J1939Claim {
    /// The bus, as rig_status names it.
    pub bus: Name,
    /// The address to claim. The default is 0xF9.
    pub address: Option<Address>,
    /// The node's name of 64 bits. The lower name wins a contested address. The default is that of
    /// a service tool, which yields to nearly any node.
    pub name: Option<NodeName>,
    /// What the node sends. It refuses a request for anything else.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub messages: Vec<J1939Offer>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct J1939Claimed {
    pub summary: String,
    /// The job that is the node.
    pub job: JobId,
    /// The position just before the claim.
    pub cursor: Seq,
}

impl J1939Claim {
    pub fn address(&self) -> u8 {
        self.address.map_or(TOOL_ADDRESS, |address| address.0)
    }

    /// The default has the function of an off-board service tool, and the address as its identity.
    pub fn name(&self) -> NodeName {
        self.name.unwrap_or(NodeName(0x8000_8100_ffe0_0000 | u64::from(self.address())))
    }

    pub fn offers_in(&self, rig: &RigFile) -> Result<Vec<Offer>, Failure> {
        let offer = |offer: &J1939Offer| {
            let message = offer.content().message_in(rig, &self.bus, Some(self.address()))?;
            Ok(Offer { message, period: offer.period.map(|period| period.0) })
        };
        self.messages.iter().map(offer).collect()
    }
}

impl Operation for J1939Claim {
    const SPEC: Spec = Spec::bench(
        "j1939_claim",
        "Claim a J1939 address, and start a job that is a node there: it defends the address, \
         accepts long messages, answers requests and sends its cyclic messages. A second claim of \
         the address replaces the node.",
        r#"{"bus": "can0", "address": 0, "messages": [{"pgn": "DM1", "dtcs": ["110-3"], "period": "1s"}]}"#,
    )
    .on(ResourceKind::Can)
    .driving(Permission::CanWrite)
    .unlisted();
    type Response = J1939Claimed;
    acts_on!(bus);

    fn implied_needs(&self, rig: &RigFile, bus: &Name) -> Vec<Requirement> {
        // An answer goes to whoever has asked, so it could reach any ECU.
        let offers = self.offers_in(rig).unwrap_or_default();
        let headers = offers.iter().flat_map(|offer| {
            (0..=GLOBAL).map(|destination| Header { destination, ..offer.message.header })
        });
        let needs = headers.flat_map(|header| Requirement::of_any_content(rig, bus, header.id()));
        std::collections::BTreeSet::from_iter(needs).into_iter().collect()
    }

    fn check(&self) -> Result<(), Failure> {
        check_at_most("`address`", self.address(), NULL - 1)?;
        check_at_most("the number of `messages`", self.messages.len(), limits::J1939_MESSAGES)?;
        self.messages.iter().try_for_each(|offer| {
            let is_too_fast = offer.period.is_some_and(|period| period.0 < SHORTEST_PERIOD);
            refuse_if(is_too_fast, "a node's `period` is at least 10ms", "sim_start is faster")?;
            check_wait("`period`", offer.period)?;
            offer.content().check()
        })
    }
}
