//! Turns a step as it was written into what the runner does.

use rigd_api::ops::{Measure, Operation, Tool};
use rigd_base::text::shortened;
use rigd_base::values::Span;
use rigd_base::{limits, suggest};

use super::crucihil::STEPS as CRUCIHIL_STEPS;
use super::translator::Translator;
use crate::manifest::step_tools::step_tools;
use crate::manifest::table::Placed;
use crate::manifest::{USE, Written};
use crate::plan::{Action, Step};

pub(crate) const SLEEP: &str = "sleep";

impl Translator<'_> {
    /// Returns no steps if it has a mistake.
    pub fn step(&mut self, step: &Written) -> Vec<Step> {
        let Written { place, name, arguments } = step;
        if self.findings.mistakes.is_full() {
            return Vec::new();
        } else if name == SLEEP {
            return Vec::from_iter(self.sleep(step));
        } else if let Some(tool) = step_tools().get(&**name) {
            let arguments = arguments.spelt_out(tool.spec.shorthand);
            let json = self.arguments(tool, step, &arguments);
            return Vec::from_iter(json.and_then(|json| match tool.spec.name {
                name if name == Measure::SPEC.name => self.measure(json, step),
                name => self.call(name, json, step),
            }));
        } else if let Some((_, keys)) = CRUCIHIL_STEPS.iter().find(|(known, _)| known == name) {
            return self.crucihil_step(step, keys).unwrap_or_default();
        }
        let problem = match Tool::named(name).ok().and_then(|tool| tool.spec.why_no_step()) {
            Some(reason) => format!("{name} cannot be a step: {reason}"),
            None if name.contains([':', ' ']) => {
                format!("`{}` is no step; write one as `- sleep: 1s`", shortened(name, 64))
            }
            None => {
                let theirs = CRUCIHIL_STEPS.iter().map(|(name, _)| *name);
                let known = step_tools().keys().copied().chain(theirs).chain([SLEEP, USE]);
                let guess = suggest::did_you_mean(name, known);
                format!("there is no step `{}`{guess}", shortened(name, 64))
            }
        };
        self.findings.mistakes.add(place, problem);
        Vec::new()
    }

    pub fn check_recorded(&mut self, Placed { text, place }: &Placed) {
        if let Some(Err(failure)) = self.rig.map(|rig| rig.catalog.received_signal(None, text)) {
            self.findings.mistakes.add(place, failure.summary);
        }
    }

    fn sleep(&mut self, Written { place, arguments, .. }: &Written) -> Option<Step> {
        let time = arguments.text().and_then(|text| text.parse().ok());
        let time = time.map(|Span(time)| time).filter(|time| *time <= limits::LONGEST_LEASE);
        if time.is_none() {
            self.findings.mistakes.add(place, "`sleep` takes a time of up to 24h, such as 200ms");
        }
        Some(Step { place: place.clone(), action: Action::Sleep(time?) })
    }
}
