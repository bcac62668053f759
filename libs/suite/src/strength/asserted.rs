//! What a test that passed has asserted, from the record of its steps.

use std::collections::BTreeSet;

use rigd_api::ops::{ExpectKind, FaultInject, Operation, Tool};
use rigd_api::runs::{Phase, StepResult, TestResult};
use rigd_frames::Name;

#[derive(Clone, Debug)]
pub struct Assertion {
    /// `Message.Signal`, or else a channel.
    pub subject: String,
    /// `None` for a channel.
    pub bus: Option<Name>,
    /// `None` for a measurement.
    pub kind: Option<ExpectKind>,
    /// What is accepted; for `never`, what is not.
    pub bounds: [Option<f64>; 2],
    /// Seconds: its deadline, or how long it lasted.
    pub time: f64,
    pub frames: u64,
    /// Whether it counted the rig's own frames, and there were some.
    pub own: bool,
    /// Whether the test had driven something before it.
    pub is_a_response: bool,
    /// Whether it had a deadline.
    pub must_come: bool,
}

#[derive(Debug, Default)]
pub struct Asserted {
    pub test_id: String,
    pub assertions: Vec<Assertion>,
    pub faults: BTreeSet<String>,
    /// Whether all that it judged was sent by the rig.
    pub only_own: bool,
}

fn assertion_of(step: &StepResult, is_a_response: bool) -> Option<Assertion> {
    if let Some(judged) = &step.judgement {
        let kind = Some(judged.kind)
            .filter(|kind| !matches!(kind, ExpectKind::Silence | ExpectKind::Cycle))?;
        let must_come =
            kind == ExpectKind::Reaches || (kind == ExpectKind::Holds && judged.elapsed.is_some());
        return Some(Assertion {
            subject: judged.signal.clone()?,
            bus: Some(judged.resource.clone()),
            kind: Some(kind),
            bounds: [judged.min, judged.max],
            time: judged.until
                - judged.from
                - judged.elapsed.filter(|_| kind == ExpectKind::Holds).unwrap_or(0.0),
            frames: judged.count,
            own: judged.own && judged.own_count > 0,
            is_a_response,
            must_come,
        });
    }
    let measured = step.measurement.as_ref().filter(|it| it.limit_comparator.is_some())?;
    let is_signal = !step.arguments["signal"].is_null();
    let exact = measured.limit_nominal.filter(|&nominal| measured.value == Some(nominal));
    Some(Assertion {
        subject: measured.source.clone()?,
        bus: measured.instrument.as_ref().filter(|_| is_signal).map(|it| it.name.clone()),
        kind: None,
        bounds: match [measured.limit_low, measured.limit_high] {
            [None, None] => [exact; 2],
            bounds => bounds,
        },
        time: 0.0,
        frames: 1,
        own: measured.own,
        is_a_response,
        must_come: false,
    })
}

impl Asserted {
    fn add(&mut self, result: &TestResult) {
        let steps = result.attempts.last().into_iter().flat_map(|attempt| &attempt.steps);
        let steps =
            steps.filter(|step| matches!(step.phase, Phase::Setup | Phase::Faults | Phase::Steps));
        let (mut has_driven, mut are_own) = (false, Vec::new());
        for step in steps {
            has_driven |= Tool::named(&step.tool).is_ok_and(|tool| tool.spec.drives());
            if step.tool == FaultInject::SPEC.name {
                self.faults.extend(step.arguments["fault"].as_str().map(str::to_owned));
            }
            if step.phase == Phase::Steps {
                self.assertions.extend(assertion_of(step, has_driven));
                are_own.extend(
                    step.judgement
                        .iter()
                        .map(|it| it.count > 0 && it.own && it.own_count >= it.count),
                );
                are_own.extend(step.measurement.iter().map(|it| it.own));
            }
        }
        self.only_own = !are_own.is_empty() && are_own.iter().all(|&own| own);
    }
}

/// The tests of which every result is a pass, in the order in which they ran.
pub fn of_baseline(baseline: &[TestResult]) -> Vec<Asserted> {
    let passes = |result: &&TestResult| result.status == rigd_api::runs::Status::Pass;
    let failed =
        BTreeSet::from_iter(baseline.iter().filter(|it| !passes(it)).map(|it| &it.test_id));
    let mut seen = BTreeSet::new();
    let first_passes =
        baseline.iter().filter(|it| !failed.contains(&it.test_id) && seen.insert(&it.test_id));
    let asserted = first_passes.map(|result| {
        let mut test = Asserted { test_id: result.test_id.clone(), ..Asserted::default() };
        test.add(result);
        test
    });
    asserted.collect()
}
