//! The static generator. It asserts only what the DBC promises; `docs/authoring.md` lists its tests.

mod inputs;
mod outputs;
mod wishes;

use std::time::Duration;

use rigd_api::catalog::{FoundMessage, FoundSignal};
use rigd_api::ops::GenerateTestSuite;
use rigd_base::Failure;
use rigd_base::text::shortened;
use rigd_frames::Name;

use self::wishes::{Trouble, Wish};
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
    /// Those that the suite is about.
    outputs: Vec<FoundMessage<'a>>,
    wishes: &'a [Wish<'a>],
    suite: Suite,
    is_cut: bool,
}

fn is_same(a: FoundMessage<'_>, b: FoundMessage<'_>) -> bool {
    std::ptr::eq(a.message, b.message) && a.bus == b.bus
}

pub fn generate(request: &GenerateTestSuite, facts: &Facts) -> Result<Generated, Failure> {
    let GenerateTestSuite { suite_name, description, context_items, .. } = request;
    let typed = request.device.as_deref().map(str::trim).filter(|it| !it.is_empty());
    let device = facts.device(typed, &format!("{suite_name} {description}"))?;
    let items = Vec::from_iter(context_items.iter().filter(|item| !item.trim().is_empty()));
    let texts = std::iter::once(description).chain(items.iter().copied());
    let wishes = Vec::from_iter(texts.map(|text| Wish::read(text, &facts.catalog)));
    let (outputs, inputs): (Vec<_>, Vec<_>) =
        facts.catalog.messages(None).partition(|&found| device.sends(found));
    let (outputs, inputs) = (named_among(outputs, &wishes), named_among(inputs, &wishes));
    let outline = outline(facts, &outputs, &inputs);
    let name = suite_name.trim().replace(' ', "_");
    let suite = Suite { name, description: description.clone(), ..Suite::default() };
    let mut it =
        Generator { facts, outputs: outputs.clone(), wishes: &wishes, suite, is_cut: false };

    // A description that asks for a value wants that test, and what the context adds.
    let is_whole = wishes[0].values.is_empty();
    let wants = |trouble| is_whole || wishes.iter().any(|it| it.troubles.contains(&trouble));
    for &(signal, value) in wishes.iter().flat_map(|wish| &wish.values) {
        match device.sends(signal.owner) {
            true => it.output_value(signal, value),
            false => it.input_value(signal, value),
        }
    }
    if is_whole || wishes[0].values.iter().any(|(signal, _)| device.sends(signal.owner)) {
        outputs.iter().for_each(|&output| it.output(output));
    }
    for &input in &inputs {
        if is_whole {
            it.boundaries(input);
        }
        if wants(Trouble::Loss) {
            it.loss(input);
        }
        if wants(Trouble::Checksum) {
            it.bad_checksum(input);
        }
    }
    if wants(Trouble::Power) {
        it.power_cycles();
    }
    for (item, wish) in items.iter().zip(&wishes[1..]) {
        let names_only_outputs =
            wish.owners().next().is_some() && wish.owners().all(|it| device.sends(it));
        let is_met = |&trouble: &Trouble| {
            (trouble == Trouble::Power || !names_only_outputs)
                && it.suite.tests.iter().any(|test| test.tags.iter().any(|it| it == trouble.tag()))
        };
        if wish.is_prose && wish.values.is_empty() && !wish.troubles.iter().any(is_met) {
            let id = format!("todo_{}", identifier(&shortened(item, 40)));
            let review = Some("write its steps: the DBC and the rig do not tell them".to_owned());
            it.suite.add(Test { id, name: (*item).clone(), review, ..Test::default() });
        }
    }
    let cut = it.is_cut.then(|| format!("it stops at {MOST_TESTS} tests; name fewer messages"));
    let slips = wishes.iter().flat_map(|wish| wish.slips.clone());
    let warnings = device.guess.iter().cloned().chain(slips).chain(cut).collect();
    Ok(Generated { suite: it.suite, warnings, outline })
}

impl Trouble {
    const fn tag(self) -> &'static str {
        match self {
            Self::Loss => "lost_input",
            Self::Checksum => "checksum",
            Self::Power => "power",
        }
    }
}

impl<'a> Wish<'a> {
    /// The messages that it names, and those of the signals that it does.
    fn owners(&self) -> impl Iterator<Item = FoundMessage<'a>> {
        self.messages.iter().copied().chain(self.signals.iter().map(|signal| signal.owner))
    }
}

/// All of them, if none is named.
fn named_among<'a>(all: Vec<FoundMessage<'a>>, wishes: &[Wish<'_>]) -> Vec<FoundMessage<'a>> {
    let is_named = |found: &FoundMessage<'_>| {
        wishes.iter().flat_map(Wish::owners).any(|named| is_same(named, *found))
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
            lines.extend(found.signals().map(|it| {
                let range =
                    ranges::ends(it.signal).map(|(least, most)| format!("{least} to {most}"));
                let labels = ranges::labelled(it.signal).map(|(at, label)| format!("{at}={label}"));
                let (unit, comment) = (it.signal.unit.clone(), it.signal.comment.clone());
                let parts = range.into_iter().chain([unit]).chain(labels).chain([comment]);
                format!("  {it}: {}", Vec::from_iter(parts.filter(|it| !it.is_empty())).join(" "))
            }));
        }
    }
    lines.extend(facts.channels.iter().map(|name| format!("Channel {name}")));
    lines.join("\n")
}

impl<'a> Generator<'a> {
    /// Those of its signals that are named, or all if none is.
    fn signals_of(&self, found: FoundMessage<'a>) -> Vec<FoundSignal<'a>> {
        let named = self.wishes.iter().flat_map(|wish| &wish.signals);
        let named = Vec::from_iter(named.filter(|it| is_same(it.owner, found)).map(|it| it.index));
        found.signals().filter(|it| named.is_empty() || named.contains(&it.index)).collect()
    }

    /// Its bus, if a step has to name that.
    fn bus(&self, found: FoundMessage<'a>) -> Option<&'a Name> {
        let name = &found.message.name;
        let is_twin = |it: FoundMessage<'_>| it.bus != found.bus && it.message.name == *name;
        self.facts.catalog.messages(None).any(is_twin).then_some(found.bus)
    }

    fn period(&self, found: FoundMessage<'_>) -> Option<Duration> {
        found.message.cycle_time.or(self.facts.periods.get(&found.message.name).copied())
    }

    /// `watched` are the outputs that it looks at. Their rails are switched on for it.
    fn add(&mut self, mut test: Test, watched: &[FoundMessage<'_>]) {
        if self.suite.tests.len() >= MOST_TESTS {
            self.is_cut = true;
            return;
        }
        let rails = watched.iter().filter_map(|it| self.facts.rail_of(&it.message.name));
        for rail in rails.filter(|rail| !rail.is_on_when_safe) {
            let on = rail.switch(true);
            if !test.setup.contains(&on) {
                test.setup.insert(0, on);
            }
        }
        let slowest = watched.iter().filter_map(|&it| self.period(it)).max().unwrap_or_default();
        if slowest > Duration::from_millis(250) {
            test.timeout = Some(Duration::from_secs(30) + 60 * slowest);
        }
        self.suite.add(test);
    }
}

fn test(id: String, name: String, tag: &str) -> Test {
    Test { id, name, tags: vec![tag.to_owned()], ..Test::default() }
}
