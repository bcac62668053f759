//! Tests that send the device something. The DBC does not say how it should answer, so each asserts
//! that the outputs stay valid, and a twin for review waits for the answer.

use std::time::Duration;

use rigd_base::values::Span;
use rigd_signals::catalog::{FoundMessage, FoundSignal};
use rigd_signals::protect::{ProtectConfig, Protection};
use rigd_signals::{SignalValue, Value};
use serde_json::json;

use super::outputs::id_at;
use super::{Fault, Generator, test};
use crate::ranges;
use crate::suite::{Step, Test, number};

/// A receiver may take the first invalid frame for a jump of the counter.
const INVALID_FRAMES: u64 = 3;
const USUAL_PERIOD: Duration = Duration::from_millis(100);
const RESPONSE: &str = "the DBC does not say how the device answers: add an `expect`";

impl<'a> Generator<'a> {
    fn protection(&self, found: FoundMessage<'_>) -> Option<Protection> {
        let (_, config) = ProtectConfig::declared(&self.facts.protect, found.message)?;
        Protection::new(&config, found.message).ok()
    }

    /// Adds that the outputs stay valid after the test's steps.
    fn add_survival(&mut self, input: FoundMessage<'a>, mut test: Test) {
        let watched = self.watched_for(input);
        test.steps.splice(..0, self.are_up(&watched));
        test.steps.extend(self.stay_valid(&watched));
        if watched.is_empty() {
            test.review
                .get_or_insert("the device has no cyclic output to watch: add an `expect`".into());
        }
        self.add(test, &watched);
    }

    fn add_response(&mut self, input: FoundMessage<'a>, test: Test) {
        let watched = self.watched_for(input);
        self.add(Test { review: Some(RESPONSE.to_owned()), ..test }, &watched);
    }

    /// Makes `test` set the signal, or gives `None` if the signal cannot have that value.
    fn setting(&self, found: FoundSignal<'a>, value: f64, test: Test) -> Option<Test> {
        let (value, bus) = (ranges::setting(found.signal, value)?, self.bus(found.owner));
        let set = json!({"signal": found.to_string(), "value": value, "bus": bus});
        let teardown = vec![Step::stop(&found.owner.message.name, bus)];
        Some(Test { steps: vec![Step::call("signal_set", set)], teardown, ..test })
    }

    pub(super) fn input_value(&mut self, found: FoundSignal<'a>, value: f64) {
        let (id, about) =
            (id_at(found, value), format!("The outputs stay valid with {found} at {value}"));
        let wanted = test(id.clone(), about, "requested");
        let Some(set) = self.setting(found, value, wanted.clone()) else {
            return self.invalid(found, value, wanted);
        };
        self.add_survival(found.owner, set.clone());
        let name = format!("The device answers {found} at {value}");
        self.add_response(found.owner, Test { id: format!("{id}_response"), name, ..set });
    }

    pub(super) fn boundaries(&mut self, input: FoundMessage<'a>) {
        let protection = self.protection(input).unwrap_or_default();
        for found in self.signals_of(input) {
            let signal = found.signal;
            if protection.fills(found.index) || ranges::looks_like_protection(signal) {
                continue;
            }
            let ends = ranges::ends(signal);
            for (end, value) in
                ends.into_iter().flat_map(|(least, most)| [("min", least), ("max", most)])
            {
                let about = format!("The outputs stay valid with {found} at {value}");
                let boundary = test(format!("{found}_at_{end}"), about, "boundary");
                if let Some(set) = self.setting(found, value, boundary) {
                    self.add_survival(input, set);
                }
            }
            if let Some(value) = ranges::invalid(signal) {
                let about = format!("The outputs stay valid with {found} out of range, at {value}");
                self.invalid(found, value, test(format!("{found}_invalid"), about, "invalid"));
            }
            let about = format!("The device answers {found}");
            let response = test(format!("{found}_response"), about, "response");
            let value = ends.map_or(signal.start_value().as_f64(), |(_, most)| most);
            let set = self.setting(found, value, response.clone());
            self.add_response(input, set.unwrap_or(response));
        }
    }

    /// signal_set refuses a value out of range, so the frames are sent as bytes.
    fn invalid(&mut self, found: FoundSignal<'a>, value: f64, test: Test) {
        let (input, mut unbounded) = (found.owner, found.owner.message.clone());
        unbounded.signals[found.index].range = None;
        let Ok(frame) =
            unbounded.encode(&[(found.index, SignalValue::Number(Value::Float(value)))])
        else {
            let review = Some(format!("{found} cannot carry {}", number(value)));
            return self.add(Test { review, ..test }, &[]);
        };
        let protection = self.protection(input);
        let has_checksum = input.message.signals.iter().any(ranges::looks_like_checksum);
        let review = (has_checksum && protection.is_none()).then(|| {
            "these frames lack their checksum: put it in, or generate from a rig file with `protect`"
                .to_owned()
        });
        let pause = Step::Sleep(self.period(input).unwrap_or(USUAL_PERIOD).min(USUAL_PERIOD));
        let mut steps = Vec::new();
        for counter in 0..INVALID_FRAMES {
            let mut data = frame.data().to_vec();
            protection.iter().for_each(|protection| protection.apply(&mut data, counter));
            let bytes = Vec::from_iter(data.iter().map(|byte| format!("{byte:02x}")));
            steps.extend((counter > 0).then(|| pause.clone()));
            let send = json!({
                "bus": input.bus, "id": format!("{:#x}", frame.id().number()), "data": bytes.join(" "),
                "extended": frame.id().is_extended().then_some(true), "fd": frame.is_fd().then_some(true),
            });
            steps.push(Step::call("can_send", send));
        }
        self.add_survival(input, Test { steps, review, ..test });
    }

    /// The device hears `input` for some periods, and then `fault` begins.
    fn faulted(&mut self, input: FoundMessage<'a>, fault: &str, what: &str, kind: Fault) {
        let (name, bus) = (&input.message.name, self.bus(input));
        let period = self.period(input).unwrap_or(USUAL_PERIOD);
        let start = Step::call("sim_start", json!({"message": name, "bus": bus}));
        let heard = Step::Sleep((3 * period).max(USUAL_PERIOD));
        let about = format!("The outputs stay valid when {name} {what}");
        let mut faulted = Test {
            setup: vec![start, heard],
            faults: vec![Step::fault(json!({"fault": fault, "message": name, "bus": bus}))],
            teardown: vec![Step::stop(name, bus)],
            ..test(format!("{name}_{fault}"), about, kind.tag())
        };
        if period > Duration::from_secs(2) {
            faulted.review =
                Some(format!("it comes only every {}: set the timeouts", Span(period)));
        }
        let (id, name) =
            (format!("{}_response", faulted.id), format!("The device notices when {name} {what}"));
        let response = Test { id, name, ..faulted.clone() };
        // The sleep is long enough for a usual timeout to run out while the outputs are still watched.
        faulted.steps.extend((period > USUAL_PERIOD / 2).then(|| Step::Sleep(5 * period)));
        self.add_survival(input, faulted);
        self.add_response(input, response);
    }

    pub(super) fn loss(&mut self, input: FoundMessage<'a>) {
        if self.period(input).is_some() {
            self.faulted(input, "dropout", "stays away", Fault::Loss);
        }
    }

    pub(super) fn bad_checksum(&mut self, input: FoundMessage<'a>) {
        let is_declared =
            self.protection(input).is_some_and(|protection| protection.has_checksum());
        if is_declared || input.message.signals.iter().any(ranges::looks_like_checksum) {
            self.faulted(input, "wrong_checksum", "has a wrong checksum", Fault::Checksum);
        }
    }
}
