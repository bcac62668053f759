//! What a description or a context item asks for, as far as its words tell.

use rigd_api::catalog::{Catalog, FoundMessage, FoundSignal};

/// What may stand between a signal and its value.
const LINKS: [&str; 4] = ["to", "=", "at", "is"];
/// Before a name, they only say what it is.
const FILLERS: [&str; 8] =
    ["signal", "signals", "message", "messages", "can", "dbc", "and", "input"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trouble {
    Loss,
    Checksum,
    Power,
}

const TROUBLES: [(Trouble, &[&str]); 3] = [
    (Trouble::Loss, &["dropout", "can_dropout", "lost", "loss", "timeout", "missing"]),
    (Trouble::Checksum, &["checksum", "wrong_checksum", "crc", "e2e"]),
    (Trouble::Power, &["power_cycle", "power-cycle", "powercycle", "reboot"]),
];

#[derive(Default)]
pub struct Wish<'a> {
    pub messages: Vec<FoundMessage<'a>>,
    pub signals: Vec<FoundSignal<'a>>,
    pub values: Vec<(FoundSignal<'a>, f64)>,
    pub troubles: Vec<Trouble>,
    /// Whether it has other words than names.
    pub is_prose: bool,
    /// Why what looks like a signal is none.
    pub slips: Vec<String>,
}

impl<'a> Wish<'a> {
    /// A bare name counts only as the DBC spells it, since many are common words.
    pub fn read(text: &str, catalog: &'a Catalog) -> Self {
        let spaced = text.replace('=', " = ");
        let words = spaced.split([' ', '\t', '\r', '\n', ';']).map(|word| {
            let word = word.trim_start_matches(|it| "([`'\"".contains(it));
            word.trim_end_matches(|it| ")]`'\".,:!?".contains(it))
        });
        let words = Vec::from_iter(words.filter(|word| !word.is_empty()));
        let mut wish = Self::default();
        for (index, word) in words.iter().enumerate() {
            let messages = catalog.messages(None).filter(|it| it.message.name == *word);
            let (messages, signals) = (Vec::from_iter(messages), signals_called(word, catalog));
            if !messages.is_empty() {
                wish.messages.extend(messages);
            } else if !signals.is_empty() {
                if let ([only], [link, value, ..]) = (&*signals, &words[index + 1..])
                    && LINKS.contains(link)
                {
                    wish.values.extend(value_of(*only, value).map(|value| (*only, value)));
                }
                wish.signals.extend(signals);
            } else {
                wish.note(word, catalog);
            }
        }
        if text.to_lowercase().contains("power cycl") {
            wish.troubles.push(Trouble::Power);
        }
        wish
    }

    fn note(&mut self, word: &str, catalog: &Catalog) {
        let lower = word.to_lowercase();
        self.is_prose |= !FILLERS.contains(&&*lower);
        let meant = TROUBLES.iter().filter(|(_, words)| words.contains(&&*lower));
        self.troubles.extend(meant.map(|(trouble, _)| trouble));
        let is_name = |part: &str| part.len() > 1 && part.starts_with(char::is_uppercase);
        if word.split_once('.').is_some_and(|(message, signal)| is_name(message) && is_name(signal))
        {
            self.slips.extend(catalog.signal(None, word).err().map(|failure| failure.summary));
        }
    }
}

fn signals_called<'a>(word: &str, catalog: &'a Catalog) -> Vec<FoundSignal<'a>> {
    let all = catalog.messages(None);
    match word.split_once('.') {
        Some((message, signal)) => (all.filter(|it| it.message.name.eq_ignore_ascii_case(message)))
            .filter_map(|found| found.signal(signal).ok())
            .collect(),
        None => all.flat_map(FoundMessage::signals).filter(|it| it.signal.name == word).collect(),
    }
}

/// A label, or a number that may have the signal's unit after it.
fn value_of(found: FoundSignal<'_>, word: &str) -> Option<f64> {
    let number = word.strip_suffix(&*found.signal.unit).unwrap_or(word).parse().ok();
    let labelled = || found.signal.values_called(word).first().map(|value| value.as_f64());
    number.filter(|number: &f64| number.is_finite()).or_else(labelled)
}
