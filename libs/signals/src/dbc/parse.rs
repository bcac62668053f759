//! Handing one statement to can-dbc, in the form that its grammar insists on.

use can_dbc::{Dbc, DbcError};
use pest::error::InputLocation;

use super::excerpt;
use super::split::{Statement, end_of_string};

/// The grammar takes a signal only below a message.
const ANY_MESSAGE: &str = "BO_ 0 M: 0 N\n";

/// A file that holds only `statement`. Its message ids are not to be trusted: can-dbc cuts one
/// without the extended flag to 16 bits.
pub fn parse(statement: &Statement<'_>) -> Result<Dbc, String> {
    let prefix = if statement.keyword() == "SG_" { ANY_MESSAGE } else { "" };
    let mut text = String::with_capacity(prefix.len() + statement.text.len() + 4);
    text.push_str(prefix);
    push_regular(statement, &mut text);
    complete(statement, &mut text);
    Dbc::try_from(text.as_str()).map_err(|error| match error {
        DbcError::Pest(error) => {
            let (InputLocation::Pos(offset) | InputLocation::Span((offset, _))) = error.location;
            unreadable_at(statement, offset.saturating_sub(prefix.len()))
        }
        DbcError::InvalidInt(number) | DbcError::InvalidUint(number) => {
            format!("the number {} is out of range", excerpt(&number))
        }
        _ => "a part of it is missing or out of range".to_owned(),
    })
}

/// Writes the statement on one line, with every token where it was.
fn push_regular(statement: &Statement<'_>, out: &mut String) {
    let (keyword, mut rest) = (statement.keyword(), statement.text);
    let mut after_digit = false;
    while let Some(character) = rest.chars().next() {
        let mut length = character.len_utf8();
        match character {
            '"' => {
                length = end_of_string(rest, 1).unwrap_or(rest.len());
                out.push_str(&rest[..length]);
                // Receivers are of no use here, and are often missing or set apart by spaces.
                if keyword == "SG_" {
                    return out.push_str(" N");
                }
            }
            '/' if rest.starts_with("//") => {
                length = rest.find('\n').unwrap_or(rest.len());
                out.extend(std::iter::repeat_n(' ', length));
            }
            // "1." and "1.E-3" are numbers to other tools. A space makes up for the point.
            '.' if keyword == "SG_"
                && after_digit
                && !rest[1..].starts_with(|c: char| c.is_ascii_digit()) =>
            {
                length +=
                    rest[1..].bytes().take_while(|byte| b"eE+-0123456789".contains(byte)).count();
                out.push_str(&rest[1..length]);
                out.push(' ');
            }
            '\\' if rest.starts_with("\\\"") => {
                length = 2;
                out.push_str(&rest[..length]);
            }
            ..' ' => out.push(' '),
            _ => out.push(character),
        }
        after_digit = character.is_ascii_digit();
        rest = &rest[length..];
    }
}

/// Supplies what is often missing, and hides what the grammar would refuse and we read ourselves.
fn complete(statement: &Statement<'_>, text: &mut String) {
    let name_at = match (statement.keyword(), statement.token(2)) {
        ("SG_", _) => return,
        ("BO_", _) => return settle_sender(statement, text),
        ("BA_", "SG_") => Some(4),
        ("SG_MUL_VAL_", _) => Some(3),
        _ => None,
    };
    if let Some(at) = name_at
        && statement.token(at).starts_with(|c: char| c.is_ascii_digit())
    {
        let start = statement.span(at).start;
        text.replace_range(start..=start, "_");
    }
    if !statement.text.ends_with(';') {
        text.push(';');
    }
}

/// The grammar wants exactly one sender, and files have none or several.
fn settle_sender(statement: &Statement<'_>, text: &mut String) {
    let sender = statement.token(5);
    if statement.token(3) != ":" || statement.token(4).is_empty() {
        return;
    }
    if sender.is_ascii() && sender.starts_with(|c: char| c.is_alphabetic() || c == '_') {
        text.truncate(statement.span(5).end);
    } else if matches!(sender, "" | ";") || sender.starts_with(char::is_alphanumeric) {
        text.truncate(statement.span(4).end);
        text.push_str(" Vector__XXX");
    }
}

fn unreadable_at(statement: &Statement<'_>, offset: usize) -> String {
    let (before, rest) = statement.text.split_at(statement.text.floor_char_boundary(offset));
    if rest.is_empty() {
        return "it ends too soon".to_owned();
    }
    let place = match before.rsplit_once('\n') {
        Some((earlier, last)) => {
            let line = statement.line + 1 + earlier.matches('\n').count();
            format!("line {line}, column {}", last.chars().count() + 1)
        }
        None => {
            // Counting is linear, and a line can hold any number of statements.
            let indent = statement.before_on_line;
            let indent = if indent.len() > 4096 { indent.len() } else { indent.chars().count() };
            format!("column {}", indent + before.chars().count() + 1)
        }
    };
    format!("it cannot be read from {place}, {}", excerpt(rest))
}
