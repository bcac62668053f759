//! From the component's accesses to its signals.

use std::collections::{HashMap, HashSet};

use rigd_api::contract::Direction::{self, Input, Output};

use crate::access::{Access, AccessId, Kind, overlap};
use crate::corpus::{Answer, Corpus, Query, SignalId};
use crate::program::Name;
use crate::{conventions, limits};

/// The shares of the confidence that are kept. One of `UNSURE` is enough for a review.
const THROUGH_VARIABLE: f64 = 0.97;
const BY_NAME_ALONE: f64 = 0.95;
const UNSURE: f64 = 0.8;

#[derive(Clone)]
pub struct Found<'a> {
    pub signal: SignalId,
    pub likeness: f64,
    /// From the component's access to the one that names the signal, each with its share.
    pub path: Vec<(&'a Access, f64)>,
    /// Whether it rests on a struct's field, which may be a mere copy.
    is_field: bool,
}

#[derive(Default)]
pub struct Findings<'a> {
    pub found: Vec<Found<'a>>,
    pub unmatched: Vec<(&'a Access, Answer)>,
}

struct Resolver<'a> {
    accesses: &'a [Access],
    corpus: &'a Corpus<'a>,
    answers: HashMap<Query, Answer>,
    by_root: HashMap<&'a Name, Vec<AccessId>>,
    /// The outputs that each input goes into.
    feeds: HashMap<AccessId, Vec<AccessId>>,
    /// The names, with their contexts, that the component both reads and writes.
    two_way: HashSet<(&'a str, &'a str)>,
    bridged: HashMap<AccessId, Vec<Found<'a>>>,
}

impl Found<'_> {
    pub fn confidence(&self) -> f64 {
        self.path.iter().fold(self.likeness, |all, (_, share)| all * share)
    }

    pub fn direction(&self) -> Direction {
        self.path[0].0.direction
    }
}

pub fn findings<'a>(accesses: &'a [Access], corpus: &'a Corpus<'a>) -> Findings<'a> {
    let mut resolver = Resolver::new(accesses, corpus);
    let own = || accesses.iter().enumerate().filter(|(_, it)| it.own);
    let mut findings = Findings::default();
    // What the body of a getter does counts for more than its name.
    let mut below = HashMap::<AccessId, Vec<SignalId>>::new();
    let mut has_unknown_id = HashSet::new();
    for (id, access) in own().filter(|(_, it)| it.kind != Kind::Port) {
        let found = resolver.firm(id, 0);
        if found.is_empty() && access.kind == Kind::Id {
            has_unknown_id.extend(resolver.ancestors(id));
        }
        for it in found {
            for holder in resolver.ancestors(id).into_iter().chain([id]) {
                below.entry(holder).or_default().push(it.signal);
            }
            findings.found.push(it);
        }
    }
    let (mut named, mut explained) = (HashSet::new(), HashSet::new());
    for (id, access) in own() {
        let ancestors = resolver.ancestors(id);
        if ancestors.iter().any(|it| named.contains(it))
            || access.kind == Kind::Wrapper && !has_unknown_id.contains(&id)
        {
            explained.insert(id);
            continue;
        }
        let mut found = Vec::from_iter(resolver.by_name(id));
        if let Some(signals) = below.get(&id) {
            found.retain(|it| access.kind == Kind::Port && signals.contains(&it.signal));
        } else if found.is_empty() && access.kind == Kind::Port {
            found = resolver.bridge(id, 0);
        } else if has_unknown_id.contains(&id) && access.kind != Kind::Port {
            found.iter_mut().for_each(|it| it.path[0].1 = UNSURE);
        }
        if !found.is_empty() && !below.contains_key(&id) {
            named.insert(id);
            explained.extend(ancestors.into_iter().chain([id]));
        }
        findings.found.append(&mut found);
    }
    for (id, access) in own().filter(|(id, _)| !explained.contains(id) && !below.contains_key(id)) {
        let ancestors = resolver.ancestors(id);
        let is_inside = |kind| ancestors.iter().any(|&it| accesses[it].kind == kind);
        let answer = resolver.answer(access, false);
        let is_near = !matches!(&answer, Answer::None(near) if near.is_empty());
        let is_worth_listing = match access.kind {
            Kind::Id | Kind::Port => true,
            Kind::Accessor => !has_unknown_id.contains(&id),
            Kind::Key | Kind::Codec => is_near,
            Kind::Variable { is_shared } => {
                ancestors.is_empty() && is_shared && !resolver.is_two_way(access)
                    || access.struct_direction == Some(access.direction)
            }
            Kind::Wrapper | Kind::Property | Kind::Handover => false,
        };
        if is_worth_listing
            && !is_inside(Kind::Port)
            && !(is_inside(Kind::Id) && access.kind != Kind::Id)
        {
            findings.unmatched.push((access, answer));
        }
    }
    // A field that holds what a call received is no output, nor one that is then sent an input.
    let by_calls = findings.found.iter().filter(|it| !it.is_field);
    let by_calls: HashSet<_> = by_calls.map(|it| (it.signal, it.direction())).collect();
    findings.found.retain(|it| {
        let other = if it.direction() == Input { Output } else { Input };
        !(it.is_field && by_calls.contains(&(it.signal, other)))
    });
    findings
}

impl<'a> Resolver<'a> {
    fn new(accesses: &'a [Access], corpus: &'a Corpus<'a>) -> Self {
        let (mut by_root, mut feeds) = (HashMap::<_, Vec<_>>::new(), HashMap::<_, Vec<_>>::new());
        for (id, access) in accesses.iter().enumerate() {
            access.storage.iter().for_each(|it| by_root.entry(&it.root).or_default().push(id));
            access.fed_by.iter().for_each(|&input| feeds.entry(input).or_default().push(id));
        }
        let names = |direction| -> HashSet<_> {
            let own = accesses.iter().filter(|it| it.own && it.direction == direction);
            own.map(|it| (&*it.name, &*it.context)).collect()
        };
        let two_way = &names(Input) & &names(Output);
        let (answers, bridged) = (HashMap::new(), HashMap::new());
        Self { accesses, corpus, answers, by_root, feeds, two_way, bridged }
    }

    fn is_two_way(&self, access: &Access) -> bool {
        access.own && self.two_way.contains(&(&*access.name, &*access.context))
    }

    /// The ports, getters or setters around it that go its way, the nearest first.
    fn ancestors(&self, id: AccessId) -> Vec<AccessId> {
        let all = std::iter::successors(self.accesses[id].parent, |&it| self.accesses[it].parent);
        all.filter(|&it| self.accesses[it].direction == self.accesses[id].direction).collect()
    }

    fn answer(&mut self, access: &Access, needs_message: bool) -> Answer {
        let query = Query {
            name: access.name.clone(),
            context: access.context.clone(),
            direction: access.direction,
            has_prefixes: access.kind == Kind::Port || access.name.starts_with("ComConf_"),
            needs_message,
        };
        self.answers.entry(query).or_insert_with_key(|it| self.corpus.find(it)).clone()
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
            Kind::Variable { .. } if access.struct_direction.is_some() => self.field(id),
            _ => None,
        };
        let found = direct.map_or_else(|| self.bridge(id, depth), |it| vec![it]);
        match access.kind {
            Kind::Variable { .. } if found.is_empty() => Vec::from_iter(self.field(id)),
            _ => found,
        }
    }

    /// For a field of a struct that is named after its message.
    fn field(&mut self, id: AccessId) -> Option<Found<'a>> {
        let access = &self.accesses[id];
        let two_way = self.is_two_way(access);
        let stated = access.struct_direction.or_else(|| conventions::direction_in(&access.context));
        let share = match stated {
            _ if access.context.trim().is_empty() => return None,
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
            Kind::Accessor => BY_NAME_ALONE,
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

    /// The signals that other code puts into the variable, or sends from it.
    fn bridge(&mut self, id: AccessId, depth: usize) -> Vec<Found<'a>> {
        let accesses = self.accesses;
        let access = &accesses[id];
        let Some(storage) = access.storage.as_ref().filter(|_| depth < limits::BRIDGES) else {
            return Vec::new();
        };
        if let Some(known) = self.bridged.get(&id) {
            return known.clone();
        }
        // So that a circle ends here.
        self.bridged.insert(id, Vec::new());
        let sharers = self.by_root[&storage.root].clone();
        let fields = |it: AccessId| accesses[it].storage.as_ref().map_or(&[][..], |it| &it.fields);
        // Who copies a struct and then uses some of its fields has no use for the rest.
        let is_finer = |&it: &AccessId| {
            (accesses[it].own, accesses[it].direction) == (access.own, access.direction)
                && fields(it).len() > storage.fields.len()
                && overlap(fields(it), &storage.fields)
        };
        if sharers.iter().any(is_finer) {
            return Vec::new();
        }
        let mut all = Vec::<Found<'a>>::new();
        for other in sharers {
            let far = &accesses[other];
            if far.own
                || far.direction == access.direction
                || !overlap(fields(other), &storage.fields)
            {
                continue;
            }
            let next = match far.direction {
                Output => far.fed_by.clone(),
                Input => self.feeds.get(&other).cloned().unwrap_or_default(),
            };
            let mut found: Vec<_> =
                next.into_iter().flat_map(|it| self.behind(it, depth + 1)).collect();
            // A value that is computed from several signals is none of them.
            let is_mixed =
                far.direction == Output && found.iter().any(|it| it.signal != found[0].signal);
            let is_vague = fields(other).len() != storage.fields.len() || access.kind == Kind::Port;
            let share = match (is_mixed && access.kind != Kind::Handover, is_vague) {
                (true, _) => UNSURE,
                (_, true) => 0.9,
                _ => THROUGH_VARIABLE,
            };
            for it in &mut found {
                it.path.splice(0..0, [(access, 1.0), (far, share)]);
                it.is_field = false;
            }
            all.append(&mut found);
        }
        all.sort_by(|a, b| a.signal.cmp(&b.signal).then(b.confidence().total_cmp(&a.confidence())));
        all.dedup_by_key(|it| it.signal);
        self.bridged.insert(id, all.clone());
        all
    }

    /// The signals of an access outside the component.
    fn behind(&mut self, id: AccessId, depth: usize) -> Vec<Found<'a>> {
        let is_port = self.accesses[id].kind == Kind::Port;
        let found = if is_port { Vec::new() } else { self.firm(id, depth) };
        if !found.is_empty() {
            return found;
        }
        let mut calls = [id].into_iter().chain(self.ancestors(id));
        let named = calls.find_map(|it| match self.accesses[it].kind {
            Kind::Port | Kind::Id => self.matched(it, false, 1.0),
            // The body of a setter is linked too, and says more.
            Kind::Accessor if self.is_leaf(it) || it != id => self.by_name(it),
            _ => None,
        });
        named.map_or_else(|| self.bridge(id, depth), |it| vec![it])
    }

    fn is_leaf(&self, id: AccessId) -> bool {
        self.accesses.get(id + 1).is_none_or(|next| next.parent != Some(id))
    }
}
