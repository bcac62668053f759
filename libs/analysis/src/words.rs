//! The words of a name, and when two of them mean the same.

use std::collections::HashMap;
use std::sync::LazyLock;

/// Each line has a meaning, a colon, and the ways to write it.
const ABBREVIATIONS: &str = include_str!("abbreviations.txt");

static MEANINGS: LazyLock<HashMap<&str, &str>> = LazyLock::new(|| {
    let lines = ABBREVIATIONS.lines().filter_map(|line| line.split_once(':'));
    let pairs = lines.flat_map(|(meaning, ways)| {
        ways.split_whitespace().chain([meaning]).map(move |way| (way, meaning))
    });
    pairs.collect()
});

/// Says nothing about which signal is meant.
const FILLERS: &str = "value signal com conf can id idx index rte rx tx in out input output data \
    message frame pdu ipdu port pp rp p r g s k m e de if sr get set read write raw phys physical \
    t type the of is e2e bus buffer var uint int u i f float bool ptr info o ro bit byte sint";
const UNITS: &str = "kph kmh km h mph mps kpa pa bar mbar psi nm degree degc c celsius percent mv \
    v ma a ms hz kw w rad";
/// Is often left out on one side.
const OPTIONAL: &str = "vehicle status state flag level sensor actual current measured request \
    command active on position control system switch";
/// Makes it another signal.
const QUALIFIERS: &str = "front rear left right maximum minimum target limit previous last old \
    filtered average error fault valid invalid timeout threshold offset default not no high low \
    upper lower inner outer x y z delta rate counter checksum quality estimated desired \
    trailer auxiliary secondary backup redundant remote";
/// What the usual names of control units stand for.
const UNITS_OF_CONTROL: &[(&str, &str)] = &[
    ("bms bmu", "battery"),
    ("ecm ems pcm", "engine"),
    ("tcu tcm", "transmission"),
    ("eps epas sas", "steering"),
    ("mcu inverter", "motor"),
];

/// Splits a name into words in lower case. `ABSWheel_speed2` has `abs`, `wheel`, `speed` and `2`.
pub fn split(name: &str) -> Vec<String> {
    let letters: Vec<char> = name.chars().collect();
    let mut words = Vec::<String>::new();
    for (at, &letter) in letters.iter().enumerate().filter(|(_, letter)| letter.is_alphanumeric()) {
        let before =
            at.checked_sub(1).map(|at| letters[at]).filter(|letter| letter.is_alphanumeric());
        let goes_on = before.is_some_and(|before| {
            let ends_capitals = letters.get(at + 1).is_some_and(|next| next.is_lowercase());
            before.is_numeric() == letter.is_numeric()
                && !(letter.is_uppercase() && (before.is_lowercase() || ends_capitals))
        });
        match words.last_mut().filter(|_| goes_on) {
            Some(word) => word.extend(letter.to_lowercase()),
            None => words.push(letter.to_lowercase().collect()),
        }
    }
    words
}

/// The words of one part of a name, without those that tell a type, a period or a bus, as in
/// `u16Speed`, `Run10ms` and `oCAN00`, or that a generator adds to make it unique.
pub fn without_tags(part: &str) -> Vec<String> {
    let is_hash = part.len() == 8 && part.bytes().all(|byte| byte.is_ascii_hexdigit());
    let all = if is_hash { Vec::new() } else { split(part) };
    let is_tag = |at: usize| {
        let follows = |list| at > 0 && is_among(&all[at - 1], list);
        is_among(&all[at], "8 16 32 64") && follows("u s i f ui si uint sint int float")
            || all[at].starts_with(char::is_numeric)
                && (follows("can") || all.get(at + 1).is_some_and(|next| next == "ms"))
    };
    (0..all.len()).filter(|&at| !is_tag(at)).map(|at| all[at].clone()).collect()
}

/// `battery`, for a name with `BMS` in it.
pub fn served_by(name: &str) -> String {
    let all = split(name);
    let named =
        UNITS_OF_CONTROL.iter().filter(|(units, _)| all.iter().any(|word| is_among(word, units)));
    Vec::from_iter(named.map(|entry| entry.1)).join(" ")
}

/// The words that `word` stands for, which may be itself.
pub fn meaning(word: &str) -> impl Iterator<Item = &str> {
    let digits = word.trim_start_matches('0');
    let word = if word.starts_with('0') && !digits.is_empty() { digits } else { word };
    MEANINGS.get(word).copied().unwrap_or(word).split(' ')
}

pub fn is_among(word: &str, list: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}

pub fn is_known(word: &str) -> bool {
    MEANINGS.contains_key(word)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Weight {
    Filler,
    Optional,
    Plain,
    Qualifier,
}

pub fn weight(word: &str) -> Weight {
    if is_among(word, FILLERS) || is_among(word, UNITS) {
        Weight::Filler
    } else if is_among(word, OPTIONAL) {
        Weight::Optional
    } else if is_among(word, QUALIFIERS) || word.starts_with(char::is_numeric) {
        Weight::Qualifier
    } else {
        Weight::Plain
    }
}

/// How alike two words are that have been through [`meaning`], from 0 to 1.
pub fn similarity(one: &str, other: &str) -> f64 {
    let (short, long) = if one.len() <= other.len() { (one, other) } else { (other, one) };
    if short == long {
        return 1.0;
    }
    let begins_alike = short.len() >= 3 && short.bytes().next() == long.bytes().next();
    if !begins_alike || short.starts_with(char::is_numeric) || is_known(short) && is_known(long) {
        return 0.0;
    }
    let is_vowel = |letter: char| "aeiou".contains(letter);
    let mut letters = long.chars();
    match long.strip_prefix(short) {
        Some("s" | "d" | "ed" | "es" | "ing") => 0.97,
        // `head` is a word of its own, and does not stand for `headlight`.
        Some(_) if is_known(short) => 0.0,
        Some(_) => 0.93,
        None if is_known(short)
            || !short.chars().all(|letter| letters.any(|other| other == letter)) =>
        {
            0.0
        }
        None if !short.chars().skip(1).any(is_vowel) => 0.93,
        None if short.len() > 3 => 0.8,
        None => 0.0,
    }
}
