//! A run as a document for other programs, or for people.

use std::path::Path;

use rigd_base::text::printable;

use super::prelude::*;
use crate::runs::{Gate, Run, RunId, RunRef};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ReportFormat {
    #[serde(alias = "xml")]
    Junit,
    Ctrf,
    #[default]
    Json,
    Html,
}

impl ReportFormat {
    /// The format that a file's name asks for.
    pub fn of_name(path: &Path) -> Option<Self> {
        let name = path.file_name()?.to_string_lossy().to_lowercase();
        match name.rsplit_once('.')? {
            (_, "xml") => Some(Self::Junit),
            (_, "html" | "htm") => Some(Self::Html),
            (stem, "json") if stem.contains("ctrf") => Some(Self::Ctrf),
            (_, "json") => Some(Self::Json),
            _ => None,
        }
    }
}

rigd_base::display_as_serialized!(ReportFormat);

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GetRunReport {
    /// The run's id, or "latest".
    pub run_id: RunRef,
    /// The report's format. The default is the one that the name in `path` asks for, or else json.
    pub format: Option<ReportFormat>,
    /// A new file in the project, which gets the whole report. Only hilctl takes this argument.
    pub path: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct RunReport {
    pub summary: String,
    pub run_id: RunId,
    pub format: ReportFormat,
    /// The run's verdict, or null until the run is over.
    pub gate: Option<Gate>,
    /// The file that was written.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
    /// The whole document, if the call had no `path`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub content: Option<String>,
    pub bytes: u64,
    /// Whether the report leaves something out. The summary and the document say what.
    pub truncated: bool,
}

impl RunReport {
    /// Describes a report that was written to `path`, or else is in the result.
    pub fn new(
        run: &Run,
        format: ReportFormat,
        content: String,
        path: Option<String>,
        left_out: Option<String>,
    ) -> Self {
        let mut summary = format!("run {} as {format}", run.run_id);
        summary.extend(path.iter().map(|path| format!(" in {path}")));
        summary += match &run.gate {
            Some(Gate { passed: true, .. }) => "; it passed",
            Some(_) => "; it did not pass",
            None => "; it is not over",
        };
        if let Some(what) = &left_out {
            let file = if path.is_none() { "a `path` through hilctl, or " } else { "" };
            summary += &format!("; left out: {what}; {file}get_results gives the rest");
        }
        Self {
            summary: printable(&summary),
            run_id: run.run_id,
            format,
            gate: run.gate.clone(),
            bytes: content.len() as u64,
            content: path.is_none().then_some(content),
            path,
            truncated: left_out.is_some(),
        }
    }
}

impl Operation for GetRunReport {
    const SPEC: Spec = Spec::runs(
        "get_run_report",
        "Give a run's report: to the file `path` through hilctl, or else as much as fits.",
        r#"{"run_id": "latest", "format": "junit"}"#,
    )
    .with_local_file(LocalFile::Report);
    type Response = RunReport;
}
