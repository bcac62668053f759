//! The one way that a pattern for a device's text is compiled.

use std::sync::Arc;

use regex::bytes::{Regex, RegexBuilder};
use regex_automata::nfa::thompson::{NFA, WhichCaptures};
use regex_syntax::ParserBuilder;

use super::line_ends::{is_binary, with_line_feeds};
use super::machine::Machine;
use crate::text::printable;
use crate::{Failure, limits};

const COMPILED_BYTES: usize = 1 << 20;

fn unusable(what: &str, error: &dyn std::error::Error) -> Failure {
    let problem = printable(error.to_string().lines().last().unwrap_or_default());
    Failure::invalid_argument(
        format!("{what} is not a usable regular expression: {problem}"),
        r"to match one of .+*?()|[]{}^$\ itself, put a backslash before it",
    )
}

/// Compiles a pattern for whole texts. `what` names it in a refusal. `^` and `$` match at each
/// line, whatever its end.
pub fn compile(what: &str, pattern: &str) -> Result<Regex, Failure> {
    if pattern.len() > limits::PATTERN_BYTES {
        let summary = format!("{what} is longer than {} bytes", limits::PATTERN_BYTES);
        return Err(Failure::invalid_argument(summary, "shorten it"));
    }
    // Text that must never come would then never be found.
    if pattern.contains('\x08') {
        return Err(Failure::invalid_argument(
            format!(r"{what} has a backspace, which is what \b becomes in double quotes"),
            r"use single quotes in YAML, a raw string in Python and \\b in JSON; a backspace is \x08",
        ));
    }
    let mut builder = RegexBuilder::new(pattern);
    match builder.multi_line(true).crlf(true).size_limit(COMPILED_BYTES).build() {
        Ok(pattern) if pattern.is_match(b"") => Err(Failure::invalid_argument(
            format!("{what} matches when nothing has come at all, so it would judge nothing"),
            "give text that the device prints; if it is in a variable, that may be unset",
        )),
        Ok(pattern) => Ok(pattern),
        Err(error) => Err(unusable(what, &error)),
    }
}

/// A pattern for a console, whose text comes a few bytes at a time.
#[derive(Clone, Debug)]
pub struct Pattern {
    typed: Arc<str>,
    pub(super) nfa: NFA,
    /// Whether it is matched against the bytes as they came, and not as a terminal shows them.
    pub(super) is_binary: bool,
    pub(super) first_bytes: Arc<[bool; 256]>,
}

impl Pattern {
    /// It refuses what [`compile`] refuses.
    pub fn new(what: &str, typed: &str) -> Result<Self, Failure> {
        compile(what, typed)?;
        let mut parser = ParserBuilder::new().multi_line(true).crlf(true).utf8(false).build();
        let hir = parser.parse(typed).map_err(|error| unusable(what, &error))?;
        let is_binary = is_binary(&hir);
        let hir = if is_binary { hir } else { with_line_feeds(&hir, false) };
        let config = NFA::config().utf8(false).which_captures(WhichCaptures::None);
        let nfa = NFA::compiler().configure(config).build_from_hir(&hir);
        let nfa = nfa.map_err(|error| unusable(what, &error))?;
        let first_bytes = Arc::new(Machine::new(nfa.clone()).first_bytes());
        Ok(Self { typed: typed.into(), nfa, is_binary, first_bytes })
    }

    pub fn as_str(&self) -> &str {
        &self.typed
    }
}
