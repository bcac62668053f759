//! Judges an expectation by the timestamps of the events that it is shown.

use std::time::Duration;

use rigd_api::ops::{CycleTimes, Judgement, Verdict};
use rigd_base::{ErrorType, Failure};
use rigd_frames::{Body, Event, MonoTime, Seq, WallOffset};
use rigd_signals::Value;

use super::subject::Sighting;
use super::{Expectation, Rule, Subject};
use crate::quiet::Quiet;
use crate::start::StartPoint;

/// A loss is recorded when it is noticed, which can be this long after it.
const GAP_LAG: Duration = Duration::from_secs(1);
const MOST_GAPS: usize = 100;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Stage {
    /// It waits for the event of `after`.
    After,
    /// It waits for the subject to come.
    Arrival,
    /// It watches a rule that lasts.
    Lasting,
}

/// Why judging ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Ending {
    Came,
    TooSoon,
    /// A frame or text broke the rule.
    Broken,
    /// The message stayed away from this time on.
    Stopped(MonoTime),
    TimeUp,
}

/// What has been seen in the present stage.
#[derive(Clone, Debug, Default)]
pub(super) struct Tally {
    pub count: u64,
    pub own_count: u64,
    pub last: Option<Value>,
    pub range: Option<(f64, f64)>,
    pub first_heard: Option<MonoTime>,
    pub last_heard: Option<MonoTime>,
    /// The shortest and the longest period, and the number of periods.
    periods: Option<(Duration, Duration, u32)>,
}

impl Tally {
    fn hear(&mut self, time: MonoTime) {
        if let Some(period) = self.last_heard.map(|last| time.since(last)) {
            let (shortest, longest, count) = self.periods.unwrap_or((period, period, 0));
            self.periods =
                Some((shortest.min(period), longest.max(period), count.saturating_add(1)));
        }
        self.first_heard.get_or_insert(time);
        self.last_heard = Some(time);
    }

    fn add(&mut self, sighting: &Sighting) {
        self.count += sighting.count;
        if let Some(number) = sighting.value.map(Value::as_f64) {
            let (least, most) = self.range.unwrap_or((number, number));
            self.last = sighting.value;
            self.range = Some((least.min(number), most.max(number)));
        }
    }

    /// It takes two periods to have a mean and a jitter.
    pub fn cycle(&self) -> Option<CycleTimes> {
        let (shortest, longest, count) = self.periods.filter(|&(.., count)| count >= 2)?;
        let ms = |time: Duration| time.as_micros() as f64 / 1000.0;
        let mean = self.last_heard?.since(self.first_heard?) / count;
        let jitter_ms = ms(longest - shortest);
        Some(CycleTimes { mean_ms: ms(mean), min_ms: ms(shortest), max_ms: ms(longest), jitter_ms })
    }
}

pub struct Judge {
    pub(super) expectation: Expectation,
    pub(super) start: StartPoint,
    pub(super) stage: Stage,
    /// When time began to count: at the start, or at the event of `after`.
    pub(super) from: MonoTime,
    stage_began: MonoTime,
    pub(super) deadline: MonoTime,
    pub(super) tally: Tally,
    /// When the subject came, if it had to.
    pub(super) came: Option<MonoTime>,
    /// A match that the next byte could undo, and the position after it.
    doubtful: Option<(Quiet, Seq)>,
    pub(super) ended: Option<(Ending, MonoTime)>,
    /// The position after the last event that was in time.
    pub(super) cursor: Seq,
    pub(super) gaps: Vec<Event>,
    /// Whether no gap that matters can still come.
    is_final: bool,
}

pub struct Judged {
    pub judgement: Judgement,
    /// Where a later expectation of the same subject goes on.
    pub end: StartPoint,
}

impl Judged {
    pub fn outcome(self) -> Result<Judgement, Failure> {
        let Judgement { verdict, summary, own, own_count, count, .. } = &self.judgement;
        let only_own = !own && *own_count > 0;
        let (error_type, cause) = match verdict {
            Verdict::Pass => return Ok(self.judgement),
            Verdict::Error => (
                ErrorType::Inconclusive,
                "data was lost while it was judged; see `gaps` and rig_status, then try again",
            ),
            Verdict::Fail => {
                let cause = if *count > 0 {
                    "the device is wrong or late, or the expectation is too strict; `timeline` shows what happened"
                } else if only_own {
                    "only the rig itself sent it, which counts with `own: true` alone"
                } else {
                    "the device is off, is still starting, or does not send this"
                };
                (ErrorType::ExpectationFailed, cause)
            }
        };
        Err(Failure::new(error_type, summary.clone(), cause).with_details(&self.judgement))
    }
}

impl Judge {
    /// `outages` are the opening events of those that have not ended.
    pub fn new(expectation: Expectation, start: StartPoint, outages: &[Event]) -> Self {
        let from = start.counts_from;
        let mut judge = Self {
            expectation,
            start,
            stage: Stage::After,
            from,
            stage_began: from,
            deadline: from,
            tally: Tally::default(),
            came: None,
            doubtful: None,
            ended: None,
            cursor: start.cursor,
            gaps: Vec::new(),
            is_final: false,
        };
        match &judge.expectation.after {
            Some((_, within)) => judge.deadline = from + *within,
            None => judge.begin_counting(from),
        }
        for outage in outages.iter().filter(|outage| outage.seq < start.cursor) {
            judge.note_gap(outage);
        }
        judge
    }

    fn rule(&self) -> Option<Rule> {
        self.expectation.lasting.map(|(rule, _)| rule)
    }

    fn begin_counting(&mut self, time: MonoTime) {
        (self.from, self.tally) = (time, Tally::default());
        match self.expectation.within.filter(|_| !matches!(self.rule(), Some(Rule::Silence))) {
            Some(within) => (self.stage, self.deadline) = (Stage::Arrival, time + within),
            None => self.begin_lasting(time),
        }
    }

    fn begin_lasting(&mut self, time: MonoTime) {
        let (_, length) = self.expectation.lasting.expect("what need not come has to last");
        self.stage = Stage::Lasting;
        self.stage_began = time;
        self.deadline = time + length;
    }

    pub(super) fn watched(&self) -> &Subject {
        match &self.expectation.after {
            Some((after, _)) if self.stage == Stage::After => after,
            _ => &self.expectation.subject,
        }
    }

    fn watched_mut(&mut self) -> &mut Subject {
        match &mut self.expectation.after {
            Some((after, _)) if self.stage == Stage::After => after,
            _ => &mut self.expectation.subject,
        }
    }

    /// Takes note of a gap that the timeline does not show in its turn.
    pub fn note_gap(&mut self, event: &Event) {
        let Body::Gap(gap) = &event.body else { return };
        let concerns_it =
            self.expectation.subjects().any(|subject| event.concerns(&subject.resource));
        if concerns_it && self.gaps.len() < MOST_GAPS {
            self.gaps.push(event.clone());
        }
        if event.concerns(&self.watched().resource) && gap.to.is_none_or(|to| to >= self.start.time)
        {
            self.watched_mut().forget_text();
        }
    }

    /// The time after which the message has stayed away for too long.
    fn overdue_at(&self) -> Option<MonoTime> {
        let interval = self.expectation.max_interval.filter(|_| self.stage == Stage::Lasting)?;
        Some(self.tally.last_heard.unwrap_or(self.stage_began).max(self.stage_began) + interval)
    }

    /// When there is a verdict, unless an event comes before.
    pub fn due(&self) -> MonoTime {
        let quiet = self.doubtful.map(|(quiet, _)| quiet.due());
        let others = [self.ended.map(|(_, time)| time), quiet, self.overdue_at()];
        others.into_iter().flatten().fold(self.deadline, MonoTime::min)
    }

    /// Whether further events can change nothing.
    pub const fn is_final(&self) -> bool {
        self.is_final
    }

    /// Whether it has a verdict, which only a gap that is still to be recorded can change.
    pub const fn has_ended(&self) -> bool {
        self.ended.is_some()
    }

    /// Says that everything up to and at `time` has been shown.
    pub fn pass_time(&mut self, time: MonoTime) {
        while self.ended.is_none() && self.due() <= time {
            let due = self.due();
            if let Some((quiet, end)) = self.doubtful.take() {
                self.found(quiet.last_heard(), end);
            } else if due < self.deadline {
                let last = self.tally.last_heard.unwrap_or(self.stage_began);
                self.ended = Some((Ending::Stopped(last), due));
            } else {
                self.ended = Some((Ending::TimeUp, due));
            }
        }
    }

    pub fn observe(&mut self, event: &Event) {
        if matches!(event.body, Body::Gap(_)) {
            return self.note_gap(event);
        }
        // Only its own source says how far time has come: another may be ahead of it.
        if event.resource == self.watched().resource {
            self.pass_time(event.time - Duration::from_micros(1));
        }
        if let Some((_, ended)) = self.ended {
            self.is_final |=
                event.resource == self.watched().resource && event.time > ended + GAP_LAG;
            return;
        } else if event.time < self.start.time || event.time > self.due() {
            return;
        }
        self.cursor = event.end();
        let Some(sighting) = self.watched_mut().look(event) else { return };
        if sighting.by_the_rig {
            self.tally.own_count += sighting.count;
            if !self.watched().own {
                return;
            }
        }
        self.tally.hear(event.time);
        self.doubtful = sighting.may_match.then_some((Quiet::after(event.time), event.end()));
        let Some(matches) = sighting.matches else { return };
        self.tally.add(&sighting);
        let is_holding = self.stage == Stage::Lasting && matches!(self.rule(), Some(Rule::Holds));
        if is_holding && !matches {
            self.ended = Some((Ending::Broken, event.time));
        } else if matches {
            let was_after = self.stage == Stage::After;
            self.doubtful = None;
            self.found(event.time, sighting.end);
            // The rest of a read can hold what the text of `after` leads to.
            if let Some(rest) = event.from_cursor(sighting.end).filter(|_| was_after) {
                self.observe(&rest);
            }
        }
    }

    /// What is watched for has happened.
    fn found(&mut self, time: MonoTime, end: Seq) {
        self.cursor = end;
        let is_late =
            |within: Option<Duration>| within.is_none_or(|within| time > self.from + within);
        match (self.stage, self.rule()) {
            (Stage::After, _) => self.begin_counting(time),
            (Stage::Arrival, _) if !is_late(self.expectation.not_before.map(just_below)) => {
                self.ended = Some((Ending::TooSoon, time));
            }
            (Stage::Arrival, None) => {
                self.came = Some(time);
                self.ended = Some((Ending::Came, time));
            }
            (Stage::Arrival, Some(_)) => {
                let last = self.tally.last;
                let own_count = u64::from(self.tally.own_count > 0 && self.watched().own);
                let range = last.map(|value| (value.as_f64(), value.as_f64()));
                self.tally = Tally { count: 1, own_count, last, range, ..Tally::default() };
                self.tally.hear(time);
                self.came = Some(time);
                self.begin_lasting(time);
            }
            (Stage::Lasting, Some(Rule::Silence)) if !is_late(self.expectation.within) => {
                self.begin_lasting(time.max(self.from));
            }
            (Stage::Lasting, Some(Rule::Silence | Rule::Never)) => {
                self.ended = Some((Ending::Broken, time));
            }
            (Stage::Lasting, _) => {}
        }
    }

    /// The verdict, once it [has ended](Self::has_ended).
    pub fn finish(self, wall_offset: WallOffset) -> Judged {
        let (ending, time) = self.ended.expect("time has been passed up to its deadline");
        let end = StartPoint::at(self.cursor, time);
        Judged { judgement: self.into_judgement(ending, time, wall_offset), end }
    }
}

fn just_below(time: Duration) -> Duration {
    time.saturating_sub(Duration::from_micros(1))
}
