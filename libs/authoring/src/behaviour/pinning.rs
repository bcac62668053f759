//! Tests that hold a device to what it was seen to do.

use std::time::Duration;

use rigd_base::values::Span;
use serde_json::{Value, json};

use super::probe::Band;
use super::{Device, Port, Reading, Seen, one_a_message};
use crate::ranges;
use crate::suite::{Step, Test, number};

const LABEL: &str = "Observed: this is today's behaviour, not a requirement.";
const HELD_FRAMES: u32 = 5;
const SHORTEST_HOLD: Duration = Duration::from_millis(50);
const ROUND_MS: u128 = 50;

/// How much later than it was seen a response may come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Margins {
    /// These suit the simulated clock, where every run is the same.
    Tight,
    /// These suit the real clock, on a computer that has other work too.
    Loose,
}

impl Margins {
    fn deadline(self, seen: Duration, cycle: Duration) -> Duration {
        let time = match self {
            Self::Tight => seen * 3 / 2 + cycle * 3,
            Self::Loose => seen * 2 + cycle * 3 + Duration::from_millis(400),
        };
        rounded_up(time)
    }
}

fn rounded_up(time: Duration) -> Duration {
    Duration::from_millis((time.as_millis().div_ceil(ROUND_MS).max(1) * ROUND_MS) as u64)
}

fn expectation(port: &Port, band: Band, within: Duration) -> Value {
    let mut arguments = json!({"signal": port.name, "bus": port.bus});
    if band.least == band.most {
        arguments["equals"] =
            ranges::setting(&port.signal, band.least).unwrap_or(number(band.least));
    } else {
        (arguments["min"], arguments["max"]) = (number(band.least), number(band.most));
    }
    arguments["within"] = json!(Span(within));
    arguments
}

fn for_review(subject: &str, why: &str) -> Test {
    Test {
        id: format!("review_{subject}"),
        name: format!("{subject} is not tested"),
        review: Some(format!("{subject}: {why}")),
        ..Test::default()
    }
}

/// A test of what was seen, which stops all that it sends when it ends.
fn observed(id: String, name: String, steps: Vec<Step>) -> Test {
    let teardown = vec![Step::call("job_stop", json!({}))];
    let (description, tags) = (LABEL.to_owned(), vec!["observed".to_owned()]);
    Test { id, name, description, tags, steps, teardown, ..Test::default() }
}

impl Device {
    /// A test for each of `all` in which an output answered.
    pub fn responses(&self, all: &[Seen], margins: Margins) -> Vec<Test> {
        let answered = all.iter().filter(|seen| !seen.moved().is_empty());
        answered.map(|seen| self.response(seen, margins)).collect()
    }

    fn response(&self, seen: &Seen, margins: Margins) -> Test {
        let (input, moved) = (&self.inputs[seen.walk.input], seen.moved());
        let outputs = Vec::from_iter(moved.iter().map(|&output| &self.outputs[output]));
        let readings =
            moved.iter().flat_map(|&output| seen.readings.iter().map(move |point| point[output]));
        let bands = readings.filter_map(|reading| reading.band());
        let slowest = bands.map(|band| band.settles).max().unwrap_or_default();
        let cycle =
            outputs.iter().chain([&input]).filter_map(|port| port.cycle).max().unwrap_or_default();
        let within = margins.deadline(slowest, cycle);
        let mut steps = Vec::new();
        for point in 0..seen.readings.len() {
            steps.extend(self.stimulus(&seen.walk, point));
            steps.extend(self.checks(seen, point, (rounded_up(slowest + cycle), within), margins));
        }
        let names = Vec::from_iter(outputs.iter().map(|port| &*port.name)).join(", ");
        let (id, name) = if seen.walk.is_a_loss() {
            (format!("{}_lost", input.message), format!("{names} when {} stops", input.message))
        } else {
            let id = format!("{}_response", input.signal.name);
            (id, format!("{names} as {} changes", input.name))
        };
        let doubtful = outputs.iter().chain([&input]).filter(|port| port.is_doubtful);
        let doubts = doubtful.map(|port| format!(" The source may not mean {}.", port.name));
        let longest = (within + cycle * HELD_FRAMES + SHORTEST_HOLD) * steps.len() as u32;
        let timeout = Duration::from_secs(longest.as_secs() + 10);
        let mut test = observed(id, name, steps);
        test.description.extend(doubts);
        test.timeout = (timeout.as_secs() > 30).then_some(timeout);
        test
    }

    /// What follows the stimulus of one point. `reaction` is the time that the device was seen to need.
    fn checks(
        &self,
        seen: &Seen,
        point: usize,
        (reaction, within): (Duration, Duration),
        margins: Margins,
    ) -> Vec<Step> {
        let mut events = Vec::new();
        let mut changed = Vec::new();
        let mut unchanged = Vec::new();
        let mut swings = false;
        for output in seen.moved() {
            let (port, reading) = (&self.outputs[output], seen.readings[point][output]);
            let Some(band) = reading.band() else { continue };
            let mut arguments = expectation(port, band, within);
            let before = point.checked_sub(1).map(|point| seen.readings[point][output]);
            match (port.cycle, before) {
                // Whether it is sent at first depends on what came before the test.
                (None, None) => {}
                (None, Some(_)) => events.push(arguments),
                (Some(cycle), Some(before))
                    if band.swings || before.band().is_none() || before.differs_from(&reading) =>
                {
                    // Otherwise a value that only passes through on its way to a wrong one would do.
                    arguments["holds"] = json!(Span(SHORTEST_HOLD.max(cycle * HELD_FRAMES)));
                    if margins == Margins::Loose {
                        arguments["max_interval"] = json!(Span(within));
                    }
                    swings |= band.swings;
                    changed.push(arguments);
                }
                (Some(_), _) => unchanged.push(arguments),
            }
        }
        // What stays as it was is checked only once the device has had time to change it.
        let has_nothing_to_wait_for = point > 0 && changed.is_empty() && events.is_empty();
        let pause = if swings { Some(within) } else { has_nothing_to_wait_for.then_some(reaction) };
        let later = changed.into_iter().chain(unchanged).map(Step::expect);
        events.into_iter().map(Step::expect).chain(pause.map(Step::Sleep)).chain(later).collect()
    }

    /// A test for each cyclic message that came `at_rest`, which asserts that it comes.
    pub fn presences(&self, at_rest: &Seen, margins: Margins) -> Vec<Test> {
        let came = |&(output, _): &(usize, &Port)| at_rest.readings[0][output] != Reading::Silent;
        let test = |(_, port): (usize, &Port)| {
            let Port { message, bus, .. } = port;
            let cycle = port.cycle?;
            let within = Span(margins.deadline(cycle, cycle));
            let mut steps = self.stimulus(&at_rest.walk, 0);
            steps.push(Step::expect(json!({"message": message, "bus": bus, "within": within})));
            Some(observed(format!("{message}_is_sent"), format!("{message} is sent"), steps))
        };
        one_a_message(&self.outputs).filter(came).filter_map(test).collect()
    }

    /// A disabled test for each signal and loss that `all` says nothing of.
    pub fn open_questions(&self, all: &[Seen]) -> Vec<Test> {
        let left_out = self.left_out.iter().map(|(signal, why)| for_review(signal, why));
        if self.outputs.is_empty() {
            // With nothing to watch, no input was tried.
            return left_out.collect();
        }
        let has_effect = |input, is_a_loss| {
            all.iter().any(|seen| {
                (seen.walk.input, seen.walk.is_a_loss()) == (input, is_a_loss)
                    && !seen.moved().is_empty()
            })
        };
        let idle = self.inputs.iter().enumerate().filter(|&(input, _)| !has_effect(input, false));
        let unmissed = one_a_message(&self.inputs)
            .filter(|&(input, port)| port.cycle.is_some() && !has_effect(input, true));
        let has_moved = |output| all.iter().any(|seen| seen.moved().contains(&output));
        let still = self.outputs.iter().enumerate().filter(|&(output, _)| !has_moved(output));
        let unexplained =
            |subject: &str, why| for_review(subject, &format!("{why}; say what should"));
        let idle = idle.map(|(_, port)| unexplained(&port.name, "no output answered it"));
        let still = still.map(|(_, port)| unexplained(&port.name, "no input moved it"));
        let unmissed = unmissed.map(|(_, port)| {
            unexplained(&format!("{} lost", port.message), "no output answered that")
        });
        idle.chain(still).chain(unmissed).chain(left_out).collect()
    }
}
