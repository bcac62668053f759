//! `get_overview`: what a test keeps as its evidence, for any span of a recording or a log.

mod followed;
mod spread;

use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::time::Duration;

use rigd_api::moment::Exact;
use rigd_api::ops::{GetOverview, Overview, TracedSignal};
use rigd_api::runs::{ConsoleLine, FaultSpan};
use rigd_api::view::{ClockView, EventKind, EventView, caveats};
use rigd_base::Failure;
use rigd_base::text::counted;
use rigd_bench::past::{self, Source};
use rigd_frames::stored::Schema;
use rigd_frames::{
    Body, Event, FrameFormat, MonoTime, Name, Origin, Selection, WallOffset, WallTime,
};
use rigd_judge::stretch::{Place, Stretch, keep_further_gap};
use rigd_rigfile::RigFile;

use self::followed::{Followed, WIDEST_MARGIN};
use self::spread::Spread;
use super::console::Console;
use super::faults;
use super::traced::POINTS;

/// A fault that still lasts is looked for this long before the span,
const FAULTS_BACK: Duration = Duration::from_secs(3600);
/// and the value of an output this long.
const OUTPUTS_BACK: Duration = Duration::from_secs(24 * 3600);
const MOST_FAULTS: usize = 500;

pub async fn overview(request: &GetOverview, source: &Source<'_>) -> Result<Overview, Failure> {
    let Source { past, rig, .. } = *source;
    let extent = past.extent(&[]).await?;
    let place = async |seconds: f64| {
        let time = WallTime::from_micros((seconds * 1e6).round() as i64);
        let place = past.place(Exact::At(time), &extent).await?;
        Ok::<_, Failure>(Place { time: place.time.min(extent.last.time), ..place })
    };
    let (from, beyond) =
        (place(request.from).await?, place(request.to + WIDEST_MARGIN.as_secs_f64()).await?);
    let end = from.time + Duration::from_secs_f64(request.to - request.from);
    // Its positions reach past its end, for the samples that lie just beyond.
    let to = Place { time: end.min(extent.last.time), ..beyond };
    // No signal is missed in the time before anything was recorded.
    let first = if extent.is_pruned { from.time } else { extent.first.time.min(to.time) };
    let from = Place { time: from.time.max(first), ..from };
    let span = Stretch { from, to, asked_from: None };
    let points = request.limit.unwrap_or(POINTS);
    let follow = |name: &String| Followed::new(name, rig, &span, extent.first.time, points);
    let mut seen =
        Seen::new(rig, span, request.frames, request.signals.iter().map(follow).collect());

    if extent.is_live {
        let held = seen.followed.iter().flatten().filter(|followed| followed.is_held());
        let back = if held.clone().next().is_some() { OUTPUTS_BACK } else { FAULTS_BACK };
        let actions = Selection::all().kinds(&[Schema::Action]);
        let lasting = held.map(|followed| followed.selection(rig)).fold(actions, Selection::or);
        let mut recall = |event: &Event| {
            seen.recall(event);
            ControlFlow::Continue(())
        };
        past.read(lasting, &Stretch { to: from, ..span }, back, &mut recall).await?;
    }
    let selection = seen.selection();
    let mut gaps = past.gaps(&[], from, Duration::ZERO).await?;
    let mut observe = |event: &Event| {
        keep_further_gap(&mut gaps, event);
        seen.observe(event);
        ControlFlow::Continue(())
    };
    past.read(selection, &span, WIDEST_MARGIN, &mut observe).await?;
    gaps.iter_mut().for_each(|gap| gap.wall_offset = from.wall_offset);
    let gaps = past::listed(&gaps, &span);

    let mut overview = seen.finish(extent.first, extent.last);
    let [lines, events] = [(overview.lines.len(), "line"), (overview.events.len(), "event")]
        .map(|(count, noun)| counted(count, noun));
    overview.summary =
        format!("{}: {lines}, {events}{}", past.span_in_words(&span), caveats(&gaps, false));
    Ok(Overview { gaps, ..overview })
}

/// All times count by the clock at the span's start, so that a step of the clock tears no axis.
fn view_of(event: &Event, wall_offset: WallOffset) -> EventView {
    let timestamp = wall_offset.to_wall(event.time).as_secs_f64();
    match EventView::from(event) {
        EventView::Clock(step) => EventView::Clock(ClockView { timestamp, ..step }),
        _ => EventView::from(&Event { wall_offset, ..event.clone() }),
    }
}

struct Seen<'a> {
    rig: &'a RigFile,
    span: Stretch,
    lists_frames: bool,
    followed: Vec<Result<Followed<'a>, Failure>>,
    console: Console,
    lines: BTreeMap<Name, Spread<ConsoleLine>>,
    /// Each kind has its own, so that many actions cannot hide a crash.
    events: BTreeMap<(Name, u8), Spread<EventView>>,
    faults: Vec<FaultSpan>,
}

impl<'a> Seen<'a> {
    fn new(
        rig: &'a RigFile,
        span: Stretch,
        lists_frames: bool,
        followed: Vec<Result<Followed<'a>, Failure>>,
    ) -> Self {
        let (console, lines, events, faults) = Default::default();
        Self { rig, span, lists_frames, followed, console, lines, events, faults }
    }

    fn selection(&self) -> Selection {
        let lists_frames = self.lists_frames;
        let kinds = [Schema::Can, Schema::Uart, Schema::Action, Schema::Clock, Schema::Target];
        let listed = Selection::all()
            .kinds(&kinds)
            .headers(move |frame| lists_frames || frame.format() == FrameFormat::Error);
        // The samples of a variable would crowd out all else.
        let outputs = self.rig.channels.keys().filter(|name| self.rig.sampled(name).is_none());
        let outputs = outputs.map(|name| Selection::of(std::slice::from_ref(name)));
        let followed = self.followed.iter().flatten().map(|followed| followed.selection(self.rig));
        outputs.chain(followed).fold(listed, Selection::or)
    }

    fn timestamp(&self, time: MonoTime) -> f64 {
        self.span.from.wall_offset.to_wall(time).as_secs_f64()
    }

    /// Gives how far through the span a timestamp lies.
    fn share(&self, timestamp: f64) -> f64 {
        (timestamp - self.span.from.timestamp()) / self.span.length().as_secs_f64()
    }

    /// Takes an event from before the span.
    fn recall(&mut self, event: &Event) {
        self.followed.iter_mut().flatten().for_each(|followed| followed.observe(event));
        self.note_fault(event);
        let start = self.span.from.timestamp();
        self.faults.retain(|fault| fault.until.is_none_or(|until| until > start));
    }

    fn note_fault(&mut self, event: &Event) {
        if let Body::Action(action) = &event.body {
            let t = self.timestamp(event.time);
            faults::note(&mut self.faults, self.rig, action, &event.resource, t);
            self.faults.truncate(MOST_FAULTS);
        }
    }

    fn observe(&mut self, event: &Event) {
        self.followed.iter_mut().flatten().for_each(|followed| followed.observe(event));
        if !(self.span.from.time..=self.span.to.time).contains(&event.time) {
            return;
        }
        let lane = match &event.body {
            Body::Can { frame, .. }
                if self.lists_frames || frame.format() == FrameFormat::Error =>
            {
                event.resource.clone()
            }
            Body::Can { .. } | Body::Gap(_) => return,
            Body::Channel(_) if self.rig.sampled(&event.resource).is_some() => return,
            Body::Uart { bytes, origin } => return self.add_text(event, bytes, *origin),
            _ => Name::rig(),
        };
        self.note_fault(event);
        let (share, wall_offset) =
            (self.share(self.timestamp(event.time)), self.span.from.wall_offset);
        self.events
            .entry((lane, EventKind::of(&event.body) as u8))
            .or_default()
            .add(share, || view_of(event, wall_offset));
    }

    fn add_text(&mut self, event: &Event, bytes: &[u8], origin: Origin) {
        let (port, t) = (&event.resource, self.timestamp(event.time));
        let share = self.share(t);
        for piece in bytes.split_inclusive(|&byte| byte == b'\n') {
            // Most lines of a long span are left out, and need not be put together first.
            let is_whole = piece.ends_with(b"\n") && !self.console.is_within_line(port);
            match self.lines.get_mut(port).filter(|lines| is_whole && lines.is_crowded_at(share)) {
                Some(lines) => lines.left_out += 1,
                None => {
                    self.console.add(port, origin == Origin::Rig, t, piece);
                    self.console.take_lines().into_iter().for_each(|line| self.add_line(line));
                }
            }
        }
    }

    fn add_line(&mut self, line: ConsoleLine) {
        let share = self.share(line.t);
        self.lines.entry(line.port.clone()).or_default().add(share, || line);
    }

    fn finish(mut self, first: Place, last: Place) -> Overview {
        std::mem::take(&mut self.console)
            .finish()
            .0
            .into_iter()
            .for_each(|line| self.add_line(line));
        let mut left_out = BTreeMap::new();
        let of_lines = self.lines.iter().map(|(port, lines)| (port, lines.left_out));
        let of_events = self.events.iter().map(|((lane, _), events)| (lane, events.left_out));
        for (lane, count) in of_lines.chain(of_events).filter(|&(_, count)| count > 0) {
            *left_out.entry(lane.clone()).or_default() += count;
        }
        let signals = self.followed.into_iter().map(|followed| match followed {
            Ok(followed) => followed.finish(&self.span, last.time),
            Err(failure) => {
                TracedSignal { traces: Vec::new(), factor: 1.0, problem: Some(failure.summary) }
            }
        });
        Overview {
            summary: String::new(),
            first: first.timestamp(),
            last: last.timestamp(),
            signals: signals.collect(),
            lines: self.lines.into_values().flat_map(Spread::into_items).collect(),
            events: self.events.into_values().flat_map(Spread::into_items).collect(),
            left_out,
            faults: self.faults,
            gaps: Vec::new(),
        }
    }
}
