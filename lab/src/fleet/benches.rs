//! Keeping each bench and the lab in step: its labels, the runs that it has had by itself, and the
//! quarantine that those runs go by.

use std::collections::HashMap;
use std::time::Duration;

use rigd_api::ops::{BenchState, CancelRun, ListQuarantine, ListRuns, QuarantineCase, Quarantined};
use rigd_api::runs::Run;
use rigd_base::{ErrorType, Failure, limits};
use rigd_client::Connection;
use rigd_frames::Name;
use rigd_history::now;
use tokio::sync::{mpsc, watch};
use tokio::time::sleep;

use super::Fleet;
use super::assignment::results_after;
use super::job::{Job, user_of};
use super::state::Entry;
use crate::leader::Presence;

const RETRY_AFTER: Duration = Duration::from_secs(2);
/// The lab's entries in a bench's quarantine are known by a reason that begins so.
const BY_LAB: &str = "in the lab's quarantine";

/// What has been brought in step since a bench was connected.
#[derive(Default)]
struct InStep {
    /// The runs of the bench up to this id need no further look.
    runs: Option<u32>,
    quarantine: Option<u64>,
}

impl Fleet {
    pub(super) async fn follow_benches(&self, mut news: mpsc::UnboundedReceiver<(Name, Presence)>) {
        let mut tasks = HashMap::<Name, watch::Sender<Option<BenchState>>>::new();
        while let Some((name, presence)) = news.recv().await {
            let state = match presence {
                Presence::Online(state) => Ok(*state),
                Presence::Offline(why) => Err(why),
                Presence::Removed => {
                    tasks.remove(&name);
                    self.pool.change(|placement| drop(placement.benches.remove(&name)));
                    continue;
                }
            };
            let task = tasks.entry(name.clone()).or_insert_with(|| {
                let (sender, states) = watch::channel(None);
                self.spawn(self.clone().keep_in_step(name.clone(), states));
                sender
            });
            task.send_replace(state.as_ref().ok().cloned());
            self.pool.change(|placement| placement.report(&name, state, now()));
        }
    }

    async fn keep_in_step(self, name: Name, mut states: watch::Receiver<Option<BenchState>>) {
        let (mut done, mut quarantine) = (InStep::default(), self.quarantine_changes.subscribe());
        loop {
            let state = states.borrow_and_update().clone();
            let version = *quarantine.borrow_and_update();
            let outcome = match state {
                Some(state) => self.bring_in_step(&name, state, version, &mut done).await,
                None => {
                    done = InStep::default();
                    Ok(())
                }
            };
            tokio::select! {
                changed = states.changed() => if changed.is_err() { return },
                _ = quarantine.changed() => {}
                () = sleep(RETRY_AFTER), if outcome.is_err() => {}
            }
        }
    }

    async fn bring_in_step(
        &self,
        name: &Name,
        BenchState { labels, without_triage, latest_run, health, bus_offs, .. }: BenchState,
        quarantine: u64,
        done: &mut InStep,
    ) -> Result<(), Failure> {
        let latest = latest_run.map_or(0, |run| run.0);
        let known = self.store.state.lock().benches.get(name).cloned();
        let told = known.as_ref().map(|member| member.bus_offs.clone()).unwrap_or_default();
        let known = known.filter(|member| !member.labels.0.is_empty());
        // A history that cannot be read has no latest run, and one that was replaced begins again.
        let is_unreadable = latest_run.is_none() && health.is_some();
        let adopted = match &known {
            None => latest,
            Some(member) if latest < member.adopted && !is_unreadable && done.runs.is_none() => 0,
            Some(member) => member.adopted,
        };
        let known = known.map(|member| (member.labels, member.without_triage, member.adopted));
        if known != Some((labels.clone(), without_triage.clone(), adopted)) {
            let bench = name.clone();
            self.store.commit(Entry::Described { bench, labels, without_triage, adopted }).await?;
        }
        for (bus, outage) in bus_offs {
            if told.get(&bus) != Some(&outage.since) {
                self.store.commit(Entry::BusOff { bench: name.clone(), bus, outage }).await?;
            }
        }
        if done.quarantine != Some(quarantine) {
            match self.share_quarantine(name).await {
                Err(failure) if failure.error_type != ErrorType::PermissionDenied => {
                    return Err(failure);
                }
                _ => done.quarantine = Some(quarantine),
            }
        }
        if done.runs.is_none_or(|seen| seen < latest) {
            done.runs =
                Some(self.adopt_runs(name, done.runs.unwrap_or(adopted).max(adopted)).await?);
        }
        Ok(())
    }

    /// Enters the bench's own runs after the id `seen` in the lab's history, and returns how far it
    /// got. It also cancels the assignments that the lab has given up, which would only hold the bench.
    async fn adopt_runs(&self, name: &Name, mut seen: u32) -> Result<u32, Failure> {
        let mut connection = self.lab.bench(name.clone()).connect().await?;
        let (mut runs, mut request) =
            (Vec::<Run>::new(), ListRuns { limit: Some(4), ..ListRuns::default() });
        loop {
            let list = connection.call(&request).await?;
            runs.extend(list.runs.into_iter().filter(|run| run.run_id.0 > seen));
            (request.cursor, request.limit) = (list.cursor, Some(limits::LISTED));
            if list.cursor.is_none_or(|cursor| cursor.0 <= seen) {
                break;
            }
        }
        for run in runs.iter().filter(|run| !run.status.is_over()) {
            let abandoned =
                run.origin.assignment.as_deref().filter(|id| !self.is_under_way(name, id));
            if let Some(user) = abandoned.and_then(user_of) {
                let cancel = CancelRun { run_id: run.run_id.into() };
                self.lab.bench_as(name.clone(), user).call(&cancel).await?;
            }
        }
        for run in runs.into_iter().rev().take_while(|run| run.status.is_over()) {
            seen = run.run_id.0;
            if run.origin.assignment.is_none() {
                self.adopt(&mut connection, name, run).await?;
            }
        }
        Ok(seen)
    }

    fn is_under_way(&self, bench: &Name, id: &str) -> bool {
        let has_it = |job: &Job| job.assignments().any(|assignment| assignment.asked.id == id);
        let runs = self.pool.read(|placement| Vec::from_iter(placement.runs_on(bench)));
        runs.into_iter().any(|run| self.store.job(run, has_it) == Some(true))
    }

    async fn adopt(
        &self,
        connection: &mut Connection,
        bench: &Name,
        run: Run,
    ) -> Result<(), Failure> {
        let mut results = Vec::new();
        loop {
            let (more, list) =
                results_after(connection, bench, run.run_id, results.len() as u64).await?;
            results.extend(more);
            if !list.truncated {
                let entry = Entry::Adopted { bench: bench.clone(), run: Box::new(run), results };
                return self.store.commit(entry).await.map(drop);
            }
        }
    }

    /// A bench judges the runs that the lab does not place, such as pytest's, by its own quarantine.
    async fn share_quarantine(&self, name: &Name) -> Result<(), Failure> {
        let all = || ListQuarantine { limit: Some(limits::LISTED), ..ListQuarantine::default() };
        let wanted = self.store.ask(move |history| history.list_quarantine(&all())).await?.tests;
        let mut connection = self.lab.bench(name.clone()).connect().await?;
        let there = connection.call(&all()).await?.tests;
        let is_among = |test: &Quarantined, tests: &[Quarantined]| {
            let key = |test: &Quarantined| {
                [&test.project, &test.suite_name, &test.test_id].map(String::clone)
            };
            tests.iter().any(|other| key(other) == key(test))
        };
        let is_ours =
            |test: &Quarantined| test.reason.as_deref().is_some_and(|why| why.starts_with(BY_LAB));
        let added = wanted.iter().filter(|test| !is_among(test, &there)).map(|test| (test, true));
        let lifted = there.iter().filter(|test| is_ours(test) && !is_among(test, &wanted));
        let changes = Vec::from_iter(added.chain(lifted.map(|test| (test, false))));
        for (test, quarantined) in changes {
            let case = QuarantineCase {
                test_id: test.test_id.clone(),
                suite_name: Some(test.suite_name.clone()),
                project: Some(test.project.clone()),
                quarantined: Some(quarantined),
                reason: Some(format!("{BY_LAB}, by {}", test.by)),
            };
            connection.call(&case).await?;
        }
        Ok(())
    }
}
