//! A signal's course in a run: from the traces that are kept with results.

use std::collections::BTreeSet;
use std::ops::ControlFlow;

use rigd_api::ops::{GetSignalTrace, SignalTrace, TestTrace};
use rigd_api::runs::{Evidence, TestResult, Trace};
use rigd_api::text::{counted, printable};
use rigd_api::{Failure, suggest};
use rigd_history::{History, thinned};

use crate::rig::Rig;

const DEFAULT_SAMPLES: usize = 100;
const MOST_TESTS: usize = 5;
const MOST_SEARCHED: usize = 2000;

pub async fn signal_trace(rig: &Rig, request: &GetSignalTrace) -> Result<SignalTrace, Failure> {
    rig.history.answer(request, find).await
}

fn find(history: &History, request: &GetSignalTrace) -> Result<SignalTrace, Failure> {
    let run = history.run(request.run_id)?;
    let (mut signal_name, limit) =
        (request.signal_name.trim().to_owned(), request.limit.unwrap_or(DEFAULT_SAMPLES));
    let (mut tests, mut searched, mut traced, mut note) = (Vec::new(), 0, BTreeSet::new(), None);
    history.each_attempted(run.run_id, request.test_id.as_deref(), |result| {
        if tests.len() == MOST_TESTS || searched == MOST_SEARCHED {
            note = Some("earlier tests were not looked at; `test_id` names one".to_owned());
            return ControlFlow::Break(());
        }
        searched += 1;
        let Some(evidence) = result.attempts.last().map(|attempt| &attempt.evidence) else {
            return ControlFlow::Continue(());
        };
        traced.extend(evidence.traces.iter().map(|trace| trace.signal.clone()));
        if let Some(trace) =
            evidence.traces.iter().find(|it| it.signal.eq_ignore_ascii_case(&signal_name))
        {
            signal_name.clone_from(&trace.signal);
            tests.push(view(&result, evidence, trace, limit));
        }
        ControlFlow::Continue(())
    })?;
    tests.reverse();
    let summary = match tests.len() {
        0 => {
            let guess = suggest::did_you_mean(&signal_name, traced.iter().map(String::as_str));
            format!("run {} has no trace of {signal_name}{guess}", run.run_id)
        }
        count => format!("{signal_name} in {} of run {}", counted(count, "test"), run.run_id),
    };
    let (summary, found) = (printable(&summary), !tests.is_empty());
    Ok(SignalTrace { summary, run_id: run.run_id, signal_name, found, tests, note })
}

fn view(result: &TestResult, evidence: &Evidence, trace: &Trace, limit: usize) -> TestTrace {
    let samples = thinned(&trace.samples, limit);
    TestTrace {
        test_id: result.test_id.clone(),
        suite_name: result.suite_name.clone(),
        iteration: result.iteration,
        status: result.status,
        unit: trace.unit.clone(),
        total_samples: trace.total_samples,
        truncated: trace.total_samples > samples.len() as u64,
        samples,
        gaps: evidence.gaps.clone(),
    }
}
