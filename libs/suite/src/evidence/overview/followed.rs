//! One signal or channel through the span of an overview.

use std::slice;
use std::time::Duration;

use rigd_api::ops::TracedSignal;
use rigd_api::runs::{Trace, TracePoint, ValueLabel};
use rigd_base::Failure;
use rigd_frames::j1939::Reassembler;
use rigd_frames::stored::Schema;
use rigd_frames::{Body, Event, MonoTime, Selection};
use rigd_judge::stretch::Stretch;
use rigd_rigfile::RigFile;
use rigd_signals::catalog::FoundSignal;

use crate::evidence::traced::{Traced, TracedChannel};

/// A line must come in from the sample before the span, and go on to the one after it. They are
/// looked for within three periods, and within this at most.
pub const WIDEST_MARGIN: Duration = Duration::from_secs(3);

pub struct Followed<'a> {
    subject: Subject<'a>,
    transfers: Reassembler,
    began: MonoTime,
    ended: MonoTime,
}

enum Subject<'a> {
    Signal(FoundSignal<'a>, Traced),
    Sampled(TracedChannel),
    /// A rail or an output keeps its value, which may have been set long before the span.
    Held {
        traced: TracedChannel,
        before: Option<f64>,
        is_switch: bool,
    },
}

impl<'a> Followed<'a> {
    /// Nothing was due before `first`, where the recording begins.
    pub fn new(
        name: &str,
        rig: &'a RigFile,
        span: &Stretch,
        first: MonoTime,
        points: usize,
    ) -> Result<Self, Failure> {
        let (subject, period) = if let Some(traced) = TracedChannel::of(name, rig, points) {
            (Subject::Sampled(traced), rig.sampled(name).map(|sampled| sampled.period()))
        } else if let Some((name, channel)) = rig.channels.get_key_value(name) {
            let traced = TracedChannel::new(name.clone(), channel.unit.as_deref(), None, points);
            let held = Subject::Held { traced, before: None, is_switch: channel.is_switch };
            (held, Some(Duration::ZERO))
        } else {
            let on_bus = |(bus, signal)| Some((Some(rig.can.get_key_value::<str>(bus)?.0), signal));
            let (bus, signal) = name.split_once('/').and_then(on_bus).unwrap_or((None, name));
            let found = rig.catalog.received_signal(bus, signal)?;
            let message = found.owner.message;
            let period = message
                .cycle_time
                .map(|period| period.saturating_mul(message.pages_around(found.signal)));
            (Subject::Signal(found, Traced::of(&found, points)), period)
        };
        let margin =
            period.map_or(WIDEST_MARGIN, |period| period.saturating_mul(3).min(WIDEST_MARGIN));
        let began = (span.from.time - margin).max(first).min(span.from.time);
        Ok(Self { subject, transfers: Reassembler::default(), began, ended: span.to.time + margin })
    }

    pub fn selection(&self, rig: &RigFile) -> Selection {
        match &self.subject {
            Subject::Signal(_, traced) => {
                let (catalog, bus, message) =
                    (rig.catalog.clone(), traced.bus.clone(), traced.message);
                let frames = Selection::of(slice::from_ref(&bus)).kinds(&[Schema::Can]);
                frames.ids(move |id| catalog.of(&bus).is_some_and(|dbc| dbc.may_carry(id, message)))
            }
            Subject::Sampled(traced) | Subject::Held { traced, .. } => {
                Selection::of(slice::from_ref(&traced.name)).kinds(&[Schema::Channel])
            }
        }
    }

    pub const fn is_held(&self) -> bool {
        matches!(self.subject, Subject::Held { .. })
    }

    pub fn observe(&mut self, event: &Event) {
        let is_within = (self.began..=self.ended).contains(&event.time);
        let since = || event.time.since(self.began);
        let whole = self.transfers.see(event).and_then(Result::ok);
        match (&mut self.subject, &event.body) {
            (Subject::Signal(FoundSignal { owner, .. }, traced), Body::Can { .. }) if is_within => {
                if let Some((index, pdu)) = owner.database.identify(whole, event.pdu())
                    && index == traced.message
                    && event.resource == traced.bus
                {
                    traced.observe(owner.message, event, pdu, since());
                }
            }
            (Subject::Held { traced, before, .. }, Body::Channel(change))
                if event.time < self.began && event.resource == traced.name =>
            {
                *before = Some(change.value.as_number());
            }
            (Subject::Sampled(traced) | Subject::Held { traced, .. }, Body::Channel(change))
                if is_within && event.resource == traced.name =>
            {
                traced.observe(event, change.value, since());
            }
            _ => {}
        }
    }

    /// Nothing was due after `last`, where the recording ends.
    pub fn finish(self, span: &Stretch, last: MonoTime) -> TracedSignal {
        let (began, ended) = (self.began, self.ended.min(last));
        let (mut traces, factor) = match self.subject {
            Subject::Signal(found, traced) => {
                (traced.finish(found.owner.message, began, ended), found.signal.factor)
            }
            Subject::Sampled(traced) => (vec![traced.finish(began, ended)], 1.0),
            Subject::Held { traced, before, is_switch } => {
                let length = ended.since(began).as_secs_f64();
                (vec![held(traced.finish(began, ended), before, is_switch, length)], 1.0)
            }
        };
        let zero = span.from.wall_offset.to_wall(began).as_secs_f64();
        for Trace { samples, holes, .. } in &mut traces {
            samples.iter_mut().for_each(|sample| sample.t += zero);
            for hole in holes {
                (hole.t, hole.until) = (hole.t + zero, hole.until.map(|until| until + zero));
            }
        }
        TracedSignal { traces, factor, problem: None }
    }
}

/// Carries the values of a channel from the start of the span to its end.
fn held(mut trace: Trace, before: Option<f64>, is_switch: bool, length: f64) -> Trace {
    trace.samples.splice(..0, before.map(|value| TracePoint { t: 0.0, value: Some(value) }));
    trace.samples.extend(trace.samples.last().map(|&last| TracePoint { t: length, ..last }));
    let names = [(0.0, "off"), (1.0, "on")].into_iter().filter(|_| is_switch);
    let labels = names.map(|(value, label)| ValueLabel { value, label: label.to_owned() });
    Trace { labels: labels.collect(), is_state: true, holes: Vec::new(), ..trace }
}
