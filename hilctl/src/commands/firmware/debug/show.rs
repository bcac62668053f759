//! The results of the debug tools, for a person.

use rigd_api::ops::{
    Breakpoints, ChangedValue, DebugChanges, FrameLocals, Stop, StopReason, SymbolDump, SymbolValue,
};
use serde_json::Value;

use super::Action;
use crate::prelude::*;

const REGISTERS_PER_LINE: usize = 4;
const DIGITS_PER_LINE: usize = 32;

pub fn text(action: &Action, reply: Reply) -> Result<String, Failure> {
    let mut lines = vec![reply.summary().to_owned()];
    match action {
        Action::Start { .. }
        | Action::Status { .. }
        | Action::Continue { .. }
        | Action::Halt
        | Action::Step { .. }
        | Action::Next { .. }
        | Action::Finish => {
            if let Some(stop) = reply.parse::<DebugChanges>()?.stop {
                let in_full = stop.fault.is_some() || matches!(action, Action::Status { .. });
                if in_full || stop.reason != StopReason::Step {
                    lines.extend(backtrace(&stop));
                }
                lines.extend(stop.changed.iter().map(
                    |ChangedValue { name, from, to }| match from {
                        Some(from) => format!("  {name} = {to}, was {from}"),
                        None => format!("  {name} = {to}"),
                    },
                ));
                if in_full {
                    lines.extend(registers(&stop));
                }
            }
        }
        Action::Breakpoints => {
            for breakpoint in reply.parse::<Breakpoints>()?.breakpoints {
                let (id, name) = (breakpoint.id, &breakpoint.location);
                lines.extend(breakpoint.watches.iter().map(|watched| {
                    format!("  {id}  {}  {name}, {}", watched.range, word(watched.access))
                }));
                lines.extend(
                    breakpoint
                        .places
                        .iter()
                        .map(|place| format!("  {id}  {}  {place}", place.address)),
                );
            }
        }
        Action::Read { .. } => lines = variable(reply.parse()?),
        Action::Locals { .. } => {
            let all = reply.parse::<FrameLocals>()?.variables;
            lines.extend(all.iter().map(|local| format!("  {} = {}", local.name, local.value)));
        }
        Action::Dump { .. } => {
            if let Some(ihex) = reply.parse::<SymbolDump>()?.ihex {
                lines = ihex.lines().map(str::to_owned).collect();
            }
        }
        Action::Break { .. }
        | Action::Watch { .. }
        | Action::Clear { .. }
        | Action::Info { .. }
        | Action::Stop => {}
    }
    Ok(Vec::from_iter(lines.iter().map(|line| printable(line))).join("\n"))
}

/// A value that the summary has cut follows in full, a member or an element to a line.
fn variable(read: SymbolValue) -> Vec<String> {
    let parts: Vec<String> = match read.fields.unwrap_or(read.value) {
        Value::Null => {
            let rows = read.hex.as_bytes().chunks(DIGITS_PER_LINE).map(|row| {
                let pairs = Vec::from_iter(row.chunks(2).map(String::from_utf8_lossy));
                format!("  {}", pairs.join(" "))
            });
            return [read.summary].into_iter().chain(rows).collect();
        }
        _ if !read.summary.ends_with('…') => return vec![read.summary],
        Value::Object(members) => {
            members.iter().map(|(name, value)| format!("  {name} = {value}")).collect()
        }
        Value::Array(elements) => {
            elements.iter().enumerate().map(|(at, value)| format!("  [{at}] = {value}")).collect()
        }
        text => vec![format!("  {text}")],
    };
    [format!("{} =", read.found.symbol)].into_iter().chain(parts).collect()
}

fn backtrace(stop: &Stop) -> Vec<String> {
    let causes = stop.fault.iter().flat_map(|fault| &fault.causes).skip(1);
    let mut lines = Vec::from_iter(causes.map(|cause| format!("  also: {cause}")));
    for (depth, frame) in stop.backtrace.iter().enumerate() {
        lines.extend(frame.interrupted_by.iter().map(|exception| format!("      <{exception}>")));
        let inlined = if frame.inlined { ", inlined" } else { "" };
        lines.push(format!("  #{depth:<2} {}{inlined}", frame.place));
    }
    lines.extend(stop.backtrace_problem.iter().map(|problem| format!("      … {problem}")));
    lines
}

fn registers(stop: &Stop) -> Vec<String> {
    let mut all = Vec::from_iter(&stop.registers);
    // r2 before r10, and those with no number last.
    all.sort_by_key(|(name, _)| {
        name.get(1..).and_then(|number| number.parse().ok()).unwrap_or(u8::MAX)
    });
    all.extend(stop.fault.iter().flat_map(|fault| &fault.status));
    let cell = |(name, value): &(&String, &String)| format!("  {name:>5} {value}");
    all.chunks(REGISTERS_PER_LINE).map(|row| row.iter().map(cell).collect()).collect()
}
