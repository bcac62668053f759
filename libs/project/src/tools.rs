//! Calling a tool on the side that carries it out, with the user's files that it names.

mod downloads;
mod handlers;
pub mod local_files;
mod run_suite;

use futures::future::BoxFuture;
use rigd_api::ops::{CaptureExport, ClientRequest, GetRunReport, Json, LocalFile, Side, Tool};
use rigd_base::Reply;

use crate::prelude::*;
use crate::products;

pub fn call<'a>(
    bench: &'a Bench,
    project: &'a Project,
    tool: &'a str,
    arguments: Value,
) -> BoxFuture<'a, Result<Reply, Failure>> {
    // Unboxed, each future around this one would hold a copy of its size.
    Box::pin(async move {
        // A tool that we do not know may be a later daemon's.
        match Tool::named(tool).map(|tool| (tool.spec.side, tool.spec.local_file)) {
            Ok((Side::Client, _)) => {
                handlers::dispatch(bench, project, ClientRequest::parse(tool, arguments)?).await
            }
            Ok((Side::Daemon, Some(file))) => {
                with_file(bench, project, tool, file, arguments).await
            }
            _ => bench.connect().await?.call_by_name(tool, &arguments).await,
        }
    })
}

/// Calls one of the daemon's tools, and moves the user's `file` for it. A call that is malformed is
/// left to the daemon to refuse.
async fn with_file(
    bench: &Bench,
    project: &Project,
    tool: &str,
    file: LocalFile,
    mut arguments: Value,
) -> Result<Reply, Failure> {
    let has_path = arguments["path"].is_string();
    match file {
        LocalFile::Export => {
            if has_path && let Ok(request) = Json::parse(arguments.clone()) {
                let exported = downloads::capture(bench, project, request).await?;
                return Ok(CaptureExport::reply(&exported));
            }
        }
        LocalFile::Report => {
            if has_path && let Ok(request) = Json::parse(arguments.clone()) {
                return Ok(GetRunReport::reply(&downloads::report(bench, project, request).await?));
            }
        }
        LocalFile::Product => products::fill_in(project, &mut arguments)?,
        LocalFile::Suite => {
            return run_suite::call(&mut bench.connect().await?, project, arguments).await;
        }
        LocalFile::Upload | LocalFile::Artifact | LocalFile::Dump => {
            return local_files::call(&mut bench.connect().await?, project, tool, arguments).await;
        }
    }
    bench.connect().await?.call_by_name(tool, &arguments).await
}
