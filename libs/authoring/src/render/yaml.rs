//! A suite as a manifest.

use rigd_base::values::Span;
use serde_json::{Map, Value};

use super::{joined, quoted};
use crate::suite::{FAULT_INJECT, Step, Suite, Test};

/// What some reader of YAML takes for a switch, a number or nothing.
const RESERVED: [&str; 11] =
    ["true", "false", "null", "yes", "no", "on", "off", "y", "n", "nan", "inf"];

pub fn native(suite: &Suite) -> String {
    let tests = Vec::from_iter(suite.tests.iter().map(test)).join("\n\n");
    let (heading, definitions) = (heading(suite), definitions(suite));
    format!("{heading}\n{definitions}{}\ntests:\n{tests}\n", defaults(suite))
}

/// The section that names the suite's own DBCs, if it has any.
pub fn definitions(suite: &Suite) -> String {
    match &*suite.dbcs {
        [] => String::new(),
        dbcs => format!("\ndefinitions:\n  can_dbc: {}\n", list(dbcs)),
    }
}

/// The section that keeps the suite to some rigs, if it names any.
pub fn defaults(suite: &Suite) -> String {
    match &*suite.hw_variants {
        [] => String::new(),
        rigs => format!("\ndefaults:\n  hw_variants: {}\n", list(rigs)),
    }
}

pub fn foreign(suite: &Suite, framework: &str, path: &str) -> String {
    format!("{}\n\nframework: {framework}\npath: {}\n", heading(suite), text(path))
}

fn heading(suite: &Suite) -> String {
    let mut heading = format!("suite:\n  name: {}", text(&suite.name));
    if !suite.description.trim().is_empty() {
        heading += &format!("\n  description: {}", text(&suite.description));
    }
    heading
}

fn test(test: &Test) -> String {
    let mut lines = vec![format!("  - id: {}", text(&test.id))];
    for (key, value) in [("name", &test.name), ("description", &test.description)] {
        if !value.is_empty() {
            lines.push(format!("    {key}: {}", text(value)));
        }
    }
    let tags = test.all_tags();
    if !tags.is_empty() {
        lines.push(format!("    tags: {}", list(&tags)));
    }
    lines.extend(test.timeout.map(|timeout| format!("    timeout: {}", Span(timeout))));
    if let Some(review) = &test.review {
        lines.push("    enabled: false".to_owned());
        lines.push(format!("    skip_reason: {}", text(&format!("review: {review}"))));
    }
    let Test { setup, faults, steps, teardown, .. } = test;
    for (phase, steps) in
        [("setup", setup), ("faults", faults), ("steps", steps), ("teardown", teardown)]
    {
        if !steps.is_empty() {
            lines.push(format!("    {phase}:"));
            lines.extend(
                steps.iter().map(|call| format!("      - {}", step(call, phase == "faults"))),
            );
        }
    }
    lines.join("\n")
}

fn step(step: &Step, is_fault: bool) -> String {
    match step {
        Step::Sleep(time) => format!("sleep: {}", text(&Span(*time).to_string())),
        Step::Call { tool, arguments } if arguments.is_empty() => (*tool).to_owned(),
        // By their names alone, the faults on channels could be taken for CruciHiL's.
        Step::Call { tool: FAULT_INJECT, arguments }
            if is_fault && arguments.contains_key("message") && arguments.contains_key("fault") =>
        {
            let mut others = arguments.clone();
            let fault = others.shift_remove("fault").unwrap_or_default();
            format!("{}: {}", value(&fault), map(&others))
        }
        Step::Call { tool, arguments } => format!("{tool}: {}", map(arguments)),
    }
}

fn value(json: &Value) -> String {
    match json {
        Value::String(string) => text(string),
        Value::Array(items) => format!("[{}]", joined(items.iter().map(value))),
        Value::Object(entries) => map(entries),
        other => other.to_string(),
    }
}

fn map(entries: &Map<String, Value>) -> String {
    let entries = entries.iter().map(|(key, entry)| format!("{}: {}", text(key), value(entry)));
    format!("{{{}}}", joined(entries))
}

fn list(items: &[String]) -> String {
    format!("[{}]", joined(items.iter().map(|item| text(item))))
}

/// Quotes a text, unless YAML surely takes it for text without that.
fn text(text: &str) -> String {
    let is_time = text.ends_with('s') && text.starts_with(|letter: char| letter.is_ascii_digit());
    let is_plain = (is_time || text.starts_with(|letter: char| letter.is_ascii_alphabetic()))
        && text.chars().all(|letter| letter.is_ascii_alphanumeric() || "_.-/ ".contains(letter))
        && !text.ends_with(' ')
        && !RESERVED.iter().any(|word| word.eq_ignore_ascii_case(text));
    if is_plain { text.to_owned() } else { quoted(text) }
}
