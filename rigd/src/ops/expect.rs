//! `expect` and `signal_samples`.

use std::ops::ControlFlow;
use std::time::Duration;

use rigd_api::ops::{
    CanSend, ChannelSet, Expect, Judgement, LeaseToken, Operation, Samples, SignalSample,
    SignalSamples, UartWrite,
};
use rigd_api::view::json_number;
use rigd_base::text::counted;
use rigd_base::values::Span;
use rigd_base::{Failure, limits};
use rigd_frames::{Body, Event, Origin, Seq};
use rigd_suite::anchors::start_from;
use rigd_suite::expect::{Expectation, Judge, Start};
use rigd_timeline::{Query, StartAt, Timeline};

use super::handler::{Answer, Call};
use super::reading::{self, Scan, Stop};
use crate::control::Control;
use crate::gate::trial;
use crate::hw::Setup;

/// How far past a call's audit entry its own frame, bytes or change is looked for.
const STIMULUS_EVENTS: usize = 100_000;

/// Whether `event` is what the call on `resource` put on the wire.
fn is_stimulus(event: &Event, call: &Event) -> bool {
    let origin = match &event.body {
        Body::Can { origin, .. } | Body::Uart { origin, .. } => *origin,
        Body::Channel(change) => change.origin,
        _ => return false,
    };
    origin == Origin::Rig && event.resource == call.resource
}

/// Where to judge from, for a cursor. A call that sends or switches counts from when that
/// happened, which can be well after its audit entry.
async fn start_at(
    timeline: &Timeline,
    cursor: Seq,
    known: Option<Start>,
) -> Result<Start, Failure> {
    let (now, end) = (timeline.clock.now(), timeline.settle().await?);
    let mut reader =
        timeline.reader(Query::new(StartAt::Cursor(cursor), end), trial::reader_lens()).await?;
    let Some(mut batch) = reader.next(end).await? else {
        return Ok(known.unwrap_or(Start::at(cursor, now)));
    };
    let call = batch[0].clone();
    let start = known.unwrap_or(Start::at(
        cursor,
        match &call.body {
            Body::Gap(gap) => gap.from,
            _ => call.time,
        },
    ));
    let sends = [CanSend::SPEC.name, UartWrite::SPEC.name, ChannelSet::SPEC.name];
    if !matches!(&call.body, Body::Action(it) if sends.contains(&&*it.tool) && start.time <= call.time)
    {
        return Ok(start);
    }
    let mut looked_at = 0;
    while looked_at < STIMULUS_EVENTS {
        let ends_search = |event: &&Event| {
            let is_next_call =
                matches!(event.body, Body::Action(_)) && event.resource == call.resource;
            event.seq > call.seq && (is_next_call || is_stimulus(event, &call))
        };
        if let Some(event) = batch.iter().find(ends_search) {
            // A write is stamped when the driver has taken it, and a quick answer can be earlier.
            let time =
                if matches!(event.body, Body::Uart { .. }) { start.time } else { event.time };
            let found = Start { cursor, time, counts_from: event.time };
            return Ok(if is_stimulus(event, &call) { found } else { start });
        }
        looked_at += batch.len();
        let Some(next) = reader.next(end).await? else { break };
        batch = next;
    }
    Ok(start)
}

async fn start_of(
    control: &Control,
    request: &Expect,
    expectation: &Expectation,
) -> Result<Start, Failure> {
    let timeline = &control.hw.timeline;
    let (end, now) = (timeline.end(), timeline.clock.now());
    if let Some(cursor) = request.cursor {
        start_at(timeline, cursor, control.anchors.at_cursor(cursor)).await
    } else if let Some(Span(since)) = request.since {
        let cursor = timeline.position_at(now - since, timeline.settle().await?).await?;
        Ok(Start::at(cursor, now - since))
    } else if let Some(start) = control.anchors.anchor_of(expectation, now) {
        Ok(start_from(start_at(timeline, start.cursor, Some(start)).await?, expectation, now))
    } else {
        Ok(Start::at(end, now))
    }
}

async fn judge_live(timeline: &Timeline, judge: &mut Judge, cursor: Seq) -> Result<(), Failure> {
    let mut reader = timeline
        .reader(Query::new(StartAt::Cursor(cursor), timeline.end()), trial::reader_lens())
        .await?;
    loop {
        // Time can only run out once all that came by then is in, losses included.
        let now = timeline.clock.now();
        let is_due = judge.due() <= now;
        let end = if is_due { timeline.settle().await? } else { timeline.end() };
        while !judge.is_final()
            && let Some(batch) = reader.next(end).await?
        {
            batch.iter().for_each(|event| judge.observe(event));
        }
        if is_due {
            judge.pass_time(now);
            if judge.has_ended() {
                return Ok(());
            }
        }
        let left = judge.due().since(timeline.clock.now());
        if left > Duration::ZERO {
            let _ = tokio::time::timeout(left, timeline.grown_past(end)).await;
        }
    }
}

pub async fn judge(
    control: &Control,
    setup: &Setup,
    request: &Expect,
    token: Option<&LeaseToken>,
) -> Result<Judgement, Failure> {
    let expectation = Expectation::new(request, &setup.file)?;
    let in_a_run = token.is_some() && control.anchors.is_strict();
    if expectation.longest() > limits::WAIT && !in_a_run {
        let (longest, limit) = (Span(expectation.longest()), Span(limits::WAIT));
        return Err(Failure::invalid_argument(
            format!("this expectation can take {longest}, and the limit of a call is {limit}"),
            "make it a step of a suite, or judge it in parts by passing each `cursor` on",
        ));
    }
    let timeline = &control.hw.timeline;
    let start = start_of(control, request, &expectation).await?;
    let mut judge = Judge::new(expectation.clone(), start, &timeline.open_gaps());
    judge_live(timeline, &mut judge, start.cursor).await?;
    // When a lease ends the device may be switched off, and its silence then proves nothing.
    token.map_or(Ok(()), |token| control.leases.check(Some(token)))?;
    let judged = judge.finish(timeline.clock.wall_offset());
    control.anchors.judged(&expectation, judged.end, !control.leases.is_held_without(token));
    judged.outcome()
}

impl Answer for SignalSamples {
    async fn answer(&self, call: &Call<'_>) -> Result<Samples, Failure> {
        let SignalSamples { signal, bus, cursor, resume, wait, own, limit } = self;
        bus.as_ref().map(|bus| call.setup.bus(bus)).transpose()?;
        let (found, timeline) =
            (call.setup.file.catalog.signal(bus.as_ref(), signal)?, &call.hw.timeline);
        let start = match *cursor {
            Some(cursor) => {
                start_at(timeline, cursor, call.control.anchors.at_cursor(cursor)).await?
            }
            None => Start::at(timeline.end(), timeline.clock.now()),
        };
        let (bus, limit) = (found.owner.bus, limit.unwrap_or(limits::RESULT_ITEMS));
        let mut scan =
            Scan::begin(timeline, std::slice::from_ref(bus), StartAt::Cursor(start.cursor), *wait)
                .await?;
        let (mut samples, mut last) = (Vec::new(), start.time);
        let mut visit = |samples: &mut Vec<SignalSample>, event: &Event| {
            if samples.len() == limit {
                return ControlFlow::Break(event.seq);
            }
            last = event.time;
            if let Body::Can { frame, origin } = &event.body
                && (*origin != Origin::Rig || *own == Some(true))
                && (*resume || event.time >= start.time)
                && let Some(value) = found.value_in(frame)
            {
                samples.push(SignalSample {
                    time: event.time.as_secs_f64(),
                    timestamp: event.wall_time().as_secs_f64(),
                    value: json_number(value),
                    own: *origin == Origin::Rig,
                    cursor: event.end(),
                });
            }
            ControlFlow::Continue(())
        };
        let mut stop = scan.collect(&mut samples, &mut visit).await?;
        let now = timeline.clock.now();
        if stop == Stop::CaughtUp {
            scan.catch_up().await?;
            stop = scan.run(|event| visit(&mut samples, event)).await?;
        }
        let gaps = scan.gaps();
        let caveats = reading::caveats(&gaps, stop == Stop::Early);
        Ok(Samples {
            summary: format!("{} of {found}{caveats}", counted(samples.len(), "sample")),
            signal: found.to_string(),
            bus: bus.clone(),
            from: start.counts_from.as_secs_f64(),
            until: if stop == Stop::Early { last } else { now }.as_secs_f64(),
            samples,
            gaps,
            cursor: scan.cursor,
        })
    }
}
