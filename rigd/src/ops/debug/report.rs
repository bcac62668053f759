//! A session and its halt, with names and source lines.

use rigd_api::ops::{
    self, CodePlace, DebugState, Fault, FaultKind, SessionState, StackFrame, Stop, StopReason,
};
use rigd_firmware::program::{Backtrace, Place};
use rigd_frames::{Name, Seq};

use crate::hw::artifacts::Artifact;
use crate::hw::debug::inspector::{self, Question};
use crate::hw::debug::{Breakpoint, Halt, Session, cortex_m, in_hex};

pub fn place(address: u64, Place { function, file, line }: Place) -> CodePlace {
    CodePlace { function, file, line, address: in_hex(address) }
}

pub fn breakpoint(breakpoint: &Breakpoint) -> ops::Breakpoint {
    ops::Breakpoint {
        id: breakpoint.id,
        location: breakpoint.location.clone(),
        places: breakpoint.places.iter().map(|(_, place)| place.clone()).collect(),
    }
}

pub async fn state(target: &Name, session: Option<Session>, cursor: Seq) -> DebugState {
    let mut state = DebugState {
        summary: format!("{target} has no debug session"),
        target: target.clone(),
        state: SessionState::NoSession,
        session: None,
        breakpoints: Vec::new(),
        stop: None,
        cursor,
    };
    let Some(session) = session else { return state };
    if let Some(halt) = &session.halt {
        state.stop =
            Some(halt.described.get_or_init(|| describe(halt, &session.elf)).await.clone());
    }
    (state.state, state.summary) = match &state.stop {
        Some(stop) => (SessionState::Halted, format!("{target} {}", account_of(stop))),
        None => (SessionState::Running, format!("{target} is running")),
    };
    if !session.view.firmware_matches {
        let elf = &session.elf.name;
        state.summary +=
            &format!("; its flash differs from {elf}, so names and lines may be wrong");
    }
    state.breakpoints = session.breakpoints.iter().map(breakpoint).collect();
    DebugState { session: Some(session.view), ..state }
}

/// A stop is reported even if the ELF cannot explain it.
async fn describe(halt: &Halt, elf: &Artifact) -> Stop {
    let question = Question::Backtrace(halt.snapshot.clone());
    let (trace, backtrace_problem) = match inspector::ask::<Backtrace>(elf, &question).await {
        Ok(trace) if trace.truncated => {
            (trace, Some("the stack is deeper than rigd follows it, or is damaged".to_owned()))
        }
        Ok(trace) => (trace, None),
        Err(failure) => (Backtrace::default(), Some(failure.summary)),
    };
    let frames = trace.frames.into_iter().map(|frame| StackFrame {
        place: place(frame.address, frame.place),
        inlined: frame.inlined,
        interrupted_by: frame.interrupted_by.map(cortex_m::exception_name),
    });
    let backtrace: Vec<StackFrame> = frames.collect();
    let mut registers = halt.registers.clone();
    let mut at_fault = None;
    if let (Some(_), Some(interrupted)) = (&halt.fault, &trace.interrupted) {
        registers.extend(cortex_m::named_registers(interrupted));
        at_fault = backtrace.iter().find(|frame| frame.interrupted_by.is_some());
    }
    let place = match at_fault.or(backtrace.first()) {
        Some(frame) => frame.place.clone(),
        None => place(halt.snapshot.pc, Place::default()),
    };
    Stop {
        reason: halt.reason,
        place,
        breakpoint: halt.breakpoint,
        fault: halt.fault.clone(),
        exit_code: halt.exit_code,
        registers: registers.into_iter().map(|(name, value)| (name, in_hex(value))).collect(),
        backtrace,
        backtrace_problem,
    }
}

fn account_of(stop: &Stop) -> String {
    let place = &stop.place;
    if let Some(fault) = &stop.fault {
        return account_of_fault(fault, stop);
    }
    match (stop.reason, stop.breakpoint) {
        (_, Some(id)) => format!("stopped at breakpoint {id} in {place}"),
        (StopReason::BreakpointInstruction, _) => {
            format!("stopped at a breakpoint instruction of its own in {place}")
        }
        (StopReason::Exit, _) => format!("exited with {} in {place}", stop.exit_code.unwrap_or(0)),
        (StopReason::Step, _) => format!("stepped to {place}"),
        (StopReason::Reset, _) => format!("was reset, and is halted in {place}"),
        _ => format!("is halted in {place}"),
    }
}

fn account_of_fault(fault: &Fault, stop: &Stop) -> String {
    let mut account = match fault.kind {
        FaultKind::Lockup => {
            "has locked up: it faulted in a fault's handler, or is blank".to_owned()
        }
        kind => format!("had a {kind:?} in {}", stop.place),
    };
    // After a jump to nowhere, only the caller has a name.
    let mut callers =
        stop.backtrace.iter().skip_while(|frame| frame.interrupted_by.is_none()).skip(1);
    if let (None, Some(caller)) = (&stop.place.function, callers.next()) {
        account += &format!(", called from {}", caller.place);
    }
    if let Some(cause) = fault.causes.first() {
        account += &format!(": {cause}");
    }
    if let Some(address) = &fault.address {
        account += &format!(", at {address}");
    }
    account
}
