//! A halt, with names and source lines.

use rigd_api::ops::{
    ChangedValue, CodePlace, Crash, Fault, FaultKind, StackFrame, Stop, StopReason,
};
use rigd_base::text::{printable, shortened};
use rigd_firmware::Format;
use rigd_firmware::program::{Backtrace, Overflow, Place};
use rigd_frames::Name;

use super::inspector::{self, Question};
use super::{Halt, cortex_m, in_hex, semihosting};
use crate::hw::artifacts::Artifact;

const LOCKED_UP: &str = "has locked up: it faulted in a fault's handler, or is blank";

pub fn place(address: u64, Place { function, file, line }: Place) -> CodePlace {
    CodePlace { function, file, line, address: in_hex(address) }
}

pub async fn crash(
    target: &Name,
    kind: FaultKind,
    halt: Option<&Halt>,
    firmware: Option<&Artifact>,
) -> Crash {
    let stop = match halt {
        Some(halt) => {
            Some(describe(halt, firmware.filter(|file| file.format == Format::Elf)).await)
        }
        None => None,
    };
    let account = match (&stop, kind) {
        // With no backtrace, the only address that is known is the handler's.
        (Some(Stop { backtrace, backtrace_problem: Some(why), fault, .. }), _)
            if backtrace.is_empty()
                && !fault.as_ref().is_some_and(|fault| fault.stack_overflow) =>
        {
            format!("had a {kind:?}, whose place is not known: {why}")
        }
        (Some(stop), _) => account_of(stop, None),
        (None, FaultKind::Lockup) => LOCKED_UP.to_owned(),
        (None, _) => format!("had a {kind:?}"),
    };
    Crash { summary: format!("{target} {account}"), target: target.clone(), kind, stop }
}

/// A stop is reported even if the ELF cannot explain it.
pub async fn describe(halt: &Halt, elf: Option<&Artifact>) -> Stop {
    let question = Question::Backtrace(halt.snapshot.clone());
    let traced = match elf {
        Some(elf) => inspector::ask::<Backtrace>(elf, &question).await.map_err(|why| why.summary),
        None => Err("rigd does not have the firmware's ELF".to_owned()),
    };
    let (trace, backtrace_problem) = match traced {
        Ok(trace) if trace.truncated => {
            (trace, Some("the stack is deeper than rigd follows it, or is damaged".to_owned()))
        }
        Ok(trace) => (trace, None),
        Err(why) => (Backtrace::default(), Some(why)),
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
    let (is_placed, innermost) = (at_fault.is_some(), at_fault.or(backtrace.first()));
    let place = match innermost {
        Some(frame) => frame.place.clone(),
        None => place(halt.snapshot.pc, Place::default()),
    };
    let mut stop = Stop {
        reason: halt.reason,
        place,
        breakpoint: halt.breakpoint,
        changed: Vec::new(),
        fault: halt.fault.clone(),
        exit_code: halt.exit_code,
        registers: registers.into_iter().map(|(name, value)| (name, in_hex(value))).collect(),
        backtrace,
        backtrace_problem,
    };
    // With no backtrace, a fault's place and registers are those of its handler.
    if let Some(elf) = elf.filter(|_| is_placed || halt.reason == StopReason::BreakpointInstruction)
    {
        semihosting::recognise(&mut stop, &halt.snapshot, elf).await;
    }
    match (elf, stop.reason) {
        (Some(elf), StopReason::Fault) => {
            let question = Question::Overflow(halt.snapshot.clone());
            let found = inspector::ask(elf, &question).await.unwrap_or_default();
            note_overflow(&mut stop, found, is_placed);
        }
        (Some(elf), StopReason::Watchpoint) => {
            let (pc, address) = (halt.snapshot.pc, halt.snapshot.pc.saturating_sub(1));
            if let Ok(access) = inspector::ask(elf, &Question::Place { address }).await {
                stop.place = self::place(pc, access);
            }
        }
        _ => {}
    }
    stop
}

/// `is_placed` tells whether the stack still shows the code that faulted.
fn note_overflow(stop: &mut Stop, Overflow { crosses, recursion }: Overflow, is_placed: bool) {
    let Some(fault) = &mut stop.fault else { return };
    if let Some(variable) = crosses.filter(|_| !fault.stack_overflow) {
        let variable = printable(&shortened(&variable, 200));
        fault.stack_overflow = true;
        fault
            .causes
            .insert(0, format!("the stack runs across an end of the variable `{variable}`"));
    }
    if fault.stack_overflow && !is_placed {
        // The handler's own place would only mislead.
        let (call, core) = recursion.unwrap_or_default();
        stop.place = place(core.pc, call);
    }
}

/// `watched` names the variable of a watchpoint that was hit.
pub fn account_of(stop: &Stop, watched: Option<&str>) -> String {
    let place = &stop.place;
    if let Some(fault) = &stop.fault {
        return account_of_fault(fault, stop);
    }
    match (stop.reason, stop.breakpoint) {
        (StopReason::Watchpoint, Some(id)) => {
            let name = watched.unwrap_or_default();
            let what = match stop.changed.iter().find(|change| change.name == name) {
                Some(ChangedValue { from: Some(from), to, .. }) => {
                    format!("changed from {from} to {to}")
                }
                _ => "was accessed, and has not changed".to_owned(),
            };
            format!("stopped at watchpoint {id} in {place}: {name} {}", printable(&what))
        }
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
    let has_place = stop.backtrace.iter().any(|frame| frame.interrupted_by.is_some());
    let mut account = match fault.kind {
        _ if fault.stack_overflow && stop.place.function.is_none() => {
            "had a stack overflow".to_owned()
        }
        _ if fault.stack_overflow => format!("had a stack overflow in {}", stop.place),
        FaultKind::Lockup => LOCKED_UP.to_owned(),
        kind if !has_place && !stop.backtrace.is_empty() => {
            format!("had a {kind:?} whose place cannot be read from the stack")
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
