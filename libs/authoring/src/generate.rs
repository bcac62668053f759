//! The static generator. It asserts only what the DBC promises; `docs/reference/generated-suites.md` lists its tests.

mod inputs;
mod intent;
mod outputs;

use std::time::Duration;

use rigd_api::ops::GenerateTestSuite;
use rigd_base::Failure;
use rigd_base::text::shortened;
use rigd_frames::Name;
use rigd_signals::catalog::{FoundMessage, FoundSignal};

use self::intent::{Fault, Intent};
use crate::facts::Facts;
use crate::ranges;
use crate::suite::{Suite, Test, identifier};

const MOST_TESTS: usize = 1000;

pub struct Generated {
    pub suite: Suite,
    pub warnings: Vec<String>,
    /// The signals, for a provider: one line for each.
    pub outline: String,
}

struct Generator<'a> {
    facts: &'a Facts,
    /// The outputs that the suite is about.
    outputs: Vec<FoundMessage<'a>>,
    intents: &'a [Intent<'a>],
    suite: Suite,
    is_cut: bool,
}

fn is_same(a: FoundMessage<'_>, b: FoundMessage<'_>) -> bool {
    std::ptr::eq(a.message, b.message) && a.bus == b.bus
}

pub fn generate(request: &GenerateTestSuite, facts: &Facts) -> Result<Generated, Failure> {
    let GenerateTestSuite { suite_name, description, context_items, .. } = request;
    let typed = request.device.as_deref().map(str::trim).filter(|name| !name.is_empty());
    let device = facts.device(typed, &format!("{suite_name} {description}"))?;
    let items = Vec::from_iter(context_items.iter().filter(|item| !item.trim().is_empty()));
    let texts = std::iter::once(description).chain(items.iter().copied());
    let intents = Vec::from_iter(texts.map(|text| Intent::read(text, &facts.catalog)));
    let (outputs, inputs): (Vec<_>, Vec<_>) =
        facts.catalog.messages(None).partition(|&found| device.sends(found));
    let (outputs, inputs) = (named_among(outputs, &intents), named_among(inputs, &intents));
    let (outputs, in_doubt): (Vec<_>, Vec<_>) =
        outputs.into_iter().partition(|output| output.message.doubt.is_none());
    let outline = outline(facts, &outputs, &inputs);
    let name = suite_name.trim().replace(' ', "_");
    let suite = Suite { name, description: description.clone(), ..Suite::default() };
    let mut generator =
        Generator { facts, outputs: outputs.clone(), intents: &intents, suite, is_cut: false };

    // A description that asks for a value wants that test, and what the context adds.
    let is_whole = intents[0].values.is_empty();
    let wants = |kind| is_whole || intents.iter().any(|intent| intent.faults.contains(&kind));
    for &(signal, value) in intents.iter().flat_map(|intent| &intent.values) {
        if device.sends(signal.owner) {
            generator.output_value(signal, value);
        } else {
            generator.input_value(signal, value);
        }
    }
    if is_whole || intents[0].values.iter().any(|(signal, _)| device.sends(signal.owner)) {
        outputs.iter().for_each(|&output| generator.output(output));
    }
    for &input in &inputs {
        if is_whole {
            generator.boundaries(input);
        }
        if wants(Fault::Loss) {
            generator.loss(input);
        }
        if wants(Fault::Checksum) {
            generator.bad_checksum(input);
        }
    }
    if wants(Fault::Power) {
        generator.power_cycles();
    }
    for (item, intent) in items.iter().zip(&intents[1..]) {
        let names_only_outputs =
            intent.owners().next().is_some() && intent.owners().all(|owner| device.sends(owner));
        let is_met = |&kind: &Fault| {
            let mut tags = generator.suite.tests.iter().flat_map(|test| &test.tags);
            (kind == Fault::Power || !names_only_outputs) && tags.any(|tag| tag == kind.tag())
        };
        if intent.is_prose && intent.values.is_empty() && !intent.faults.iter().any(is_met) {
            let id = format!("todo_{}", identifier(&shortened(item, 40)));
            let review = Some("write its steps: the DBC and the rig do not tell them".to_owned());
            generator.suite.add(Test { id, name: (*item).clone(), review, ..Test::default() });
        }
    }
    let cut =
        generator.is_cut.then(|| format!("it stops at {MOST_TESTS} tests; name fewer messages"));
    let unknown_signals = intents.iter().flat_map(|intent| intent.unknown_signals.clone());
    let doubts = in_doubt.iter().filter_map(|output| output.message.doubt.as_ref());
    let doubts = doubts.map(|doubt| format!("a message is left out, since {doubt}"));
    let warnings = device.guess.iter().cloned().chain(unknown_signals).chain(doubts).chain(cut);
    let warnings = warnings.collect();
    Ok(Generated { suite: generator.suite, warnings, outline })
}

/// The messages that are named, or all if none is.
fn named_among<'a>(all: Vec<FoundMessage<'a>>, intents: &[Intent<'_>]) -> Vec<FoundMessage<'a>> {
    let is_named = |found: &FoundMessage<'_>| {
        intents.iter().flat_map(Intent::owners).any(|named| is_same(named, *found))
    };
    if all.iter().any(is_named) { all.into_iter().filter(is_named).collect() } else { all }
}

fn outline(facts: &Facts, outputs: &[FoundMessage<'_>], inputs: &[FoundMessage<'_>]) -> String {
    let mut lines = Vec::new();
    for (role, messages) in [("Output", outputs), ("Input", inputs)] {
        for found in messages {
            let (name, cycle_time) = (&found.message.name, found.message.cycle_time);
            let every = cycle_time.map(|time| format!(", every {time:?}")).unwrap_or_default();
            lines.push(format!("{role} message {name}{every}"));
            lines.extend(found.signals().map(|found| {
                let range =
                    ranges::ends(found.signal).map(|(least, most)| format!("{least} to {most}"));
                let labels =
                    ranges::labelled(found.signal).map(|(at, label)| format!("{at}={label}"));
                let (unit, comment) = (found.signal.unit.clone(), found.signal.comment.clone());
                let parts = range.into_iter().chain([unit]).chain(labels).chain([comment]);
                let parts = Vec::from_iter(parts.filter(|part| !part.is_empty()));
                format!("  {found}: {}", parts.join(" "))
            }));
        }
    }
    lines.extend(facts.channels.iter().map(|name| format!("Channel {name}")));
    lines.join("\n")
}

impl<'a> Generator<'a> {
    /// The message's signals that are named, or all if none is.
    fn signals_of(&self, found: FoundMessage<'a>) -> Vec<FoundSignal<'a>> {
        let named = self.intents.iter().flat_map(|intent| &intent.signals);
        let named = Vec::from_iter(
            named.filter(|named| is_same(named.owner, found)).map(|named| named.index),
        );
        found.signals().filter(|signal| named.is_empty() || named.contains(&signal.index)).collect()
    }

    /// The message's bus, if a step has to name that.
    fn bus(&self, found: FoundMessage<'a>) -> Option<&'a Name> {
        let name = &found.message.name;
        let is_twin =
            |other: FoundMessage<'_>| other.bus != found.bus && other.message.name == *name;
        self.facts.catalog.messages(None).any(is_twin).then_some(found.bus)
    }

    fn period(&self, found: FoundMessage<'_>) -> Option<Duration> {
        found.message.cycle_time.or(self.facts.periods.get(&found.message.name).copied())
    }

    /// `watched` are the outputs that the test looks at. Their rails are switched on for it.
    fn add(&mut self, mut test: Test, watched: &[FoundMessage<'_>]) {
        if self.suite.tests.len() >= MOST_TESTS {
            self.is_cut = true;
            return;
        }
        let rails = watched.iter().filter_map(|output| self.facts.rail_of(&output.message.name));
        for rail in rails.filter(|rail| !rail.is_on_when_safe) {
            let on = rail.switch(true);
            if !test.setup.contains(&on) {
                test.setup.insert(0, on);
            }
        }
        let slowest =
            watched.iter().filter_map(|&output| self.period(output)).max().unwrap_or_default();
        if slowest > Duration::from_millis(250) {
            test.timeout = Some(Duration::from_secs(30) + 60 * slowest);
        }
        self.suite.add(test);
    }
}

fn test(id: String, name: String, tag: &str) -> Test {
    Test { id, name, tags: vec![tag.to_owned()], ..Test::default() }
}
