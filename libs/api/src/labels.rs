//! What a bench says of itself, and the selectors that choose benches by it.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::str::FromStr;

use rigd_base::values::{Typed, ValueError};
use rigd_base::{limits, parsed, suggest};
use rigd_frames::{Name, json_schema_for};
use rigd_rigfile::RigFile;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize, Serializer};

/// The label that holds a bench's name in its lab. The lab sets it, so no bench can claim another's.
pub const BENCH: &str = "bench";
/// The label that holds every name which a suite's `hardware.required` can ask for.
pub const HAS: &str = "has";
/// A refusal lists this many of the values that a label has in the lab.
const LISTED_VALUES: usize = 8;

/// The values of each label. A bench with two chips has two for `chip`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct Labels(pub BTreeMap<String, BTreeSet<String>>);

impl Labels {
    /// Gives the labels that are written in `file`, and those that follow from its hardware.
    pub fn of(file: &RigFile) -> Self {
        let mut labels = Self::default();
        file.labels.iter().for_each(|(key, value)| labels.add(key, value.0.trim()));
        labels.add("rig", &file.name);
        file.target.values().flat_map(|target| &target.chip).for_each(|c| labels.add("chip", c));
        file.can.keys().for_each(|name| labels.add("bus", name));
        file.uart.keys().for_each(|name| labels.add("port", name));
        for (name, instrument) in &file.instrument {
            labels.add("instrument", name);
            let profile = instrument.profile.as_ref().filter(|profile| !profile.contains('/'));
            profile.into_iter().for_each(|profile| labels.add("instrument", profile));
        }
        file.hardware_names().for_each(|name| labels.add(HAS, name));
        labels
    }

    pub fn add(&mut self, key: &str, value: &str) {
        self.0.entry(key.to_ascii_lowercase()).or_default().insert(value.to_owned());
    }

    /// Gives these labels as those of the bench `name`.
    #[must_use]
    pub fn on_bench(mut self, name: &Name) -> Self {
        self.0.insert(BENCH.to_owned(), [name.to_string()].into());
        self
    }

    fn values(&self, key: &str) -> impl Iterator<Item = &str> {
        self.0.get(key).into_iter().flatten().map(String::as_str)
    }
}

/// Leaves out the labels that only repeat others.
impl fmt::Display for Labels {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let telling = self.0.iter().filter(|(key, _)| ![BENCH, HAS].contains(&key.as_str()));
        let pairs =
            telling.flat_map(|(key, all)| all.iter().map(move |one| format!("{key}={one}")));
        f.write_str(&Vec::from_iter(pairs).join(","))
    }
}

/// Conditions on labels, all of which a bench must meet. Every bench meets the empty one.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Selector(BTreeSet<Term>);

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Term {
    key: String,
    is_negated: bool,
    /// Any of these will do. One that ends in `*` stands for all that begin as it does.
    values: Vec<String>,
}

impl Term {
    fn is_met_by(&self, labels: &Labels) -> bool {
        let fits = |value: &str, wanted: &String| match wanted.strip_suffix('*') {
            Some(start) => value.get(..start.len()).is_some_and(|s| s.eq_ignore_ascii_case(start)),
            None => value.eq_ignore_ascii_case(wanted),
        };
        let mut values = labels.values(&self.key);
        values.any(|value| self.values.iter().any(|wanted| fits(value, wanted))) != self.is_negated
    }

    fn parse(text: &str) -> Option<Self> {
        let (key, values) = text.split_once('=').unwrap_or((text, "*"));
        let (key, is_negated) = key.strip_suffix('!').map_or((key, false), |key| (key, true));
        let key = key.trim().parse::<Name>().ok()?.to_ascii_lowercase();
        let values = Vec::from_iter(values.split('|').map(|value| value.trim().to_owned()));
        let is_plain = |value: &String| {
            let start = value.strip_suffix('*').unwrap_or(value);
            !value.is_empty() && !start.contains(|c: char| c.is_control() || "=*".contains(c))
        };
        values.iter().all(is_plain).then_some(Self { key, is_negated, values })
    }
}

impl fmt::Display for Term {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let not = if self.is_negated { "!" } else { "" };
        write!(f, "{}{not}={}", self.key, self.values.join("|"))
    }
}

impl Selector {
    /// Adds the condition that the label `key` has `value`.
    #[must_use]
    pub fn and(mut self, key: &str, value: &str) -> Self {
        self.0.insert(Term { key: key.to_owned(), is_negated: false, values: vec![value.into()] });
        self
    }

    pub fn matches(&self, labels: &Labels) -> bool {
        self.0.iter().all(|term| term.is_met_by(labels))
    }

    /// Says why none of `benches` matches, or gives `None` if one does.
    pub fn why_unmet(&self, benches: &[&Labels]) -> Option<String> {
        if benches.iter().any(|labels| self.matches(labels)) {
            return None;
        } else if benches.is_empty() {
            return Some("no bench has joined the lab yet".to_owned());
        }
        let is_unmet = |term: &&Term| !benches.iter().any(|labels| term.is_met_by(labels));
        let Some(term) = self.0.iter().find(is_unmet) else {
            return Some(format!("no bench has all of `{self}` together"));
        };
        let values = BTreeSet::from_iter(benches.iter().flat_map(|bench| bench.values(&term.key)));
        Some(if values.is_empty() {
            let keys = benches.iter().flat_map(|labels| labels.0.keys().map(String::as_str));
            format!("no bench has a label `{}`{}", term.key, suggest::did_you_mean(&term.key, keys))
        } else {
            let more = if values.len() > LISTED_VALUES { ", …" } else { "" };
            let listed = Vec::from_iter(values.into_iter().take(LISTED_VALUES)).join(", ");
            let key = if term.key == HAS { String::new() } else { format!(" {}", term.key) };
            format!("no bench has `{term}`; the lab has{key}: {listed}{more}")
        })
    }
}

impl FromStr for Selector {
    type Err = ValueError;

    fn from_str(text: &str) -> Result<Self, ValueError> {
        let terms = text.split(',').filter(|term| !term.trim().is_empty());
        let terms: Option<_> = terms.map(Term::parse).collect();
        let terms = terms.filter(|_| text.len() <= limits::NOTE_BYTES);
        terms.map(Self).ok_or_else(|| Self::refuse(text))
    }
}

impl fmt::Display for Selector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&Vec::from_iter(self.0.iter().map(Term::to_string)).join(","))
    }
}

impl Serialize for Selector {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

parsed!(Selector, "a selector such as \"chip=nRF52*,board=a|b,site!=oslo\"");
json_schema_for!(Selector, inline: true, {"type": "string"});

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;

    fn labels() -> Labels {
        let text = "name = 'door'
            labels = { Board = 'b', revision = 3, chip = 'nRF52840_xxAA' }
            can.body.driver = 'virtual'
            uart.console.driver = 'virtual'";
        let file = RigFile::parse(text, Path::new("rig.toml")).unwrap();
        Labels::of(&file).on_bench(&"b1".parse().unwrap())
    }

    #[test]
    fn a_bench_must_meet_every_term() {
        for (selector, is_met) in [
            ("", true),
            ("chip=nRF52840_xxAA,board=b", true),
            (" CHIP = nrf52* , revision=3,", true),
            ("board=a|b,bus=body,port=console,has=body,rig=door,bench=b1", true),
            ("board,site!=oslo", true),
            ("chip=nRF52", false),
            ("chip=nRF52*,board=a", false),
            ("board!=a|b", false),
            ("site", false),
        ] {
            let parsed: Selector = selector.parse().unwrap();
            assert_eq!(parsed.matches(&labels()), is_met, "{selector}");
            assert_eq!(parsed.to_string().parse(), Ok(parsed));
        }
    }

    #[test]
    fn a_malformed_selector_is_refused() {
        for text in ["=b", "board=", "board==b", "board=a||b", "chip=*52*", "a b=c", "a=\u{1b}b"] {
            assert!(text.parse::<Selector>().is_err(), "{text}");
        }
    }

    #[test]
    fn a_selector_that_nothing_meets_says_which_part() {
        let mut other = Labels::default();
        other.add("board", "a");
        let why = |text: &str| text.parse::<Selector>().unwrap().why_unmet(&[&labels(), &other]);
        assert_eq!(why("board=a"), None);
        assert_eq!(why("board=c").unwrap(), "no bench has `board=c`; the lab has board: a, b");
        assert_eq!(why("bord=a").unwrap(), "no bench has a label `bord`; did you mean `board`?");
        assert_eq!(why("board=a,bus").unwrap(), "no bench has all of `board=a,bus=*` together");
    }
}
