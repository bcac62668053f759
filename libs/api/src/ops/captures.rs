//! Exporting the recording, and the captures that triggers have kept.

use rigd_base::text::{counted, printable};
use rigd_base::values::IdFilter;
use rigd_frames::Selection;
use rigd_logfiles::Format;

use super::prelude::*;

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CaptureExport {
    /// Export a capture that a trigger or a test kept, in place of the recording. Give its id, or a
    /// trigger's name for its latest capture.
    pub capture: Option<String>,
    /// Start this long ago, such as "1m". With no `since`, `cursor` or `capture`, the export starts
    /// ten seconds before its end.
    pub since: Option<Span>,
    /// Start at this time, written as for `find`.
    pub from: Option<Moment>,
    /// Stop at this time.
    pub to: Option<Moment>,
    /// Start at an earlier result's cursor.
    pub cursor: Option<Seq>,
    /// Stop this long ago. By default the export stops at the present.
    pub end: Option<Span>,
    /// Stop before this position, in place of `end`.
    pub end_cursor: Option<Seq>,
    /// Export only these buses and ports. The default is all.
    #[serde(default)]
    pub resources: Vec<Name>,
    /// Export only the frames with these ids.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub ids: Vec<IdFilter>,
    /// The log's format. The default is the one that the extension of `path` names, or candump if
    /// there is no `path`.
    pub format: Option<Format>,
    /// A new file in the project, which gets the whole export. Only hilctl takes this argument.
    pub path: Option<String>,
    /// The most events in the result of a call with no `path`. The default is 1000.
    pub limit: Option<usize>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Exported {
    pub summary: String,
    pub format: Format,
    /// The file that was written.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
    /// The whole log, if its format is text and the call had no `path`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub content: Option<String>,
    /// The whole log, if its format is binary and the call had no `path`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub content_base64: Option<String>,
    /// The size of the log in bytes.
    pub bytes: u64,
    pub frames: u64,
    /// How many bytes of serial ports this stretch has. The summary says so if the format leaves
    /// them out.
    pub serial_bytes: u64,
    /// The first 1000 spans of this stretch in which data may be missing.
    pub gaps: Vec<GapView>,
    /// Whether there is more. If so, call again with `cursor` and `end_cursor`, or with `cursor`
    /// and `capture`.
    pub truncated: bool,
    /// Where the next export goes on.
    pub cursor: Seq,
    /// Where the stretch of the recording ends. It is null for a kept capture.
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
        summary += &crate::view::caveats(&self.gaps, false);
        if self.truncated {
            let end = if self.capture.is_some() { "capture" } else { "end_cursor" };
            summary += &format!("; there is more: call again with `cursor` and `{end}`");
        }
        self.summary = printable(&summary);
    }
}

impl CaptureExport {
    pub fn selection(&self) -> Selection {
        let (ids, all) = (self.ids.clone(), Selection::of(&self.resources));
        if ids.is_empty() {
            all
        } else {
            all.headers(move |frame| IdFilter::any_selects(&ids, frame))
        }
    }
}

impl Operation for CaptureExport {
    const SPEC: Spec = Spec::bench(
        "capture_export",
        "Export the recording, or a `capture` that a trigger or a test kept, as a log: to the file \
         `path` through hilctl, or else in parts.",
        r#"{"since": "2s", "resources": ["can0"], "format": "asc", "limit": 20}"#,
    )
    .with_local_file(LocalFile::Export)
    .in_trial(InTrial::Unchanged)
    .no_step("a run keeps each test's capture by itself");
    type Response = Exported;

    fn check(&self) -> Result<(), Failure> {
        check_one_start(self.since, self.cursor)?;
        check_bounds(self.since, Bounds { from: self.from, to: self.to }, false)?;
        check_count("`limit`", self.limit, limits::RESULT_ITEMS)?;
        check_at_most("the number of `resources`", self.resources.len(), limits::RESOURCES)?;
        check_at_most("the number of `ids`", self.ids.len(), limits::ID_FILTERS)?;
        let ends = self.end.is_some() || self.end_cursor.is_some() || self.to.is_some();
        let (summary, remedy) = if self.end.is_some() && self.end_cursor.is_some() {
            ("`end` and `end_cursor` both say where to stop", "give only one")
        } else if self.end.is_some() && self.to.is_some() {
            ("`end` and `to` both say where to stop", "give only one")
        } else if self.capture.is_some() && (self.since.is_some() || self.from.is_some() || ends) {
            (
                "a kept capture has its own start and end",
                "leave out `since`, `from`, `to`, `end` and `end_cursor`",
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
    /// List only the captures of this trigger.
    pub trigger: Option<Name>,
    /// List only the captures that fired before this position, to go on from an earlier result's
    /// `cursor`.
    pub cursor: Option<Seq>,
    /// The most captures to return, newest first. The default is 20.
    pub limit: Option<usize>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct CaptureList {
    pub summary: String,
    /// The captures, newest first.
    pub captures: Vec<KeptCapture>,
    /// Whether there are older captures.
    pub truncated: bool,
    /// Where the next call goes on, if the list is `truncated`.
    pub cursor: Option<Seq>,
}

impl Operation for ListCaptures {
    const SPEC: Spec = Spec::bench(
        "list_captures",
        "List the captures that the rig file's triggers have kept, with when and on what each \
         fired. capture_export fetches one.",
        "{}",
    )
    .with_captures();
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

/// This is also stored beside each capture, so a field that is added needs a default.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct KeptCapture {
    /// What capture_export takes as `capture`.
    pub id: String,
    pub trigger: Name,
    /// The trigger's condition when it fired.
    pub when: String,
    /// What met the condition.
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
    /// The state is `cut` if the capture ends early, because rigd stopped, the disk failed, or it
    /// outgrew `max_size`.
    pub state: CaptureState,
    /// The capture's size on disk.
    pub bytes: u64,
    /// How many gaps it has. A cut is one.
    pub gaps: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct TriggerStatus {
    pub name: Name,
    /// The trigger's condition.
    pub when: String,
    /// How often it has fired since it was armed, at the daemon's start or when its settings
    /// changed.
    pub fired: u64,
    /// How many of those firings came too soon after a capture's to begin another.
    pub held_off: u64,
    /// How many gaps there were since it was armed, in which the condition could have been missed.
    pub gaps: u64,
    /// How many of its captures are kept.
    pub captures: usize,
    /// The size of those captures on disk.
    pub bytes: u64,
    /// The most bytes that may be kept on disk.
    pub max_bytes: u64,
    /// The id of the newest capture.
    pub latest: Option<String>,
    pub problem: Option<Problem>,
}
