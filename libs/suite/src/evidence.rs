//! Cuts a test's slice of the timeline down to what explains its result, in bounded memory.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;

use rigd_api::ops::{FaultClear, FaultInject, Operation, Request};
use rigd_api::runs::{ConsoleLine, Evidence, FaultSpan, StepResult, Trace, TracePoint};
use rigd_api::view::GapView;
use rigd_base::limits;
use rigd_base::values::Span;
use rigd_frames::{Action, Body, Event, MonoTime, Name, Origin, Outcome, WallTime};
use rigd_rigfile::RigFile;
use rigd_signals::thinning::{Sample, Thinner};
use serde_json::Value;

use crate::plan::{Step, Test};

const TRACE_POINTS: usize = 200;
/// The last lines are kept: a test ends where it fails.
const CONSOLE_LINES: usize = 100;
const LINE_BYTES: usize = 240;
const FAULTS_AND_GAPS: usize = 50;

fn named_in(arguments: &Value) -> Vec<String> {
    let qualified = |among: &Value, name: &str| match among["message"].as_str() {
        Some(message) if !name.contains('.') => format!("{message}.{name}"),
        _ => name.to_owned(),
    };
    let single = [arguments, &arguments["after"]].into_iter();
    let single = single.filter_map(|among| Some(qualified(among, among["signal"].as_str()?)));
    let several = arguments["signals"].as_object().into_iter().flat_map(|signals| signals.keys());
    single.chain(several.map(|name| qualified(arguments, name))).collect()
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
        other => named_in(&other.to_arguments()),
    });
    first_of_each(test.record.iter().cloned().chain(named))
}

struct Traced {
    name: String,
    bus: Name,
    unit: String,
    message: usize,
    signal: usize,
    /// The J1939 address whose frames it takes, if its name gives one.
    source: Option<u8>,
    /// Each J1939 sender has a trace of its own.
    thinners: BTreeMap<Option<u8>, Thinner>,
}

impl Traced {
    /// The name, bus, unit and samples of each trace. There is one even if nothing came.
    fn by_sender(mut self) -> Vec<(String, Name, String, Thinner)> {
        if self.thinners.is_empty() {
            self.thinners.insert(None, Thinner::new(TRACE_POINTS));
        }
        let has_several = self.thinners.len() > 1;
        let traces = self.thinners.into_iter().take(limits::TRACES).map(|(source, thinner)| {
            let mut name = self.name.clone();
            name.extend(source.filter(|_| has_several).map(|source| format!("@{source:#04x}")));
            (name, self.bus.clone(), self.unit.clone(), thinner)
        });
        traces.collect()
    }
}

pub struct Collector {
    rig: Arc<RigFile>,
    began: MonoTime,
    last: MonoTime,
    traced: Vec<Traced>,
    /// The line that each port is in the middle of, in each direction, and when it began.
    unfinished: BTreeMap<(Name, bool), (f64, Vec<u8>)>,
    console: VecDeque<ConsoleLine>,
    console_left_out: u64,
    faults: Vec<FaultSpan>,
    gaps: Vec<Event>,
}

impl Collector {
    /// A name that the rig's DBCs lack is passed over, and one that several buses have is traced on
    /// each.
    pub fn new(rig: Arc<RigFile>, began: MonoTime, signals: &[String]) -> Self {
        let mut traced: Vec<Traced> = Vec::new();
        for name in signals {
            for (bus, _) in rig.catalog.databases() {
                let Ok(found) = rig.catalog.received_signal(Some(bus), name) else { continue };
                let (message, signal) = (found.owner.index(), found.index);
                let (name, unit) = (found.to_string(), found.signal.unit.clone());
                if !traced.iter().any(|other| other.name == name && other.bus == *bus) {
                    let (bus, source, thinners) =
                        (bus.clone(), found.owner.source, BTreeMap::new());
                    traced.push(Traced { name, bus, unit, message, signal, source, thinners });
                }
            }
        }
        Self {
            rig,
            began,
            last: began,
            traced,
            unfinished: BTreeMap::new(),
            console: VecDeque::new(),
            console_left_out: 0,
            faults: Vec::new(),
            gaps: Vec::new(),
        }
    }

    pub fn observe(&mut self, event: &Event) {
        let since = event.time.since(self.began);
        self.last = self.last.max(event.time);
        match &event.body {
            Body::Can { .. } if !self.traced.is_empty() => {
                let Some(pdu) = event.pdu() else { return };
                let Some(database) = self.rig.catalog.of(&event.resource) else { return };
                let Some(index) = database.index_of(pdu) else { return };
                let time = WallTime::from_micros(since.as_micros() as i64);
                let carried =
                    |traced: &&mut Traced| traced.message == index && traced.bus == event.resource;
                for traced in self.traced.iter_mut().filter(carried) {
                    let message = &database.messages()[index];
                    let source = message.source_of(pdu.id);
                    if let Some(value) = message.decode_signal(traced.signal, pdu.data)
                        && (traced.source.is_none() || traced.source == source)
                    {
                        let thinner = traced.thinners.entry(source);
                        thinner.or_insert_with(|| Thinner::new(TRACE_POINTS)).push(Sample {
                            seq: event.seq,
                            time,
                            value,
                        });
                    }
                }
            }
            Body::Uart { bytes, origin } => {
                let stream = (event.resource.clone(), *origin == Origin::Rig);
                self.add_text(stream, since.as_secs_f64(), bytes);
            }
            Body::Action(action) if action.outcome == Outcome::Allowed => {
                self.add_action(action, &event.resource, since.as_secs_f64());
            }
            Body::Gap(_) if self.gaps.len() < FAULTS_AND_GAPS => self.gaps.push(event.clone()),
            _ => {}
        }
    }

    fn add_text(&mut self, stream: (Name, bool), t: f64, bytes: &[u8]) {
        for piece in bytes.split_inclusive(|&byte| byte == b'\n') {
            let (_, line) = self.unfinished.entry(stream.clone()).or_insert((t, Vec::new()));
            line.extend(piece.iter().take(LINE_BYTES.saturating_sub(line.len())));
            if piece.ends_with(b"\n") {
                let line = self.unfinished.remove_entry(&stream).expect("it was just added");
                self.end_line(line);
            }
        }
    }

    fn end_line(&mut self, ((port, own), (t, bytes)): ((Name, bool), (f64, Vec<u8>))) {
        let text = String::from_utf8_lossy(&bytes).trim_end_matches(['\r', '\n']).to_owned();
        if self.console.len() == CONSOLE_LINES {
            self.console.pop_front();
            self.console_left_out += 1;
        }
        self.console.push_back(ConsoleLine { t, port, own, text });
    }

    fn add_action(&mut self, action: &Action, resource: &Name, t: f64) {
        let arguments: Value = serde_json::from_str(&action.arguments).unwrap_or_default();
        if action.tool == FaultInject::SPEC.name && self.faults.len() < FAULTS_AND_GAPS {
            let text = |key: &str| arguments[key].as_str();
            let on = text("signal").or(text("message")).or(text("channel")).unwrap_or(resource);
            let duration = match &arguments["duration"] {
                Value::String(text) => text.parse::<Span>().ok(),
                Value::Number(seconds) => seconds.to_string().parse().ok(),
                _ => Some(FaultInject::DEFAULT_DURATION)
                    .filter(|_| !self.rig.adapter.contains_key(resource)),
            };
            let what = format!("{} on {on}", text("fault").unwrap_or("a fault"));
            let until = duration.map(|duration| t + duration.0.as_secs_f64());
            self.faults.push(FaultSpan { t, until, what });
        } else if action.tool == FaultClear::SPEC.name && arguments["job"].is_null() {
            let is_meant = |span: &&mut FaultSpan| {
                let named = arguments["fault"].as_str();
                named.is_none_or(|fault| span.what.split(' ').next() == Some(fault))
            };
            for span in self.faults.iter_mut().filter(is_meant) {
                span.until = Some(span.until.map_or(t, |until| until.min(t)));
            }
        }
    }

    pub fn finish(mut self) -> Evidence {
        std::mem::take(&mut self.unfinished).into_iter().for_each(|line| self.end_line(line));
        let mut console = Vec::from(self.console);
        console.sort_by(|a, b| a.t.total_cmp(&b.t));
        let end = self.last.since(self.began).as_secs_f64();
        self.faults
            .iter_mut()
            .for_each(|span| span.until = span.until.filter(|&until| until <= end));
        let traces = self.traced.into_iter().flat_map(Traced::by_sender);
        let traces = traces.map(|(name, bus, unit, thinner)| {
            let point = |Sample { time, value, .. }| TracePoint {
                t: time.as_secs_f64(),
                value: Some(value.as_f64()).filter(|number| number.is_finite()),
            };
            let total_samples = thinner.count();
            let samples = thinner.finish().into_iter().map(point).collect();
            Trace { signal: name, bus, unit, samples, total_samples }
        });
        Evidence {
            traces: traces.collect(),
            console,
            console_left_out: self.console_left_out,
            faults: self.faults,
            gaps: GapView::all_in(&self.gaps),
            capture: None,
        }
    }
}
