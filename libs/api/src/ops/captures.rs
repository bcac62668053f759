use rigd_base::text::{counted, printable};
use rigd_base::values::Span;
use rigd_base::{Failure, limits};
use rigd_frames::{Name, Seq};
use rigd_logfiles::Format;
pub use rigd_logfiles::Format as ExportFormat; // SHIM
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Operation, Problem, Spec, check_at_most, check_count, check_one_start};
use crate::view::GapView;

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CaptureExport {
    /// In place of history, a capture that a trigger or a test kept: its id, or a trigger's name for its latest.
    pub capture: Option<String>,
    /// Start this long ago, such as "1m". With no `since`, `cursor` or `capture`: ten seconds before the end.
    pub since: Option<Span>,
    /// Start at an earlier result's cursor.
    pub cursor: Option<Seq>,
    /// Stop this long ago. Default: at the present.
    pub end: Option<Span>,
    /// Stop before this position, in place of `end`.
    pub end_cursor: Option<Seq>,
    /// Only these buses and ports. Default: all.
    #[serde(default)]
    pub resources: Vec<Name>,
    /// Default: the one that the extension of `path` names, or candump if there is no `path`.
    pub format: Option<Format>,
    /// Only through hilctl: a new file in the project, which gets the whole export.
    pub path: Option<String>,
    /// With no `path`: the most events in this result. Default 1000.
    pub limit: Option<usize>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Exported {
    pub summary: String,
    pub format: Format,
    /// The file that was written.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
    /// With no `path`: a whole log, in a text format.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub content: Option<String>,
    /// With no `path`: a whole log, in a binary format.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub content_base64: Option<String>,
    /// The size of the log.
    pub bytes: u64,
    pub frames: u64,
    /// Bytes of serial ports in this stretch. The summary says so if the format leaves them out.
    pub serial_bytes: u64,
    /// Spans of this stretch in which data may be missing; the first 1000.
    pub gaps: Vec<GapView>,
    /// True if there is more: call again with `cursor` and `end_cursor`, or `cursor` and `capture`.
    pub truncated: bool,
    /// Where the next export goes on.
    pub cursor: Seq,
    /// Where the stretch of history ends. Null for a kept capture.
    pub end_cursor: Option<Seq>,
    /// The id of the kept capture.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub capture: Option<String>,
}

impl Exported {
    /// Fills in the summary from the other fields.
    pub fn summarize(&mut self, holds_serial: bool) {
        let mut summary = match (self.frames, self.serial_bytes) {
            (0, 0) => "no frames and no serial text".to_owned(),
            (frames, bytes) if bytes > 0 && holds_serial => {
                format!("{} and {}", counted(frames, "frame"), counted(bytes, "serial byte"))
            }
            (frames, _) => counted(frames, "frame"),
        };
        summary.extend(self.capture.iter().map(|id| format!(" of {id}")));
        summary += &format!(" as {}", self.format);
        summary.extend(self.path.iter().map(|path| format!(" in {path}")));
        if self.serial_bytes > 0 && !holds_serial {
            summary += "; serial text is left out, which jsonl and mcap would hold";
        }
        if let Some(first) = self.gaps.first() {
            let gaps = counted(self.gaps.len(), "gap");
            summary += &format!("; data may be missing: {gaps} ({})", first.cause.meaning());
        }
        if self.truncated {
            let end = if self.capture.is_some() { "capture" } else { "end_cursor" };
            summary += &format!("; there is more: call again with `cursor` and `{end}`");
        }
        self.summary = printable(&summary);
    }
}

impl Operation for CaptureExport {
    const SPEC: Spec = Spec::bench(
        "capture_export",
        "Export a stretch of history, or a capture that a trigger or a test kept, as a log for \
         other programs. With `path`, hilctl writes all of it to a file; without, the result holds the \
         log, a part at a time.",
        r#"{"since": "2s", "resources": ["can0"], "format": "asc", "limit": 20}"#,
    );
    type Response = Exported;

    fn check(&self) -> Result<(), Failure> {
        check_one_start(self.since, self.cursor)?;
        check_count("`limit`", self.limit, limits::RESULT_ITEMS)?;
        check_at_most("the number of `resources`", self.resources.len(), limits::RESOURCES)?;
        let ends = self.end.is_some() || self.end_cursor.is_some();
        let (summary, remedy) = if self.end.is_some() && self.end_cursor.is_some() {
            ("`end` and `end_cursor` both say where to stop", "give only one")
        } else if self.capture.is_some() && (self.since.is_some() || ends) {
            (
                "a kept capture has its own start and end",
                "leave out `since`, `end` and `end_cursor`",
            )
        } else if self.since.zip(self.end).is_some_and(|(since, end)| since <= end) {
            (
                "the end is not after the start",
                "both count back from now, so make `since` the longer",
            )
        } else if self.cursor.zip(self.end_cursor).is_some_and(|(start, end)| start > end) {
            ("`end_cursor` is before `cursor`", "swap them")
        } else if self.path.is_some() && self.limit.is_some() {
            ("a file gets the whole export", "leave out `limit` or `path`")
        } else {
            return Ok(());
        };
        Err(Failure::invalid_argument(summary, remedy))
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ListCaptures {
    /// Only the captures of this trigger.
    pub trigger: Option<Name>,
    /// Only those that fired before this position, to go on from an earlier result's `cursor`.
    pub cursor: Option<Seq>,
    /// The most captures to return, newest first. Default 20.
    pub limit: Option<usize>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct CaptureList {
    pub summary: String,
    /// Newest first.
    pub captures: Vec<KeptCapture>,
    /// True if there are older ones.
    pub truncated: bool,
    /// With `truncated`: where the next call goes on.
    pub cursor: Option<Seq>,
}

impl Operation for ListCaptures {
    const SPEC: Spec = Spec::bench(
        "list_captures",
        "List the captures that the rig file's triggers have kept, with when and on what each \
         fired. capture_export fetches one.",
        "{}",
    );
    type Response = CaptureList;

    fn check(&self) -> Result<(), Failure> {
        check_count("`limit`", self.limit, limits::RESULT_ITEMS)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum CaptureState {
    Open,
    Complete,
    Cut,
}

/// Also stored beside each capture, so a field that is added needs a default.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct KeptCapture {
    /// What capture_export takes as `capture`.
    pub id: String,
    pub trigger: Name,
    /// The condition at the time.
    pub when: String,
    /// What met it.
    pub fired_on: String,
    /// When it fired, in seconds since the Unix epoch.
    pub timestamp: f64,
    /// The position on the timeline at which it fired.
    pub seq: Seq,
    /// The start of its window, in seconds since the Unix epoch.
    pub from: f64,
    /// The end of its window.
    pub to: f64,
    /// The buses and ports that it holds.
    pub resources: Vec<Name>,
    /// `cut` if it ends early: rigd stopped, the disk failed, or it outgrew `max_size`.
    pub state: CaptureState,
    /// Its size on disk.
    pub bytes: u64,
    /// How many gaps it has. A cut is one.
    pub gaps: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct TriggerStatus {
    pub name: Name,
    /// Its condition.
    pub when: String,
    /// How often it has fired since it was armed, at the daemon's start or when its settings changed.
    pub fired: u64,
    /// Of those, how many came too soon after a capture's to begin another.
    pub held_off: u64,
    /// Gaps since it was armed, in which the condition could have been missed.
    pub gaps: u64,
    /// How many of its captures are kept.
    pub captures: usize,
    /// Their size on disk.
    pub bytes: u64,
    /// The budget.
    pub max_bytes: u64,
    /// The id of the newest.
    pub latest: Option<String>,
    pub problem: Option<Problem>,
}
