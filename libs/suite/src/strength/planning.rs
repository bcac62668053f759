//! Plans the mutations that tests should notice, by what they asserted.

use std::collections::{BTreeMap, HashMap, HashSet};

use rigd_api::mutation::{Mutation, MutationParams, MutationType};
use rigd_api::ops::ExpectKind;
use rigd_api::runs::TestResult;
use rigd_base::limits;
use rigd_base::text::shortened;
use rigd_frames::Name;
use rigd_signals::catalog::{Catalog, FoundSignal};
use rigd_signals::{RawType, Signal, Value};

use super::asserted::{Asserted, Assertion, Cycle, Question, of_baseline};

/// A delay is so many times the deadline that it has to break.
const LATENESS: f64 = 1.5;
/// A glitch lasts this many frames. With one alone, jitter could let the glitch fall between two.
const GLITCH_FRAMES: f64 = 1.5;
/// Where a value has no steps, "just outside" is by this share of the limit's width or size.
const MARGIN: f64 = 0.01;
const LABEL_CHARACTERS: usize = 160;

pub struct Circumstances<'a> {
    /// The DBCs as each suite sees them. The first that has a signal counts.
    pub catalogs: &'a [Catalog],
    /// Whether the rig has no device at all, so that what it sends stands in for one.
    pub rig_stands_in: bool,
    /// The `outputs` of a contract: signals that the suite ought to notice, asserted or not.
    pub outputs: &'a [String],
}

/// Mutations that are the same but for their tests are one.
#[derive(Default)]
struct Planned {
    mutations: Vec<Mutation>,
    by_label: HashMap<String, usize>,
}

impl Planned {
    fn add(&mut self, kind: MutationType, label: String, params: MutationParams, test: &Asserted) {
        let key = format!("{label} {:?} {:?}", params.bus, params.request);
        let place = *self.by_label.entry(key).or_insert(self.mutations.len());
        if place == self.mutations.len() {
            self.mutations.push(Mutation { mutation_type: kind, label, params: params.clone() });
        }
        let merged = &mut self.mutations[place].params;
        merged.own |= params.own;
        if merged.relevant_tests.last() != Some(&test.test_id) {
            merged.relevant_tests.push(test.test_id.clone());
        }
    }

    /// The kinds take turns, so that a limit on the runs does not leave one out altogether.
    fn in_turns(mut self) -> Vec<Mutation> {
        let mut turns = BTreeMap::<MutationType, usize>::new();
        self.mutations.sort_by_cached_key(|mutation| {
            let turn =
                turns.entry(mutation.mutation_type).and_modify(|turn| *turn += 1).or_default();
            (*turn, mutation.mutation_type)
        });
        self.mutations
    }
}

/// The values of `signal` that are nearest to `bound`, and to one `step` further.
fn either_side(signal: &Signal, bound: f64, step: f64) -> impl Iterator<Item = f64> {
    let nearest = move |number| signal.nearest_value(Value::Float(number)).map(Value::as_f64);
    [bound, bound + step].into_iter().filter_map(nearest)
}

/// The nearest value beyond a bound that can be sent or read.
fn just_outside([low, high]: [Option<f64>; 2], signal: Option<&Signal>) -> Option<f64> {
    let stepped =
        signal.filter(|signal| !matches!(signal.raw_type, RawType::Float | RawType::Double));
    let beyond = |bound: f64, direction: f64| {
        let Some(signal) = stepped else {
            let sizes = [low.zip(high).map_or(0.0, |(low, high)| high - low), bound.abs(), 1.0];
            let size = sizes.into_iter().find(|&size| size > 0.0)?;
            return Some(bound + direction * MARGIN * size);
        };
        let step = signal.factor.abs();
        either_side(signal, bound, direction * step)
            .find(|value| (value - bound) * direction > step * 1e-6)
    };
    low.and_then(|low| beyond(low, -1.0)).or_else(|| beyond(high?, 1.0))
}

fn on_subject(assertion: &Assertion, value: f64) -> MutationParams {
    let Assertion { subject, bus, own, .. } = assertion.clone();
    let (signal, channel) =
        if bus.is_some() { (Some(subject), None) } else { (None, subject.parse().ok()) };
    MutationParams { bus, signal, channel, value: Some(value), own, ..MutationParams::default() }
}

fn width(assertion: &Assertion) -> f64 {
    let [low, high] = assertion.bounds;
    high.unwrap_or(f64::MAX / 2.0) - low.unwrap_or(f64::MIN / 2.0)
}

fn message_of(assertion: &Assertion) -> &str {
    assertion.subject.split('.').next().unwrap_or_default()
}

impl Circumstances<'_> {
    /// The deadline that a delay of its message would break.
    fn deadline_of(&self, assertion: &Assertion) -> Option<f64> {
        let is_delayed_too = |trigger: &String| {
            let of_signal = self.find(assertion.bus.as_ref(), trigger);
            let message = of_signal.map_or(trigger, |found| &found.owner.message.name);
            message.eq_ignore_ascii_case(message_of(assertion))
        };
        let is_fair = assertion.is_a_response && !assertion.after.iter().any(is_delayed_too);
        assertion.deadline.filter(|_| is_fair)
    }

    /// A test that has judged no value through the rig can only have asserted on what it read.
    fn count_reads(&self, test: &mut Asserted) {
        let resolved = |read: &Assertion| {
            let found = self.find(read.bus.as_ref(), &read.subject)?;
            let (subject, bus) = (found.to_string(), Some(found.owner.bus.clone()));
            Some(Assertion { subject, bus, ..read.clone() })
        };
        if test.assertions.is_empty() {
            test.assertions.extend(test.reads.iter().filter_map(resolved));
        }
        if test.assertions.is_empty() && !test.judged.text && test.judged.questions.is_empty() {
            test.judged = std::mem::take(&mut test.read);
        }
    }

    fn signal_of<'a>(&'a self, assertion: &'a Assertion) -> Option<&'a Signal> {
        self.find(Some(assertion.bus.as_ref()?), &assertion.subject).map(|found| found.signal)
    }

    fn find<'a>(&'a self, bus: Option<&'a Name>, signal: &str) -> Option<FoundSignal<'a>> {
        self.catalogs.iter().find_map(|catalog| catalog.received_signal(bus, signal).ok())
    }

    fn add_stuck(&self, planned: &mut Planned, assertion: &Assertion, test: &Asserted) {
        if let Some(value) = self.signal_of(assertion).map(|signal| signal.start_value().as_f64()) {
            let label = format!("{} is stuck at {value}", assertion.subject);
            planned.add(MutationType::StuckOutput, label, on_subject(assertion, value), test);
        }
    }

    fn add_wrong_values(&self, planned: &mut Planned, test: &Asserted) {
        let mut narrowest = BTreeMap::<&str, (&Assertion, f64)>::new();
        for assertion in &test.assertions {
            let (subject, signal) = (&assertion.subject, self.signal_of(assertion));
            let wrong = match assertion.kind {
                Some(ExpectKind::Never) => just_inside(assertion.bounds, signal),
                _ => just_outside(assertion.bounds, signal),
            };
            let Some(wrong) = wrong else { continue };
            if assertion.kind != Some(ExpectKind::Never)
                && narrowest.get(&**subject).is_none_or(|other| width(assertion) < width(other.0))
            {
                narrowest.insert(subject, (assertion, wrong));
            }
            if matches!(assertion.kind, Some(ExpectKind::Holds | ExpectKind::Never)) {
                add_glitch(planned, assertion, wrong, test);
            }
        }
        for (subject, (assertion, wrong)) in narrowest {
            let label = format!("{subject} is {wrong}, just outside its tolerance");
            planned.add(MutationType::OutOfTolerance, label, on_subject(assertion, wrong), test);
        }
    }
}

/// The glitch comes twice in the time that was judged. Its times are whole milliseconds.
fn add_glitch(planned: &mut Planned, assertion: &Assertion, wrong: f64, test: &Asserted) {
    let period = (assertion.time * 500.0).round().max(1.0) / 1000.0;
    let length = GLITCH_FRAMES * assertion.time / assertion.frames.max(1) as f64;
    let length = (length * 1000.0).ceil() / 1000.0;
    let params = MutationParams {
        period_s: Some(period.min(limits::LONGEST_PERIOD.as_secs_f64())),
        length_s: Some(length.min(period)),
        ..on_subject(assertion, wrong)
    };
    let label = format!("{} jumps to {wrong} for a moment every {period} s", assertion.subject);
    planned.add(MutationType::Glitch, label, params, test);
}

fn add_wrong_words(planned: &mut Planned, test: &Asserted) {
    if test.judged.text {
        let label = "the device prints other text".to_owned();
        planned.add(MutationType::WrongText, label, MutationParams::default(), test);
    }
    for Question { request, ruled_out } in &test.judged.questions {
        let label = match ruled_out {
            Some(code) => format!("the answer to the request {request} lists {code}"),
            None => format!("the answer to the request {request} is wrong"),
        };
        let (request, dtc) = (Some(request.clone()), *ruled_out);
        let params = MutationParams { request, dtc, ..MutationParams::default() };
        planned.add(MutationType::WrongAnswer, shortened(&label, LABEL_CHARACTERS), params, test);
    }
}

fn add_skipped_cycles(planned: &mut Planned, test: &Asserted) {
    for Cycle { bus, message, own } in test.cycles.iter().cloned() {
        let label = format!("{message} skips every third cycle");
        let (bus, message) = (Some(bus), Some(message));
        let params = MutationParams { bus, message, own, ..MutationParams::default() };
        planned.add(MutationType::SkippedCycle, label, params, test);
    }
}

/// A value that a `never` forbids.
fn just_inside([low, high]: [Option<f64>; 2], signal: Option<&Signal>) -> Option<f64> {
    let (bound, signal) = (low.or(high)?, signal?);
    let step = if low.is_some() { signal.factor.abs() } else { -signal.factor.abs() };
    either_side(signal, bound, step)
        .find(|&value| low.is_none_or(|low| value >= low) && high.is_none_or(|high| value <= high))
}

/// All mutations, the most telling first. Only tests that passed are planned for.
pub fn plan(baseline: &[TestResult], circumstances: &Circumstances<'_>) -> Vec<Mutation> {
    let (mut tests, mut planned) = (of_baseline(baseline), Planned::default());
    tests.iter_mut().for_each(|test| circumstances.count_reads(test));
    let is_response =
        |found: &Assertion| found.is_a_response && found.kind != Some(ExpectKind::Never);
    let all = || tests.iter().flat_map(|test| &test.assertions);
    let mut deadlines = HashMap::<&str, f64>::new();
    let mut responses = HashSet::<&str>::new();
    for assertion in all() {
        if let Some(deadline) = circumstances.deadline_of(assertion) {
            let longest = deadlines.entry(message_of(assertion)).or_default();
            *longest = longest.max(deadline);
        }
        responses.extend(is_response(assertion).then_some(&*assertion.subject));
    }
    for test in &tests {
        let dead = MutationParams { own: circumstances.rig_stands_in, ..MutationParams::default() };
        planned.add(MutationType::DeadDut, "the device is dead".to_owned(), dead, test);
        for assertion in &test.assertions {
            // A test of the state at rest cannot notice a stuck value, and need not if another
            // does.
            if is_response(assertion) || !responses.contains(&*assertion.subject) {
                circumstances.add_stuck(&mut planned, assertion, test);
            }
            if circumstances.deadline_of(assertion).is_some() {
                let message = message_of(assertion);
                let delay = ((deadlines[message] * LATENESS * 1000.0).round() / 1000.0)
                    .clamp(0.001, limits::LONGEST_PERIOD.as_secs_f64());
                let params = MutationParams {
                    bus: assertion.bus.clone(),
                    message: Some(message.to_owned()),
                    delay_s: Some(delay),
                    own: assertion.own,
                    ..MutationParams::default()
                };
                let label = format!("{message} is {delay} s late");
                planned.add(MutationType::Latency, label, params, test);
            }
        }
        circumstances.add_wrong_values(&mut planned, test);
        add_wrong_words(&mut planned, test);
        add_skipped_cycles(&mut planned, test);
        for fault in &test.faults {
            let params =
                MutationParams { fault_type: Some(fault.clone()), ..MutationParams::default() };
            let label = format!("the device is spared the fault {fault}");
            planned.add(MutationType::Fault, label, params, test);
        }
    }
    let outputs = circumstances.outputs.iter().filter_map(|name| circumstances.find(None, name));
    for found in outputs.filter(|found| {
        !tests.is_empty() && !all().any(|assertion| assertion.subject == found.to_string())
    }) {
        let value = found.signal.start_value().as_f64();
        let (bus, signal) = (Some(found.owner.bus.clone()), Some(found.to_string()));
        let params =
            MutationParams { bus, signal, value: Some(value), ..MutationParams::default() };
        let label = format!("{found}, which no test asserts, is stuck at {value}");
        let mutation_type = MutationType::StuckOutput;
        planned.mutations.push(Mutation { mutation_type, label, params });
    }
    planned.in_turns()
}
