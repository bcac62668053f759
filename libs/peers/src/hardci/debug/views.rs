//! A debug session and its stops, in HardCI's words.

use rigd_api::ops::{Breakpoint, DebugState, FaultKind, SessionState, Stop, StopReason};
use rigd_base::{ErrorType, Failure};
use serde_json::{Value, json};

use crate::hardci::{Outcome, Refusal, iso_time_of, joined};

const fn status_name(state: &DebugState) -> &'static str {
    match state.state {
        SessionState::NoSession => "stopped",
        SessionState::Running => "running",
        SessionState::Halted => "halted",
    }
}

const fn reason_name(stop: &Stop) -> &'static str {
    match stop.reason {
        StopReason::Breakpoint | StopReason::Watchpoint => "breakpoint_hit",
        StopReason::BreakpointInstruction => "unexpected_breakpoint",
        StopReason::Fault => "exception",
        StopReason::Step | StopReason::Halted => "halted",
        StopReason::Reset => "reset",
        StopReason::Exit => "target_exit",
    }
}

/// HardCI takes these stops for errors. This gives the `error_type`, and what to do next.
fn stop_error(state: &DebugState) -> Option<(&'static str, &'static str)> {
    match state.stop.as_ref()?.reason {
        StopReason::Fault => Some((
            "target_exception",
            "the firmware faulted at `stop.frame`; `stop.backtrace` shows how it got there",
        )),
        StopReason::BreakpointInstruction => Some((
            "unexpected_breakpoint",
            "the firmware has a breakpoint of its own at `stop.frame`, as a failed assertion does",
        )),
        _ => None,
    }
}

pub fn breakpoint(Breakpoint { id, location, .. }: &Breakpoint) -> Value {
    let line =
        location.rsplit_once(':').and_then(|(file, line)| Some((file, line.parse::<u32>().ok()?)));
    let location = match line {
        Some((file, line)) => json!({"file": file, "line": line}),
        None => json!({"symbol": location}),
    };
    json!({"id": id, "location": location})
}

fn stop(state: &DebugState) -> Option<Value> {
    let stop = state.stop.as_ref()?;
    let mut fields = json!({
        "stop_reason": reason_name(stop),
        "backend_stop_reason": stop.reason,
        "frame": stop.place,
        "backtrace": stop.backtrace,
        "registers": stop.registers,
    });
    if let Some(hit) = state.breakpoints.iter().find(|set| Some(set.id) == stop.breakpoint) {
        let hit = json!({"breakpoint_id": hit.id, "breakpoint_expected": true, "breakpoint": breakpoint(hit)});
        fields = joined(fields, hit);
    } else if stop.reason == StopReason::BreakpointInstruction {
        fields["breakpoint_expected"] = false.into();
    }
    if let Some(fault) = &stop.fault {
        let kind = match fault.kind {
            FaultKind::HardFault | FaultKind::Lockup => "hardfault",
            FaultKind::MemManage => "memmanage",
            FaultKind::BusFault => "busfault",
            FaultKind::UsageFault => "usagefault",
            FaultKind::SecureFault => "securefault",
        };
        fields =
            joined(fields, json!({"exception_type": kind, "fault_type": kind, "fault": fault}));
    }
    Some(fields)
}

/// The debug session, or null if there is none.
pub fn session(state: &DebugState) -> Value {
    let Some(session) = &state.session else { return Value::Null };
    json!({
        "session_id": format!("debug-{}", session.id),
        "status": status_name(state),
        "mode": session.mode,
        "started_at": iso_time_of(session.started_at),
        "artifact": {"source": "upload", "path": session.name, "sha256": session.artifact},
        "breakpoints": Vec::from_iter(state.breakpoints.iter().map(breakpoint)),
        "stop_reason": state.stop.as_ref().map(|stop| json!({"stop_reason": reason_name(stop)})),
        "gdb_port": null,
    })
}

pub fn status(state: &DebugState) -> Value {
    let mut fields = json!({
        "summary": state.summary,
        "active": state.session.is_some(),
        "status": status_name(state),
        "session": session(state),
    });
    if let Some(reason) = state.stop.as_ref().map(reason_name) {
        let target_ok = stop_error(state).is_none();
        let halted =
            json!({"target_ok": target_ok, "target_stop_reason": reason, "stop": stop(state)});
        fields = joined(fields, halted);
    }
    if let Some((error_type, advice)) = stop_error(state) {
        fields =
            joined(fields, json!({"target_error_type": error_type, "suggested_actions": [advice]}));
    }
    fields
}

pub fn stopped(state: &DebugState) -> Value {
    let reason = state.stop.as_ref().map_or("unknown", reason_name);
    joined(status(state), json!({"stop_reason": reason, "stop": stop(state)}))
}

pub fn judged(state: &DebugState) -> Outcome {
    let Some((error_type, advice)) = stop_error(state) else { return Ok(stopped(state)) };
    let failure = Failure::new(ErrorType::Unknown, &state.summary, advice);
    let mut refusal = Refusal::named(error_type, failure.with_details(&stopped(state)));
    refusal.concerns_bench = false;
    Err(refusal)
}
