//! Who gets which bench next. It does no I/O, and is told the time in seconds.
//!
//! A grant is only advice. Whoever gets one still has to take the bench's own lease.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use rigd_api::labels::{Labels, Selector};
use rigd_api::ops::{BenchState, LabBench, WaitingRun};
use rigd_api::runs::{Priority, RunId};
use rigd_base::text::counted;
use rigd_frames::Name;

/// Each level of priority is worth this many seconds of waiting. So nobody waits for ever.
const AGEING: f64 = 600.0;
/// An explanation names this many benches.
const NAMED_BENCHES: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Ticket(u64);

/// The benches that will do.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Demand {
    pub selector: Selector,
    /// These have failed the work already.
    pub avoids: BTreeSet<Name>,
    /// An unhealthy bench takes a health suite, which is its way back into the pool.
    pub is_health_check: bool,
}

/// A wish for one bench.
#[derive(Clone, Debug)]
pub struct Claim {
    pub user: Name,
    pub demand: Demand,
    pub priority: Priority,
    pub since: f64,
    /// It is `None` for a client that takes the lease itself.
    pub run: Option<RunId>,
    pub suite_name: String,
}

impl Claim {
    /// Its place in a queue that it has joined at `time`, in microseconds.
    fn rank_from(&self, time: f64) -> i64 {
        let level = match self.priority {
            Priority::Low => 0.0,
            Priority::Medium => 1.0,
            Priority::High => 2.0,
            Priority::Critical => 3.0,
        };
        ((time - level * AGEING) * 1e6) as i64
    }

    fn in_words(&self) -> String {
        match self.run {
            Some(run) => format!("run {run} of {}", self.user),
            None => format!("a lease of {}", self.user),
        }
    }
}

pub struct Bench {
    pub labels: Labels,
    /// The error says why it is not connected.
    pub state: Result<BenchState, String>,
    /// This says who has drained it, and why.
    pub drained: Option<String>,
    /// How long its lease has been held, up to `changed_at`.
    busy_seconds: f64,
    changed_at: f64,
    grants: Vec<Ticket>,
    /// When each user last gave it back.
    given_back: HashMap<Name, f64>,
    /// The number of its latest use, by which free benches take turns.
    last_use: u64,
}

impl Bench {
    fn suits(&self, name: &Name, demand: &Demand) -> bool {
        demand.selector.matches(&self.labels) && !demand.avoids.contains(name)
    }

    /// Says why it is out of the pool.
    fn unavailable(&self, is_health_check: bool) -> Option<String> {
        let state = match &self.state {
            Ok(state) => state,
            Err(why) => return Some(format!("not connected: {why}")),
        };
        let failed = state.health.as_ref().filter(|health| !health.passed && !is_health_check);
        // A run would take over a stop, and somebody may have their hands on the bench.
        (self.drained.clone())
            .or_else(|| state.stopped.as_ref().map(|by| format!("stopped by {by}")))
            .or_else(|| failed.map(|health| format!("unhealthy: {}", health.reason)))
    }

    fn holder(&self) -> Option<&str> {
        self.state.as_ref().ok()?.holder.as_deref()
    }

    fn is_free(&self) -> bool {
        self.grants.is_empty() && self.holder().is_none() && self.unavailable(true).is_none()
    }

    pub fn busy_seconds(&self, now: f64) -> f64 {
        self.busy_seconds + self.holder().map_or(0.0, |_| (now - self.changed_at).max(0.0))
    }
}

/// The claims of one user for one demand, by their ranks.
type Line = BTreeSet<(i64, Ticket)>;

#[derive(Default)]
pub struct Placement {
    pub benches: BTreeMap<Name, Bench>,
    /// Each claim, with its bench once it has one.
    claims: HashMap<Ticket, (Claim, Option<Name>)>,
    /// A free bench looks only at the heads of these, so a long queue costs no more than a short one.
    lines: BTreeMap<Demand, BTreeMap<Name, Line>>,
    /// The tickets in the lines, by their runs.
    waiting: BTreeSet<(Option<RunId>, Ticket)>,
    counter: u64,
}

impl Placement {
    /// Gives the bench `name`, which is not connected if it is new.
    pub fn bench(&mut self, name: &Name) -> &mut Bench {
        self.benches.entry(name.clone()).or_insert_with(|| Bench {
            labels: Labels::default().on_bench(name),
            state: Err("it has not been heard from yet".to_owned()),
            drained: None,
            busy_seconds: 0.0,
            changed_at: 0.0,
            grants: Vec::new(),
            given_back: HashMap::new(),
            last_use: 0,
        })
    }

    pub fn report(&mut self, name: &Name, state: Result<BenchState, String>, now: f64) {
        let bench = self.bench(name);
        (bench.busy_seconds, bench.changed_at) = (bench.busy_seconds(now), now);
        if let Ok(state) = &state {
            bench.labels = state.labels.clone().on_bench(name);
        }
        bench.state = state;
        // A client's grant only keeps the bench until its lease does.
        for ticket in bench.holder().map(|_| bench.grants.clone()).unwrap_or_default() {
            if self.claims[&ticket].0.run.is_none() {
                self.release(ticket, now);
            }
        }
    }

    fn next_number(&mut self) -> u64 {
        self.counter += 1;
        self.counter
    }

    pub fn enqueue(&mut self, claim: Claim) -> Ticket {
        let ticket = Ticket(self.next_number());
        let users = self.lines.entry(claim.demand.clone()).or_default();
        users.entry(claim.user.clone()).or_default().insert((claim.rank_from(claim.since), ticket));
        self.waiting.insert((claim.run, ticket));
        self.claims.insert(ticket, (claim, None));
        ticket
    }

    fn leave_line(&mut self, ticket: Ticket) -> Option<()> {
        let (claim, _) = self.claims.get(&ticket)?;
        self.waiting.remove(&(claim.run, ticket));
        let users = self.lines.get_mut(&claim.demand)?;
        users.get_mut(&claim.user)?.remove(&(claim.rank_from(claim.since), ticket));
        users.retain(|_, line| !line.is_empty());
        users.is_empty().then(|| drop(self.lines.remove(&claim.demand)))
    }

    /// Gives `name` to a waiting claim, whether it is free or not.
    pub fn grant(&mut self, ticket: Ticket, name: &Name) {
        self.leave_line(ticket);
        self.claims.entry(ticket).and_modify(|(_, bench)| *bench = Some(name.clone()));
        self.note_use(name).grants.push(ticket);
    }

    pub fn note_use(&mut self, name: &Name) -> &mut Bench {
        let number = self.next_number();
        let bench = self.bench(name);
        bench.last_use = number;
        bench
    }

    /// Ends a claim, whether it waits or has its bench.
    pub fn release(&mut self, ticket: Ticket, now: f64) {
        self.leave_line(ticket);
        if let Some((claim, Some(name))) = self.claims.remove(&ticket)
            && let Some(bench) = self.benches.get_mut(&name)
        {
            bench.grants.retain(|&other| other != ticket);
            bench.given_back.insert(claim.user, now);
        }
    }

    /// Grants each free bench to the claim whose turn it is.
    pub fn assign(&mut self) -> Vec<(Ticket, Name)> {
        if self.lines.is_empty() {
            return Vec::new();
        }
        let free = self.benches.iter().filter(|(_, bench)| bench.is_free());
        let mut free = Vec::from_iter(free.map(|(name, bench)| (bench.last_use, name.clone())));
        free.sort_unstable();
        let mut granted = Vec::new();
        for (_, name) in free {
            if let Some(ticket) = self.next_for(&name) {
                self.grant(ticket, &name);
                granted.push((ticket, name));
            }
        }
        granted
    }

    /// Each user offers their best claim. Between users, waiting counts only since they last had
    /// this bench, so one with a thousand runs takes turns with one who has a single run.
    fn next_for(&self, name: &Name) -> Option<Ticket> {
        let bench = &self.benches[name];
        let mut offers = BTreeMap::<&Name, (i64, Ticket)>::new();
        for (demand, users) in &self.lines {
            if bench.suits(name, demand) && bench.unavailable(demand.is_health_check).is_none() {
                for (user, &head) in
                    users.iter().filter_map(|(user, line)| Some((user, line.first()?)))
                {
                    offers.entry(user).and_modify(|best| *best = head.min(*best)).or_insert(head);
                }
            }
        }
        let rank = |&ticket: &Ticket| {
            let (claim, _) = &self.claims[&ticket];
            let had_it = bench.given_back.get(&claim.user).copied().unwrap_or(f64::MIN);
            (claim.rank_from(claim.since.max(had_it)), ticket)
        };
        offers.into_values().map(|(_, ticket)| ticket).min_by_key(rank)
    }

    pub fn suiting<'a>(
        &'a self,
        demand: &'a Demand,
    ) -> impl Iterator<Item = (&'a Name, &'a Bench)> {
        self.benches.iter().filter(|(name, bench)| bench.suits(name, demand))
    }

    /// The connected benches that suit, with the best first: free, then busy, then out of the pool.
    pub fn connected(&self, demand: &Demand) -> Vec<Name> {
        let mut all = Vec::from_iter(self.suiting(demand).filter(|(_, bench)| bench.state.is_ok()));
        all.sort_by_cached_key(|(_, bench)| {
            (bench.unavailable(false).is_some(), !bench.is_free(), bench.last_use)
        });
        all.into_iter().map(|(name, _)| name.clone()).collect()
    }

    /// The benches in the pool that suit, whether they are free or not.
    pub fn in_pool<'a>(&'a self, demand: &'a Demand) -> impl Iterator<Item = &'a Name> {
        let available = |bench: &Bench| bench.unavailable(demand.is_health_check).is_none();
        self.suiting(demand).filter(move |(_, bench)| available(bench)).map(|(name, _)| name)
    }

    /// Says why no bench could ever meet `selector`, if that is so.
    pub fn why_impossible(&self, selector: &Selector) -> Option<String> {
        selector.why_unmet(&Vec::from_iter(self.benches.values().map(|bench| &bench.labels)))
    }

    /// Says what keeps each bench that suits `demand` from being given to it.
    pub fn obstacles(&self, demand: &Demand) -> String {
        let in_words = |(name, bench): (&Name, &Bench)| {
            let granted = bench.grants.first().map(|ticket| self.claims[ticket].0.in_words());
            let state = (bench.unavailable(demand.is_health_check))
                .or(granted.map(|claim| format!("busy with {claim}")))
                .or(bench.holder().map(|holder| format!("leased to {holder}")));
            format!("{name} is {}", state.as_deref().unwrap_or("free"))
        };
        let mut parts = Vec::from_iter(self.suiting(demand).take(NAMED_BENCHES).map(in_words));
        match self.suiting(demand).count() {
            0 => parts.push("no bench that matches is left in the lab".to_owned()),
            1..=NAMED_BENCHES => {}
            all => parts.push(format!("{} more match", all - NAMED_BENCHES)),
        }
        parts.join("; ")
    }

    /// Says what a claim waits for, and behind whom. It is `None` unless the claim waits.
    pub fn why_waiting(&self, ticket: Ticket) -> Option<String> {
        let (Claim { demand, .. }, None) = self.claims.get(&ticket)? else { return None };
        let mut why = format!("waiting for a bench: {}", self.obstacles(demand));
        let next = Vec::from_iter(
            self.in_pool(demand).take(NAMED_BENCHES).filter_map(|name| self.next_for(name)),
        );
        if next.contains(&ticket) {
            why += "; it is next";
        } else if let (Some(first), Some(bench)) = (next.first(), self.in_pool(demand).next()) {
            why += &format!("; it is behind {}", self.claims[first].0.in_words());
            why += &format!(", in a queue of {}", counted(self.queued_for(bench), "run"));
        }
        Some(why)
    }

    /// Does as [`Self::why_waiting`] for a part of `run`.
    pub fn why_run_waits(&self, run: RunId) -> Option<String> {
        let mut of_run = self.waiting.range((Some(run), Ticket(0))..=(Some(run), Ticket(u64::MAX)));
        self.why_waiting(of_run.next()?.1)
    }

    fn queued_for(&self, name: &Name) -> usize {
        let lines = self.lines.iter().filter(|(demand, _)| self.benches[name].suits(name, demand));
        lines.flat_map(|(_, users)| users.values()).map(Line::len).sum()
    }

    pub fn waiting(&self) -> impl Iterator<Item = (Ticket, &Claim)> {
        self.waiting.iter().map(|&(_, ticket)| (ticket, &self.claims[&ticket].0))
    }

    pub fn runs_on(&self, name: &Name) -> impl Iterator<Item = RunId> {
        let grants = self.benches.get(name).into_iter().flat_map(|bench| &bench.grants);
        grants.filter_map(|ticket| self.claims[ticket].0.run)
    }

    pub fn list_benches(&self) -> Vec<LabBench> {
        let listed = |(name, bench): (&Name, &Bench)| {
            let state = bench.state.clone().unwrap_or_default();
            let mut claims = bench.grants.iter().map(|ticket| &self.claims[ticket].0);
            let placed = claims.find_map(|claim| Some((claim.run?, &claim.user)));
            // The bench's lease names the run by the bench's own id, which is another run's in the lab.
            let in_lab = placed.map(|(run, user)| format!("{user} as run {run}"));
            let holder = in_lab.or_else(|| state.holder.clone());
            LabBench {
                name: name.clone(),
                connected: bench.state.is_ok(),
                state: BenchState { labels: bench.labels.clone(), holder, ..state },
                unavailable: bench.unavailable(false),
                run_id: placed.map(|(run, _)| run),
                queued: self.queued_for(name),
            }
        };
        self.benches.iter().map(listed).collect()
    }

    pub fn list_waiting(&self, limit: usize, now: f64) -> Vec<WaitingRun> {
        let mut waiting = Vec::from_iter(self.waiting());
        waiting.sort_unstable_by_key(|&(ticket, claim)| (claim.rank_from(claim.since), ticket));
        let listed = |(ticket, claim): (Ticket, &Claim)| WaitingRun {
            run_id: claim.run,
            user: claim.user.clone(),
            suite_name: claim.suite_name.clone(),
            on: claim.demand.selector.clone(),
            priority: claim.priority,
            waited: (now - claim.since).max(0.0).round(),
            why: self.why_waiting(ticket).unwrap_or_default(),
        };
        waiting.into_iter().take(limit).map(listed).collect()
    }
}

#[cfg(test)]
mod tests;
