//! How terms are joined by `and`, `or`, `not`, `for` and parentheses.
//!
//! A label or a pattern needs no quotes and may have these words in it. So one of them ends a term
//! only if what follows it fits: another term, or a duration.

use std::time::Duration;

use rigd_base::values::{Span, without_hex_prefix};
use rigd_base::{Failure, limits};

use super::words::{OPERATOR_STARTS, malformed};

const AND: [&str; 2] = ["and", "&&"];
const OR: [&str; 2] = ["or", "||"];
const NOT: [&str; 2] = ["not", "!"];
const FOR: [&str; 1] = ["for"];
const MOST_TERMS: usize = 32;
const MOST_DEPTH: usize = 16;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Logic {
    /// An instant, such as a frame's coming, is true for no length of time.
    Term {
        index: usize,
        is_instant: bool,
    },
    Not(Box<Self>),
    All(Vec<Self>),
    Any(Vec<Self>),
    For(Box<Self>, Duration),
}

impl Logic {
    pub(super) fn any(mut parts: Vec<Self>) -> Self {
        if parts.len() == 1 { parts.remove(0) } else { Self::Any(parts) }
    }

    pub fn is_instant(&self) -> bool {
        match self {
            Self::Term { is_instant, .. } => *is_instant,
            Self::Not(_) | Self::For(..) => false,
            Self::All(parts) => parts.iter().any(Self::is_instant),
            Self::Any(parts) => parts.iter().all(Self::is_instant),
        }
    }

    /// For how long it must have been followed before it can be known.
    pub fn memory(&self) -> Duration {
        match self {
            Self::Term { .. } => Duration::ZERO,
            Self::Not(inner) => inner.memory(),
            Self::All(parts) | Self::Any(parts) => {
                parts.iter().map(Self::memory).max().unwrap_or_default()
            }
            Self::For(inner, duration) => inner.memory() + *duration,
        }
    }
}

type TermParser<'a> = dyn FnMut(&str) -> Result<Logic, Failure> + 'a;

pub fn parse(text: &str, term: &mut TermParser<'_>) -> Result<Logic, Failure> {
    if text.len() > limits::PATTERN_BYTES {
        return Err(Failure::invalid_argument(
            format!("the condition is longer than {} bytes", limits::PATTERN_BYTES),
            "shorten it",
        ));
    }
    let mut parser = Parser { text, rest: text, term, terms: 0, depth: 0 };
    let logic = parser.group()?;
    match parser.rest.trim() {
        "" => Ok(logic),
        rest => Err(malformed(text, &format!("`{rest}` is left over; use parentheses"))),
    }
}

struct Parser<'a, 'b> {
    text: &'a str,
    rest: &'a str,
    term: &'a mut TermParser<'b>,
    terms: usize,
    /// How many parentheses are open.
    depth: usize,
}

impl Parser<'_, '_> {
    fn take(&mut self, words: &[&str]) -> bool {
        after(self.rest, words).map(|rest| self.rest = rest).is_some()
    }

    /// A `for` applies to all that stands before it in its group.
    fn group(&mut self) -> Result<Logic, Failure> {
        let logic = self.any(None)?;
        let Some((duration, rest)) = after(self.rest, &FOR).and_then(duration) else {
            return Ok(logic);
        };
        if logic.is_instant() {
            let why = "a frame or a text lasts no time, so it takes `for` only after `not`; put a \
                       pattern that has the word in quotes";
            return Err(malformed(self.text, why));
        }
        self.rest = rest;
        self.any(Some(Logic::For(Box::new(logic), duration)))
    }

    fn any(&mut self, first: Option<Logic>) -> Result<Logic, Failure> {
        let mut parts = vec![self.all(first)?];
        while self.take(&OR) {
            parts.push(self.all(None)?);
        }
        Ok(Logic::any(parts))
    }

    fn all(&mut self, first: Option<Logic>) -> Result<Logic, Failure> {
        let mut parts = vec![first.map_or_else(|| self.one(), Ok)?];
        while self.take(&AND) {
            parts.push(self.one()?);
        }
        if parts.iter().filter(|part| part.is_instant()).count() > 1 {
            let why = "two frames or texts never come at one instant; use `or`, and match the id \
                       and bytes of one frame as in `123#01??*`";
            return Err(malformed(self.text, why));
        }
        Ok(if parts.len() == 1 { parts.remove(0) } else { Logic::All(parts) })
    }

    fn one(&mut self) -> Result<Logic, Failure> {
        let mut is_negated = false;
        while self.take(&NOT) {
            is_negated = !is_negated;
        }
        if self.terms == MOST_TERMS || self.depth > MOST_DEPTH {
            let why = format!("it may have {MOST_TERMS} terms, and {MOST_DEPTH} levels");
            return Err(malformed(self.text, &why));
        }
        let logic = if self.take(&["("]) {
            self.depth += 1;
            let logic = self.group()?;
            self.depth -= 1;
            let is_closed = self.take(&[")"]);
            is_closed.then_some(logic).ok_or_else(|| malformed(self.text, "a `)` is missing"))?
        } else {
            let (typed, rest) = self.rest.split_at(term_length(self.rest, self.depth > 0));
            (self.rest, self.terms) = (rest, self.terms + 1);
            (self.term)(typed.trim())?
        };
        Ok(if is_negated { Logic::Not(Box::new(logic)) } else { logic })
    }
}

fn is_in_word(letter: char) -> bool {
    letter.is_alphanumeric() || "_.:@-".contains(letter)
}

/// What follows one of `words`, if `text` begins with it.
pub fn after<'a>(text: &'a str, words: &[&str]) -> Option<&'a str> {
    let text = text.trim_start();
    words.iter().find_map(|word| {
        let (head, rest) = text.split_at_checked(word.len())?;
        let goes_on = word.ends_with(is_in_word) && rest.starts_with(is_in_word);
        (head.eq_ignore_ascii_case(word) && !goes_on).then_some(rest)
    })
}

/// The duration with which `text` begins, if a group may end or go on after it.
fn duration(text: &str) -> Option<(Duration, &str)> {
    let is_end = |&(at, letter): &(usize, char)| {
        let is_joined = || after(&text[at..], &[AND, OR].concat()).is_some();
        letter == ')' || (" &|".contains(letter) && is_joined())
    };
    let (typed, rest) =
        text.split_at(text.char_indices().find(is_end).map_or(text.len(), |it| it.0));
    Some((typed.trim().parse::<Span>().ok()?.0, rest))
}

fn begins_a_term(mut text: &str) -> bool {
    while let Some(rest) = after(text, &["(", "not", "!"]) {
        text = rest;
    }
    let text = text.trim_start();
    let (word, rest) = text.split_at(text.find(|it| !is_in_word(it)).unwrap_or(text.len()));
    let name = word.rsplit(':').next().unwrap_or_default().to_lowercase().replace('-', "_");
    let is_id = name == "id" && without_hex_prefix(rest.trim_start()).is_some();
    let is_compared =
        rest.trim_start().starts_with(OPERATOR_STARTS) || rest.starts_with(['#', '[']);
    is_id || name == "error_frame" || (!word.is_empty() && is_compared)
}

/// How far the term goes with which `text` begins.
fn term_length(text: &str, is_in_parentheses: bool) -> usize {
    let ends_at = |at: usize, is_pattern: bool| {
        let rest = &text[at..];
        let joined = after(rest, &[AND, OR].concat());
        // In a pattern, `waiting for 5` is text.
        let lasts = after(rest, &FOR).filter(|typed| duration(typed).is_some());
        joined.is_some_and(|next| !is_pattern || begins_a_term(next))
            || lasts.is_some_and(|typed| !is_pattern || typed.contains(char::is_alphabetic))
    };
    let (mut open, mut is_escaped, mut is_in_class) = (0_usize, false, false);
    let mut operand = None;
    for (at, letter) in text.char_indices() {
        if operand.is_none() && OPERATOR_STARTS.contains(&letter) {
            let typed = text[at..].trim_start_matches(OPERATOR_STARTS).trim_start();
            if let Some(rest) = after_quotes(typed) {
                return text.len() - rest.len();
            }
            operand = Some(typed);
        }
        // Only a number is sure to have none of the words in it.
        let is_text = operand.is_some_and(|typed| {
            text[..text.len() - typed.len()].contains('~')
                || !typed.starts_with(|first: char| first.is_ascii_digit() || "-.".contains(first))
        });
        match letter {
            _ if std::mem::take(&mut is_escaped) => {}
            '\\' => is_escaped = true,
            '[' | ']' => is_in_class = letter == '[',
            _ if is_in_class => {}
            '(' => open += 1,
            ')' if open == 0 && is_in_parentheses => return at,
            ')' => open = open.saturating_sub(1),
            _ if open > 0 || !(letter.is_whitespace() || "&|".contains(letter)) => {}
            _ if ends_at(at, is_text) => return at,
            _ => {}
        }
    }
    text.len()
}

/// What follows the quoted text with which `text` begins, if a term may end there.
fn after_quotes(text: &str) -> Option<&str> {
    let quote = text.chars().next().filter(|first| "'\"".contains(*first))?;
    let mut rests = text.match_indices(quote).skip(1).map(|(at, _)| &text[at + 1..]);
    rests.find(|rest| {
        rest.trim().is_empty() || after(rest, &[&AND[..], &OR, &FOR, &[")"]].concat()).is_some()
    })
}
