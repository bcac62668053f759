//! Whose place on the timeline a call is judged from.
//!
//! The holder of a lease has one place, whatever connections it uses. Without a lease each
//! connection has its own, which the same user's next command takes over once it has closed.

use std::collections::{BTreeSet, VecDeque};
use std::sync::Arc;

use parking_lot::Mutex;
use rigd_api::ops::{LeaseToken, Spec};
use rigd_judge::anchors::Anchors;

use super::caller::{Caller, Principal};
use super::lease::Leases;

/// So many places are kept of connections that have closed.
const MOST_LEFT: usize = 64;
/// A call under a lease that has just ended must not push the next holder's place out.
const MOST_LEASED: usize = 4;

#[derive(Default)]
pub struct Places {
    /// Every place is made from this, so that all know the cursors that each has given out.
    blank: Anchors,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// The latest lease is the first.
    leased: VecDeque<(LeaseToken, Arc<Anchors>)>,
    /// The one with the latest stimulus is the last.
    unleased: Vec<Place>,
    open: BTreeSet<u64>,
    /// Connections are numbered in their order, and this is the latest.
    latest_connection: u64,
}

struct Place {
    principal: Principal,
    connection: u64,
    /// Connections up to this one were there before its stimulus, so it did not drive for them.
    earlier_connections: u64,
    anchors: Arc<Anchors>,
}

/// A connection counts as open until this is dropped.
pub struct Visit<'a>(&'a Places, u64);

impl Drop for Visit<'_> {
    fn drop(&mut self) {
        self.0.state.lock().open.remove(&self.1);
    }
}

impl Places {
    pub fn visit(&self, caller: &Caller) -> Visit<'_> {
        let (mut state, connection) = (self.state.lock(), caller.connection());
        state.open.insert(connection);
        state.latest_connection = state.latest_connection.max(connection);
        Visit(self, connection)
    }

    /// The place of a caller who has done nothing.
    pub fn blank(&self) -> Arc<Anchors> {
        Arc::new(self.blank.for_another_caller())
    }

    /// The place that a call of `spec` is judged from, or moves.
    pub fn of(
        &self,
        leases: &Leases,
        caller: &Caller,
        token: Option<&LeaseToken>,
        spec: &Spec,
    ) -> Arc<Anchors> {
        match token {
            Some(token) => self.of_lease(leases, token),
            None if leases.is_held_without(None) => self.blank(),
            None if spec.drives() => self.of_driver(caller, spec),
            None => self.of_reader(caller),
        }
    }

    pub fn of_lease(&self, leases: &Leases, token: &LeaseToken) -> Arc<Anchors> {
        if leases.how_ended(token).is_some() {
            return self.blank();
        }
        let mut state = self.state.lock();
        if let Some((_, anchors)) = state.leased.iter().find(|(held, _)| held == token) {
            return Arc::clone(anchors);
        }
        // The holder may drive at any time, so the stimuli from before say nothing any more.
        state.unleased.clear();
        let anchors = self.blank();
        state.leased.truncate(MOST_LEASED - 1);
        state.leased.push_front((token.clone(), Arc::clone(&anchors)));
        anchors
    }

    /// The place from which a call without a lease is judged.
    fn of_reader(&self, caller: &Caller) -> Arc<Anchors> {
        let (mut state, connection) = (self.state.lock(), caller.connection());
        let is_theirs = |place: &&Place| {
            let is_left = !state.open.contains(&place.connection);
            place.principal == *caller.principal()
                && (place.connection == connection
                    || (is_left && connection > place.earlier_connections))
        };
        // A call that was refused has left a place with no stimulus.
        let mut theirs = state.unleased.iter().rev().filter(is_theirs);
        let driven = theirs.clone().find(|place| place.anchors.latest_stimulus().is_some());
        if let Some(place) = driven.or_else(|| theirs.next()) {
            return Arc::clone(&place.anchors);
        }
        let place = self.place_of(caller);
        let anchors = Arc::clone(&place.anchors);
        state.unleased.insert(0, place);
        state.forget_oldest();
        anchors
    }

    /// The place that a driving call without a lease moves.
    fn of_driver(&self, caller: &Caller, spec: &Spec) -> Arc<Anchors> {
        let (mut state, connection) = (self.state.lock(), caller.connection());
        let own = state.unleased.iter().position(|place| place.connection == connection);
        let own = own.map(|index| state.unleased.remove(index));
        // A client that stays connected has hilctl make the calls that need the user's files.
        let earlier_connections =
            if spec.local_file.is_some() { 0 } else { state.latest_connection };
        let place = Place { earlier_connections, ..own.unwrap_or_else(|| self.place_of(caller)) };
        let anchors = Arc::clone(&place.anchors);
        state.unleased.push(place);
        state.forget_oldest();
        anchors
    }

    fn place_of(&self, caller: &Caller) -> Place {
        let (principal, connection) = (caller.principal().clone(), caller.connection());
        Place { principal, connection, earlier_connections: 0, anchors: self.blank() }
    }
}

impl State {
    fn forget_oldest(&mut self) {
        let is_left = |place: &Place| !self.open.contains(&place.connection);
        if self.unleased.iter().filter(|place| is_left(place)).count() > MOST_LEFT
            && let Some(oldest) = self.unleased.iter().position(is_left)
        {
            self.unleased.remove(oldest);
        }
    }
}
