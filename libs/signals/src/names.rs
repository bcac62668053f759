//! Patterns that stand for many messages or signals: `*` is any text, `?` is one character, and `|`
//! separates alternatives. Letter case does not count.

use std::cmp::Reverse;
use std::collections::BTreeMap;

pub fn is_pattern(text: &str) -> bool {
    text.contains(['*', '?', '|'])
}

pub fn matches(pattern: &str, name: &str) -> bool {
    closeness(pattern, name).is_some()
}

/// The entries whose keys match `name`: its own first, and then those that spell out most of it.
pub fn entries_for<'a, T>(table: &'a BTreeMap<String, T>, name: &str) -> Vec<(&'a str, &'a T)> {
    let rank = |key: &str| match is_pattern(key) {
        true => closeness(key, name),
        false => (key == name).then_some(usize::MAX),
    };
    let entries = table.iter().map(|(key, entry)| (key.as_str(), entry));
    let mut entries = Vec::from_iter(entries.filter(|(key, _)| rank(key).is_some()));
    entries.sort_by_key(|(key, _)| Reverse(rank(key)));
    entries
}

/// How many characters the closest alternative that matches spells out.
fn closeness(pattern: &str, name: &str) -> Option<usize> {
    let alternatives = pattern.split('|').map(|alternative| alternative.trim().as_bytes());
    let matching = alternatives.filter(|alternative| fits(alternative, name.as_bytes()));
    matching.map(|found| found.iter().filter(|byte| !b"*?".contains(byte)).count()).max()
}

fn fits(pattern: &[u8], name: &[u8]) -> bool {
    let (mut at, mut read, mut star) = (0, 0, None);
    while let Some(letter) = name.get(read) {
        match pattern.get(at) {
            Some(b'*') => (at, star) = (at + 1, Some((at + 1, read))),
            Some(wanted) if *wanted == b'?' || wanted.eq_ignore_ascii_case(letter) => {
                (at, read) = (at + 1, read + 1);
            }
            _ => {
                // The latest star takes one more character.
                let Some((after, taken)) = star else { return false };
                (at, read, star) = (after, taken + 1, Some((after, taken + 1)));
            }
        }
    }
    pattern[at..].iter().all(|&byte| byte == b'*')
}
