//! Judges an expectation by the timestamps of the events that it is shown.

use std::time::Duration;

use rigd_api::ops::{Judgement, Verdict};
use rigd_base::{ErrorType, Failure};
use rigd_frames::{Body, Event, MonoTime, Seq, WallOffset};
use rigd_signals::reader::MessageReader;
use rigd_signals::{Flaw, Pace};

use super::subject::{Finding, Sighting};
use super::tally::Tally;
use super::{Expectation, Rule, Subject};
use crate::quiet::{PAUSE, Quiet};
use crate::start::StartPoint;

/// A loss is recorded when it is noticed, which can be this long after it.
const GAP_LAG: Duration = Duration::from_secs(1);
/// For so long after a missed deadline it looks on through what is already recorded.
const LONGEST_LATENESS: Duration = Duration::from_secs(60);
/// Forbidden text that has begun no longer than this before the start is still found.
const LONGEST_STRADDLE: Duration = Duration::from_secs(5);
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
    /// An invalid frame broke the rule.
    Invalid,
    /// The subject stayed away from this time on.
    Stopped(MonoTime),
    /// Frames from a second J1939 address would have been judged with those of the first.
    SecondSender,
    TimeUp,
}

/// A match in a frame whose counter had none to be compared with. It counts unless the next frame
/// shows that the counter does not run.
#[derive(Clone, Copy, Debug)]
struct Unconfirmed {
    time: MonoTime,
    end: Seq,
    until: MonoTime,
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
    unconfirmed: Option<Unconfirmed>,
    /// The start and the length of the longest pause from while no period was known yet.
    longest_early_pause: (MonoTime, Duration),
    /// When the subject came after its deadline.
    pub(super) came_late: Option<MonoTime>,
    /// A copy of the subject, which is shown what follows a missed deadline.
    late_subject: Option<Subject>,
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
    /// The likely cause, if it has not passed.
    cause: String,
}

impl Judged {
    pub fn outcome(self) -> Result<Judgement, Failure> {
        let error_type = match self.judgement.verdict {
            Verdict::Pass => return Ok(self.judgement),
            Verdict::Error => ErrorType::Inconclusive,
            Verdict::Fail => ErrorType::ExpectationFailed,
        };
        let failure = Failure::new(error_type, self.judgement.summary.clone(), self.cause);
        Err(failure.with_details(&self.judgement))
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
            unconfirmed: None,
            longest_early_pause: (from, Duration::ZERO),
            came_late: None,
            late_subject: None,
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

    /// For how long before its start it wants to [recall](Self::recall) the events.
    pub fn look_back(&self) -> Duration {
        let readers = self.expectation.subjects().filter_map(Subject::reader);
        let of_pace = self.expectation.pace.as_ref().map(Pace::look_back);
        readers.map(MessageReader::look_back).chain(of_pace).max().unwrap_or_default()
    }

    /// Takes an event from before its start. Nothing in that is judged.
    pub fn recall(&mut self, event: &Event) {
        if let Some((after, _)) = &mut self.expectation.after {
            after.recall(event);
        }
        self.recall_subject(event);
    }

    /// For how long before its start it wants the text that [leads up](Self::lead_up) to that.
    pub fn text_look_back(&self) -> Duration {
        match self.watched().pattern() {
            None => Duration::ZERO,
            Some(_) if self.stage == Stage::Lasting => LONGEST_STRADDLE,
            Some(_) => PAUSE,
        }
    }

    /// Takes an event from between the stimulus and its start. A step can begin in the middle of a
    /// line, or of the very text that must never come.
    pub fn lead_up(&mut self, event: &Event) {
        let (end, is_forbidden) = (self.start.cursor, self.stage == Stage::Lasting);
        self.watched_mut().lead_up(event, end, is_forbidden);
    }

    fn recall_subject(&mut self, event: &Event) {
        let is_subject = self.expectation.subject.recall(event);
        if let Some(pace) = self.expectation.pace.as_mut().filter(|_| is_subject) {
            pace.hear(event.time);
        }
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
        if gap.to.is_none_or(|to| to >= self.start.time) {
            let Expectation { after, subject, .. } = &mut self.expectation;
            after.iter_mut().for_each(|(after, _)| after.note_gap(event));
            subject.note_gap(event);
        }
    }

    /// How often the subject comes, while it must keep coming.
    fn pace(&self) -> Option<&Pace> {
        self.expectation.pace.as_ref().filter(|_| self.stage == Stage::Lasting)
    }

    /// When the present pause of the subject began, and the time after which it is too long.
    fn overdue(&self) -> Option<(MonoTime, MonoTime)> {
        let pace = self.pace()?;
        let (since, least) = pace.present_pause(self.stage_began);
        Some((since, since + pace.longest_pause()?.max(least)))
    }

    /// Keeps a pause that ends at `time` for the end, if no period is known to judge it by.
    fn keep_early_pause(&mut self, time: MonoTime) {
        let Some(pace) = self.pace().filter(|pace| pace.longest_pause().is_none()) else { return };
        let (since, least) = pace.present_pause(self.stage_began);
        if time.since(since) > self.longest_early_pause.1.max(least) {
            self.longest_early_pause = (since, time.since(since));
        }
    }

    fn time_up(&mut self) -> (Ending, MonoTime) {
        self.keep_early_pause(self.deadline);
        let (since, length) = self.longest_early_pause;
        match self.pace() {
            Some(pace) if length > pace.longest_pause_so_far() => {
                (Ending::Stopped(since), since + length)
            }
            _ => (Ending::TimeUp, self.deadline),
        }
    }

    /// When there is a verdict, unless an event comes before.
    pub fn due(&self) -> MonoTime {
        if let Some(unconfirmed) = self.unconfirmed {
            return unconfirmed.until;
        }
        let quiet = self.doubtful.map(|(quiet, _)| quiet.due());
        let overdue = self.overdue().map(|(_, time)| time);
        let others = [self.ended.map(|(_, time)| time), quiet, overdue];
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
            if let Some(Unconfirmed { time, end, .. }) = self.unconfirmed.take() {
                self.found(time, end);
            } else if let Some((quiet, end)) = self.doubtful.take() {
                self.found(quiet.last_heard(), end);
            } else if let Some((since, _)) = self.overdue().filter(|_| due < self.deadline) {
                self.ended = Some((Ending::Stopped(since), due));
            } else {
                self.ended = Some(self.time_up());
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
            return self.look_on(event, ended);
        } else if event.time < self.start.time {
            return self.recall(event);
        } else if event.time > self.due() {
            return;
        }
        let was_after = self.stage == Stage::After;
        if was_after {
            self.recall_subject(event);
        }
        if event.time <= self.deadline {
            self.cursor = event.end();
        }
        let sighting = self.watched_mut().look(event);
        if let Some(sighting) = &sighting {
            self.judge(sighting, event.time);
        }
        if !was_after {
            return;
        }
        // The rest of a read can hold what the text of `after` leads to.
        let has_begun = self.stage != Stage::After;
        let end = sighting.filter(|_| has_begun).map_or(event.end(), |sighting| sighting.end);
        self.expectation.subject.lead_up(event, end, false);
        if let Some(rest) = event.from_cursor(end) {
            self.observe(&rest);
        }
    }

    pub(super) fn has_missed_its_deadline(&self) -> bool {
        self.stage == Stage::Arrival && matches!(self.ended, Some((Ending::TimeUp, _)))
    }

    /// Takes an event from after the verdict, which can only tell how late the subject was.
    fn look_on(&mut self, event: &Event, ended: MonoTime) {
        // A caller's function is not asked about frames that are not judged.
        let has_function = self.watched().accepted.as_ref().is_some_and(|by| by.is_a_function());
        let is_waiting =
            self.has_missed_its_deadline() && self.came_late.is_none() && !has_function;
        let horizon = if is_waiting { LONGEST_LATENESS } else { GAP_LAG };
        self.is_final |= event.resource == self.watched().resource && event.time > ended + horizon;
        if is_waiting {
            // The subject that was judged keeps the text that is quoted.
            let subject = self.late_subject.get_or_insert_with(|| self.expectation.subject.clone());
            let has_come = subject.look(event).is_some_and(|seen| seen.finding == Finding::Matches);
            self.came_late = has_come.then_some(event.time);
        }
    }

    fn judge(&mut self, sighting: &Sighting, time: MonoTime) {
        if sighting.by_the_rig {
            self.tally.own_count += sighting.count;
        }
        if sighting.finding == Finding::LeftOut {
            return;
        }
        let takes_any_sender = self.stage != Stage::After && self.expectation.forbids_any_frame();
        let is_mixed = self.watched().reader().is_some_and(MessageReader::has_several_senders);
        if is_mixed && !takes_any_sender {
            (self.ended, self.unconfirmed) = (Some((Ending::SecondSender, time)), None);
            return;
        }
        if let Some(first) = self.unconfirmed.take() {
            match sighting.finding {
                Finding::Invalid(next) if matches!(next.flaw, Some(Flaw::Counter { .. })) => {
                    self.tally.revoke_last();
                }
                _ => return self.found(first.time, first.end),
            }
        }
        if sighting.finding == Finding::OtherPage {
            self.tally.has_other_pages = true;
            return;
        }
        self.hear(time);
        let may_match = sighting.finding == Finding::MayMatch;
        self.doubtful = may_match.then_some((Quiet::after(time), sighting.end));
        let rule = self.rule().filter(|_| self.stage == Stage::Lasting);
        if let Finding::Invalid(sample) = sighting.finding {
            self.tally.add_invalid(sample);
            if matches!(rule, Some(Rule::Holds | Rule::Cycle { .. })) {
                self.ended = Some((Ending::Invalid, time));
            }
            return;
        }
        self.tally.add(sighting);
        // Where a rule lasts, the frames that follow are judged anyway.
        let ends_at_a_match = self.stage == Stage::Arrival && self.rule().is_none();
        match (sighting.finding, sighting.unconfirmed_until) {
            (Finding::Matches, Some(until)) if ends_at_a_match => {
                self.unconfirmed = Some(Unconfirmed { time, end: sighting.end, until });
            }
            (Finding::Matches, _) => self.found(time, sighting.end),
            _ if matches!(rule, Some(Rule::Holds)) => self.ended = Some((Ending::Broken, time)),
            _ => {}
        }
    }

    fn hear(&mut self, time: MonoTime) {
        self.keep_early_pause(time);
        self.tally.hear(time);
        if let Some(pace) = self.expectation.pace.as_mut().filter(|_| self.stage != Stage::After) {
            pace.hear(time);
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
                let is_own = self.tally.own_count > 0 && self.watched().own;
                self.tally = self.tally.of_last(time, is_own);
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
        let (judgement, cause) = self.into_judgement(ending, time, wall_offset);
        Judged { judgement, end, cause }
    }
}

fn just_below(time: Duration) -> Duration {
    time.saturating_sub(Duration::from_micros(1))
}
