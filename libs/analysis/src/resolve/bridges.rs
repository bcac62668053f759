//! Following a variable into the code that shares it.

use rigd_base::contract::Direction::{Input, Output};

use super::{Found, Resolver, UNSURE};
use crate::access::{AccessId, Kind, overlap};
use crate::limits;

/// The shares of the confidence that are kept.
const THROUGH_VARIABLE: f64 = 0.97;
const THROUGH_PORT: f64 = 0.9;

impl<'a> Resolver<'a, '_> {
    /// The signals that other code puts into the variable, or sends from it.
    pub(super) fn bridge(&mut self, id: AccessId, depth: usize) -> Vec<Found<'a>> {
        let accesses = self.accesses;
        let access = &accesses[id];
        let Some(storage) = access.storage.as_ref() else {
            return Vec::new();
        };
        // What was found from further away may have been cut short.
        let key = (storage, access.own, access.direction, access.kind);
        if let Some((_, known)) = self.bridged.get(&key).filter(|bridged| bridged.0 <= depth) {
            let mut known = known.clone();
            known.iter_mut().for_each(|found| found.path[0].0 = access);
            return known;
        }
        // So that a circle ends here.
        self.bridged.insert(key, (depth, Vec::new()));
        self.cut_short.remove(&key);
        let sharers = self.by_root[&storage.root].clone();
        let fields =
            |id: AccessId| accesses[id].storage.as_ref().map_or(&[][..], |storage| &storage.fields);
        // Who copies a struct and then uses some of its fields has no use for the rest.
        let is_finer = |&other: &AccessId| {
            (accesses[other].own, accesses[other].direction) == (access.own, access.direction)
                && fields(other).len() > storage.fields.len()
                && overlap(fields(other), &storage.fields)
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
            if depth >= limits::BRIDGES && !next.is_empty() {
                self.cut_short.insert(key, access.trail.site);
                continue;
            }
            let mut found: Vec<_> =
                next.into_iter().flat_map(|next| self.behind(next, depth + 1)).collect();
            // A value that is computed from several signals is none of them.
            let is_mixed = far.direction == Output
                && found.iter().any(|other| other.signal != found[0].signal);
            // Nor need whoever takes a whole struct use each of its fields.
            let is_vague = fields(other).len() != storage.fields.len();
            let share = if is_vague || is_mixed && access.kind != Kind::Handover {
                UNSURE
            } else if access.kind == Kind::Port {
                THROUGH_PORT
            } else {
                THROUGH_VARIABLE
            };
            for found in &mut found {
                found.path.splice(0..0, [(access, 1.0), (far, share)]);
                found.is_field = false;
            }
            all.append(&mut found);
        }
        all.sort_by(|a, b| a.signal.cmp(&b.signal).then(b.confidence().total_cmp(&a.confidence())));
        all.dedup_by_key(|found| found.signal);
        self.bridged.insert(key, (depth, all.clone()));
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
        let named = calls.find_map(|call| match self.accesses[call].kind {
            Kind::Port | Kind::Id => self.matched(call, false, 1.0),
            // The body of a setter is linked too, and says more.
            Kind::Accessor if self.is_leaf(call) || call != id => self.by_name(call),
            _ => None,
        });
        named.map_or_else(|| self.bridge(id, depth), |found| vec![found])
    }

    fn is_leaf(&self, id: AccessId) -> bool {
        self.accesses.get(id + 1).is_none_or(|next| next.parent != Some(id))
    }
}
