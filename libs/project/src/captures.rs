//! Writing a whole `capture_export` as `hilctl capture` would have written it.

use rigd_api::ops::{CaptureExport, Exported};
use rigd_export::transcript::{self, Transcript};
use rigd_frames::Event;
use rigd_logfiles::Format;
use rigd_signals::catalog::Catalog;
use serde_json::from_value;
use tokio::sync::mpsc;

use crate::destination::Destination;
use crate::prelude::*;

/// Gives the format that the extension of `path` names.
pub fn format_of(path: &Path) -> Result<Format, Failure> {
    let named = Format::of_extension(path);
    named.and_then(|format| from_value(format.name().into()).ok()).ok_or_else(|| {
        let path = printable(&shortened(&path.to_string_lossy(), 200));
        Failure::invalid_argument(
            format!("the name {path} does not say which format to write"),
            "end it in .log, .jsonl, .asc, .blf, .pcapng or .mcap, or give `format`",
        )
    })
}

/// The request's `path` is only for the result.
pub async fn export(
    bench: &Bench,
    project: &Project,
    request: &CaptureExport,
    destination: Destination,
) -> Result<Exported> {
    let format = request.format.unwrap_or_default();
    if written_as(format).is_binary() {
        destination.refuse_terminal(format)?;
    }
    let (bench, for_daemon) = bench.with_capture(&CaptureExport { path: None, ..request.clone() });
    let mut stream = bench.connect().await?.export(&for_daemon).await?;
    let project = project.clone();
    // On a thread of its own, the work holds up no other call of `hilctl mcp`.
    let (sender, mut batches) = mpsc::channel::<Vec<Event>>(1);
    let writer = tokio::task::spawn_blocking(move || {
        write(&project, format, std::iter::from_fn(|| batches.blocking_recv().map(Ok)), destination)
    });
    let fetch = async move {
        while let Some(events) = stream.next().await? {
            if sender.send(events).await.is_err() {
                break;
            }
        }
        Ok::<_, Failure>(stream.result)
    };
    let reply = fetch.await;
    // What was fetched before a failure still reaches a pipe.
    let written = writer.await.expect("it does not panic");
    let reply = reply?;
    let (destination, bytes, header) = written?;
    let reply = reply.ok_or_else(|| Error::Local("rigd ended the export with no result".into()))?;
    let mut result = Exported { format, bytes, path: request.path.clone(), ..reply.parse()? };
    let holds_serial_text = matches!(format, Format::Candump | Format::Jsonl | Format::Mcap);
    result.summarize(holds_serial_text);
    destination.finish(header.as_deref())?;
    Ok(result)
}

fn written_as(format: Format) -> transcript::Format {
    transcript::Format::from_name(&format.to_string()).expect("the names are the same")
}

/// Gives back the unfinished `destination`, with the bytes written and the header to finish it with.
pub fn write(
    project: &Project,
    format: Format,
    mut batches: impl Iterator<Item = Result<Vec<Event>, Failure>>,
    mut destination: Destination,
) -> Result<(Destination, u64, Option<Vec<u8>>)> {
    let mut transcript = Transcript::new(written_as(format), Catalog::default(), Vec::new(), None);
    let mut bytes = 0;
    loop {
        let events = batches.next().transpose()?;
        match &events {
            Some(events) => transcript.add(events),
            None => transcript.finish(),
        }
        let output = &mut transcript.output;
        output
            .warnings
            .drain(..)
            .for_each(|warning| project.observer.tell(Notice::Warning(&warning)));
        if let Some(cause) = output.failure.take() {
            return Err(Error::io(&format!("cannot write {format}"), cause));
        }
        bytes += output.bytes.len() as u64;
        destination.write(&std::mem::take(&mut output.bytes))?;
        if events.is_none() {
            return Ok((destination, bytes, transcript.output.final_header));
        }
    }
}
