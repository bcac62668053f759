//! What the journal's entries come to: the jobs, the benches, and the lab's history.
//!
//! Applying an entry depends on nothing but the earlier ones, so every leader gets the same state.

use std::collections::{BTreeMap, BTreeSet};

use rigd_api::labels::Labels;
use rigd_api::ops::{BusOff, CreateSchedule, Request, TriggerRun};
use rigd_api::runs::{DEFAULT_PROJECT, Run, RunId, RunOrigin, RunStatus, ScheduleId, TestResult};
use rigd_base::{ErrorType, Failure};
use rigd_frames::Name;
use rigd_history::{History, Sources, as_of, now};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::job::{Ending, Job, Order, Outcome, Plan};
use super::suites::Suites;

/// The journal stores these as JSON, so a field may be added with a default, and none is renamed.
#[derive(Serialize, Deserialize)]
pub enum Entry {
    /// A bench has joined, or tells something new of itself.
    Described {
        bench: Name,
        labels: Labels,
        without_triage: BTreeSet<Name>,
        adopted: u32,
    },
    Removed {
        bench: Name,
    },
    Drained {
        bench: Name,
        why: Option<String>,
    },
    BusOff {
        bench: Name,
        bus: Name,
        outage: BusOff,
    },
    Submitted {
        order: Box<Order>,
        suites: Suites,
        plan: Option<Plan>,
        /// The run is the firing of this schedule.
        schedule: Option<ScheduleId>,
    },
    Changed {
        run: RunId,
        change: Box<Change>,
    },
    /// A run that the lab did not place has ended on a bench.
    Adopted {
        bench: Name,
        run: Box<Run>,
        results: Vec<TestResult>,
    },
    /// A user has stored suites, made a schedule, or both.
    Stored {
        user: Name,
        project: String,
        suites: Suites,
        schedule: Option<Box<CreateSchedule>>,
    },
    SchedulesDue,
    FiringRefused {
        schedule: ScheduleId,
        why: String,
    },
    /// A user has called another tool that changes the history. `token` is random.
    Called {
        user: Name,
        tool: String,
        arguments: Value,
        token: String,
    },
}

/// What happens to a job. A part is known by its index.
#[derive(Serialize, Deserialize)]
pub enum Change {
    Planned(Plan),
    Placed {
        part: usize,
        bench: Name,
    },
    /// This is the assignment's run, as its bench has it at its start or its end.
    Seen {
        part: usize,
        run: Box<Run>,
    },
    Results {
        part: usize,
        cursor: u64,
        results: Vec<TestResult>,
    },
    Ended {
        part: usize,
        outcome: Outcome,
    },
    Stopped(Ending),
}

/// What the lab remembers of a bench, also while it is not connected.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Member {
    pub labels: Labels,
    pub without_triage: BTreeSet<Name>,
    pub drained: Option<String>,
    /// Its own runs up to this id are in the lab's history, or are older than its joining.
    pub adopted: u32,
    /// When the latest outage of each bus began that is among the lab's events.
    pub bus_offs: BTreeMap<Name, f64>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct State {
    pub jobs: BTreeMap<RunId, Job>,
    pub benches: BTreeMap<Name, Member>,
    /// The schedules that were due, until their runs are queued or refused.
    pub firings: Vec<(ScheduleId, TriggerRun)>,
    /// How many runs have ended with each kind of verdict.
    pub verdicts: BTreeMap<String, u64>,
    /// How often tests had to be given to a bench again.
    pub moves: u64,
}

impl State {
    /// A refusal changes nothing, and is the same on each replay.
    pub fn apply(&mut self, history: &History, entry: Entry) -> Result<Value, Failure> {
        match entry {
            Entry::Described { bench, labels, without_triage, adopted } => {
                let member = self.benches.entry(bench).or_default();
                (member.labels, member.without_triage) = (labels, without_triage);
                member.adopted = adopted;
            }
            Entry::Removed { bench } => drop(self.benches.remove(&bench)),
            Entry::Drained { bench, why } => self.benches.entry(bench).or_default().drained = why,
            Entry::BusOff { bench, bus, outage } => {
                history.note_bus_off(Some(&bench), &bus, outage.cursor)?;
                self.benches.entry(bench).or_default().bus_offs.insert(bus, outage.since);
            }
            Entry::Submitted { order, suites, plan, schedule } => {
                let run = self.submit(history, *order, &suites, plan)?;
                schedule.map(|id| self.end_firing(history, id, Ok(run))).transpose()?;
                return Ok(json!(run));
            }
            Entry::Changed { run, change } => self.change(history, run, *change)?,
            Entry::Adopted { bench, run, results } => {
                self.benches.entry(bench.clone()).or_default().adopted = run.run_id.0;
                self.count(&adopt(history, &bench, *run, results)?);
            }
            Entry::Stored { user, project, suites, schedule } => {
                let created = schedule.map(|asked| history.create_schedule(&asked, &user, now()));
                let created = created.transpose()?;
                history.pin(&project, &suites.sources())?;
                return Ok(json!(created));
            }
            Entry::SchedulesDue => self.firings.extend(history.take_due(now())?.runs),
            Entry::FiringRefused { schedule, why } => {
                self.end_firing(history, schedule, Err(why))?
            }
            Entry::Called { user, tool, arguments, token } => {
                return call(history, &user, Request::parse(&tool, arguments)?, token);
            }
        }
        Ok(Value::Null)
    }

    fn end_firing(
        &mut self,
        history: &History,
        schedule: ScheduleId,
        outcome: Result<RunId, String>,
    ) -> Result<(), Failure> {
        let ended = self.firings.extract_if(.., |(id, _)| *id == schedule).count();
        if ended == 0 { Ok(()) } else { history.note_firing(schedule, outcome) }
    }

    /// A user has `triage` in the lab unless the rig file of some bench withholds it from them.
    pub fn check_triage(&self, user: &Name) -> Result<(), Failure> {
        let withholding =
            self.benches.iter().find(|(_, bench)| bench.without_triage.contains(user));
        withholding.map_or(Ok(()), |(bench, _)| {
            Err(Failure::new(
                ErrorType::PermissionDenied,
                format!("this needs the permission `triage`, which {bench} withholds from {user}"),
                format!(
                    "its owner can grant that under [callers.{user}.permissions] in its rig file"
                ),
            ))
        })
    }

    fn submit(
        &mut self,
        history: &History,
        mut order: Order,
        suites: &Suites,
        plan: Option<Plan>,
    ) -> Result<RunId, Failure> {
        let (user, request) = (&order.user, &mut order.request);
        let project = request.project.get_or_insert_with(|| DEFAULT_PROJECT.to_owned()).clone();
        let origin = RunOrigin {
            gate_mode: *request.gate.get_or_insert(history.gate_mode(&project)?),
            project,
            suite_name: order.suite_name.clone(),
            framework: "rigd".to_owned(),
            triggered_by: (request.triggered_by.as_ref())
                .map_or_else(|| user.to_string(), |who| format!("{who} via {user}")),
            firmware: request.firmware,
            git_revision: request.git_revision.clone(),
            ..RunOrigin::default()
        };
        // Schedules run a project's suites as they were last run, and with their authors' rights.
        let leaves_project_alone = self.check_triage(user).is_err();
        let run =
            history.create_run(origin, &Sources { leaves_project_alone, ..suites.sources() })?;
        self.jobs.insert(run.run_id, Job::new(order, now()));
        if let Some(plan) = plan {
            self.change(history, run.run_id, Change::Planned(plan))?;
        }
        Ok(run.run_id)
    }

    fn change(&mut self, history: &History, id: RunId, change: Change) -> Result<(), Failure> {
        // A run that was stopped while it waited is over at once, whatever else was on its way.
        let Some(job) = self.jobs.get_mut(&id) else { return Ok(()) };
        match change {
            Change::Planned(plan) => {
                history.amend_run(id, |origin| origin.clock = plan.clock)?;
                job.plan(plan);
            }
            Change::Placed { part, bench } => {
                let origin = history.run(id.into())?.origin;
                job.place(part, bench, history.excuses(&origin.project, origin.gate_mode)?);
            }
            Change::Seen { part, run } => {
                let Some(assignment) = &mut job.parts[part].assignment else { return Ok(()) };
                assignment.run = Some(run.run_id);
                let whole =
                    history.amend_run(id, |all| merge(all, &assignment.bench, run.origin))?;
                if whole.status == RunStatus::Queued {
                    history.start_run(id)?;
                }
            }
            Change::Results { part, cursor, results } => {
                history.add_results(id, job.record(part, cursor, results))?;
            }
            Change::Ended { part, outcome } => {
                if let Some(note) = job.end_assignment(part, outcome) {
                    history.amend_run(id, |origin| origin.moved.push(note))?;
                    self.moves += 1;
                }
            }
            Change::Stopped(ending) => job.stop(ending),
        }
        if let Some(Ending { status, problem }) = job.ending() {
            self.jobs.remove(&id);
            self.count(&history.finish_run(id, status, problem)?);
        }
        Ok(())
    }

    fn count(&mut self, run: &Run) {
        let verdict = match &run.gate {
            Some(gate) if gate.passed => "passed",
            Some(gate) if !gate.no_verdict && run.status != RunStatus::Cancelled => "failed",
            _ => "none",
        };
        *self.verdicts.entry(verdict.to_owned()).or_default() += 1;
    }
}

/// Adds to the origin of a lab's run what a bench knows of its part.
fn merge(all: &mut RunOrigin, bench: &Name, part: RunOrigin) {
    fn unite<T: PartialEq>(all: &mut Vec<T>, more: Vec<T>) {
        let new = Vec::from_iter(more.into_iter().filter(|item| !all.contains(item)));
        all.extend(new);
    }
    if all.rig_id.is_empty() {
        all.clock = part.clock;
    }
    for (names, name) in [(&mut all.rig_id, &**bench), (&mut all.rigd_version, &*part.rigd_version)]
    {
        let united =
            BTreeSet::from_iter(names.split(", ").chain([name]).filter(|it| !it.is_empty()));
        *names = Vec::from_iter(united).join(", ");
    }
    unite(&mut all.dbcs, part.dbcs);
    unite(&mut all.virtual_parts, part.virtual_parts);
    all.firmware = all.firmware.or(part.firmware);
    all.product = all.product.take().or(part.product);
    (all.serial, all.phase, all.operator) = (part.serial, part.phase, part.operator);
    all.measures_virtually |= part.measures_virtually;
    all.firmware_refused |= part.firmware_refused;
}

/// Enters a bench's run with the times and the excuses that it had there, and so with its verdict.
fn adopt(
    history: &History,
    bench: &Name,
    run: Run,
    results: Vec<TestResult>,
) -> Result<Run, Failure> {
    let origin = RunOrigin { rig_id: bench.to_string(), ..run.origin };
    let id = as_of(run.queued_at, || history.create_run(origin, &Sources::default()))?.run_id;
    run.started_at.map(|time| as_of(time, || history.start_run(id))).transpose()?;
    history.add_results(id, results)?;
    as_of(run.completed_at.unwrap_or_else(now), || history.finish_run(id, run.status, run.problem))
}

fn call(history: &History, user: &str, request: Request, token: String) -> Result<Value, Failure> {
    Ok(match request {
        Request::QuarantineCase(asked) => json!(history.quarantine(&asked, user)?),
        Request::RecordBaseline(asked) => json!(history.record_baseline(&asked)?),
        Request::CreateProject(asked) => json!(history.save_project(&asked)?),
        Request::CreateBlock(asked) => json!(history.create_block(&asked)?),
        Request::ClaimEvent(asked) => json!(history.claim_event_as(&asked, token)?),
        Request::ResolveEvent(asked) => json!(history.resolve_event(&asked)?),
        Request::DeleteSchedule(asked) => json!(history.delete_schedule(asked.schedule_id)?),
        Request::DeleteSuite(asked) => {
            let project = asked.project.as_deref().unwrap_or(DEFAULT_PROJECT);
            json!(history.delete_suite(project, &asked.suite_name)?)
        }
        other => {
            let summary =
                format!("a lab does not answer {}, which needs a bench", other.spec().name);
            return Err(Failure::new(ErrorType::UnknownTool, summary, "name one with --bench"));
        }
    })
}

#[cfg(test)]
mod tests {
    use rigd_api::ops::ListSchedules;

    use super::*;
    use crate::fleet::job::tests::order;

    #[test]
    fn a_firing_is_kept_for_the_next_leader_until_its_run_is_queued() {
        let folder = tempfile::tempdir().unwrap();
        let history = History::at(folder.path().join("history.db"), |_| {});
        let hourly = serde_json::from_value(json!({"cron": "@hourly", "timezone": "UTC"})).unwrap();
        let schedule = history.create_schedule(&hourly, "ann", 10.0).unwrap().schedule_id;
        let mut state = State::default();
        as_of(3601.0, || state.apply(&history, Entry::SchedulesDue)).unwrap();

        let mut next: State = serde_json::from_value(json!(state)).unwrap();
        assert_eq!(Vec::from_iter(next.firings.iter().map(|(id, _)| *id)), [schedule]);
        let (order, suites) = (Box::new(order()), Suites::default());
        let queued = Entry::Submitted { order, suites, plan: None, schedule: Some(schedule) };
        let run = next.apply(&history, queued).unwrap();
        next.apply(&history, Entry::FiringRefused { schedule, why: "too late".into() }).unwrap();
        let listed = history.list_schedules(&ListSchedules::default()).unwrap().schedules.remove(0);
        assert_eq!((next.firings.len(), json!(listed.last_run_id), listed.problem), (0, run, None));
    }
}
