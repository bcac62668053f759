//! From frames to the lines of a plot.

use std::collections::{BTreeMap, BTreeSet};

use rigd_base::Failure;
use rigd_frames::j1939::Reassembler;
use rigd_frames::{ChannelValue, Name, Seq, WallTime};
use rigd_logfiles::{Channel, Record};
use rigd_signals::catalog::FoundSignal;
use rigd_signals::thinning::{Extremes, Sample, Thinner};
use rigd_signals::{Signal, Value};

use super::gaps::{self, Gaps, Interval};

/// A line has at most so many points. Thinning keeps half of that or more: four for each pixel.
pub const MOST_POINTS: usize = 8000;
/// One signal may come from so many channels and J1939 addresses.
const MOST_CHANNELS: usize = 16;

pub struct Wanted<'a> {
    pub found: FoundSignal<'a>,
    /// The bus is `None` if any channel may carry the signal.
    pub bus: Option<&'a Name>,
}

/// A channel, and on it the address of a J1939 node.
type Sender = (Channel, Option<u8>);

struct Trace {
    thinner: Thinner,
    /// The values that were thinned out before they came here.
    left_out: u64,
    not_finite: u64,
    all_labelled: bool,
}

impl Trace {
    const fn new() -> Self {
        Self { thinner: Thinner::new(MOST_POINTS), left_out: 0, not_finite: 0, all_labelled: true }
    }

    fn into_line(self, name: String, signal: &Signal, gaps: Vec<Interval>) -> Line<'_> {
        let Self { thinner, left_out, not_finite, all_labelled } = self;
        let (count, extremes) = (thinner.count() + left_out, thinner.extremes());
        Line {
            name,
            signal,
            count,
            not_finite,
            extremes,
            all_labelled,
            points: thinner.finish(),
            gaps,
        }
    }
}

/// Collects the values of the wanted signals from frames, in bounded memory.
pub struct Traces<'a> {
    signals: Vec<(Wanted<'a>, BTreeMap<Sender, Trace>)>,
    /// The places in `signals` of those that have come thinned, and take no frames.
    thinned: BTreeSet<usize>,
    /// The rig's channels, each with what describes it.
    channels: Vec<(Name, &'a Signal, Trace)>,
    pub gaps: Gaps,
    transfers: Reassembler<Channel>,
    frames: Seq,
    time: Option<Interval>,
}

/// One signal from one sender.
pub struct Line<'a> {
    pub name: String,
    pub signal: &'a Signal,
    /// How many finite values there were before thinning.
    pub count: u64,
    pub not_finite: u64,
    pub extremes: Option<Extremes>,
    /// Whether the value table has a name for each of its values.
    pub all_labelled: bool,
    pub points: Vec<Sample>,
    pub gaps: Vec<Interval>,
}

pub struct Plot<'a> {
    /// The name of the log, or the names of the buses.
    pub source: String,
    /// The time from the first frame to the last, of any message, or the span that was asked for.
    pub time: Interval,
    pub lines: Vec<Line<'a>>,
}

impl<'a> Traces<'a> {
    pub fn new(wanted: Vec<Wanted<'a>>) -> Self {
        let mut signals: Vec<(Wanted<'a>, _)> = Vec::new();
        let is_same = |old: FoundSignal<'_>, new: FoundSignal<'_>| {
            std::ptr::eq(old.signal, new.signal) && old.owner.source == new.owner.source
        };
        for new in wanted {
            if !signals.iter().any(|(old, _)| is_same(old.found, new.found)) {
                signals.push((new, BTreeMap::new()));
            }
        }
        Self {
            signals,
            thinned: BTreeSet::new(),
            channels: Vec::new(),
            gaps: Gaps::default(),
            transfers: Reassembler::default(),
            frames: Seq::FIRST,
            time: None,
        }
    }

    /// Also draws a channel of the rig.
    pub fn want_channel(&mut self, name: Name, signal: &'a Signal) {
        self.channels.push((name, signal, Trace { all_labelled: false, ..Trace::new() }));
    }

    pub fn add_value(&mut self, channel: &Name, time: WallTime, value: ChannelValue) {
        self.pass(time);
        for (.., trace) in self.channels.iter_mut().filter(|(name, ..)| name == channel) {
            let value = Value::Float(value.as_number());
            trace.thinner.push(Sample { seq: self.frames, time, value });
        }
    }

    /// Extends the time axis to `time`.
    pub fn pass(&mut self, time: WallTime) {
        self.frames = self.frames.advanced(1);
        let all = self.time.get_or_insert(Interval { from: time, to: time });
        *all = Interval { from: all.from.min(time), to: all.to.max(time) };
    }

    /// The signals that are to come from frames, each with its place among the wanted ones.
    pub fn unread(&self) -> Vec<(usize, FoundSignal<'a>)> {
        let signals = self.signals.iter().map(|(wanted, _)| wanted.found).enumerate();
        signals.filter(|(place, _)| !self.thinned.contains(place)).collect()
    }

    pub fn may_be_on(&self, bus: &Name) -> bool {
        let mut unread = self.unread().into_iter().map(|(place, _)| &self.signals[place].0);
        unread.any(|wanted| wanted.bus.is_none_or(|carrier| carrier == bus))
    }

    /// Adds the `points` that thinning has left of `count` values of the signal at `place`.
    pub fn add_thinned(
        &mut self,
        place: usize,
        count: u64,
        points: impl Iterator<Item = (WallTime, Value)>,
    ) {
        self.thinned.insert(place);
        let (Wanted { found, .. }, senders) = &mut self.signals[place];
        let sender = (Channel::Name(found.owner.bus.clone()), None);
        let trace = senders.entry(sender).or_insert_with(Trace::new);
        trace.left_out += count;
        for (time, value) in points {
            self.frames = self.frames.advanced(1);
            trace.thinner.push(Sample { seq: self.frames, time, value });
            trace.all_labelled &= found.signal.label_of(value).is_some();
            trace.left_out = trace.left_out.saturating_sub(1);
        }
    }

    pub fn add(&mut self, record: &Record) -> Result<(), Failure> {
        let Record { time, channel, .. } = record;
        self.gaps.pass(record);
        self.pass(*time);
        let whole = record.add_to(&mut self.transfers).and_then(Result::ok);
        let Some(pdu) = whole.or(record.pdu()) else { return Ok(()) };
        for (place, (Wanted { found, bus }, channels)) in self.signals.iter_mut().enumerate() {
            if self.thinned.contains(&place) {
                continue;
            }
            let on_its_bus =
                bus.is_none_or(|bus| matches!(channel, Channel::Name(name) if name == bus));
            let Some(value) = found.value_in(pdu).filter(|_| on_its_bus) else { continue };
            let trace = channels
                .entry((channel.clone(), found.owner.message.source_of(pdu.id)))
                .or_insert_with(Trace::new);
            if value.as_f64().is_finite() {
                trace.thinner.push(Sample { seq: self.frames, time: *time, value });
                trace.all_labelled &= found.signal.label(pdu.data).is_some();
            } else {
                trace.not_finite += 1;
            }
            if channels.len() > MOST_CHANNELS {
                let summary =
                    format!("{found} is on more than {MOST_CHANNELS} channels or addresses");
                let remedy = "choose one with --bus, or a J1939 sender as in `Message.Signal@0x31`";
                return Err(Failure::invalid_argument(summary, remedy));
            }
        }
        Ok(())
    }

    pub fn finish(mut self, source: String) -> Plot<'a> {
        let mut lines = Vec::new();
        for (Wanted { found, .. }, channels) in self.signals {
            let mut add = |name, channel: Option<&Channel>, trace: Trace| {
                lines.push(trace.into_line(name, found.signal, self.gaps.finish(channel)));
            };
            let channel_count = BTreeSet::from_iter(channels.keys().map(|sender| &sender.0)).len();
            let source_count = BTreeSet::from_iter(channels.keys().map(|sender| sender.1)).len();
            if channels.is_empty() {
                add(found.to_string(), None, Trace::new());
            }
            for ((channel, source), trace) in channels {
                let mut name = found.to_string();
                name.extend(
                    source.filter(|_| source_count > 1).map(|source| format!("@{source:#04x}")),
                );
                name.extend((channel_count > 1).then(|| format!(" on {channel}")));
                add(name, Some(&channel), trace);
            }
        }
        for (name, signal, trace) in self.channels {
            let gaps = self.gaps.finish(Some(&Channel::Name(name.clone())));
            lines.push(trace.into_line(name.to_string(), signal, gaps));
        }
        let never = WallTime::default();
        Plot { source, time: self.time.unwrap_or(Interval { from: never, to: never }), lines }
    }
}

impl Line<'_> {
    /// The runs of points that may be joined: no gap lies between them, and time does not go back.
    pub(super) fn runs(&self) -> impl Iterator<Item = &[Sample]> {
        self.points.chunk_by(|before, after| {
            let next_gap = self.gaps.get(self.gaps.partition_point(|gap| gap.to <= before.time));
            before.time <= after.time && next_gap.is_none_or(|gap| gap.from >= after.time)
        })
    }
}

impl Plot<'_> {
    /// The seconds since the first frame.
    pub(super) fn seconds(&self, time: WallTime) -> f64 {
        time.as_micros().saturating_sub(self.time.from.as_micros()) as f64 / 1e6
    }
}

/// The gaps of any of `lines`, in order and apart.
pub fn gaps_of<'a>(lines: impl IntoIterator<Item = &'a Line<'a>>) -> Vec<Interval> {
    let mut all = lines.into_iter().flat_map(|line| line.gaps.iter().copied()).collect();
    gaps::join(&mut all, -1);
    all
}
