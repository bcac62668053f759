//! A step of `measure`: its product, its conditions, and whether it can be judged.

use rigd_api::ops::{Measure, Operation, Request};
use rigd_measure::Criterion;
use rigd_rigfile::RigFile;
use serde_json::Value;

use super::translator::Translator;
use crate::manifest::{Written, products};
use crate::plan::{Action, Step};

fn unit_of(rig: &RigFile, request: &Measure) -> Option<String> {
    match (&request.channel, &request.signal) {
        (Some(channel), _) => rig.channel(channel).ok()?.unit.clone(),
        (_, Some(signal)) => Some(
            rig.catalog.received_signal(request.bus.as_ref(), signal).ok()?.signal.unit.clone(),
        ),
        _ => None,
    }
}

impl Translator<'_> {
    pub fn measure(&mut self, mut arguments: Value, written: &Written) -> Option<Step> {
        let fields = arguments.as_object_mut()?;
        let product = match products::of_step(written) {
            Some(named) => {
                fields.retain(|key, _| !products::KEYS.contains(&&**key));
                Some(self.products.get(named, self.files, &mut self.findings.mistakes)?)
            }
            None => self.product.clone(),
        };
        // The step's own conditions go before those of the sweep.
        match fields.get_mut("conditions") {
            Some(Value::Object(own)) => {
                *own = self.conditions.clone().into_iter().chain(std::mem::take(own)).collect();
            }
            Some(_) => {}
            None => drop(fields.insert("conditions".into(), self.conditions.clone().into())),
        }
        let mut step = self.call(Measure::SPEC.name, arguments, written)?;
        if let Action::Call(request) = &mut step.action
            && let Request::Measure(request) = &mut **request
        {
            request.product = request.product.take().or(product);
            if !self.has_passed {
                self.check_criterion(request, written);
            }
        }
        Some(step)
    }

    /// What cannot be judged is still run, and recorded as an error. A step is told of once, at
    /// the first point where it is so.
    fn check_criterion(&mut self, request: &Measure, Written { place, .. }: &Written) {
        let unit = request.unit.clone().or_else(|| unit_of(self.rig?, request));
        let criterion = Criterion::of(request).and_then(|criterion| {
            criterion.check_unit(request, unit.as_deref()).map(|()| criterion)
        });
        match criterion.map(|criterion| criterion.warning) {
            Ok(Some(warning)) if self.told.insert((place.clone(), false)) => {
                self.findings.warnings.add(place, warning);
            }
            // A mistake may be why it has no product.
            Err(failure)
                if self.findings.mistakes.is_empty() && self.told.insert((place.clone(), true)) =>
            {
                self.unjudged.get_or_insert_with(|| format!("{place}: {}", failure.summary));
                self.findings.unjudged.add(place, failure.summary);
            }
            _ => {}
        }
    }
}
