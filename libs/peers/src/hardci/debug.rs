//! HardCI's tools for debugging.

mod views;

use std::path::Path;
use std::time::{Duration, SystemTime};

use rigd_api::ops::{
    DebugClearBreakpoints, DebugContinue, DebugDumpSymbol, DebugHalt, DebugMode,
    DebugSetBreakpoint, DebugStart, DebugState, DebugStatus, DebugStop, DebugSymbolInfo, Operation,
    SessionState, StopReason, SymbolDump, SymbolView,
};
use rigd_base::values::Span;
use rigd_base::{ErrorType, Failure, limits};
use rigd_project::tools::local_files;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::firmware::Image;
use super::{Call, Nothing, Outcome, Refusal, joined, times};

const USUAL_RUN: Duration = Duration::from_secs(60);

arguments! {
    pub struct Start {
        /// An ELF under the project's allowed roots.
        image_path: Option<String>,
        /// From hardci_artifact_upload, in place of `image_path`.
        artifact_id: Option<String>,
        /// `load` flashes it first.
        #[serde(default)]
        mode: DebugMode,
        /// Not used: the rig file's timeout holds.
        #[serde(rename = "timeout_s")]
        _timeout: Option<Span>,
    }

    pub struct Timed {
        /// Not used: the rig file's timeout holds.
        #[serde(rename = "timeout_s")]
        _timeout: Option<Span>,
    }

    pub struct Continue {
        /// Seconds, at most 300. Default 60.
        timeout_s: Option<Span>,
    }

    pub struct SetBreakpoint {
        location: Location,
    }

    pub struct SymbolInfo {
        symbol: String,
    }

    pub struct Dump {
        symbol: String,
        /// A file under the project's allowed roots that ends in .hex or .ihex.
        output_path: String,
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(untagged, deny_unknown_fields)]
#[serde(
    expecting = r#"give a name, {"symbol": NAME}, {"function": NAME} or {"file": NAME, "line": 42}"#
)]
enum Location {
    Name(String),
    Symbol { symbol: String },
    Function { function: String },
    Line { file: String, line: u32 },
}

async fn state(call: &mut Call<'_>) -> Result<DebugState, Failure> {
    call.ask(DebugStatus::default()).await
}

pub(super) async fn start(call: &mut Call<'_>, arguments: Start) -> Outcome {
    let Start { image_path, artifact_id, mode, .. } = arguments;
    call.check_interlock("a debug session").await?;
    let started = SystemTime::now();
    let before = state(call).await?;
    if before.session.is_some() {
        let summary = format!("{} has a debug session already", before.target);
        let failure = Failure::invalid_argument(summary, "call hardci_debug_stop_session first");
        let details = json!({"session": views::session(&before)});
        return Err(Refusal::named("session_already_active", failure.with_details(&details)));
    }
    let image = Image::of(call, image_path, artifact_id).await?;
    let state =
        call.ask(DebugStart { artifact: Some(image.id), mode: Some(mode), target: None }).await?;
    if mode != DebugMode::Attach {
        call.sessions().note_reset(state.cursor);
    }
    let own = json!({"artifact": image.described, "mode": mode, "gdb_port": null});
    Ok(joined(joined(views::status(&state), own), times(started)))
}

pub(super) async fn stop(call: &mut Call<'_>, _: Timed) -> Outcome {
    let before = state(call).await?;
    // With nothing to end, it should neither need the permission nor take the lease.
    if before.session.is_none() {
        return Ok(views::status(&before));
    }
    let after = call.ask(DebugStop::default()).await?;
    let session = joined(views::session(&before), json!({"status": "stopped"}));
    Ok(joined(views::status(&after), json!({"session": session})))
}

pub(super) async fn status(call: &mut Call<'_>, _: Nothing) -> Outcome {
    Ok(views::status(&state(call).await?))
}

pub(super) async fn set_breakpoint(call: &mut Call<'_>, arguments: SetBreakpoint) -> Outcome {
    let none = DebugSetBreakpoint::default();
    let request = match arguments.location {
        Location::Name(symbol)
        | Location::Symbol { symbol }
        | Location::Function { function: symbol } => {
            DebugSetBreakpoint { symbol: Some(symbol), ..none }
        }
        Location::Line { file, line } => {
            DebugSetBreakpoint { file: Some(file), line: Some(line), ..none }
        }
    };
    let set = call.ask(request).await?;
    let session = views::session(&state(call).await?);
    let breakpoint = views::breakpoint(&set.breakpoint);
    Ok(json!({"summary": set.summary, "breakpoint": breakpoint, "session": session}))
}

pub(super) async fn list_breakpoints(call: &mut Call<'_>, _: Nothing) -> Outcome {
    let state = state(call).await?;
    Ok(json!({
        "summary": rigd_base::text::counted(state.breakpoints.len(), "breakpoint"),
        "active": state.session.is_some(),
        "breakpoints": Vec::from_iter(state.breakpoints.iter().map(views::breakpoint)),
    }))
}

pub(super) async fn clear_breakpoints(call: &mut Call<'_>, _: Nothing) -> Outcome {
    let cleared = call.ask(DebugClearBreakpoints::default()).await?;
    let session = views::session(&state(call).await?);
    Ok(json!({"summary": cleared.summary, "cleared": cleared.cleared, "session": session}))
}

pub(super) async fn resume(call: &mut Call<'_>, Continue { timeout_s }: Continue) -> Outcome {
    let wait = Span(timeout_s.map_or(USUAL_RUN, |Span(wait)| wait).min(limits::WAIT));
    let changes = call.ask(DebugContinue { wait: Some(wait), target: None }).await?;
    if changes.state != SessionState::Running {
        return views::judged(&state(call).await?);
    }
    let state = call.ask(DebugHalt::default()).await?;
    if state.stop.as_ref().is_some_and(|stop| stop.reason != StopReason::Halted) {
        return views::judged(&state);
    }
    let mut details = views::stopped(&state);
    (details["stop_reason"], details["stop"]["stop_reason"]) = ("timeout".into(), "timeout".into());
    let summary = format!("nothing stopped the core within {wait}; {}", state.summary);
    let cause = "the firmware does not reach a breakpoint, or needs a longer `timeout_s`";
    Err(Failure::new(ErrorType::Timeout, summary, cause).with_details(&details).into())
}

pub(super) async fn halt(call: &mut Call<'_>, _: Timed) -> Outcome {
    views::judged(&call.ask(DebugHalt::default()).await?)
}

pub(super) async fn stop_reason(call: &mut Call<'_>, _: Nothing) -> Outcome {
    let state = state(call).await?;
    match state.state {
        SessionState::Halted => Ok(views::stopped(&state)),
        SessionState::Running => {
            let failure =
                Failure::new(ErrorType::CoreNotHalted, state.summary, "call hardci_debug_halt");
            Err(Refusal::named("stop_reason_not_available", failure))
        }
        SessionState::NoSession => {
            let cause = "call hardci_debug_start_session first";
            Err(Failure::new(ErrorType::NoDebugSession, state.summary, cause).into())
        }
    }
}

fn symbol(summary: &str, found: &SymbolView) -> Value {
    json!({"summary": summary, "symbol": found.symbol, "address": found.address, "size_bytes": found.size})
}

pub(super) async fn symbol_info(call: &mut Call<'_>, arguments: SymbolInfo) -> Outcome {
    let request = DebugSymbolInfo { symbol: arguments.symbol, artifact: None, target: None };
    let info = call.ask(request).await?;
    Ok(symbol(&info.summary, &info.found))
}

pub(super) async fn dump(call: &mut Call<'_>, arguments: Dump) -> Outcome {
    let (project, path) = (&call.dialect.project, &arguments.output_path);
    local_files::dump_destination(project, Path::new(path))
        .map_err(|failure| Refusal::named("output_validation_failed", failure))?;
    let request = json!({"symbol": arguments.symbol, "path": path});
    let reply =
        local_files::call(call.connection().await?, project, DebugDumpSymbol::SPEC.name, request);
    let dump: SymbolDump = reply.await?.parse()?;
    let output = json!({"output": {"path": path, "resolved_path": dump.path}});
    Ok(joined(symbol(&dump.summary, &dump.found), output))
}
