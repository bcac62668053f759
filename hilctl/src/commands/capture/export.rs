//! Writing a whole `capture_export` as `hilctl capture` would have written it.

use std::path::Path;

use clap::ValueEnum;
use rigd_api::catalog::Catalog;
use rigd_api::ops::{CaptureExport, ExportFormat, Exported};
use rigd_base::Failure;
use rigd_base::text::{printable, shortened};
use rigd_frames::Event;
use serde_json::from_value;
use tokio::sync::mpsc;

use super::format::Format;
use super::transcript::Transcript;
use crate::error::{Error, Result};
use crate::target::Target;

/// The format that the extension of `path` names. `option` is the other way to name one.
pub fn format_of(path: &Path, option: &str) -> std::result::Result<ExportFormat, Failure> {
    let named = rigd_logfiles::Format::of_extension(path);
    named.and_then(|format| from_value(format.name().into()).ok()).ok_or_else(|| {
        let path = printable(&shortened(&path.to_string_lossy(), 200));
        Failure::invalid_argument(
            format!("the name {path} does not say which format to write"),
            format!("end it in .log, .jsonl, .asc, .blf, .pcapng or .mcap, or give {option}"),
        )
    })
}

/// An export whose every byte has gone to `output`.
pub struct Copied<Output> {
    pub result: Exported,
    pub output: Output,
    /// What belongs over the start of a file.
    pub header: Option<Vec<u8>>,
}

/// The request's `path` is only for the result.
pub async fn copy<Output: Send + 'static>(
    target: &Target,
    request: &CaptureExport,
    mut output: Output,
    write: fn(&mut Output, &[u8]) -> Result<()>,
) -> Result<Copied<Output>> {
    let format = request.format.unwrap_or_default();
    let own = Format::from_str(&format.to_string(), false).expect("the names are the same");
    let for_daemon = CaptureExport { path: None, ..request.clone() };
    let mut stream = target.connect().await?.export(&for_daemon).await?;
    // On a thread of its own, the work holds up no other call of `hilctl mcp`.
    let (sender, mut batches) = mpsc::channel::<Vec<Event>>(1);
    let writer = tokio::task::spawn_blocking(move || {
        let (mut transcript, mut bytes) =
            (Transcript::new(own, Catalog::default(), Vec::new(), None), 0);
        loop {
            let events = batches.blocking_recv();
            match &events {
                Some(events) => transcript.add(events),
                None => transcript.finish(),
            }
            if let Some(cause) = transcript.take_failure() {
                return Err(Error::io(&format!("cannot write {format}"), cause));
            }
            let encoded = transcript.take();
            bytes += encoded.len() as u64;
            write(&mut output, &encoded)?;
            if events.is_none() {
                return Ok((output, bytes, transcript.final_header().map(<[u8]>::to_vec)));
            }
        }
    });
    let fetched = async move {
        while let Some(events) = stream.next().await? {
            if sender.send(events).await.is_err() {
                break;
            }
        }
        Ok::<_, Failure>(stream.result)
    };
    // The writer is awaited in any case, so that it has removed a partial file before we exit.
    let (fetched, written) = (fetched.await, writer.await.expect("it does not panic"));
    let (reply, (output, bytes, header)) = (fetched?, written?);
    let reply = reply.ok_or_else(|| Error::Local("rigd ended the export with no result".into()))?;
    let mut result = Exported { format, bytes, path: request.path.clone(), ..reply.parse()? };
    result.summarize(matches!(own, Format::Candump | Format::Jsonl | Format::Mcap));
    Ok(Copied { result, output, header })
}
