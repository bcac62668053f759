//! The signals of the DBCs, and finding the one that a name means.

mod layout;

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::Path;

use layout::{Layout, Layouts};
use rigd_base::contract::Direction;

use crate::dbc::{Dbc, NOBODY};
use crate::likeness::{self, Described, Phrase, Word};
use crate::words;

/// Below it a signal is only a candidate.
const LEAST_CONFIDENCE: f64 = 0.6;
const LEAST_CANDIDATE: f64 = 0.25;
const MOST_CANDIDATES: usize = 5;
/// A lead in rank of less than the first is a tie, and of less than the second needs review.
const TIE: f64 = 0.02;
const CLOSE: f64 = 0.05;
/// Low enough for a review.
const DOUBTFUL: f64 = 0.8;
const MOST_WORDS: usize = 40;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct SignalId(usize);

pub struct Entry<'a> {
    /// `Message.Signal`.
    pub name: String,
    pub dbc: &'a Dbc,
    described: Described,
    sender: &'a str,
    receivers: &'a [String],
}

#[derive(Default)]
pub struct Corpus<'a> {
    entries: Vec<Entry<'a>>,
    /// The signals that each word can lead to.
    index: HashMap<String, Vec<SignalId>>,
    vocabulary: HashSet<String>,
    component: Vec<Word>,
    /// The node that the component runs on.
    node: Option<&'a str>,
    /// Whether that is known by its name, and not only by what the component sends.
    node_is_named: bool,
    pub layouts: Layouts<'a>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Query {
    pub name: String,
    pub context: String,
    pub direction: Direction,
    pub has_prefixes: bool,
    /// Whether the name or the context must also name the message.
    pub needs_message: bool,
}

#[derive(Clone)]
pub enum Answer {
    Match(SignalId, f64),
    Tie(Vec<SignalId>),
    /// No signal fits, and these came nearest.
    None(Vec<SignalId>),
}

impl<'a> Corpus<'a> {
    pub fn new(dbcs: &'a [Dbc], component: &str) -> Self {
        let messages = || {
            dbcs.iter()
                .flat_map(|dbc| dbc.database.messages().iter().map(move |message| (dbc, message)))
        };
        let names = messages().flat_map(|(_, message)| {
            message.signals.iter().map(|signal| &signal.name).chain([&message.name])
        });
        let vocabulary = names.flat_map(|name| words::split(name)).collect();
        let mut corpus = Self { vocabulary, ..Self::default() };
        let initials =
            String::from_iter(words::split(component).iter().flat_map(|word| word.chars().next()));
        corpus.component = corpus.words(&format!("{component} {initials}"));
        let meaning = |words: Vec<Word>| String::from_iter(words.into_iter().map(|word| word.text));
        let node = meaning(corpus.words(component));
        let (mut seen, mut nodes) = (HashMap::new(), BTreeSet::new());
        for (dbc, message) in messages() {
            let sender = message.sender.as_deref().unwrap_or_default();
            let sender = if sender == NOBODY { "" } else { sender };
            let mut signals = Vec::new();
            let file = Path::new(&dbc.path).file_stem().unwrap_or_default().to_string_lossy();
            for signal in &message.signals {
                let name = format!("{}.{}", message.name, signal.name);
                let id = *seen.entry(name.clone()).or_insert(SignalId(corpus.entries.len()));
                signals.push(id);
                if id.0 < corpus.entries.len() {
                    continue;
                }
                let receivers = dbc.receivers.of(message.id.number(), &signal.name);
                nodes.extend(receivers.iter().map(String::as_str).chain([sender]));
                let serves = words::served_by(&format!("{sender} {}", message.name));
                let described = Described {
                    name: corpus.words(&signal.name),
                    message: corpus.words(&message.name),
                    setting: corpus.words(&format!("{} {sender} {file} {serves}", signal.unit)),
                    comment: corpus.words(&signal.comment),
                };
                let is_bare =
                    described.name.iter().all(|word| word.weight == words::Weight::Filler);
                for word in
                    described.name.iter().chain(described.message.iter().filter(|_| is_bare))
                {
                    corpus.index.entry(word.text.clone()).or_default().push(id);
                }
                corpus.entries.push(Entry { name, dbc, described, sender, receivers });
            }
            corpus.layouts.add(Layout { message, signals });
        }
        corpus.node =
            nodes.into_iter().filter(|candidate| !candidate.is_empty()).find(|candidate| {
                meaning(corpus.words(candidate)) == node
                    || candidate.eq_ignore_ascii_case(&initials)
            });
        corpus.node_is_named = corpus.node.is_some();
        corpus
    }

    /// Takes the one sender of all `outputs` for the component's node. Tells whether that is new.
    pub fn infer_node(&mut self, outputs: impl Iterator<Item = SignalId>) -> bool {
        let senders = BTreeSet::from_iter(outputs.map(|id| self.entry(id).sender));
        let is_new = self.node.is_none() && senders.len() == 1 && !senders.contains("");
        if is_new {
            self.node = senders.first().copied();
        }
        is_new
    }

    /// What the DBC's senders and receivers add to a signal's rank. Only the sender of a node that
    /// is known by name settles a tie beyond review.
    fn fit_to_node(&self, entry: &Entry<'_>, direction: Direction) -> f64 {
        let Some(node) = self.node else { return 0.0 };
        let goes_its_way = (entry.sender == node) == (direction == Direction::Output);
        let receives = direction == Direction::Input
            && entry.receivers.iter().any(|receiver| receiver == node);
        match (self.node_is_named, goes_its_way, receives) {
            (_, false, _) => 0.0,
            (true, _, true) => 0.1,
            (true, _, false) => 0.06,
            (false, _, true) => 0.045,
            (false, _, false) => 0.022,
        }
    }

    pub fn size(&self) -> usize {
        self.entries.len()
    }

    pub fn entry(&self, id: SignalId) -> &Entry<'a> {
        &self.entries[id.0]
    }

    pub fn find(&self, query: &Query) -> Answer {
        let [words, context] =
            [&query.name, &query.context].map(|text| self.words(&self.with_message_names(text)));
        let phrase = Phrase { words, context, has_prefixes: query.has_prefixes };
        let is_alike =
            |text: &str| phrase.words.iter().any(|word| words::similarity(&word.text, text) > 0.0);
        let near = self.index.iter().filter(|(text, _)| is_alike(text)).flat_map(|(_, ids)| ids);
        let mut ranked = Vec::new();
        for &id in BTreeSet::from_iter(near) {
            let entry = self.entry(id);
            let likeness = likeness::of(&phrase, &entry.described, &self.component);
            if likeness.confidence < LEAST_CANDIDATE
                || query.needs_message && likeness.message < 0.9
            {
                continue;
            }
            let is_anothers = self.node_is_named
                && query.direction == Direction::Output
                && !entry.sender.is_empty()
                && Some(entry.sender) != self.node;
            // A message whose whole name is there counts for more, the longer that name is.
            let whole =
                if likeness.message > 0.9 { entry.described.message.len().min(4) } else { 0 };
            let rank = likeness.confidence
                + 0.12 * likeness.message
                + 0.03 * whole as f64
                + if likeness.is_literal { 0.12 } else { 0.0 }
                + self.fit_to_node(entry, query.direction);
            let most = if is_anothers { DOUBTFUL } else { 1.0 };
            ranked.push((id, likeness.confidence.min(most), rank));
        }
        ranked.sort_by(|one, other| other.2.total_cmp(&one.2));
        let good = Vec::from_iter(ranked.iter().filter(|ranked| ranked.1 >= LEAST_CONFIDENCE));
        match good[..] {
            [] => {
                Answer::None(ranked.iter().take(MOST_CANDIDATES).map(|ranked| ranked.0).collect())
            }
            [first, second, ..] if first.2 - second.2 < TIE => {
                let tied =
                    good.iter().filter(|ranked| first.2 - ranked.2 < TIE).take(MOST_CANDIDATES);
                Answer::Tie(tied.map(|ranked| ranked.0).collect())
            }
            [first, second, ..] if first.2 - second.2 < CLOSE => {
                Answer::Match(first.0, first.1.min(DOUBTFUL))
            }
            [first, ..] => Answer::Match(first.0, first.1),
        }
    }

    fn words(&self, name: &str) -> Vec<Word> {
        let mut all = Vec::new();
        for (part, text) in name.split(|character: char| !character.is_alphanumeric()).enumerate() {
            for word in words::without_tags(text).iter().take(MOST_WORDS) {
                let pieces = self.pieces(word, 0).unwrap_or_else(|| vec![word]);
                for piece in pieces {
                    all.extend(words::meaning(piece).map(|text| Word {
                        text: text.to_owned(),
                        weight: words::weight(text),
                        part,
                        was_abbreviated: text != piece,
                    }));
                }
            }
        }
        all.truncate(MOST_WORDS);
        // `HeadLight` is the DBC's `Headlight`.
        all.dedup_by(|next, last| {
            let joined = format!("{}{}", last.text, next.text);
            let joins = self.vocabulary.contains(&joined) && self.pieces(&joined, 0).is_none();
            if joins {
                (last.weight, last.text) = (words::weight(&joined), joined);
            }
            joins
        });
        all
    }

    /// The known words that `VEHICLESPEED` is run together from.
    fn pieces<'w>(&self, word: &'w str, depth: usize) -> Option<Vec<&'w str>> {
        const MOST_PIECES: usize = 4;
        let is_word = |piece: &str| words::is_known(piece) || self.vocabulary.contains(piece);
        if depth > 0 && is_word(word) {
            return Some(vec![word]);
        } else if depth + 1 >= MOST_PIECES || words::is_known(word) || word.len() > 48 {
            return None;
        }
        (3..word.len().saturating_sub(1)).rev().find_map(|at| {
            let (head, tail) = word.split_at_checked(at).filter(|(head, _)| is_word(head))?;
            Some([vec![head], self.pieces(tail, depth + 1)?].concat())
        })
    }
}
