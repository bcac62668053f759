//! A suite for Robot Framework, with `rigd.robot.RigLibrary`.

use serde_json::Value;

use super::{UNFINISHED, escaped, is_unprintable};
use crate::suite::{Step, Suite, Test};

const SEPARATOR: &str = "    ";

pub fn text(suite: &Suite) -> String {
    let tests = Vec::from_iter(suite.tests.iter().map(test));
    format!(
        "*** Settings ***\nDocumentation{SEPARATOR}{}\nLibrary{SEPARATOR}rigd.robot.RigLibrary\n\n\
         *** Test Cases ***\n{}\n",
        cell(&suite.description),
        tests.join("\n\n"),
    )
}

fn test(test: &Test) -> String {
    let mut rows = vec![vec!["[Documentation]".to_owned(), cell(&test.documentation())]];
    let tags = Vec::from_iter(test.all_tags().iter().map(|tag| cell(tag)));
    if !tags.is_empty() {
        rows.push(vec!["[Tags]".to_owned(), tags.join(SEPARATOR)]);
    }
    if let Some(review) = &test.review {
        rows.push(vec!["Skip".to_owned(), cell(&format!("review: {review}"))]);
    }
    rows.extend(test.in_sequence().iter().map(step));
    if !test.asserts() {
        rows.push(vec!["Fail".to_owned(), UNFINISHED.to_owned()]);
    }
    let rows = rows.iter().map(|row| format!("\n{SEPARATOR}{}", row.join(SEPARATOR).trim_end()));
    format!("{}{}", test.id, String::from_iter(rows))
}

fn step(step: &Step) -> Vec<String> {
    match step {
        Step::Sleep(time) => vec!["Rig Sleep".to_owned(), format!("{}s", time.as_secs_f64())],
        Step::Call { tool, arguments } => {
            let named = arguments
                .iter()
                .map(|(name, argument)| format!("{name}={}", value(tool, name, argument)));
            ["Call Tool".to_owned(), (*tool).to_owned()].into_iter().chain(named).collect()
        }
    }
}

/// The library reads a cell as a number, a switch or JSON if it can, but for a few arguments.
fn value(tool: &str, name: &str, value: &Value) -> String {
    let stays_text = ["text", "data", "hex", "pattern", "until"].contains(&name)
        || (tool, name) == ("uds_request", "value");
    let looks_typed = |text: &str| {
        let is_time =
            text.ends_with('s') && text.starts_with(|letter: char| letter.is_ascii_digit());
        let words = ["true", "false", "null", "nan", "infinity"];
        !(is_time || text.starts_with(char::is_alphabetic))
            || words.iter().any(|word| word.eq_ignore_ascii_case(text.trim()))
    };
    match value {
        Value::String(text) if stays_text || !looks_typed(text) => cell(text),
        other => cell(&other.to_string()),
    }
}

/// Escapes all that Robot takes for a variable, a separator, a comment or a named argument.
fn cell(text: &str) -> String {
    let (mut cell, mut before) = (String::new(), ' ');
    for (index, letter) in text.char_indices() {
        match letter {
            '\\' | '#' | '=' | '|' => cell.extend(['\\', letter]),
            '$' | '@' | '&' | '%' if text[index + 1..].starts_with('{') => {
                cell.extend(['\\', letter]);
            }
            ' ' if before == ' ' || index + 1 == text.len() => cell += "\\x20",
            _ if is_unprintable(letter) => cell += &escaped(letter),
            _ => cell.push(letter),
        }
        before = letter;
    }
    cell
}
