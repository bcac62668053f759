//! `expect_condition`: the judge of `expect`, with a condition that the client computes.
//!
//! Each call judges from the start again with the answers so far, so nothing is kept between two.

use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use parking_lot::Mutex;
use rigd_api::ops::{
    AskedSample, ConditionQuestion, ConditionStart, ConditionTurn, Expect, ExpectCondition,
};
use rigd_api::view::json_number;
use rigd_base::text::counted;
use rigd_base::{Failure, limits};
use rigd_frames::{Body, Event, MonoTime};
use rigd_judge::assertions::Assertion;
use rigd_judge::expect::Expectation;
use rigd_judge::start::StartPoint;
use rigd_signals::{Pace, Value};

use rigd_signals::reader::{Admitted, MessageReader, Received};

use crate::bench::Bench;
use crate::handler::Handler;
use crate::judging::Judging;
use crate::timeline::visit_from;
use crate::{starts, step};

/// Samples are gathered for this part of the time that has been judged, so that judging it all
/// again for each question costs only so many times what judging it once does.
const GATHERING_SHARE: u32 = 16;
/// The present value of a signal with no period is sought this far back at most.
const OLDEST_PRESENT: Duration = Duration::from_secs(60);

/// Stands in for the client's condition.
struct Answers {
    /// The counts that are left, the last first, and what the next answer is.
    given: Vec<u32>,
    next: bool,
    /// The answer that lets judging go on, which is assumed where none has been given.
    assumed: bool,
    unanswered: Vec<AskedSample>,
    counts_from: MonoTime,
    /// The time of the event that the judge is looking at, or `None` once it has a verdict.
    looking_at: Option<MonoTime>,
    pace: Pace,
    has_gap: bool,
}

impl Answers {
    fn answer(&mut self, value: Value) -> bool {
        let Some(time) = self.looking_at else { return false };
        let follows_on = !std::mem::take(&mut self.has_gap) && !self.pace.is_stale_at(time);
        self.pace.hear(time);
        while self.given.pop_if(|left| *left == 0).is_some() {
            self.next = !self.next;
        }
        if let Some(left) = self.given.last_mut() {
            *left -= 1;
            return self.next;
        } else if self.unanswered.len() < limits::RESULT_ITEMS {
            let elapsed = time.since(self.counts_from).as_secs_f64();
            self.unanswered.push(AskedSample { elapsed, value: json_number(value), follows_on });
        }
        self.assumed
    }
}

fn reader_of(request: &ExpectCondition, bench: &dyn Bench) -> Result<MessageReader, Failure> {
    let (expect, rig) = (&request.expect, bench.rig());
    let name = expect.signal.as_deref().expect("its check requires it");
    let found = match &expect.message {
        Some(message) => rig.catalog.message(expect.bus.as_ref(), message)?.signal(name)?,
        None => rig.catalog.received_signal(expect.bus.as_ref(), name)?,
    };
    rig.signal_reader(found, Admitted::of(expect.own, expect.invalid))
}

/// Begins with the latest frame since the stimulus, unless the next one is overdue.
async fn at_present(bench: &dyn Bench, mut reader: MessageReader) -> Result<StartPoint, Failure> {
    let (present, mut pace) = (StartPoint::at(bench.end(), bench.now()), reader.pace());
    let oldest = present.time - pace.longest_pause().unwrap_or(OLDEST_PRESENT);
    let mut from = StartPoint::at(bench.position_at(oldest, present.cursor).await?, oldest);
    if let Some(stimulus) = bench.anchors().latest_stimulus() {
        let stimulus = starts::refined(bench, stimulus).await?;
        from = StartPoint::at(from.cursor.max(stimulus.cursor), oldest.max(stimulus.time));
    }
    let mut start = present;
    visit_from(bench, from.cursor, &mut |event| {
        if (from.time..=present.time).contains(&event.time)
            && let Some(Received::Sample(_)) = reader.read(event)
        {
            pace.hear(event.time);
            start = StartPoint { cursor: event.seq, time: event.time, ..present };
        }
        ControlFlow::Continue(())
    })
    .await?;
    Ok(if pace.is_stale_at(present.time) { present } else { start })
}

fn micros(time: MonoTime) -> u64 {
    time.as_micros().max(0).cast_unsigned()
}

#[async_trait]
impl Handler for ExpectCondition {
    async fn run(&self, bench: &dyn Bench) -> Result<ConditionTurn, Failure> {
        let (request, now) = (&*self.expect, bench.now());
        let reader = reader_of(self, bench)?;
        let bus = reader.bus().clone();
        let answers = Arc::new(Mutex::new(Answers {
            given: self.answers.iter().rev().copied().collect(),
            next: false,
            assumed: request.holds.is_some(),
            unanswered: Vec::new(),
            counts_from: now,
            looking_at: None,
            pace: reader.pace(),
            has_gap: false,
        }));
        let asking = Arc::clone(&answers);
        let condition = Arc::new(move |value| asking.lock().answer(value));
        let expectation =
            Expectation::with_condition(request, bench.rig(), &self.condition, condition)?;
        let past = |micros: u64| (MonoTime::default() + Duration::from_micros(micros)).min(now);
        let (start, asked) = match self.start {
            Some(ConditionStart { cursor, time, counts_from, asked }) => (
                StartPoint { cursor, time: past(time), counts_from: past(counts_from) },
                past(asked),
            ),
            None if self.from_present => (at_present(bench, reader).await?, now),
            None => (starts::of_expectation(bench, request, &expectation).await?, now),
        };
        answers.lock().counts_from = start.counts_from;

        let gathered = now + now.since(start.time) / GATHERING_SHARE;
        let mut judging = Judging::begin(bench, expectation, start).await?;
        let mut preview = |event: &Event, has_ended: bool| {
            let mut answers = answers.lock();
            answers.looking_at = (!has_ended).then_some(event.time);
            answers.has_gap |= matches!(event.body, Body::Gap(_)) && event.concerns(&bus);
        };
        loop {
            let has_ended = judging.catch_up(&mut preview).await?;
            let open = answers.lock().unanswered.len();
            if open == 0 && has_ended {
                break;
            }
            // What was in the recording already is asked about at once.
            let is_enough = self.start.is_none() || open == limits::RESULT_ITEMS;
            if open > 0 && (has_ended || is_enough || bench.now() >= gathered) {
                let (time, counts_from) = (micros(start.time), micros(start.counts_from));
                let has_two_stages = request.holds.is_some() && request.within.is_some();
                return Ok(ConditionTurn::Question(ConditionQuestion {
                    summary: format!("answer for {}", counted(open, "sample")),
                    start: ConditionStart {
                        cursor: start.cursor,
                        time,
                        counts_from,
                        asked: micros(asked),
                    },
                    samples: std::mem::take(&mut answers.lock().unanswered),
                    decisive: (!has_two_stages).then_some(request.holds.is_none()),
                }));
            }
            judging.wait(if open == 0 { MonoTime::MAX } else { gathered }).await;
        }
        let named = Expect {
            cursor: self.from_present.then_some(start.cursor).or(request.cursor),
            ..request.clone()
        };
        let outcome = judging.finish(&named, asked).await;
        let began = StartPoint::at(start.cursor, asked);
        let judgement = step::conclude(bench, Assertion::Proof, began, outcome).await?;
        Ok(ConditionTurn::Judged(Box::new(judgement)))
    }
}
