//! What a description or a context item asks for, as far as its words tell.

use rigd_signals::catalog::{Catalog, FoundMessage, FoundSignal};

/// What may stand between a signal and its value.
const LINKS: [&str; 4] = ["to", "=", "at", "is"];
/// Before a name, they only say what it is.
const FILLERS: [&str; 8] =
    ["signal", "signals", "message", "messages", "can", "dbc", "and", "input"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    Loss,
    Checksum,
    Power,
}

impl Fault {
    pub const fn tag(self) -> &'static str {
        match self {
            Self::Loss => "lost_input",
            Self::Checksum => "checksum",
            Self::Power => "power",
        }
    }
}

const FAULT_WORDS: [(Fault, &[&str]); 3] = [
    (Fault::Loss, &["dropout", "can_dropout", "lost", "loss", "timeout", "missing"]),
    (Fault::Checksum, &["checksum", "wrong_checksum", "crc", "e2e"]),
    (Fault::Power, &["power_cycle", "power-cycle", "powercycle", "reboot"]),
];

#[derive(Default)]
pub struct Intent<'a> {
    pub messages: Vec<FoundMessage<'a>>,
    pub signals: Vec<FoundSignal<'a>>,
    pub values: Vec<(FoundSignal<'a>, f64)>,
    pub faults: Vec<Fault>,
    /// Whether it has other words than names.
    pub is_prose: bool,
    /// Why what looks like a signal is none.
    pub unknown_signals: Vec<String>,
}

impl<'a> Intent<'a> {
    /// A bare name counts only as the DBC spells it, since many are common words.
    pub fn read(text: &str, catalog: &'a Catalog) -> Self {
        let spaced = text.replace('=', " = ");
        let words = spaced.split([' ', '\t', '\r', '\n', ';']).map(|word| {
            let word = word.trim_start_matches(|letter| "([`'\"".contains(letter));
            word.trim_end_matches(|letter| ")]`'\".,:!?".contains(letter))
        });
        let words = Vec::from_iter(words.filter(|word| !word.is_empty()));
        let mut intent = Self::default();
        for (index, word) in words.iter().enumerate() {
            let messages = catalog.messages(None).filter(|found| found.message.name == *word);
            let (messages, signals) = (Vec::from_iter(messages), signals_called(word, catalog));
            if !messages.is_empty() {
                intent.messages.extend(messages);
            } else if !signals.is_empty() {
                if let ([only], [link, value, ..]) = (&*signals, &words[index + 1..])
                    && LINKS.contains(link)
                {
                    intent.values.extend(value_of(*only, value).map(|value| (*only, value)));
                }
                intent.signals.extend(signals);
            } else {
                intent.note(word, catalog);
            }
        }
        if text.to_lowercase().contains("power cycl") {
            intent.faults.push(Fault::Power);
        }
        intent
    }

    /// The messages that it names, and those of the signals that it does.
    pub fn owners(&self) -> impl Iterator<Item = FoundMessage<'a>> {
        self.messages.iter().copied().chain(self.signals.iter().map(|signal| signal.owner))
    }

    fn note(&mut self, word: &str, catalog: &Catalog) {
        let lower = word.to_lowercase();
        self.is_prose |= !FILLERS.contains(&&*lower);
        let meant = FAULT_WORDS.iter().filter(|(_, words)| words.contains(&&*lower));
        self.faults.extend(meant.map(|(kind, _)| kind));
        let is_name = |part: &str| part.len() > 1 && part.starts_with(char::is_uppercase);
        if word.split_once('.').is_some_and(|(message, signal)| is_name(message) && is_name(signal))
        {
            self.unknown_signals
                .extend(catalog.signal(None, word).err().map(|failure| failure.summary));
        }
    }
}

fn signals_called<'a>(word: &str, catalog: &'a Catalog) -> Vec<FoundSignal<'a>> {
    let all = catalog.messages(None);
    match word.split_once('.') {
        Some((message, signal)) => (all
            .filter(|found| found.message.name.eq_ignore_ascii_case(message)))
        .filter_map(|found| found.signal(signal).ok())
        .collect(),
        None => {
            all.flat_map(FoundMessage::signals).filter(|found| found.signal.name == word).collect()
        }
    }
}

/// A label, or a number that may have the signal's unit after it.
fn value_of(found: FoundSignal<'_>, word: &str) -> Option<f64> {
    let number = word.strip_suffix(&*found.signal.unit).unwrap_or(word).parse().ok();
    let labelled = || found.signal.values_called(word).first().map(|value| value.as_f64());
    number.filter(|number: &f64| number.is_finite()).or_else(labelled)
}
