//! From the component's accesses to its signals.

mod bridges;
mod misses;
mod positions;

use std::collections::{HashMap, HashSet};

pub use misses::Miss;
use rigd_base::contract::Direction::{self, Input, Output};
use rigd_base::contract::REVIEW_BELOW;

use crate::access::{Access, AccessId, Kind, Storage};
use crate::conventions::{self, generators};
use crate::corpus::{Answer, Corpus, Query, SignalId};
use crate::program::Name;
use crate::sources::Site;

/// The shares of the confidence that are kept. One of `UNSURE` is enough for a review.
const BY_NAME_ALONE: f64 = 0.95;
const UNSURE: f64 = 0.8;

#[derive(Clone)]
pub struct Found<'a> {
    pub signal: SignalId,
    pub likeness: f64,
    /// The accesses from the component's to the one that names the signal, each with its share.
    pub path: Vec<(&'a Access, f64)>,
    /// Whether it rests on a struct's field, which may be a mere copy.
    is_field: bool,
}

#[derive(Default)]
pub struct Findings<'a> {
    pub found: Vec<Found<'a>>,
    pub unmatched: Vec<Miss<'a>>,
    /// The shared variables that were too far away to follow.
    pub cut_short: Vec<Site>,
}

/// All accesses with the same key lead to the same signals.
type BridgeKey<'a> = (&'a Storage, bool, Direction, Kind);

struct Resolver<'a, 'c> {
    accesses: &'a [Access],
    corpus: &'c Corpus<'c>,
    answers: HashMap<Query, Answer>,
    by_root: HashMap<&'a Name, Vec<AccessId>>,
    /// The outputs that each input goes into.
    feeds: HashMap<AccessId, Vec<AccessId>>,
    /// The names, with their contexts, that the component both reads and writes.
    two_way: HashSet<(&'a str, &'a str)>,
    /// What each bridge has led to, with the depth that it was followed from.
    bridged: HashMap<BridgeKey<'a>, (usize, Vec<Found<'a>>)>,
    cut_short: HashMap<BridgeKey<'a>, Site>,
}

impl Found<'_> {
    pub fn confidence(&self) -> f64 {
        self.path.iter().fold(self.likeness, |all, (_, share)| all * share)
    }

    pub fn direction(&self) -> Direction {
        self.path[0].0.direction
    }
}

impl Findings<'_> {
    pub fn sure_outputs(&self) -> impl Iterator<Item = SignalId> {
        let sure = self.found.iter().filter(|found| found.confidence() >= REVIEW_BELOW);
        sure.filter(|found| found.direction() == Output).map(|found| found.signal)
    }
}

pub fn findings<'a>(accesses: &'a [Access], corpus: &Corpus<'_>) -> Findings<'a> {
    let mut resolver = Resolver::new(accesses, corpus);
    let own = || accesses.iter().enumerate().filter(|(_, access)| access.own);
    let mut findings = Findings::default();
    // What the body of a getter does counts for more than its name.
    let mut below = HashMap::<AccessId, Vec<SignalId>>::new();
    let (mut has_unknown_id, mut records) = (HashSet::new(), HashSet::new());
    for (id, access) in own().filter(|(_, access)| access.kind != Kind::Port) {
        let found = resolver.firm(id, 0);
        if found.is_empty() && access.kind == Kind::Id {
            has_unknown_id.extend(resolver.ancestors(id));
        }
        for found in found {
            for holder in resolver.ancestors(id).into_iter().chain([id]) {
                below.entry(holder).or_default().push(found.signal);
            }
            records.extend(access.record);
            findings.found.push(found);
        }
    }
    let (mut named, mut explained) = (HashSet::new(), HashSet::new());
    for (id, access) in own() {
        let ancestors = resolver.ancestors(id);
        if ancestors.iter().any(|ancestor| named.contains(ancestor))
            || access.kind == Kind::Wrapper && !has_unknown_id.contains(&id)
        {
            explained.insert(id);
            continue;
        }
        let mut found = Vec::from_iter(resolver.by_name(id));
        if let Some(signals) = below.get(&id) {
            found.retain(|found| access.kind == Kind::Port && signals.contains(&found.signal));
        } else if found.is_empty() && access.kind == Kind::Port {
            found = resolver.bridge(id, 0);
        } else if has_unknown_id.contains(&id) && access.kind != Kind::Port {
            found.iter_mut().for_each(|found| found.path[0].1 = UNSURE);
        }
        if !found.is_empty() && !below.contains_key(&id) {
            named.insert(id);
            explained.extend(ancestors.into_iter().chain([id]));
        }
        findings.found.append(&mut found);
    }
    explained.extend(records.into_iter().chain(below.into_keys()));
    for (id, access) in own().filter(|(id, _)| !explained.contains(id)) {
        // The `valid` beside a port's value is no further signal.
        if access.record.is_none_or(|record| !named.contains(&record)) {
            findings.unmatched.extend(resolver.miss(id, has_unknown_id.contains(&id)));
        }
    }
    // A field that holds what a call received is no output, nor one that is then sent an input.
    let by_calls = findings.found.iter().filter(|found| !found.is_field);
    let by_calls: HashSet<_> = by_calls.map(|found| (found.signal, found.direction())).collect();
    findings.found.retain(|found| {
        let other = if found.direction() == Input { Output } else { Input };
        !(found.is_field && by_calls.contains(&(found.signal, other)))
    });
    positions::list_the_rest(accesses, corpus, &mut findings);
    findings.cut_short = resolver.cut_short.into_values().collect();
    findings
}

impl<'a, 'c> Resolver<'a, 'c> {
    fn new(accesses: &'a [Access], corpus: &'c Corpus<'c>) -> Self {
        let (mut by_root, mut feeds) = (HashMap::<_, Vec<_>>::new(), HashMap::<_, Vec<_>>::new());
        for (id, access) in accesses.iter().enumerate() {
            if let Some(storage) = &access.storage {
                by_root.entry(&storage.root).or_default().push(id);
            }
            access.fed_by.iter().for_each(|&input| feeds.entry(input).or_default().push(id));
        }
        let names = |direction| -> HashSet<_> {
            let own = accesses.iter().filter(|access| access.own && access.direction == direction);
            own.map(|access| (&*access.name, &*access.context)).collect()
        };
        let two_way = &names(Input) & &names(Output);
        let (answers, bridged, cut_short) = (HashMap::new(), HashMap::new(), HashMap::new());
        Self { accesses, corpus, answers, by_root, feeds, two_way, bridged, cut_short }
    }

    fn is_two_way(&self, access: &Access) -> bool {
        access.own && self.two_way.contains(&(&*access.name, &*access.context))
    }

    /// The ports, getters or setters around it that go its way, the nearest first.
    fn ancestors(&self, id: AccessId) -> Vec<AccessId> {
        let all =
            std::iter::successors(self.accesses[id].parent, |&child| self.accesses[child].parent);
        all.filter(|&ancestor| self.accesses[ancestor].direction == self.accesses[id].direction)
            .collect()
    }

    fn answer(&mut self, access: &Access, needs_message: bool) -> Answer {
        let query = Query {
            name: access.name.clone(),
            context: access.context.clone(),
            direction: access.direction,
            has_prefixes: access.kind == Kind::Port || access.name.starts_with("ComConf_"),
            needs_message,
        };
        self.answers.entry(query).or_insert_with_key(|query| self.corpus.find(query)).clone()
    }

    fn matched(&mut self, id: AccessId, needs_message: bool, share: f64) -> Option<Found<'a>> {
        let access = &self.accesses[id];
        let Answer::Match(signal, likeness) = self.answer(access, needs_message) else {
            return None;
        };
        let is_field = matches!(access.kind, Kind::Variable { .. });
        Some(Found { signal, likeness, path: vec![(access, share)], is_field })
    }

    /// The signals that the code leaves little doubt about.
    fn firm(&mut self, id: AccessId, depth: usize) -> Vec<Found<'a>> {
        let access = &self.accesses[id];
        let direct = match access.kind {
            Kind::Id => self.matched(id, false, 1.0),
            Kind::Key => self.matched(id, false, BY_NAME_ALONE),
            Kind::Codec => self.matched(id, true, 1.0),
            // Outside the component, one is reached only by a value that holds it whole.
            Kind::Bytes | Kind::Superseded if access.kind == Kind::Bytes || !access.own => {
                return positions::found(access, self.corpus);
            }
            Kind::Variable { .. } if access.struct_direction.is_some() => self.field(id),
            Kind::Variable { .. } if self.is_in_port(access) => {
                self.matched(id, false, BY_NAME_ALONE)
            }
            _ => None,
        };
        let found = direct.map_or_else(|| self.bridge(id, depth), |found| vec![found]);
        match access.kind {
            Kind::Variable { .. } if found.is_empty() => Vec::from_iter(self.field(id)),
            _ => found,
        }
    }

    /// Whether it is a field of the struct that an RTE call reads or writes.
    fn is_in_port(&self, access: &Access) -> bool {
        access.record.is_some_and(|record| self.accesses[record].kind == Kind::Port)
    }

    /// Matches a field of a struct that is named after its message.
    fn field(&mut self, id: AccessId) -> Option<Found<'a>> {
        let access = &self.accesses[id];
        let two_way = self.is_two_way(access);
        let stated = (access.struct_direction.or(access.record.map(|_| access.direction)))
            .or_else(|| conventions::direction_in(&access.context));
        if access.context.trim().is_empty() || generators::model_ports(&access.context).is_some() {
            return None;
        }
        let share = match stated {
            Some(direction) if direction == access.direction => 1.0,
            Some(_) if two_way || access.struct_direction.is_some() => return None,
            None if !two_way => BY_NAME_ALONE,
            None if access.direction == Input => return None,
            _ => UNSURE,
        };
        self.matched(id, true, share)
    }

    fn by_name(&mut self, id: AccessId) -> Option<Found<'a>> {
        let access = &self.accesses[id];
        let share = match access.kind {
            Kind::Port => 1.0,
            Kind::Accessor if conventions::may_be_hardware(&access.context) => UNSURE,
            // `update_speed` as often refreshes a copy as it sends one.
            Kind::Accessor if conventions::has_word(&access.identifier, "update") => UNSURE,
            Kind::Accessor => BY_NAME_ALONE,
            Kind::Variable { .. } if generators::model_ports(&access.context).is_some() => {
                is_model_port(access).then_some(BY_NAME_ALONE)?
            }
            Kind::Wrapper | Kind::Property => UNSURE,
            Kind::Variable { is_shared } if access.struct_direction.is_none() => {
                let is_interface =
                    conventions::direction_in(&access.context) == Some(access.direction);
                let is_signal = (is_shared || is_interface) && !self.is_two_way(access);
                Some(UNSURE)
                    .filter(|_| is_signal && !conventions::is_elsewhere(&access.identifier))?
            }
            _ => return None,
        };
        self.matched(id, false, share)
    }
}

/// Whether it reads an inport of a Simulink model, or writes an outport.
fn is_model_port(access: &Access) -> bool {
    generators::model_ports(&access.context) == Some(access.direction)
}
