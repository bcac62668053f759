//! Tests of what the device sends.

use std::time::Duration;

use rigd_base::values::Span;
use rigd_signals::catalog::{FoundMessage, FoundSignal};
use serde_json::json;

use super::{Fault, Generator, test};
use crate::ranges;
use crate::suite::{Step, Test, number};

/// This leaves the device time to boot.
const FIRST_FRAME_TIMEOUT: Duration = Duration::from_secs(2);
const WATCH: Duration = Duration::from_millis(300);
/// A test of an input looks at so many outputs, and so many signals of each.
const WATCHED_MESSAGES: usize = 2;
const WATCHED_SIGNALS: usize = 3;

impl<'a> Generator<'a> {
    /// `least`, or three of its periods if that is longer.
    fn at_least(&self, least: Duration, found: FoundMessage<'_>) -> Span {
        Span(least.max(3 * self.period(found).unwrap_or_default()))
    }

    fn comes(&self, found: FoundMessage<'a>) -> Step {
        let (name, within) = (&found.message.name, self.at_least(FIRST_FRAME_TIMEOUT, found));
        Step::expect(json!({"message": name, "bus": self.bus(found), "within": within}))
    }

    /// There is no such step if the signal's field can hold nothing that its range forbids, or if
    /// the DBC leaves the signal in doubt.
    fn stays_in_range(&self, found: FoundSignal<'a>) -> Option<Step> {
        if found.owner.message.doubt_about(found.signal).is_some() {
            return None;
        }
        let (least, most) = ranges::invalid(found.signal).and(ranges::ends(found.signal))?;
        Some(Step::expect(json!({
            "signal": found.to_string(), "bus": self.bus(found.owner),
            "min": number(least), "max": number(most), "holds": self.at_least(WATCH, found.owner),
        })))
    }

    /// The cyclic outputs whose names are most like that of `input`.
    pub(super) fn watched_for(&self, input: FoundMessage<'_>) -> Vec<FoundMessage<'a>> {
        let cyclic = self.outputs.iter().copied().filter(|&output| self.period(output).is_some());
        let likeness = |output: &FoundMessage<'_>| {
            let letters = output.message.name.chars().zip(input.message.name.chars());
            Some(letters.take_while(|(a, b)| a == b).count()).filter(|&count| count >= 3)
        };
        let best = cyclic.clone().map(|output| likeness(&output)).max().flatten();
        cyclic.filter(|output| likeness(output) == best).take(WATCHED_MESSAGES).collect()
    }

    /// Expects that `watched` are up. This is no setup: a dead device is to fail the test, not block it.
    pub(super) fn are_up(&self, watched: &[FoundMessage<'a>]) -> Vec<Step> {
        watched.iter().map(|&found| self.comes(found)).collect()
    }

    /// Expects that `watched` keep coming, within their ranges.
    pub(super) fn stay_valid(&self, watched: &[FoundMessage<'a>]) -> Vec<Step> {
        let of_message = |&found: &FoundMessage<'a>| {
            let plain =
                self.signals_of(found).into_iter().filter(|plain| plain.signal.selector.is_none());
            let ranges =
                plain.filter_map(|signal| self.stays_in_range(signal)).take(WATCHED_SIGNALS);
            let ranges = Vec::from_iter(ranges);
            if ranges.is_empty() { Vec::from_iter(self.keeps_its_period(found)) } else { ranges }
        };
        watched.iter().flat_map(of_message).collect()
    }

    fn keeps_its_period(&self, found: FoundMessage<'a>) -> Option<Step> {
        let (name, period) = (&found.message.name, self.period(found)?);
        let over = (period > Duration::from_millis(100)).then(|| Span(5 * period));
        let (bus, period) = (self.bus(found), Span(period));
        Some(Step::expect(json!({"message": name, "bus": bus, "cycle_time": period, "over": over})))
    }

    pub(super) fn output(&mut self, found: FoundMessage<'a>) {
        let (name, period) = (&found.message.name, self.period(found));
        let when = "the DBC gives it no cycle time: add the steps that make the device send it";
        let review = period.is_none().then(|| when.to_owned());
        let present = test(format!("{name}_present"), format!("{name} is sent"), "presence");
        let steps = vec![self.comes(found)];
        self.add(Test { steps, review: review.clone(), ..present }, &[found]);
        if let Some((period, step)) = period.zip(self.keeps_its_period(found)) {
            let about = format!("{name} comes every {}", Span(period));
            let timing = test(format!("{name}_cycle_time"), about, "timing");
            self.add(Test { steps: vec![self.comes(found), step], ..timing }, &[found]);
        }
        for signal in self.signals_of(found) {
            let (id, about) = (format!("{signal}_range"), format!("{signal} stays in its range"));
            let range = test(id, about, "range");
            let page = "it is multiplexed: give `max_interval` the time from one of its frames to the next";
            let is_protection = ranges::looks_like_protection(signal.signal);
            if let Some(step) = self.stays_in_range(signal) {
                let review =
                    review.clone().or(signal.signal.selector.as_ref().map(|_| page.into()));
                self.add(Test { steps: vec![self.comes(found), step], review, ..range }, &[found]);
            } else if signal.signal.range.is_none() && !is_protection {
                let review = Some("the DBC gives it no range: expect its `min` and `max`".into());
                self.add(Test { setup: vec![self.comes(found)], review, ..range }, &[found]);
            }
        }
    }

    pub(super) fn output_value(&mut self, found: FoundSignal<'a>, value: f64) {
        let setting = ranges::setting(found.signal, value).unwrap_or_else(|| number(value));
        let tolerance = setting.is_number().then(|| number(found.signal.factor.abs() / 2.0));
        let steps = vec![Step::expect(json!({
            "signal": found.to_string(), "bus": self.bus(found.owner), "equals": setting,
            "tolerance": tolerance, "within": self.at_least(FIRST_FRAME_TIMEOUT, found.owner),
        }))];
        let reaches = test(id_at(found, value), format!("{found} reaches {value}"), "requested");
        let review = Some("the device sends it: add the inputs that bring it there".to_owned());
        self.add(Test { steps, review, ..reaches }, &[found.owner]);
    }

    pub(super) fn power_cycles(&mut self) {
        let facts = self.facts;
        let cyclic = self.outputs.iter().copied().filter(|&output| self.period(output).is_some());
        let cyclic = Vec::from_iter(cyclic);
        let mut has_one = false;
        for rail in &facts.rails {
            let is_fed = |output: &&FoundMessage<'_>| {
                facts.rail_of(&output.message.name).is_some_and(|feeding| feeding.name == rail.name)
            };
            let watched =
                Vec::from_iter(cyclic.iter().filter(is_fed).copied().take(WATCHED_MESSAGES));
            let Some(&first) = watched.first() else { continue };

            let falls_silent = Step::expect(json!({
                "message": first.message.name, "bus": self.bus(first),
                "within": Span(FIRST_FRAME_TIMEOUT), "silence": self.at_least(WATCH, first),
            }));
            let off_and_on = vec![rail.switch(false), falls_silent, rail.switch(true)];
            let about = format!("The device comes back after {} is switched off", rail.name);
            let are_up = self.are_up(&watched);
            let cycle = Test {
                steps: [are_up.clone(), off_and_on, are_up, self.stay_valid(&watched)].concat(),
                teardown: vec![rail.switch(true)],
                ..test(format!("power_cycle_{}", rail.name), about, Fault::Power.tag())
            };
            self.add(cycle, &watched);
            has_one = true;
        }
        if !has_one {
            let about = "The device comes back after a power cycle".to_owned();
            let review = "no power rail of the rig is known to feed a cyclic output";
            let cycle = test("power_cycle".to_owned(), about, Fault::Power.tag());
            self.add(Test { review: Some(review.to_owned()), ..cycle }, &[]);
        }
    }
}

pub(super) fn id_at(found: FoundSignal<'_>, value: f64) -> String {
    format!("{found}_at_{}", value.to_string().replace('-', "minus_"))
}
