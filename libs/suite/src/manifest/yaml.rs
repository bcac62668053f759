//! Parses the bytes of a file into nodes.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rigd_base::file::{Decoded, decode_text};
use rigd_base::values::Size;
use rigd_base::{limits, suggest};
use serde_saphyr::granit_parser::{Event, Parser, ScalarStyle, Span};

use super::node::{Entry, Kind, Node};
use super::{Problems, keys};
use crate::plan::Place;

pub(super) const DEEPEST: usize = 32;
const MERGE_KEY: &str = "<<";

/// What one manifest may still grow by, through its own text, aliases and blocks.
pub(super) struct Budget {
    left: usize,
    most: usize,
}

impl Default for Budget {
    fn default() -> Self {
        Self::of(limits::SUITE_NODES)
    }
}

impl Budget {
    pub const fn of(most: usize) -> Self {
        Self { left: most, most }
    }

    pub fn spend(&mut self, weight: usize) -> Result<(), String> {
        rigd_base::work::checkpoint();
        self.left = self.left.saturating_sub(weight);
        if self.is_spent() {
            let most = self.most;
            return Err(format!("the suite grows past {most} keys and values here; split it"));
        }
        Ok(())
    }

    pub const fn spent(&self) -> usize {
        self.most - self.left
    }

    pub const fn is_spent(&self) -> bool {
        self.left == 0
    }
}

/// A line, and what is wrong on it.
type Fatal = (u64, String);

struct Reader<'a, Events> {
    events: Events,
    file: Arc<str>,
    anchors: BTreeMap<usize, Node>,
    budget: &'a mut Budget,
    problems: &'a mut Problems,
}

/// Returns `None` after a mistake that leaves the rest of the file unreadable.
pub(super) fn parse(
    path: &str,
    bytes: &[u8],
    budget: &mut Budget,
    problems: &mut Problems,
) -> Option<Node> {
    let file: Arc<str> = path.into();
    let parsed = decode(bytes).and_then(|text| {
        let events = Parser::new_from_str(&text).map(|event| {
            event.map_err(|error| explain(&text, error.marker().line(), &error.info()))
        });
        Reader { events, file: file.clone(), anchors: BTreeMap::new(), budget, problems }.document()
    });
    let parsed = parsed.map_err(|(line, message)| problems.add(&Place { file, line }, message));
    let mut root = parsed.ok()?;
    if let Kind::Map(entries) = &mut root.kind {
        entries.retain(|entry| !entry.key.starts_with(keys::FREE_PREFIX));
    }
    Some(root)
}

fn decode(bytes: &[u8]) -> Result<Cow<'_, str>, Fatal> {
    if bytes.len() > limits::SUITE_BYTES {
        let most = Size(limits::SUITE_BYTES as u64);
        return Err((1, format!("the file is over {most}, the limit for a suite")));
    }
    // A misread pattern would never match, and so would pass a test of its absence.
    let Decoded { text, guess } = decode_text(bytes);
    if guess.is_none() {
        return Ok(text);
    }
    let sound = str::from_utf8(bytes).map_or_else(|error| error.valid_up_to(), str::len);
    let line = bytes[..sound].split(|&byte| byte == b'\n').count();
    Err((line as u64, "this is not UTF-8; save the file as that".into()))
}

fn explain(text: &str, line: usize, problem: &str) -> Fatal {
    let written = text.lines().nth(line.saturating_sub(1)).unwrap_or_default();
    let lookalike = suggest::lookalike_on_line(written, 0);
    let hint = if written.trim_start_matches(' ').starts_with('\t') {
        "; indent with spaces, not tabs"
    } else if !lookalike.is_empty() {
        lookalike
    } else if written.contains("${") {
        "; write `$name`, or put \"${name}\" in quotes"
    } else if problem.contains("escape") {
        "; put a pattern in 'single quotes'"
    } else {
        ""
    };
    (line.max(1) as u64, format!("this is not valid YAML: {problem}{hint}"))
}

impl<'text, Events> Reader<'_, Events>
where
    Events: Iterator<Item = Result<(Event<'text>, Span), Fatal>>,
{
    fn document(mut self) -> Result<Node, Fatal> {
        let first = self.node(0)?.filter(|node| !node.is_null());
        let first = first.ok_or((1, "the file is empty".to_owned()))?;
        match self.node(0)?.filter(|node| !node.is_null()) {
            Some(next) => Err((next.place.line, "a file holds one YAML document only".to_owned())),
            None => Ok(first),
        }
    }

    /// Returns `None` at the end of a list, a map or the file.
    fn node(&mut self, depth: usize) -> Result<Option<Node>, Fatal> {
        let (event, line) = loop {
            match self.events.next().transpose()? {
                None | Some((Event::SequenceEnd { .. } | Event::MappingEnd { .. }, _)) => {
                    return Ok(None);
                }
                Some((event, span)) if event.is_node() || event.is_alias() => {
                    break (event, span.start.line() as u64);
                }
                Some(_) => {}
            }
        };
        let place = Place { file: self.file.clone(), line };
        let too_deep = || (line, format!("lists and maps nest deeper than {DEEPEST}"));
        if depth > DEEPEST {
            return Err(too_deep());
        }
        if let Some(anchor) = event.alias_id() {
            let node = self.anchors.get(&anchor).ok_or((line, "this alias holds itself".into()))?;
            let (weight, levels) = node.size();
            self.budget.spend(weight).map_err(|problem| (line, problem))?;
            return if depth + levels > DEEPEST { Err(too_deep()) } else { Ok(Some(node.clone())) };
        }
        let is_text = event.tag().is_some_and(|tag| tag.is_yaml_core_schema_tag("str"));
        if let Some(tag) = event.tag().filter(|_| !is_text) {
            self.problems.add(&place, format!("the tag {} means nothing here", tag.original()));
        }
        self.budget.spend(1).map_err(|problem| (line, problem))?;
        let kind = match (event.scalar(), &event) {
            (Some((text, ScalarStyle::Plain { .. })), _) if !is_text => match text {
                "" | "~" | "null" | "Null" | "NULL" => Kind::Null,
                text => Kind::Plain(text.to_owned()),
            },
            (Some((text, _)), _) => Kind::Quoted(text.to_owned()),
            (None, Event::SequenceStart { .. }) => {
                let items = std::iter::from_fn(|| self.node(depth + 1).transpose());
                let mut items: Vec<_> = items.collect::<Result<_, _>>()?;
                items.shrink_to_fit();
                Kind::List(items)
            }
            (None, _) => Kind::Map(self.entries(depth + 1)?),
        };
        let node = Node { place, kind };
        if let Some(anchor) = event.anchor_id().filter(|&anchor| anchor != 0) {
            self.budget.spend(node.size().0).map_err(|problem| (line, problem))?;
            self.anchors.insert(anchor, node.clone());
        }
        Ok(Some(node))
    }

    fn entries(&mut self, depth: usize) -> Result<Vec<Entry>, Fatal> {
        let (mut entries, mut merged, mut keys) = (Vec::new(), Vec::new(), BTreeSet::new());
        while let Some(Node { place, kind }) = self.node(depth)? {
            let Some(mut value) = self.node(depth)? else { break };
            if value.is_null() {
                value.place = place.clone();
            }
            match kind {
                Kind::Plain(key) if key == MERGE_KEY => match value.kind {
                    Kind::List(maps) => merged.extend(maps),
                    _ => merged.push(value),
                },
                Kind::Plain(key) | Kind::Quoted(key) if keys.contains(&key) => {
                    self.problems.add(&place, format!("`{key}` is given twice; is a `-` missing?"));
                }
                Kind::Plain(key) | Kind::Quoted(key) => {
                    keys.insert(key.clone());
                    entries.push(Entry { key, place, value });
                }
                _ => self.problems.add(&place, "a key must be a word"),
            }
        }
        for Node { place, kind } in merged {
            match kind {
                Kind::Map(more) => {
                    entries.extend(more.into_iter().filter(|entry| keys.insert(entry.key.clone())));
                }
                _ => self.problems.add(&place, format!("`{MERGE_KEY}` takes a map")),
            }
        }
        // Most maps have one entry, and spare room would more than double a manifest's size.
        entries.shrink_to_fit();
        Ok(entries)
    }
}
