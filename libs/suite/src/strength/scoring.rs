//! Scores a suite's strength by its runs under mutation.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use rigd_api::mutation::*;
use rigd_api::runs::{Clock, Phase, Status, TestResult};
use rigd_base::text::{counted, printable, shortened};

use super::asserted::{Asserted, of_baseline};

/// This stands for a test where any may catch the mutation.
const WHOLE_SUITE: &str = "*";
const EVIDENCE_CHARACTERS: usize = 300;

/// One run of the suite under a mutation.
pub struct Trial {
    pub mutation: Mutation,
    pub results: Vec<TestResult>,
}

fn advice(mutation: &Mutation, test: Option<&Asserted>) -> String {
    let asserts_own = test.is_some_and(|test| test.only_own);
    let measured =
        test.and_then(|test| test.assertions.iter().find(|assertion| assertion.bus.is_none()));
    let MutationParams { message, signal, channel, value, fault_type, .. } = &mutation.params;
    let subject =
        signal.as_deref().or(channel.as_deref()).or(message.as_deref()).unwrap_or_default();
    let value = value.unwrap_or_default();
    match mutation.mutation_type {
        MutationType::DeadDut if asserts_own => {
            "it judges only what the rig itself sent: add an `expect` without `own` on a signal of the device".to_owned()
        }
        MutationType::DeadDut => match measured {
            Some(measured) => format!("a dead device measures 0: add a `measure` of {}, or of another output, with limits that leave 0 out", measured.subject),
            None => "add an `expect` of something that the device must send, such as `expect: {message: NAME, within: 100ms}`".to_owned(),
        },
        MutationType::StuckOutput => format!(
            "drive {subject} away from {value}, and add `expect: {{signal: {subject}, min: …, max: …}}` with bounds that leave {value} out"
        ),
        MutationType::Latency => format!(
            "what it expects of {subject} is so before the stimulus too: first `expect` another value, then drive, then `expect` the new one `within` its deadline"
        ),
        MutationType::OutOfTolerance => {
            format!("{subject} at {value} does not fail it: assert on the result of its check of {subject}")
        }
        MutationType::Glitch => format!(
            "add `expect: {{signal: {subject}, min: …, max: …, holds: …}}` with bounds that leave {value} out, and assert on its result"
        ),
        MutationType::Fault => format!(
            "it passes without {}: add an `expect` of how the device reacts to it",
            fault_type.as_deref().unwrap_or("the fault")
        ),
        MutationType::WrongText => {
            "any text passes: put the words that the device must print in its `pattern`".to_owned()
        }
        MutationType::WrongAnswer => {
            "another answer passes too: give the request an `expect` with the `text`, `dtcs` or bytes of `data` that matter".to_owned()
        }
        MutationType::SkippedCycle => {
            format!("{subject} may miss cycles: give its `cycle_time` a smaller `tolerance_pct`, or a `jitter`")
        }
    }
}

/// Why it did not pass, or the last thing that it passed on.
fn evidence(result: &TestResult) -> String {
    let steps = result.attempts.last().into_iter().flat_map(|attempt| &attempt.steps);
    let mut judged = steps.filter(|step| {
        step.phase == Phase::Steps
            && (step.judgement.is_some()
                || step.measurement.is_some()
                || !step.arguments["expect"].is_null())
    });
    let passed_on = judged.next_back().map(|step| format!("it passed; {}", step.summary));
    let words = result.reason.clone().or(passed_on);
    let words = words.unwrap_or_else(|| "it passed, and judged nothing on the rig".to_owned());
    printable(&shortened(&words, EVIDENCE_CHARACTERS))
}

/// Keeps only what a report needs of a result under a mutation, since there can be millions.
pub fn abridged(result: TestResult) -> TestResult {
    TestResult { reason: Some(evidence(&result)), attempts: Vec::new(), ..result }
}

/// The share is rounded to three decimals, but one miss among thousands must not be rounded away.
fn share(caught: u64, all: u64) -> f64 {
    let rounded = (caught as f64 / all.max(1) as f64 * 1000.0).round() / 1000.0;
    if caught < all { rounded.min(0.999) } else { rounded }
}

/// What the score does not tell.
fn warnings(tests: &[Asserted]) -> Vec<String> {
    let only_own = tests.iter().filter(|test| test.only_own).count();
    let own = (only_own > 0).then(|| {
        format!(
            "{} judged only frames that the rig itself sent, which say nothing of a device",
            counted(only_own, "test")
        )
    });
    let kinds =
        BTreeSet::from_iter(tests.iter().flat_map(|test| test.beyond_reach.iter().copied()));
    let unchanged = (!kinds.is_empty()).then(|| {
        format!(
            "no mutation but a dead device changes {}, so the score says little of those checks in {}",
            Vec::from_iter(kinds).join(" or "),
            counted(tests.iter().filter(|test| !test.beyond_reach.is_empty()).count(), "test")
        )
    });
    own.into_iter().chain(unchanged).collect()
}

fn results_of(trial: &Trial, baseline: &HashMap<&str, &Asserted>) -> Vec<MutationResult> {
    let mut worst = HashMap::<&str, &TestResult>::new();
    for result in &trial.results {
        let kept = worst.entry(&result.test_id).or_insert(result);
        if kept.status != Status::Fail && result.status != Status::Pass {
            *kept = result;
        }
    }
    // Each result would repeat the list, and the report would grow with the square of the tests.
    let mut mutation = trial.mutation.clone();
    let mut tests = std::mem::take(&mut mutation.params.relevant_tests);
    if tests.is_empty() {
        let passed = |result: &&TestResult| baseline.contains_key(&*result.test_id);
        let mut counted = trial.results.iter().filter(passed);
        let failed = counted.clone().find(|result| result.status == Status::Fail);
        worst.extend(failed.or(counted.next()).map(|result| (WHOLE_SUITE, result)));
        tests.push(WHOLE_SUITE.to_owned());
    }
    let result = |test_id: String| {
        let found = worst.get(&*test_id);
        let mutated_status = found.map_or(Status::Error, |result| result.status);
        let outcome = match mutated_status {
            Status::Fail => MutationOutcome::Caught,
            Status::Pass => MutationOutcome::Missed,
            _ => MutationOutcome::WrongReason,
        };
        MutationResult {
            advice: (outcome == MutationOutcome::Missed)
                .then(|| advice(&mutation, baseline.get(&*test_id).copied())),
            test_id,
            mutation: mutation.clone(),
            outcome,
            evidence: found.map_or("it was not run".to_owned(), |result| evidence(result)),
            baseline_status: Status::Pass,
            mutated_status,
        }
    };
    tests.into_iter().map(result).collect()
}

fn summary(report: &StrengthReport) -> String {
    let count = |outcome| report.results.iter().filter(|result| result.outcome == outcome).count();
    let is_vacuous = |id: &String| id == WHOLE_SUITE || report.vacuous.binary_search(id).is_ok();
    let verdict = if report.results.is_empty() {
        "not verified"
    } else if report.per_test.keys().all(is_vacuous) {
        "vacuous"
    } else if report.weak {
        "weak"
    } else if report.mutations_left_out > 0 {
        "not wholly verified"
    } else {
        "strong"
    };
    let mut summary = format!(
        "{} is {verdict}: score {}, with {} caught, {} missed and {} for the wrong reason under {}",
        report.suite_name,
        report.suite_score,
        count(MutationOutcome::Caught),
        count(MutationOutcome::Missed),
        count(MutationOutcome::WrongReason),
        counted(report.planned_mutations.len(), "mutation"),
    );
    let skipped = report.unverifiable.values().filter(|&&status| status == Status::Skip).count();
    for (count, what) in [
        (report.vacuous.len(), "vacuous"),
        (report.unverifiable.len() - skipped, "did not pass the baseline"),
        (skipped, "skipped"),
    ] {
        summary.extend((count > 0).then(|| format!("; {} {what}", counted(count, "test"))));
    }
    let left_out = report.mutations_left_out;
    summary.extend((left_out > 0).then(|| format!("; `max_runs` left out {left_out} more")));
    printable(&summary)
}

/// `left_out` is how many of the planned mutations have no trial. `generated_at` is left empty.
pub fn report(
    suite_name: &str,
    (rig, clock): (&str, Clock),
    baseline: &[TestResult],
    trials: &[Trial],
    left_out: usize,
) -> StrengthReport {
    let asserted = of_baseline(baseline);
    let by_id = HashMap::from_iter(asserted.iter().map(|test| (&*test.test_id, test)));
    let results = Vec::from_iter(trials.iter().flat_map(|trial| results_of(trial, &by_id)));
    let (mut per_test, mut vacuous) = (BTreeMap::<String, TestStrength>::new(), BTreeSet::new());
    for MutationResult { test_id, outcome, mutation, .. } in &results {
        let strength = per_test.entry(test_id.clone()).or_default();
        strength.planned += 1;
        *match outcome {
            MutationOutcome::Caught => &mut strength.caught,
            MutationOutcome::Missed => &mut strength.missed,
            MutationOutcome::WrongReason => &mut strength.wrong_reason,
        } += 1;
        strength.score = share(strength.caught, strength.planned);
        if (mutation.mutation_type, *outcome) == (MutationType::DeadDut, MutationOutcome::Missed) {
            vacuous.insert(test_id.clone());
        }
    }
    // A test that judges nothing under a mutation is an error. One that never began may be sound.
    let may_be_sound =
        |it: &&MutationResult| !matches!(it.mutated_status, Status::Pass | Status::Error);
    let sound = BTreeSet::from_iter(results.iter().filter(may_be_sound).map(|it| &it.test_id));
    vacuous.extend(per_test.keys().filter(|&id| id != WHOLE_SUITE && !sound.contains(id)).cloned());
    let unverifiable = baseline.iter().filter(|result| result.status != Status::Pass);
    let unverifiable =
        BTreeMap::from_iter(unverifiable.map(|result| (result.test_id.clone(), result.status)));
    let caught: u64 = per_test.values().map(|strength| strength.caught).sum();
    let mut report = StrengthReport {
        summary: String::new(),
        suite_name: suite_name.to_owned(),
        rig: rig.to_owned(),
        generated_at: String::new(),
        clock,
        suite_score: share(caught, results.len() as u64),
        weak: results.is_empty()
            || caught < results.len() as u64
            || unverifiable.values().any(|status| status.is_bad()),
        vacuous: vacuous.into_iter().collect(),
        per_test,
        results,
        unverifiable,
        planned_mutations: trials.iter().map(|trial| trial.mutation.clone()).collect(),
        mutations_left_out: left_out as u64,
        warnings: warnings(&asserted),
        report_path: None,
    };
    report.summary = summary(&report);
    report
}
