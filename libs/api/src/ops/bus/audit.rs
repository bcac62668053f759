//! Checking a bus against its DBC.

use rigd_base::values::IdFilter;

use super::LogChannel;
use crate::named::named_enum;
use crate::ops::prelude::*;

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct BusAudit {
    /// The bus whose DBC, counters and checksums are the rules.
    pub bus: Name,
    /// How far to look back. With no `since` or `cursor`, the audit covers the last 10 s, or starts
    /// now if there is a `duration`.
    pub since: Option<Span>,
    /// Start at this time, written as for `find`.
    pub from: Option<Moment>,
    /// Stop at this time.
    pub to: Option<Moment>,
    /// Start at an earlier result's cursor.
    pub cursor: Option<Seq>,
    /// Go on watching the bus for this long.
    pub duration: Option<Span>,
    /// Audit this log from artifact_upload in place of the bus's recording.
    pub artifact: Option<ArtifactId>,
    /// The bus of the log to audit. The default is its only one, or the one with the same name as
    /// `bus`.
    pub log_channel: Option<LogChannel>,
    /// Take only these ids: 291, "0x123", a range "0x100-0x1ff", or an id and mask "0x100:0x700".
    #[serde(default)]
    pub ids: Vec<IdFilter>,
    /// Nodes of the DBC that must be there. Another node that sends nothing at all is only listed.
    #[serde(default)]
    pub nodes: Vec<String>,
    /// Kinds of finding not to look for.
    #[serde(default)]
    pub ignore: Vec<FindingKind>,
    /// By how many percent of its cycle time a message may be late. The default is 50.
    pub tolerance: Option<f64>,
    /// Audit the frames that the rig itself sent too. All frames of a log are audited.
    #[serde(default)]
    pub own: bool,
}

named_enum! {
    #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
    #[derive(Serialize, Deserialize, JsonSchema)]
    #[serde(rename_all = "snake_case")]
    FindingKind {
        ErrorFrame = "error_frame",
        Checksum = "checksum",
        Counter = "counter",
        WrongLength = "wrong_length",
        OutOfRange = "out_of_range",
        Missing = "missing",
        Late = "late",
        UnknownId = "unknown_id",
    }
}

/// All cases of one kind, for one id and signal.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Finding {
    pub kind: FindingKind,
    /// The frame's id. It is null for error frames, and for the cases that did not get a finding of
    /// their own.
    pub id: Option<u32>,
    pub extended: bool,
    pub message: Option<String>,
    pub signal: Option<String>,
    pub count: u64,
    /// The first three cases.
    pub examples: Vec<FindingExample>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct FindingExample {
    /// The time in seconds, as the bus's frames or the log have it.
    pub timestamp: f64,
    /// What was wrong.
    pub what: String,
    /// The frame's bytes in hex. It is null where no frame came.
    pub data: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Audited {
    pub summary: String,
    /// How many frames were looked at.
    pub frames: u64,
    /// The seconds from the first frame to the end.
    pub duration: f64,
    /// How many messages of the DBC were seen.
    pub messages: u64,
    /// How many of those messages had their counter or checksum checked.
    pub protected: u64,
    /// What was found. If there is anything, the call fails as `audit_findings`, and has these
    /// fields too.
    pub findings: Vec<Finding>,
    /// Nodes with cyclic messages that sent nothing at all.
    pub silent_nodes: Vec<String>,
    /// In how many places frames may be missing. The device is not blamed for what those gaps could
    /// explain.
    pub gaps: u64,
    /// Where the next audit of the recording goes on. It is null for a log.
    pub cursor: Option<Seq>,
}

impl BusAudit {
    /// Checks the arguments that an audit without a daemon takes too.
    pub fn check_rules(&self) -> Result<(), Failure> {
        refuse_if(
            FindingKind::ALL.iter().all(|kind| self.ignore.contains(kind)),
            "`ignore` leaves nothing to look for",
            "leave out at least one kind",
        )?;
        check_within("`tolerance`", self.tolerance, 0.0..=100_000.0)?;
        check_at_most("the number of `nodes`", self.nodes.len(), limits::ID_FILTERS)?;
        check_at_most("the length of `ignore`", self.ignore.len(), limits::ID_FILTERS)?;
        check_at_most("the number of `ids`", self.ids.len(), limits::ID_FILTERS)
    }
}

impl Operation for BusAudit {
    const SPEC: Spec = Spec::bus(
        "bus_audit",
        "Check a bus's recording, or a log, against its DBC: unknown ids, wrong lengths, values \
         out of range, late or missing messages, counter and checksum errors, error frames. It \
         succeeds only if it saw frames, no gap and no finding.",
        r#"{"bus": "can0", "duration": "1s"}"#,
    )
    .on(ResourceKind::Can)
    .with_dbc()
    .with_local_file(LocalFile::Artifact)
    .shorthand("bus");
    type Response = Audited;

    fn check(&self) -> Result<(), Failure> {
        let of_recording = self.since.is_some() || self.cursor.is_some() || self.duration.is_some();
        refuse_if(
            self.artifact.is_some() && of_recording,
            "bus_audit: `since`, `cursor` and `duration` are for the recording, and this is a log",
            "leave them out, or give timestamps as `from` and `to`",
        )?;
        refuse_if(
            self.artifact.is_none() && self.log_channel.is_some(),
            "bus_audit: `log_channel` needs a log",
            "give the log as `artifact`, or through hilctl as `path`",
        )?;
        check_one_start(self.since, self.cursor)?;
        check_bounds(self.since, Bounds { from: self.from, to: self.to }, self.duration.is_some())?;
        check_wait("`duration`", self.duration)?;
        self.check_rules()
    }

    fn judges(&self) -> bool {
        true
    }
}
