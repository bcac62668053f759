//! Cuts a test's slice of the timeline down to what explains its result, in bounded memory.

mod console;
mod faults;
mod overview;
mod traced;

use std::collections::BTreeSet;
use std::sync::Arc;

use rigd_api::ops::Request;
use rigd_api::runs::{Evidence, FaultSpan, StepResult};
use rigd_api::view::GapView;
use rigd_base::limits;
use rigd_frames::j1939::Reassembler;
use rigd_frames::{Body, Event, MonoTime, Origin};
use rigd_rigfile::RigFile;
use serde_json::Value;

use self::console::Console;
pub use self::overview::overview;
use self::traced::{POINTS, Traced, TracedChannel};
use crate::plan::{Step, Test};

const FAULTS_AND_GAPS: usize = 50;

fn named_in(arguments: &Value) -> Vec<String> {
    let qualified = |among: &Value, name: &str| match among["message"].as_str() {
        Some(message) if !name.contains('.') => format!("{message}.{name}"),
        _ => name.to_owned(),
    };
    let single = [arguments, &arguments["after"]].into_iter();
    let single = single.filter_map(|among| Some(qualified(among, among["signal"].as_str()?)));
    let after = arguments["after"]["channel"].as_str().map(str::to_owned);
    let several = arguments["signals"].as_object().into_iter().flat_map(|signals| signals.keys());
    single.chain(after).chain(several.map(|name| qualified(arguments, name))).collect()
}

fn first_of_each(names: impl Iterator<Item = String>) -> Vec<String> {
    let mut seen = BTreeSet::new();
    names.filter(|name| seen.insert(name.clone())).take(limits::TRACES).collect()
}

/// The signals to trace: those of a failed step, then those that `record` names, then all that the
/// steps judged or set.
pub fn signals_of(record: &[String], steps: &[StepResult]) -> Vec<String> {
    let of_step = |step: &StepResult| {
        let judged = step.judgement.as_ref().and_then(|judgement| judgement.signal.clone());
        judged.into_iter().chain(named_in(&step.arguments))
    };
    let failed = steps.iter().filter(|step| !step.ok).flat_map(of_step);
    first_of_each(failed.chain(record.iter().cloned()).chain(steps.iter().flat_map(of_step)))
}

/// As [`signals_of`], before the test has run.
pub fn signals_named_by(test: &Test) -> Vec<String> {
    let named = test.all_steps().filter_map(Step::request).flat_map(|request| match request {
        // A measurement's product may be too large to turn into JSON.
        Request::Measure(measure) => Vec::from_iter(measure.signal.clone()),
        Request::Expect(expect) => {
            let channel = expect.channel.iter().map(ToString::to_string);
            channel.chain(named_in(&request.to_arguments())).collect()
        }
        other => named_in(&other.to_arguments()),
    });
    first_of_each(test.record.iter().cloned().chain(named))
}

pub struct Collector {
    rig: Arc<RigFile>,
    began: MonoTime,
    last: MonoTime,
    traced: Vec<Traced>,
    channels: Vec<TracedChannel>,
    transfers: Reassembler,
    console: Console,
    faults: Vec<FaultSpan>,
    gaps: Vec<Event>,
}

impl Collector {
    /// A name that is no signal or sampled variable is passed over, and one that several buses have is traced on
    /// each.
    pub fn new(rig: Arc<RigFile>, began: MonoTime, signals: &[String]) -> Self {
        let mut traced: Vec<Traced> = Vec::new();
        for name in signals {
            for (bus, _) in rig.catalog.databases() {
                let Ok(found) = rig.catalog.received_signal(Some(bus), name) else { continue };
                let new = Traced::of(&found, POINTS);
                if !traced.iter().any(|other| other.name == new.name && other.bus == new.bus) {
                    traced.push(new);
                }
            }
        }
        Self {
            channels: signals
                .iter()
                .filter_map(|name| TracedChannel::of(name, &rig, POINTS))
                .collect(),
            rig,
            began,
            last: began,
            traced,
            transfers: Reassembler::default(),
            console: Console::default(),
            faults: Vec::new(),
            gaps: Vec::new(),
        }
    }

    pub fn observe(&mut self, event: &Event) {
        let since = event.time.since(self.began);
        self.last = self.last.max(event.time);
        let whole = self.transfers.see(event).and_then(Result::ok);
        match &event.body {
            Body::Can { .. } if !self.traced.is_empty() && event.time >= self.began => {
                let Some(database) = self.rig.catalog.of(&event.resource) else { return };
                let Some((index, pdu)) = database.identify(whole, event.pdu()) else { return };
                let carried =
                    |traced: &&mut Traced| traced.message == index && traced.bus == event.resource;
                for traced in self.traced.iter_mut().filter(carried) {
                    traced.observe(&database.messages()[index], event, pdu, since);
                }
            }
            Body::Channel(change) if event.time >= self.began => {
                let traced =
                    self.channels.iter_mut().filter(|traced| traced.name == event.resource);
                traced.for_each(|traced| traced.observe(event, change.value, since));
            }
            Body::Uart { bytes, origin } => {
                self.console.add(
                    &event.resource,
                    *origin == Origin::Rig,
                    since.as_secs_f64(),
                    bytes,
                );
            }
            Body::Action(action) => {
                faults::note(
                    &mut self.faults,
                    &self.rig,
                    action,
                    &event.resource,
                    since.as_secs_f64(),
                );
                self.faults.truncate(FAULTS_AND_GAPS);
            }
            Body::Gap(_) if self.gaps.len() < FAULTS_AND_GAPS => self.gaps.push(event.clone()),
            _ => {}
        }
    }

    /// The test has lasted until `time`, even if nothing has come for a while.
    pub fn pass_time(&mut self, time: MonoTime) {
        self.last = self.last.max(time);
    }

    pub fn finish(mut self) -> Evidence {
        let (console, console_left_out) = self.console.finish();
        let end = self.last.since(self.began).as_secs_f64();
        self.faults
            .iter_mut()
            .for_each(|span| span.until = span.until.filter(|&until| until <= end));
        let traces = self.traced.into_iter().flat_map(|traced| {
            let database = self.rig.catalog.of(&traced.bus).expect("the signal was found in it");
            let message = &database.messages()[traced.message];
            traced.finish(message, self.began, self.last)
        });
        let sampled = self.channels.into_iter().map(|traced| traced.finish(self.began, self.last));
        Evidence {
            traces: traces.chain(sampled).collect(),
            console,
            console_left_out,
            faults: self.faults,
            gaps: GapView::all_in(&self.gaps),
            capture: None,
        }
    }
}
