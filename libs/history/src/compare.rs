//! What changed between two runs, or two firmwares.

use std::collections::{BTreeMap, BTreeSet};

use rigd_api::ops::{
    Change, CompareRuns, ComparedSide, ComparedTest, Comparison, Outcomes, Timing, Verdict,
};
use rigd_api::runs::{Run, RunRef, RunsRef, Status, TestResult};
use rigd_base::Failure;
use rigd_base::text::{counted, shortened};
use rusqlite::Connection;

use crate::columns::{DbResult, Json, not_found, rounded, signed};
use crate::database::History;
use crate::filter::Filter;
use crate::page::Page;
use crate::queries;
use crate::tables::{projects, results, runs};

const DEFAULT_TESTS: usize = 100;
/// So many of a firmware's latest runs are compared.
const MOST_RUNS: usize = 20;
/// So many results are read for one side. Those that passed are left out first.
const MOST_RESULTS: usize = 20_000;
const MOST_TIMINGS: usize = 32;

#[derive(Default)]
struct Mean {
    sum: f64,
    count: u32,
}

impl Mean {
    fn add(&mut self, value: f64) {
        self.sum += value;
        self.count += 1;
    }

    fn get(&self) -> Option<f64> {
        (self.count > 0).then(|| rounded(self.sum / f64::from(self.count)))
    }
}

/// The results of one test on one side.
#[derive(Default)]
struct Tally {
    /// The worst status, with its reason.
    worst: Option<(Status, Option<String>)>,
    passed: u32,
    duration: Mean,
    /// The key is what was expected, and how often the test had expected it before.
    timings: BTreeMap<(String, usize), Mean>,
}

struct Side {
    runs: Vec<Run>,
    tests: BTreeMap<(String, String), Tally>,
    /// The tests that were skipped, each with its reason. Some may have been run as well.
    skipped: BTreeMap<(String, String), Option<String>>,
    is_cut: bool,
}

impl History {
    pub fn compare(&self, request: &CompareRuns) -> Result<Comparison, Failure> {
        let (base, head) = self.read(|db| {
            let project = request.project.as_deref();
            projects::check_known(db, project)?;
            let head = request.head.as_ref().unwrap_or(&RunsRef::Run(RunRef::Latest));
            Ok((Side::load(db, &request.base, project)?, Side::load(db, head, project)?))
        })?;
        let names = BTreeSet::from_iter(base.tests.keys().chain(head.tests.keys()));
        let compared = |name: &_| compare(name, &base, &head);
        let mut tests = Vec::from_iter(names.into_iter().map(compared));
        tests.sort_by(|a, b| a.change.cmp(&b.change).then(shift(b).total_cmp(&shift(a))));
        let count = |change| tests.iter().filter(|test| test.change == change).count();
        let kinds = [
            (Change::Regressed, "regressed"),
            (Change::Fixed, "fixed"),
            (Change::StillFailing, "still failing"),
            (Change::Removed, "no longer run"),
            (Change::Skipped, "now skipped"),
            (Change::Added, "new"),
            (Change::Same, "still passing"),
        ];
        let kinds = kinds.into_iter().filter(|&(kind, _)| count(kind) > 0);
        let kinds = Vec::from_iter(kinds.map(|(kind, word)| format!("{} {word}", count(kind))));
        let mut summary = match &kinds[..] {
            [] => "neither side has run a test, so nothing was compared".to_owned(),
            kinds => format!("{}: {}", counted(tests.len(), "test"), kinds.join(", ")),
        };
        let (regressed, fixed) = (count(Change::Regressed), count(Change::Fixed));
        let start = request.cursor.unwrap_or(0);
        let mut page = Page::of(request.limit.unwrap_or(DEFAULT_TESTS));
        for test in tests.into_iter().skip(start) {
            if !page.take(test) {
                break;
            }
        }
        let all = || base.runs.iter().chain(&head.runs);
        for (holds, caveat) in [
            (base.view().run_ids == head.view().run_ids, "both sides are the same"),
            (all().any(|run| !run.status.is_over()), "a run is not over yet"),
            (
                all().any(|run| run.origin.clock != base.runs[0].origin.clock),
                "the timings mix the real and the simulated clock",
            ),
            (base.is_cut || head.is_cut, "a side has too many results, and only some were read"),
            (page.truncated, "there are more: call again with `cursor`"),
        ] {
            if holds {
                summary += &format!("; {caveat}");
            }
        }
        let cursor = page.truncated.then(|| start + page.items.len());
        let (base, head) = (base.view(), head.view());
        Ok(Comparison { summary, base, head, regressed, fixed, tests: page.items, cursor })
    }
}

impl Side {
    fn load(db: &Connection, which: &RunsRef, project: Option<&str>) -> DbResult<Self> {
        let runs = match which {
            RunsRef::Run(run) => vec![runs::load(db, *run)?],
            RunsRef::Firmware(digits) => runs_on(db, digits, project)?,
        };
        let mut query = db.prepare_cached(
            "SELECT id, number, body FROM results WHERE id IN (SELECT id FROM results
             WHERE run = ? AND status != 'skip' ORDER BY status = 'pass', number LIMIT ?)",
        )?;
        let mut skips = db.prepare_cached(
            "SELECT id, number, body FROM results WHERE run = ? AND status = 'skip' LIMIT ?",
        )?;
        let mut tests = BTreeMap::<_, Tally>::new();
        let mut skipped = BTreeMap::new();
        let mut is_cut = false;
        let share = MOST_RESULTS / runs.len();
        for run in &runs {
            is_cut |=
                (run.totals.total - run.totals.skipped).max(run.totals.skipped) > share as u64;
            let mut rows = query.query((run.run_id.0, signed(share)))?;
            while let Some(row) = rows.next()? {
                let result = results::in_full(db, row)?.result;
                let name = (result.suite_name.clone(), result.test_id.clone());
                tests.entry(name).or_default().add(&result);
            }
            let mut rows = skips.query((run.run_id.0, signed(share)))?;
            while let Some(row) = rows.next()? {
                let TestResult { suite_name, test_id, reason, .. } =
                    results::in_outline(row)?.result;
                skipped.insert((suite_name, test_id), reason.map(|reason| shortened(&reason, 300)));
            }
        }
        Ok(Self { runs, tests, skipped, is_cut })
    }

    /// How a test fared that was skipped, and not run.
    fn as_skipped(&self, name: &(String, String)) -> Option<Outcomes> {
        let reason = self.skipped.get(name).filter(|_| !self.tests.contains_key(name))?.clone();
        Some(Outcomes { status: Status::Skip, results: 0, passed: 0, duration: 0.0, reason })
    }

    fn view(&self) -> ComparedSide {
        let run_ids = self.runs.iter().map(|run| run.run_id).collect();
        ComparedSide { run_ids, firmware: self.runs[0].origin.firmware }
    }
}

/// The latest runs on a firmware. It is an error if there is none.
fn runs_on(db: &Connection, digits: &str, project: Option<&str>) -> DbResult<Vec<Run>> {
    let filter =
        Filter::default().and("firmware GLOB ? || '*'", Some(digits)).and("project = ?", project);
    let query = format!("SELECT body FROM runs WHERE {filter} ORDER BY id DESC LIMIT {MOST_RUNS}");
    let runs: Vec<Json<Run>> = queries::column(db, &query, filter.values())?;
    if runs.is_empty() {
        let summary = format!("the history has no run on the firmware {digits}");
        return Err(not_found(summary, "list_runs shows each run's `firmware`"));
    }
    Ok(runs.into_iter().map(|Json(run)| run).collect())
}

impl Tally {
    fn add(&mut self, result: &TestResult) {
        let rank = |status| (status == Status::Fail, Status::is_bad(status));
        if self.worst.as_ref().is_none_or(|(worst, _)| rank(result.status) > rank(*worst)) {
            self.worst =
                Some((result.status, result.reason.as_ref().map(|reason| shortened(reason, 300))));
        }
        self.passed += u32::from(result.status == Status::Pass);
        self.duration.add(result.duration);
        let steps = result.attempts.last().into_iter().flat_map(|attempt| &attempt.steps);
        let judgements = steps.filter_map(|step| step.judgement.as_deref()).take(MOST_TIMINGS);
        let mut times_seen = BTreeMap::<&str, usize>::new();
        for judgement in judgements {
            let nth =
                *times_seen.entry(&judgement.expected).and_modify(|times| *times += 1).or_default();
            if let Some(elapsed) = judgement.elapsed.filter(|_| judgement.verdict == Verdict::Pass)
            {
                self.timings.entry((judgement.expected.clone(), nth)).or_default().add(elapsed);
            }
        }
    }

    fn view(&self) -> Option<Outcomes> {
        let (status, reason) = self.worst.clone()?;
        let duration = self.duration.get()?;
        let results = self.duration.count;
        Some(Outcomes { status, results, passed: self.passed, duration, reason })
    }
}

fn compare(name: &(String, String), base: &Side, head: &Side) -> ComparedTest {
    let [skipped_before, skipped_after] = [base, head].map(|side| side.as_skipped(name));
    let [base, head] = [base, head].map(|side| side.tests.get(name));
    let delta = |base: Option<f64>, head: Option<f64>| Some(rounded(head? - base?));
    let expectations = base.into_iter().chain(head).flat_map(|side| side.timings.keys());
    let timings = BTreeSet::from_iter(expectations).into_iter().take(MOST_TIMINGS).map(|key| {
        let [base, head] = [base, head].map(|side| side?.timings.get(key)?.get());
        Timing { expected: shortened(&key.0, 300), base, head, delta: delta(base, head) }
    });
    let timings = timings.collect();
    let sides = [base, head].map(|side| side?.view());
    let change =
        match sides.each_ref().map(|side| side.as_ref().map(|outcomes| outcomes.status.is_bad())) {
            [None, _] => Change::Added,
            [_, None] if skipped_after.is_some() => Change::Skipped,
            [_, None] => Change::Removed,
            [Some(false), Some(true)] => Change::Regressed,
            [Some(true), Some(false)] => Change::Fixed,
            [Some(true), Some(true)] => Change::StillFailing,
            [Some(false), Some(false)] => Change::Same,
        };
    let [before, after] =
        sides.each_ref().map(|side| side.as_ref().map(|outcomes| outcomes.duration));
    let [base, head] = sides;
    let (base, head) = (base.or(skipped_before), head.or(skipped_after));
    let (suite_name, test_id) = name.clone();
    let duration_delta = delta(before, after);
    ComparedTest { suite_name, test_id, change, base, head, duration_delta, timings }
}

/// The greatest change of any of the test's times.
fn shift(test: &ComparedTest) -> f64 {
    let deltas = test.timings.iter().filter_map(|timing| timing.delta).chain(test.duration_delta);
    deltas.map(f64::abs).fold(0.0, f64::max)
}
