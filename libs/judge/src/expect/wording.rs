//! Turns how judging ended into a verdict, with what was expected, what was seen, and when.

use std::time::Duration;

use rigd_api::ops::{CycleTimes, Judgement, Verdict};
use rigd_api::view::GapView;
use rigd_base::text::{counted, printable, shortened};
use rigd_base::values::Span;
use rigd_frames::{CanFrame, MonoTime, WallOffset};
use rigd_signals::{Flaw, Value};

use super::judge::{Ending, Judge, Stage};
use super::{Expectation, Rule, Subject};

const SHOWN_CHARACTERS: usize = 120;
const INVALID_CAUSE: &str = "the device sends invalid frames; to judge them on purpose, name the \
    label in `equals` or give `invalid: true`";

fn bytes_of(frame: &CanFrame) -> String {
    let bytes = Vec::from_iter(frame.data().iter().map(|byte| format!("{byte:02x}")));
    format!("[{}]", bytes.join(" "))
}

impl Subject {
    /// Completes "expected …".
    fn occurring(&self) -> String {
        match (&self.accepted, self.pattern(), self.data()) {
            (Some(accepted), ..) => format!("{} to be {}", self.name(), accepted.in_words),
            (_, Some(pattern), _) => {
                format!("{} to print /{}/", self.resource, shortened(pattern, SHOWN_CHARACTERS))
            }
            (.., Some(data)) => format!("{} to carry [{data}]", self.carrier()),
            _ => format!("a frame of {}", self.carrier()),
        }
    }

    fn shown(&self, value: Value) -> String {
        self.signal().map_or_else(|| value.to_string(), |signal| signal.in_words(value))
    }

    fn quoted_end(&self) -> String {
        let text = String::from_utf8_lossy(self.latest_text());
        let start = text.char_indices().rev().nth(SHOWN_CHARACTERS).map_or(0, |(at, _)| at);
        format!("{:?}", &text[start..])
    }
}

impl Expectation {
    /// Completes "expected …".
    pub fn in_words(&self) -> String {
        let (subject, carrier) = (self.subject.occurring(), self.subject.carrier());
        let within = self.within.map(|time| format!(" within {}", Span(time))).unwrap_or_default();
        let mut words = match self.lasting.map(|(rule, time)| (rule, Span(time))) {
            None => format!("{subject}{within}"),
            Some((Rule::Holds, time)) if self.within.is_some() => {
                format!("{subject}{within}, and to stay so for {time}")
            }
            Some((Rule::Holds, time)) => format!("{subject} throughout {time}"),
            Some((Rule::Never, time)) if self.subject.has_condition() => {
                format!("{} in {time}", subject.replacen(" to ", " never to ", 1))
            }
            Some((Rule::Never | Rule::Silence, time)) if self.within.is_none() => {
                format!("{carrier} to be silent for {time}")
            }
            Some((Rule::Never | Rule::Silence, time)) => {
                format!("{carrier} to fall silent{within}, for {time}")
            }
            Some((Rule::Cycle { period, tolerance_pct, jitter }, time)) => {
                let period =
                    period.map(|period| format!(" every {} ± {tolerance_pct}%", Span(period)));
                let jitter =
                    jitter.map(|jitter| format!(" with a jitter of at most {}", Span(jitter)));
                let (period, jitter) = (period.unwrap_or_default(), jitter.unwrap_or_default());
                format!("{carrier}{period}{jitter} over {time}")
            }
        };
        words.extend(self.not_before.map(|time| format!(", and not before {}", Span(time))));
        if let Some((after, _)) = &self.after {
            let event = after.occurring().replacen(" to be ", " is ", 1);
            let event = event.replacen(" to carry ", " carries ", 1);
            words += &format!(", after {}", event.replacen(" to print ", " prints ", 1));
        }
        printable(&words)
    }
}

fn keeps_its_cycle(rule: Rule, times: CycleTimes) -> bool {
    let Rule::Cycle { period, tolerance_pct, jitter } = rule else { return true };
    let ms = |time: Duration| time.as_micros() as f64 / 1000.0;
    let is_near = |period: f64| (times.mean_ms - period).abs() <= period * tolerance_pct / 100.0;
    period.map(ms).is_none_or(is_near) && jitter.is_none_or(|jitter| times.jitter_ms <= ms(jitter))
}

impl Judge {
    /// Why the latest invalid frame was so.
    fn flaw(&self) -> Option<String> {
        self.watched().reader()?.flaw_in_words(self.tally.last_invalid.as_ref()?)
    }

    /// What came in a stage that ran to its end.
    fn all_that_came(&self) -> String {
        let Some(flaw) = self.flaw() else { return self.all_that_counted() };
        let invalid = counted(self.tally.invalid_count, "invalid frame");
        match self.tally.count {
            0 => format!("only {invalid} came: {flaw}"),
            _ => format!("{}, and {invalid} came: {flaw}", self.all_that_counted()),
        }
    }

    fn all_that_counted(&self) -> String {
        let (subject, tally) = (self.watched(), &self.tally);
        let frames = counted(tally.count, subject.noun());
        if subject.is_text() && tally.count == 0 {
            return format!("{} printed nothing", subject.resource);
        } else if subject.is_text() {
            let bytes = counted(tally.count, "byte");
            return format!("{bytes} came, ending in {}", subject.quoted_end());
        } else if tally.count == 0 && tally.has_other_pages {
            return format!("no frame of {} carried it", subject.carrier());
        } else if tally.count == 0 {
            return format!("no {} of {} came", subject.noun(), subject.carrier());
        }
        match (tally.last.zip(tally.range), subject.signal(), subject.data().and(tally.last_frame))
        {
            (Some((last, (least, most))), ..) if least == most => {
                format!("it was {} in {frames}", subject.shown(last))
            }
            (Some((last, (least, most))), Some(signal), _) => {
                let [least, most] = [least, most].map(|value| signal.as_meant(value));
                let last = subject.shown(last);
                format!("it was from {least} to {most} in {frames}, and last {last}")
            }
            (.., Some(last)) => format!("{frames} came, the last with {}", bytes_of(&last)),
            _ => format!("{frames} came"),
        }
    }

    /// The frame or text that decided.
    fn what_came(&self, time: MonoTime) -> String {
        let (subject, after) = (self.watched(), Judgement::amount(time.since(self.from)));
        if let Some(frame) = subject.data().and(self.tally.last_frame) {
            return format!("it carried {} after {after}", bytes_of(&frame));
        }
        match self.tally.last {
            Some(value) => format!("it was {} after {after}", subject.shown(value)),
            None if subject.pattern().is_some() => format!("it did after {after}"),
            None if subject.is_text() => format!("a byte came after {after}"),
            None => format!("a frame came after {after}"),
        }
    }

    /// Whether it passed by what was seen, and that in words.
    fn finding(&self, ending: Ending, time: MonoTime) -> (bool, String) {
        let subject = self.watched();
        match (ending, self.stage, self.expectation.lasting) {
            (Ending::Came, ..) => (true, self.what_came(time)),
            (Ending::TooSoon | Ending::Broken, ..) => (false, self.what_came(time)),
            (Ending::Stopped(last), ..) if self.tally.last_heard.is_some() => {
                let (away, after) =
                    (Judgement::amount(time.since(last)), Judgement::amount(last.since(self.from)));
                let verb = if self.tally.has_other_pages { "carried it" } else { "came" };
                let (noun, carrier) = (subject.noun(), subject.carrier());
                (false, format!("after {after}, no {noun} of {carrier} {verb} for {away}"))
            }
            (Ending::Invalid, ..) => {
                let (after, flaw) =
                    (Judgement::amount(time.since(self.from)), self.flaw().unwrap_or_default());
                (false, format!("an invalid frame came after {after}: {flaw}"))
            }
            (Ending::SecondSender, ..) => (false, self.all_that_came()),
            (_, Stage::After, _) => {
                let wait = Span(self.deadline.since(self.from));
                let seen = self.all_that_came();
                (false, format!("that first event did not come in {wait}: {seen}"))
            }
            (Ending::TimeUp, Stage::Lasting, Some((rule @ Rule::Cycle { .. }, _))) => {
                match self.tally.cycle() {
                    Some(times @ CycleTimes { mean_ms, min_ms, max_ms, .. }) => (
                        keeps_its_cycle(rule, times),
                        format!(
                            "{} came every {mean_ms:.3} ms, from {min_ms:.3} to {max_ms:.3} ms apart",
                            counted(self.tally.count, "frame")
                        ),
                    ),
                    None => (false, format!("{}, too few for a period", self.all_that_came())),
                }
            }
            (Ending::TimeUp, Stage::Lasting, Some((Rule::Silence, _))) => {
                match self.tally.last_heard {
                    Some(last) => (
                        true,
                        format!(
                            "it fell silent after {}",
                            Judgement::amount(last.since(self.from))
                        ),
                    ),
                    None => (true, "it was silent".to_owned()),
                }
            }
            (Ending::TimeUp, Stage::Lasting, Some((rule, _))) => {
                let needs_frames = matches!(rule, Rule::Holds) || subject.signal().is_some();
                (self.tally.count > 0 || !needs_frames, self.all_that_came())
            }
            _ => (false, self.all_that_came()),
        }
    }

    /// Whether the verdict rests on one frame alone, whatever was lost before it.
    fn stands_despite_gaps(&self, ending: Ending) -> bool {
        let Expectation { after, within, not_before, .. } = &self.expectation;
        after.is_none()
            && match ending {
                Ending::Came => not_before.is_none(),
                Ending::TooSoon => true,
                Ending::Broken => within.is_none(),
                // A frame that was lost makes the next one's counter look wrong.
                Ending::Invalid => {
                    let flaw = self.tally.last_invalid.and_then(|sample| sample.flaw);
                    within.is_none() && !matches!(flaw, Some(Flaw::Counter { .. }))
                }
                Ending::Stopped(_) | Ending::SecondSender | Ending::TimeUp => false,
            }
    }

    /// What leaves the verdict open, and what to do about that.
    fn doubt(&self, ending: Ending, gaps: &[GapView]) -> Option<(String, String)> {
        let senders = self.watched().reader().and_then(|reader| reader.check_one_sender().err());
        let watches_a_value = matches!(self.expectation.lasting, Some((Rule::Never, _)))
            && (ending, self.stage) == (Ending::TimeUp, Stage::Lasting);
        if let Some(failure) = senders.filter(|_| ending == Ending::SecondSender) {
            Some((failure.summary, failure.likely_causes.concat()))
        } else if let Some(gap) = gaps.first().filter(|_| !self.stands_despite_gaps(ending)) {
            let cause =
                "data was lost while it was judged; see `gaps` and rig_status, then try again";
            Some((gap.cause.meaning().to_owned(), cause.to_owned()))
        } else if self.watched().is_sampled()
            && (self.tally.count == 0 || matches!(ending, Ending::Stopped(_)))
        {
            let cause = "the core was held in reset, or the time is shorter than the `period`";
            Some(("samples are missing".to_owned(), cause.to_owned()))
        } else if watches_a_value && self.tally.invalid_count > 0 {
            Some(("an invalid frame hides the value".to_owned(), INVALID_CAUSE.to_owned()))
        } else {
            None
        }
    }

    fn cause_of_failure(&self, ending: Ending) -> &'static str {
        let has_stopped = matches!(ending, Ending::Stopped(_)) && self.tally.count > 0;
        if has_stopped {
            "the device stopped sending it; if it may pause so long, or is sent only on a change, give `max_interval`"
        } else if self.tally.invalid_count > 0 {
            INVALID_CAUSE
        } else if self.tally.count > 0 {
            "the device is wrong or late, or the expectation is too strict; `timeline` shows what happened"
        } else if !self.watched().own && self.tally.own_count > 0 {
            "only the rig itself sent it, which counts with `own: true` alone"
        } else {
            "the device is off, is still starting, or does not send this"
        }
    }

    /// What is worth knowing besides what decided.
    fn remarks(&self) -> String {
        let (subject, tally) = (self.watched(), &self.tally);
        let mut remarks = String::new();
        let ends = tally.range.into_iter().flat_map(|(least, most)| [least, most]);
        let out_of_range = subject.reader().and_then(|reader| reader.range_remark(ends));
        remarks.extend(out_of_range.map(|remark| format!(" ({remark})")));
        if let Some(flaw) = self.flaw().filter(|_| matches!(self.ended, Some((Ending::Came, _)))) {
            let invalid = counted(tally.invalid_count, "invalid frame");
            remarks += &format!(" (leaving out {invalid}: {flaw})");
        }
        if tally.own_count > 0 && (subject.own || !subject.is_text()) {
            let own = counted(tally.own_count, subject.noun());
            let counts = if subject.own { "counting" } else { "leaving out" };
            remarks += &format!(" ({counts} {own} that the rig itself sent)");
        }
        remarks
    }

    /// It also returns the likely cause of a verdict that is no pass.
    pub(super) fn into_judgement(
        self,
        ending: Ending,
        time: MonoTime,
        wall: WallOffset,
    ) -> (Judgement, String) {
        let seconds = |time| wall.to_wall(time).as_secs_f64();
        let mut gaps = GapView::all_in(&self.gaps);
        // Each gap has the wall time of its own day, so it is compared with that offset.
        let offset = self.gaps.last().map_or(wall, |event| event.wall_offset);
        // The frame that takes back an unconfirmed match can come after the deadline.
        let last = self.tally.last_invalid.map_or(time, |sample| sample.time.max(time));
        let [first, last] = [self.start.time, last].map(|end| offset.to_wall(end).as_secs_f64());
        gaps.retain(|gap| gap.from <= last && gap.to.is_none_or(|to| to >= first));
        let (passed, seen) = self.finding(ending, time);
        let (subject, own_count) = (&self.expectation.subject, self.tally.own_count);
        let expected = self.expectation.in_words();
        let (verdict, summary, cause) = if let Some((doubt, cause)) = self.doubt(ending, &gaps) {
            let summary = format!("cannot judge, since {doubt}: expected {expected}; {seen}");
            (Verdict::Error, summary, cause)
        } else if passed {
            (Verdict::Pass, format!("expected {expected}, and {seen}"), String::new())
        } else {
            let cause = self.cause_of_failure(ending).to_owned();
            (Verdict::Fail, format!("expected {expected}, but {seen}"), cause)
        };
        let summary = summary + &self.remarks();
        let [min, max] = subject.accepted.as_ref().map_or([None; 2], |accepted| accepted.bounds());
        let decided = matches!(ending, Ending::TooSoon | Ending::Broken | Ending::Invalid);
        let decided = decided.then_some(time);
        let is_cycle = matches!(self.expectation.lasting, Some((Rule::Cycle { .. }, _)));
        let last_value = self.tally.last.zip(subject.signal());
        let last_value = last_value.map(|(value, signal)| signal.as_meant(value).as_f64());
        let reached_it = self.stage != Stage::After;
        let mut judgement = Judgement {
            summary: printable(&summary),
            verdict,
            kind: self.expectation.kind(),
            resource: subject.resource.clone(),
            message: subject.message().map(|message| message.name.clone()),
            signal: subject.signal().map(|_| subject.name()),
            expected,
            seen: printable(&seen),
            min,
            max,
            value: last_value.filter(|value| reached_it && value.is_finite()),
            unit: subject.signal().map(|signal| signal.unit.clone()),
            from: seconds(self.from),
            until: seconds(self.deadline),
            elapsed: decided.or(self.came).map(|time| time.since(self.from).as_secs_f64()),
            deadline_missed: self.has_missed_its_deadline(),
            came_after: None,
            count: self.tally.count,
            invalid_count: self.tally.invalid_count,
            own: subject.own,
            own_count,
            cycle: self.tally.cycle().filter(|_| is_cycle && reached_it),
            gaps,
            cursor: self.cursor,
        };
        if let Some(time) = self.came_late {
            judgement.add_lateness(time.since(self.from));
        }
        (judgement, cause)
    }
}
