//! Holding a list of trouble codes to what a call expects, in UDS, OBD and J1939 alike.

use std::fmt::Display;

use rigd_api::ops::AbsentCodes;
use rigd_base::text::shortened;

/// A summary shows this much of an answer.
pub const SHOWN_CHARACTERS: usize = 96;

/// If the `stored` codes are not as expected, this gives what the device was to do, and what it has.
pub fn miss<Code: Copy + Display, Pattern: Copy + Display>(
    stored: &[Code],
    present: Option<&Vec<Pattern>>,
    absent: Option<&AbsentCodes<Pattern>>,
    matches: fn(Pattern, Code) -> bool,
) -> Option<(String, String)> {
    let is_lacking = |wanted: &&Pattern| !stored.iter().any(|&code| matches(**wanted, code));
    let lacking = Vec::from_iter(present.into_iter().flatten().filter(is_lacking));
    if !lacking.is_empty() {
        return Some((format!("have {}", joined(&lacking)), format!("it has {}", joined(stored))));
    }
    let (wanted, unwanted): (String, Vec<Code>) = match absent? {
        AbsentCodes::All(_) => ("have no trouble codes".to_owned(), stored.to_vec()),
        AbsentCodes::These(absent) => {
            let is_ruled_out = |&code: &Code| absent.iter().any(|&pattern| matches(pattern, code));
            let unwanted = stored.iter().copied().filter(is_ruled_out).collect();
            (format!("be without {}", joined(absent)), unwanted)
        }
    };
    (!unwanted.is_empty()).then(|| (wanted, format!("it has {}", joined(&unwanted))))
}

pub fn shown(text: &str) -> String {
    shortened(text, SHOWN_CHARACTERS)
}

pub fn joined(codes: &[impl ToString]) -> String {
    match codes {
        [] => "no trouble codes".to_owned(),
        _ => shown(&Vec::from_iter(codes.iter().map(ToString::to_string)).join(", ")),
    }
}
