//! A run of the lab that is not over: its parts, their assignments, and which tests have a verdict.
//!
//! The first result of a test stands, so none has two. A run is completed only if each has one.

use std::collections::{BTreeMap, BTreeSet};

use rigd_api::labels::Selector;
use rigd_api::ops::{
    ArtifactId, Excuses, HEALTH_PROJECT, LeaseToken, PlannedTest, RunPart, RunTestSuite,
};
use rigd_api::runs::{Clock, RunId, RunStatus, TestResult};
use rigd_base::text::counted;
use rigd_frames::Name;
use serde::{Deserialize, Serialize};

use super::shards;

/// Tests that have ended this many assignments may be what takes the benches down.
const MOST_LOSSES: u32 = 3;
/// Nobody loses the race for a lease so often, so something else is wrong.
const MOST_TURNED_AWAY: u32 = 50;

/// What a user has asked for.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Order {
    pub user: Name,
    /// It is random, so that no bench takes an assignment for one of a lab that was set up earlier.
    pub key: String,
    pub request: RunTestSuite,
    pub suite_name: String,
    /// It has the user's terms, and the hardware that the suites require.
    pub selector: Selector,
    /// The bench whose lease the run borrows, with the user's token.
    pub borrowed: Option<(Name, LeaseToken)>,
}

impl Order {
    pub fn artifacts(&self) -> Vec<ArtifactId> {
        let RunTestSuite { files, firmware, .. } = &self.request;
        files.iter().filter_map(|file| file.artifact).chain(*firmware).collect()
    }

    /// Such a run judges its bench, so one bench has to run all of it.
    pub fn is_health_check(&self) -> bool {
        self.request.project.as_deref() == Some(HEALTH_PROJECT)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Plan {
    pub clock: Clock,
    pub tests: Vec<PlannedTest>,
    pub parts: Vec<BTreeSet<usize>>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Part {
    /// The tests that its next assignment runs. It is done once there are none.
    pub tests: BTreeSet<usize>,
    pub assignment: Option<Assignment>,
    /// These benches have failed it.
    pub avoids: BTreeSet<Name>,
    losses: u32,
    turned_away: u32,
}

/// One run on one bench.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Assignment {
    pub bench: Name,
    pub asked: RunPart,
    /// The id that the run has on the bench, once that is known.
    pub run: Option<RunId>,
    /// How many of that run's results the lab has dealt with.
    pub cursor: u64,
    /// The latest result was a case of this test. Such a test may get no result of its own, so it is
    /// known to be whole only once something else follows.
    in_cases: Option<Turn>,
}

/// One iteration of a test.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct Turn {
    suite: String,
    test: String,
    iteration: u32,
}

/// The last iteration that has a verdict, by suite and test.
#[derive(Debug, Serialize, Deserialize)]
struct Judged(BTreeMap<String, BTreeMap<String, u32>>);

impl Judged {
    /// Returns whether the turn had no verdict yet.
    fn note(&mut self, turn: Turn) -> bool {
        let last = self.0.entry(turn.suite).or_default().entry(turn.test).or_default();
        let is_new = turn.iteration > *last;
        *last = turn.iteration.max(*last);
        is_new
    }

    fn count(&self, test: &PlannedTest) -> u64 {
        let count = self.0.get(&test.suite_name).and_then(|tests| tests.get(&test.test_id));
        count.copied().unwrap_or(0).into()
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ending {
    pub status: RunStatus,
    pub problem: Option<String>,
}

impl Ending {
    pub const COMPLETED: Self = Self { status: RunStatus::Completed, problem: None };

    pub const fn aborted(problem: String) -> Self {
        Self { status: RunStatus::Aborted, problem: Some(problem) }
    }
}

/// How an assignment has ended.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Outcome {
    Completed,
    /// Somebody else had taken the lease first, so nothing was run.
    Busy,
    /// The bench or its rigd went away, and may come back.
    Lost(String),
    /// The bench could not do it, and is not asked again.
    Failed(String),
    /// No other assignment would help.
    EndsRun(Ending),
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Job {
    pub order: Order,
    pub queued_at: f64,
    tests: Vec<PlannedTest>,
    /// There are none until a bench has told which tests there are.
    pub parts: Vec<Part>,
    assignments: u32,
    judged: Judged,
    /// The run ends like this, as soon as its assignments have.
    pub stopping: Option<Ending>,
    /// Why the run cannot pass, although its verdicts do not show it.
    doubt: Option<String>,
}

/// The user for whom the assignment with this id was made.
pub fn user_of(assignment: &str) -> Option<Name> {
    assignment.split_once('/')?.0.parse().ok()
}

impl Job {
    pub const fn new(order: Order, queued_at: f64) -> Self {
        Self {
            order,
            queued_at,
            tests: Vec::new(),
            parts: Vec::new(),
            assignments: 0,
            judged: Judged(BTreeMap::new()),
            stopping: None,
            doubt: None,
        }
    }

    pub fn plan(&mut self, plan: Plan) {
        self.tests = plan.tests;
        self.parts =
            plan.parts.into_iter().map(|tests| Part { tests, ..Part::default() }).collect();
    }

    /// How many results there will be, if that is known.
    pub fn planned(&self) -> Option<u64> {
        let results =
            self.tests.iter().map(|test| if test.runs || test.gates { test.times } else { 1 });
        (!self.parts.is_empty()).then(|| results.sum())
    }

    pub fn assignments(&self) -> impl Iterator<Item = &Assignment> {
        self.parts.iter().flat_map(|part| &part.assignment)
    }

    /// The first reason to stop is the one that counts.
    pub fn stop(&mut self, ending: Ending) {
        self.stopping.get_or_insert(ending);
    }

    /// Begins an assignment, unless the run is being stopped.
    pub fn place(&mut self, part: usize, bench: Name, excuses: Excuses) {
        if self.stopping.is_some() {
            return;
        }
        self.assignments += 1;
        let Part { tests: indices, assignment, .. } = &mut self.parts[part];
        let mut tests = BTreeMap::<_, BTreeSet<_>>::new();
        for test in indices.iter().map(|&index| &self.tests[index]) {
            tests.entry(test.suite_name.clone()).or_default().insert(test.test_id.clone());
        }
        let asked = RunPart {
            id: format!("{}/{}/{}", self.order.user, self.order.key, self.assignments),
            tests: (indices.len() < self.tests.len()).then_some(tests),
            excuses,
        };
        *assignment = Some(Assignment { bench, asked, run: None, cursor: 0, in_cases: None });
    }

    /// Takes results from the assignment of `part`, and returns those that are verdicts, each with the
    /// excuse that the bench was told of.
    pub fn record(
        &mut self,
        part: usize,
        cursor: u64,
        results: Vec<TestResult>,
    ) -> Vec<TestResult> {
        let Some(assignment) = &mut self.parts[part].assignment else { return Vec::new() };
        assignment.cursor = cursor;
        let mut verdicts = Vec::new();
        for mut result in results {
            result.excuse = assignment.asked.excuse(&result);
            let whole = result.about.part_of.as_ref().unwrap_or(&result.test_id);
            // No bench can give a verdict in the place of another.
            if !assignment.asked.has(&result.suite_name, whole) {
                continue;
            }
            let turn = Turn {
                suite: result.suite_name.clone(),
                test: whole.clone(),
                iteration: result.iteration,
            };
            let earlier = assignment.in_cases.take().filter(|earlier| *earlier != turn);
            earlier.into_iter().for_each(|earlier| _ = self.judged.note(earlier));
            assignment.in_cases = result.about.part_of.is_some().then(|| turn.clone());
            let fails_run = result.status.is_bad() && result.excuse.is_none();
            if self.judged.note(Turn { test: result.test_id.clone(), ..turn }) {
                if fails_run && self.order.request.until_fail {
                    self.stopping.get_or_insert(Ending::COMPLETED);
                }
                verdicts.push(result);
            } else if fails_run {
                // The tests that depend on it are skipped, and this failure is not entered.
                self.doubt.get_or_insert(format!(
                    "{}/{} had to be run again on {}, and there it ended with the status {}",
                    result.suite_name, result.test_id, assignment.bench, result.status
                ));
            }
        }
        verdicts
    }

    /// Ends the assignment of a part. If tests have to be given to a bench again, it says so in words.
    pub fn end_assignment(&mut self, part: usize, outcome: Outcome) -> Option<String> {
        let Assignment { bench, in_cases, .. } = self.parts[part].assignment.take()?;
        let (what, has_failed) = match outcome {
            Outcome::Lost(why) => (format!("{bench} was lost ({why})"), false),
            Outcome::Failed(why) => (format!("{bench} could not go on ({why})"), true),
            Outcome::Busy => {
                self.parts[part].turned_away += 1;
                if self.parts[part].turned_away >= MOST_TURNED_AWAY {
                    self.stop(Ending::aborted(format!(
                        "{bench} seemed free, and never started it"
                    )));
                }
                return None;
            }
            Outcome::Completed => {
                in_cases.into_iter().for_each(|last| _ = self.judged.note(last));
                self.parts[part].tests.clear();
                return None;
            }
            Outcome::EndsRun(ending) => {
                self.stop(ending);
                return None;
            }
        };
        let is_unfinished = |&index: &usize| match &self.tests[index] {
            test if test.runs || test.gates => self.judged.count(test) < test.times,
            test => self.judged.count(test) == 0,
        };
        let left =
            BTreeSet::from_iter(self.parts[part].tests.iter().copied().filter(is_unfinished));
        let count = left.len();
        let Part { tests, avoids, losses, .. } = &mut self.parts[part];
        *tests = shards::with_prerequisites(&self.tests, left);
        *losses += 1;
        avoids.extend(has_failed.then_some(bench));
        let may_move = *losses < MOST_LOSSES && !self.order.is_health_check();
        // A bench that fails after its last test has not reached its safe state.
        if (count == 0 && has_failed) || (count > 0 && !may_move) {
            self.stop(Ending::aborted(what));
            return None;
        }
        let moves = count > 0 && self.stopping.is_none();
        moves.then(|| format!("{what}, so {} went back into the queue", counted(count, "test")))
    }

    /// How the run has ended, if it has.
    pub fn ending(&self) -> Option<Ending> {
        if self.assignments().next().is_some() {
            return None;
        } else if self.stopping.is_some() {
            return self.stopping.clone();
        } else if self.parts.is_empty() || self.parts.iter().any(|part| !part.tests.is_empty()) {
            return None;
        }
        let missing = self.tests.iter().find(|test| self.judged.count(test) == 0);
        let missing =
            missing.map(|test| format!("{}/{} has no result", test.suite_name, test.test_id));
        Some(self.doubt.clone().or(missing).map_or(Ending::COMPLETED, Ending::aborted))
    }
}

#[cfg(test)]
pub mod tests;
