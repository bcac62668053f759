//! `get_run_report` with a `path`.

use rigd_api::ops::{GetRunReport, Operation, ReportFormat, Request, RunReport};
use rigd_base::Failure;
use serde_json::Value;

use super::download::Download;
use crate::reports;
use crate::roots::Roots;
use crate::target::Target;

/// `None` for any other call. One that is malformed is left to the daemon to refuse.
pub fn with_path(tool: &str, arguments: &Value) -> Option<GetRunReport> {
    let arguments = (tool == GetRunReport::SPEC.name).then(|| arguments.clone())?;
    match Request::parse(tool, arguments) {
        Ok(Request::GetRunReport(request)) if request.path.is_some() => Some(request),
        _ => None,
    }
}

pub async fn to_file(
    target: &Target,
    roots: &Roots,
    request: GetRunReport,
) -> Result<RunReport, Failure> {
    let mut download = Download::create(roots, request.path.as_deref().unwrap_or_default())?;
    let format = request.format.or(ReportFormat::of_name(download.path())).ok_or_else(|| {
        Failure::invalid_argument(
            "the name in `path` does not say which format to write",
            "end it in .xml, .html, .json or ctrf.json, or give `format`",
        )
    })?;
    let report = reports::fetch(&mut target.connect().await?, request.run_id).await?;
    let (content, path) = (report.render(format), download.path().display().to_string());
    download.write(content.as_bytes())?;
    download.finish(&[])?;
    Ok(RunReport::new(&report.run, format, content, Some(path), report.left_out()))
}
