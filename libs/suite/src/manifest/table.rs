//! Reading the keys of a map. A mistake is noted and the reading goes on, so that all are found.

use std::ops::RangeInclusive;
use std::time::Duration;

use rigd_base::text::shortened;
use rigd_base::values::Span;
use rigd_base::{limits, suggest};
use serde::de::DeserializeOwned;

use super::Problems;
use super::keys::Key;
use super::node::{Entry, Kind, Node, flag};
use crate::plan::Place;

/// A text with where it was written.
#[derive(Clone, Debug)]
pub(crate) struct Placed {
    pub text: String,
    pub place: Place,
}

pub(crate) struct Table<'a> {
    pub node: Option<&'a Node>,
    pub problems: &'a mut Problems,
}

/// Notes each key of `node` that is not `valid`, and returns whether there is none.
pub(crate) fn check_keys(node: &Node, what: &str, valid: &[&str], problems: &mut Problems) -> bool {
    for Entry { key, place, .. } in unknown_keys(node, valid) {
        let hint = match suggest::lookalike_on_line(key, 0) {
            "" if key.contains(':') => "; put a space after the colon".to_owned(),
            "" => suggest::did_you_mean(key, valid.iter().copied()),
            lookalike => lookalike.to_owned(),
        };
        let valid = if valid.is_empty() { "none".to_owned() } else { valid.join(", ") };
        let key = shortened(key, 64);
        problems.add(place, format!("unknown key `{key}` in {what}{hint} (valid: {valid})"));
    }
    unknown_keys(node, valid).next().is_none()
}

fn unknown_keys<'a>(node: &'a Node, valid: &[&str]) -> impl Iterator<Item = &'a Entry> {
    node.entries().iter().filter(move |entry| !valid.contains(&&*entry.key))
}

/// Notes each `required` key that `node` lacks, unless its misspelling has been noted with it as
/// the guess.
pub(crate) fn check_required<'a>(
    node: &Node,
    what: &str,
    valid: &[&str],
    required: impl Iterator<Item = &'a str>,
    problems: &mut Problems,
) {
    let guess = |entry: &Entry| suggest::nearest(&entry.key, valid.iter().copied());
    let guesses = Vec::from_iter(unknown_keys(node, valid).filter_map(guess));
    for key in required.filter(|key| node.get(key).is_none() && !guesses.contains(key)) {
        problems.add(&node.place, format!("{what} needs `{key}`"));
    }
}

/// The items of a list, or a scalar alone.
pub(crate) fn texts_of(node: &Node, key: &str, problems: &mut Problems) -> Vec<Placed> {
    let items = match &node.kind {
        Kind::List(items) => items.as_slice(),
        _ => std::slice::from_ref(node),
    };
    let text = |item: &Node| {
        let text = item.text().map(str::trim).filter(|text| is_label(text));
        if text.is_none() {
            problems.add(&item.place, format!("`{key}` takes a list of names, each {}", label()));
        }
        Some(Placed { text: text?.to_owned(), place: item.place.clone() })
    };
    items.iter().filter_map(text).collect()
}

pub(super) fn is_label(text: &str) -> bool {
    (1..=limits::LABEL_CHARACTERS).contains(&text.chars().count())
        && !text.contains(char::is_control)
}

pub(super) fn label() -> String {
    format!("one line of 1 to {} characters", limits::LABEL_CHARACTERS)
}

impl<'a> Table<'a> {
    /// `what` names it in a message. With no `node`, every key is left out.
    pub fn new(
        node: Option<&'a Node>,
        what: &str,
        keys: &[Key],
        problems: &'a mut Problems,
    ) -> Self {
        let names = Vec::from_iter(keys.iter().map(|key| key.name));
        match node {
            Some(node @ Node { kind: Kind::Map(_) | Kind::Null, .. }) => {
                check_keys(node, what, &names, problems);
                let required = keys.iter().filter(|key| key.required).map(|key| key.name);
                check_required(node, what, &names, required, problems);
            }
            Some(Node { place, .. }) => {
                problems.add(place, format!("{what} takes keys with values: {}", names.join(", ")));
            }
            None => {}
        }
        Self { node, problems }
    }

    pub fn get(&self, key: &str) -> Option<&'a Node> {
        self.node?.get(key)
    }

    /// `expected` is said if `parse` makes nothing of the value.
    pub fn value<T>(
        &mut self,
        key: &str,
        expected: &str,
        parse: impl FnOnce(&str) -> Option<T>,
    ) -> Option<T> {
        let node = self.get(key)?;
        let value = node.text().and_then(parse);
        if value.is_none() {
            let typed = node.text().map(|text| format!(", not `{}`", shortened(text, 40)));
            let problem = format!("`{key}` takes {expected}{}", typed.unwrap_or_default());
            self.problems.add(&node.place, problem);
        }
        value
    }

    /// Empty text counts as left out.
    pub fn text(&mut self, key: &str) -> Option<String> {
        const LONGEST: usize = 10_000;
        let fitting = |text: &str| (text.len() <= LONGEST).then(|| text.trim().to_owned());
        let expected = format!("text of up to {LONGEST} bytes");
        self.value(key, &expected, fitting).filter(|text| !text.is_empty())
    }

    pub fn label(&mut self, key: &str) -> Option<String> {
        self.value(key, &label(), |text| is_label(text.trim()).then(|| text.trim().to_owned()))
    }

    pub fn placed_texts(&mut self, key: &str) -> Option<Vec<Placed>> {
        Some(texts_of(self.get(key)?, key, self.problems))
    }

    pub fn texts(&mut self, key: &str) -> Option<Vec<String>> {
        Some(self.placed_texts(key)?.into_iter().map(|placed| placed.text).collect())
    }

    pub fn flag(&mut self, key: &str) -> Option<bool> {
        self.value(key, "true or false", flag)
    }

    pub fn count(&mut self, key: &str, range: RangeInclusive<u32>) -> Option<u32> {
        let expected = format!("a whole number from {} to {}", range.start(), range.end());
        self.value(key, &expected, |text| text.parse().ok().filter(|count| range.contains(count)))
    }

    pub fn time(&mut self, key: &str) -> Option<Duration> {
        let range = limits::SHORTEST_PERIOD..=limits::LONGEST_LEASE;
        let expected = "a time from 1ms to 24h, such as 200ms or a number of seconds";
        self.value(key, expected, |text| {
            text.parse().ok().map(|Span(time)| time).filter(|time| range.contains(time))
        })
    }

    /// As [`Self::word`], for an enum whose variants are serialised as those words.
    pub fn variant<T: DeserializeOwned>(&mut self, key: &str, words: &[&'static str]) -> Option<T> {
        serde_json::from_value(self.word(key, words)?.into()).ok()
    }

    pub fn word(&mut self, key: &str, words: &[&'static str]) -> Option<&'static str> {
        self.value(key, &format!("one of {}", words.join(", ")), |text| {
            words.iter().copied().find(|word| word.eq_ignore_ascii_case(text.trim()))
        })
    }
}
