//! What a test that passed has asserted, from the record of its steps.

use std::collections::BTreeSet;

use rigd_api::ops::{
    ExpectKind, FaultInject, Operation, SignalRead, Tool, UartRead, UartWrite, UdsRequest,
};
use rigd_api::runs::{Phase, Status, StepResult, TestResult};
use rigd_base::values::{Hex, Span};
use rigd_diag::uds::{Dtc, service};
use rigd_frames::Name;
use serde::Deserialize;

#[derive(Clone, Debug, Default)]
pub struct Assertion {
    /// `Message.Signal`, or else a channel.
    pub subject: String,
    /// This is `None` for a channel.
    pub bus: Option<Name>,
    /// This is `None` for a measurement or a read.
    pub kind: Option<ExpectKind>,
    /// What is accepted; for `never`, what is not.
    pub bounds: [Option<f64>; 2],
    /// The seconds for which a `holds` or `never` was judged.
    pub time: f64,
    pub frames: u64,
    /// Whether it counted the rig's own frames, and there were some.
    pub own: bool,
    /// Whether the test had driven something before it.
    pub is_a_response: bool,
    /// The seconds in which it had to come.
    pub deadline: Option<f64>,
    /// The signal or message from which that time counted, as the test spelt it.
    pub after: Option<String>,
}

/// A message whose period was judged.
#[derive(Clone, Debug)]
pub struct Cycle {
    pub bus: Name,
    pub message: String,
    pub own: bool,
}

/// A diagnostic request whose answer was looked at.
#[derive(Clone, Debug)]
pub struct Question {
    pub request: Hex,
    /// A trouble code that the answer was not to list.
    pub ruled_out: Option<Dtc>,
}

/// Text and diagnostic answers.
#[derive(Debug, Default)]
pub struct Heard {
    pub text: bool,
    pub questions: Vec<Question>,
}

#[derive(Debug, Default)]
pub struct Asserted {
    pub test_id: String,
    pub assertions: Vec<Assertion>,
    /// Signals that the test's own code has read, as it spelt them. It may have asserted on them.
    pub reads: Vec<Assertion>,
    pub cycles: Vec<Cycle>,
    /// What the rig has judged for it.
    pub judged: Heard,
    /// What its own code has read, and may have asserted on.
    pub read: Heard,
    pub faults: BTreeSet<String>,
    /// What it judged that no mutation changes, short of a dead device.
    pub beyond_reach: BTreeSet<&'static str>,
    /// Whether all that it judged was sent by the rig.
    pub only_own: bool,
}

fn assertion_of(step: &StepResult, is_a_response: bool) -> Option<Assertion> {
    if let Some(judged) = &step.judgement {
        let kind = Some(judged.kind)
            .filter(|kind| !matches!(kind, ExpectKind::Silence | ExpectKind::Cycle))?;
        let deadline = match kind {
            ExpectKind::Reaches => Some(judged.until - judged.from),
            // Its `until` is the end of the hold.
            ExpectKind::Holds => Span::deserialize(&step.arguments["within"])
                .ok()
                .map(|within| within.0.as_secs_f64()),
            _ => None,
        };
        let after = &step.arguments["after"];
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
            deadline,
            after: after["signal"].as_str().or(after["message"].as_str()).map(str::to_owned),
        });
    }
    let measured =
        step.measurement.as_ref().filter(|measured| measured.limit_comparator.is_some())?;
    let is_signal = !step.arguments["signal"].is_null();
    let exact = measured.limit_nominal.filter(|&nominal| measured.value == Some(nominal));
    Some(Assertion {
        subject: measured.source.clone()?,
        bus: measured.instrument.as_ref().filter(|_| is_signal).map(|bus| bus.name.clone()),
        kind: None,
        bounds: match [measured.limit_low, measured.limit_high] {
            [None, None] => [exact; 2],
            bounds => bounds,
        },
        own: measured.own,
        is_a_response,
        ..Assertion::default()
    })
}

fn read_of(step: &StepResult, is_a_response: bool) -> Option<Assertion> {
    // A step with a place is a manifest's, which can do nothing with what it reads.
    if step.tool != SignalRead::SPEC.name || step.place.is_some() {
        return None;
    }
    let SignalRead { signal: subject, bus, .. } = SignalRead::deserialize(&step.arguments).ok()?;
    Some(Assertion { subject, bus, own: true, is_a_response, ..Assertion::default() })
}

impl Asserted {
    fn note_cycle(&mut self, step: &StepResult) {
        let cycle = step.judgement.as_ref().filter(|judged| judged.kind == ExpectKind::Cycle);
        let Some(judged) = cycle else { return };
        let (bus, own) = (judged.resource.clone(), judged.own && judged.own_count > 0);
        match judged.message.clone() {
            Some(message) => self.cycles.push(Cycle { bus, message, own }),
            None => self.beyond_reach.extend(["the cycle times of ids that no DBC has"]),
        }
    }

    fn note_text(&mut self, step: &StepResult) {
        let has = |argument: &str| !step.arguments[argument].is_null();
        let is_read = step.tool == UartRead::SPEC.name;
        let may_await = is_read || step.tool == UartWrite::SPEC.name;
        match &step.judgement {
            Some(judged) if has("pattern") && judged.kind == ExpectKind::Never => {
                self.beyond_reach.insert("text that must never come");
            }
            _ if has("pattern") || (may_await && has("until")) => self.judged.text = true,
            _ => self.read.text |= is_read && step.place.is_none(),
        }
    }

    fn note_question(&mut self, step: &StepResult) {
        let is_question = step.tool == UdsRequest::SPEC.name;
        let Some(Ok(asked)) = is_question.then(|| UdsRequest::deserialize(&step.arguments)) else {
            return;
        };
        let ruled_out = Dtc::deserialize(&step.arguments["expect"]["no_dtcs"][0]).ok();
        let question = Question { request: Hex(asked.bytes()), ruled_out };
        let reads = matches!(question.request.0[..], [service::READ_DATA | service::READ_DTCS, ..]);
        if asked.judges() {
            self.judged.questions.push(question);
        } else if reads && step.place.is_none() {
            self.read.questions.push(question);
        }
    }

    fn of(result: &TestResult) -> Self {
        let mut test = Self { test_id: result.test_id.clone(), ..Self::default() };
        let steps = result.attempts.last().into_iter().flat_map(|attempt| &attempt.steps);
        let steps =
            steps.filter(|step| matches!(step.phase, Phase::Setup | Phase::Faults | Phase::Steps));
        let (mut has_driven, mut are_own) = (false, Vec::new());
        for step in steps {
            has_driven |= Tool::named(&step.tool).is_ok_and(|tool| tool.spec.drives());
            if step.tool == FaultInject::SPEC.name {
                test.faults.extend(step.arguments["fault"].as_str().map(str::to_owned));
            }
            // A test that passed in spite of a step was not held to that step's bounds.
            if step.phase == Phase::Steps && step.ok {
                test.assertions.extend(assertion_of(step, has_driven));
                test.reads.extend(read_of(step, has_driven));
                test.note_cycle(step);
                test.note_text(step);
                test.note_question(step);
                are_own.extend(step.judgement.iter().map(|judged| {
                    judged.count > 0 && judged.own && judged.own_count >= judged.count
                }));
                are_own.extend(step.measurement.iter().map(|measured| measured.own));
            }
        }
        test.only_own = !are_own.is_empty() && are_own.iter().all(|&own| own);
        test
    }
}

/// The tests of which every result is a pass, in the order in which they ran.
pub fn of_baseline(baseline: &[TestResult]) -> Vec<Asserted> {
    let failed = baseline.iter().filter(|result| result.status != Status::Pass);
    let mut left_out = BTreeSet::from_iter(failed.map(|result| &result.test_id));
    baseline.iter().filter(|result| left_out.insert(&result.test_id)).map(Asserted::of).collect()
}
