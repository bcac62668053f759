//! Calling a tool on the side that carries it out, with the user's files that it names.

mod downloads;
mod handlers;
pub mod local_files;
mod run_suite;

use futures::future::BoxFuture;
use rigd_api::ops::{
    CaptureExport, ClientRequest, CreateSchedule, GetRunReport, Json, LeaseAcquire, LocalFile,
    Operation, RunTestSuite, Side, Spec, Tool, TriggerRun,
};
use rigd_base::Reply;

use crate::prelude::*;
use crate::products;

pub fn call<'a>(
    bench: &'a Bench,
    project: &'a Project,
    tool: &'a str,
    mut arguments: Value,
) -> BoxFuture<'a, Result<Reply, Failure>> {
    // Unboxed, each future around this one would hold a copy of its size.
    Box::pin(async move {
        let spec = Tool::named(tool).ok().map(|tool| &tool.spec);
        let is_unpicked =
            bench.connector().any_bench().is_some() && bench.connector().lab_bench().is_none();
        let ends_something =
            |spec: &Spec| spec.takes_control() && spec.name != LeaseAcquire::SPEC.name;
        if is_unpicked && spec.is_some_and(ends_something) {
            let summary =
                format!("{tool} would go to any bench of the lab, since none has been used yet");
            return Err(Failure::invalid_argument(summary, "name the bench with --bench"));
        }
        let of_runs = spec.filter(|spec| spec.of_lab && spec.side == Side::Daemon).map(|spec| {
            add_selector(bench, spec.name, &mut arguments);
            bench.of_runs()
        });
        let bench = of_runs.as_ref().unwrap_or(bench);
        // A tool that we do not know may be a later daemon's.
        match spec.map(|spec| (spec.side, spec.local_file)) {
            Some((Side::Client, _)) => {
                handlers::dispatch(bench, project, ClientRequest::parse(tool, arguments)?).await
            }
            Some((Side::Daemon, Some(file))) => {
                with_file(bench, project, tool, file, arguments).await
            }
            _ => bench.connect().await?.call_by_name(tool, &arguments).await,
        }
    })
}

/// Has a run in a lab go to the benches that this client was started for, unless the call chooses.
fn add_selector(bench: &Bench, tool: &str, arguments: &mut Value) {
    let Some((any, fields)) = bench.connector().any_bench().zip(arguments.as_object_mut()) else {
        return;
    };
    let has = |key| fields.get(key).is_some_and(|value: &Value| !value.is_null());
    let is_now = [RunTestSuite::SPEC.name, TriggerRun::SPEC.name].contains(&tool);
    if (is_now || tool == CreateSchedule::SPEC.name) && !has("on") && !has("rig_name") {
        let on = if is_now && !has("shards") { any.selector() } else { any.on().clone() };
        fields.insert("on".to_owned(), json!(on));
    }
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
            if let Ok(request) = CaptureExport::parse(arguments.clone()) {
                if has_path {
                    let exported = downloads::capture(bench, project, request).await?;
                    return Ok(CaptureExport::reply(&exported));
                } else if request.capture.is_some() {
                    let (bench, request) = bench.with_capture(&request);
                    return bench.call_untyped(&request).await;
                }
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
