//! How well a name in the code stands for one signal.

use crate::words::{self, Weight};

#[derive(Clone, Debug)]
pub struct Word {
    pub text: String,
    pub weight: Weight,
    /// Which part of the name it is in, between underscores, dots or `::`.
    pub part: usize,
    pub was_abbreviated: bool,
}

/// A signal, as words.
pub struct Described {
    pub name: Vec<Word>,
    pub message: Vec<Word>,
    /// The words of its unit, its sender and its DBC's file name.
    pub setting: Vec<Word>,
    pub comment: Vec<Word>,
}

/// A name in the code, as words.
pub struct Phrase {
    pub words: Vec<Word>,
    /// The words of its struct, its receiver or its other arguments.
    pub context: Vec<Word>,
    /// Whether its first parts may be those of a runnable or a port.
    pub has_prefixes: bool,
}

#[derive(Clone, Copy)]
pub struct Likeness {
    pub confidence: f64,
    /// How much of the message's name is in the phrase or its context, from 0 to 1.
    pub message: f64,
    /// Whether the signal's name alone accounts for the phrase, word for word.
    pub is_literal: bool,
}

fn best(word: &Word, among: &[Word]) -> f64 {
    among.iter().map(|other| words::similarity(&word.text, &other.text)).fold(0.0, f64::max)
}

/// Each word that one side has and the other lacks takes a share off the confidence.
pub fn of(phrase: &Phrase, signal: &Described, component: &[Word]) -> Likeness {
    let telling = |word: &&Word| word.weight != Weight::Filler;
    let in_code = |word: &Word| best(word, &phrase.words).max(best(word, &phrase.context));
    let named = signal.message.iter().filter(|word| telling(word) || in_code(word) > 0.0);
    let (found, all) =
        named.fold((0.0, 0.0), |(found, all), word| (found + in_code(word), all + 1.0));
    let message = if all > 0.0 { found / all } else { 0.0 };

    let in_name = |word: &Word| best(word, &phrase.words) > 0.0;
    let shared = signal.name.iter().filter(telling).filter(|word| in_name(word)).count();
    let is_shared = |word: &&Word| in_code(word) > 0.0 && best(word, &signal.name) == 0.0;
    let basis = shared + signal.message.iter().filter(telling).filter(is_shared).count();
    // The 4 of `data[4]` is not that of `MSG_04`.
    let is_word = |word: &Word| telling(&word) && !word.text.starts_with(char::is_numeric);
    let is_bare = !signal.name.iter().any(|word| telling(&word));
    // `BrakeDemand.Value` is known by its message.
    if !signal.name.iter().any(|word| is_word(word) && in_name(word))
        && !(is_bare
            && (message > 0.9 && signal.message.iter().any(is_word)
                || signal.name.iter().all(in_name)))
    {
        return Likeness { confidence: 0.0, message, is_literal: false };
    }

    let mut confidence = 0.95 + 0.05 * message.min(1.0);
    let mut is_literal = true;
    let has_parts = signal.name.last().is_some_and(|word| word.part > 0);
    for word in &signal.name {
        let similarity = best(word, &phrase.words);
        is_literal &= similarity == 1.0;
        let is_tag = has_parts && word.part == 0 && word.text.len() <= 4;
        let is_among = |others: &[Word]| best(word, others) > 0.0;
        confidence *= if similarity > 0.0 {
            similarity
        } else if word.weight == Weight::Filler {
            // The letter in `PhaseA` is no unit.
            if word.text.len() == 1 { 0.93 } else { 0.98 }
        } else if is_among(&phrase.context) {
            0.97
        } else if word.weight == Weight::Qualifier {
            0.5
        } else if is_among(&signal.message) || is_among(&signal.setting) {
            0.92
        } else if word.weight == Weight::Optional {
            0.8
        } else if is_tag && !words::is_known(&word.text) {
            0.92
        } else if shared >= 2 {
            0.68
        } else {
            0.5
        };
    }

    let is_its = |word: &Word| best(word, &signal.name).max(best(word, &signal.message)) > 0.0;
    let anchor =
        phrase.words.iter().rev().find(|word| telling(word) && best(word, &signal.name) > 0.0);
    let first = phrase.words.iter().find(|word| telling(word) && is_its(word));
    for word in phrase.words.iter().filter(telling).filter(|word| best(word, &signal.name) == 0.0) {
        let leads = first.is_some_and(|first| word.part < first.part);
        let is_in_port =
            phrase.has_prefixes && anchor.is_some_and(|anchor| word.part < anchor.part);
        let is_tag = word.text.len() <= 4 && !words::is_known(&word.text);
        is_literal &= leads || is_in_port;
        let is_among = |others: &[Word]| best(word, others) > 0.0;
        let names_message = message > 0.9;
        let is_known = word.weight == Weight::Plain && words::is_known(&word.text);
        confidence *= if is_among(&signal.message) {
            1.0
        } else if is_among(&signal.setting) {
            0.99
        } else if word.weight == Weight::Qualifier && !(leads && names_message) {
            0.5
        } else if (leads || is_in_port) && is_among(component) {
            0.99
        } else if is_among(&signal.comment) {
            0.93
        } else if leads && names_message && basis >= 2 {
            0.99
        } else if is_in_port && (shared >= 2 || names_message) {
            // `Charger_PackVoltage` may well be another voltage.
            if is_known && !names_message { 0.84 } else { 0.98 }
        } else if leads && is_tag && basis >= 2 {
            0.96
        } else if word.weight == Weight::Optional {
            0.8
        } else if leads && (basis >= 2 || is_tag) {
            0.75
        } else {
            0.55
        };
    }
    if phrase.words.iter().chain(&signal.name).any(|word| word.was_abbreviated) {
        confidence *= 0.99;
    }
    // `ABS_Status` is the message, and not its `AbsActive`.
    let mut in_phrase = phrase.words.iter().filter(telling);
    if message > 0.9
        && in_phrase.clone().all(|word| best(word, &signal.message) > 0.0)
        && in_phrase.any(|word| best(word, &signal.name) == 0.0)
        && !signal.name.iter().filter(telling).all(in_name)
    {
        confidence *= 0.7;
    }
    let is_vague = signal.name.iter().all(|word| word.weight != Weight::Plain) && shared <= 1;
    if is_vague && message < 0.5 {
        confidence *= if is_bare { 0.6 } else { 0.8 };
    }
    Likeness { confidence, message, is_literal }
}
