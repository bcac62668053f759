//! `capture_export` with a `path`.

use rigd_api::ops::{CaptureExport, Exported, LeaseToken, Operation, Request};
use rigd_base::Failure;
use serde_json::Value;

use super::download::Download;
use crate::commands::capture::export::{self, Copied};
use crate::error::Error;
use crate::roots::Roots;
use crate::target::Target;

/// `None` for any other call. One that is malformed is left to the daemon to refuse.
pub fn with_path(tool: &str, arguments: &Value) -> Option<CaptureExport> {
    let mut arguments = (tool == CaptureExport::SPEC.name).then(|| arguments.clone())?;
    LeaseToken::take_from(&mut arguments).ok()?;
    match Request::parse(tool, arguments) {
        Ok(Request::CaptureExport(request)) if request.path.is_some() => Some(request),
        _ => None,
    }
}

pub async fn to_file(
    target: &Target,
    roots: &Roots,
    request: CaptureExport,
) -> Result<Exported, Failure> {
    let download = Download::create(roots, request.path.as_deref().unwrap_or_default())?;
    let format =
        request.format.map_or_else(|| export::format_of(download.path(), "`format`"), Ok)?;
    let path = Some(download.path().display().to_string());
    let request = CaptureExport { format: Some(format), path, ..request };
    let copied =
        export::copy(target, &request, download, |file, bytes| Ok(file.write(bytes)?)).await;
    let Copied { result, output, header } = copied.map_err(|error| match error {
        Error::Failure(failure) => *failure,
        Error::Local(summary) => {
            Failure::invalid_argument(summary, "mcap and jsonl can hold anything")
        }
        Error::ClosedPipe | Error::Exit(_) => unreachable!("nothing here is a pipe"),
    })?;
    output.finish(&header.unwrap_or_default())?;
    Ok(result)
}
