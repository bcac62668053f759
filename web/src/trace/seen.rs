//! The table of ids and the latest frames, with a filter over both.

use std::collections::{BTreeMap, VecDeque};

use rigd_client::traffic::{self, Key, MOST_IDS, Traffic};
use rigd_frames::{Body, Event, Name};
use rigd_signals::Message;
use rigd_signals::catalog::Catalog;

/// The scrolling trace goes back this many frames. The timeline has the rest.
const KEPT: usize = 20_000;

#[derive(Clone)]
pub struct Seen<'a> {
    catalog: &'a Catalog,
    pub traffic: Traffic<'a>,
    recent: VecDeque<Event>,
    /// These have passed the filter. Those of a rare id go back further than `recent` does.
    pub listed: VecDeque<Event>,
    /// The filter is in lower case. Its alternatives have commas between them.
    pub filter: String,
    passes: BTreeMap<(Name, Key), bool>,
}

impl<'a> Seen<'a> {
    pub const fn new(catalog: &'a Catalog) -> Self {
        Self {
            catalog,
            traffic: Traffic::new(catalog),
            recent: VecDeque::new(),
            listed: VecDeque::new(),
            filter: String::new(),
            passes: BTreeMap::new(),
        }
    }

    pub fn add(&mut self, event: Event) {
        if matches!(event.body, Body::Can { .. } | Body::Gap(_)) {
            self.traffic.add(&event);
            self.list(&event);
            keep(&mut self.recent, event);
        }
    }

    pub fn filter_by(&mut self, typed: &str) {
        let filter = typed.to_lowercase();
        if filter == self.filter {
            return;
        }
        self.filter = filter;
        self.passes.clear();
        self.listed.clear();
        let recent = std::mem::take(&mut self.recent);
        recent.iter().for_each(|event| self.list(event));
        self.recent = recent;
    }

    pub fn message_of(&self, event: &Event) -> Option<&'a Message> {
        self.catalog.of(&event.resource)?.message_of(event.pdu()?)
    }

    pub fn passes(&self, key: &(Name, Key), message: Option<&Message>) -> bool {
        self.passes.get(key).copied().unwrap_or_else(|| {
            let mut choices =
                self.filter.split(',').filter(|words| !words.trim().is_empty()).peekable();
            choices.peek().is_none() || choices.any(|words| traffic::matches(words, key, message))
        })
    }

    /// No filter hides a gap.
    fn list(&mut self, event: &Event) {
        if let Body::Can { frame, .. } = &event.body {
            let key = (event.resource.clone(), Key::of(frame));
            let passes = self.passes(&key, self.message_of(event));
            if self.passes.len() < MOST_IDS {
                self.passes.insert(key, passes);
            }
            if !passes {
                return;
            }
        }
        keep(&mut self.listed, event.clone());
    }
}

fn keep(events: &mut VecDeque<Event>, event: Event) {
    if events.len() == KEPT {
        events.pop_front();
    }
    events.push_back(event);
}
