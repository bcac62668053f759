//! Turns how judging ended into a verdict, with what was expected, what was seen, and when.

use std::time::Duration;

use rigd_api::ops::{CycleTimes, Judgement, Verdict};
use rigd_api::view::GapView;
use rigd_base::text::{counted, printable, shortened};
use rigd_base::values::Span;
use rigd_frames::{MonoTime, WallOffset};
use rigd_signals::Value;

use super::judge::{Ending, Judge, Stage};
use super::{Expectation, Rule, Subject};

const SHOWN_CHARACTERS: usize = 120;

fn amount(time: Duration) -> String {
    match time.as_secs_f64() {
        seconds if seconds < 1.0 => format!("{:.1} ms", seconds * 1000.0),
        seconds => format!("{seconds:.3} s"),
    }
}

impl Subject {
    /// Completes "expected …".
    fn occurring(&self) -> String {
        match (self.accepted(), self.pattern()) {
            (Some(accepted), _) => format!("{} to be {}", self.name(), accepted.in_words),
            (_, Some(pattern)) => {
                format!("{} to print /{}/", self.resource, shortened(pattern, SHOWN_CHARACTERS))
            }
            _ => format!("a frame of {}", self.carrier()),
        }
    }

    fn shown(&self, value: Value) -> String {
        let Some(signal) = self.signal() else { return value.to_string() };
        let names_it = |label: &&str| signal.values_called(label).contains(&value);
        match signal.choices.iter().map(|(_, label)| label.as_str()).find(names_it) {
            Some(label) => format!("{value} ({label})"),
            None => format!("{value} {}", signal.unit).trim_end().to_owned(),
        }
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
    /// What came in a stage that ran to its end.
    fn all_that_came(&self) -> String {
        let (subject, tally) = (self.watched(), &self.tally);
        let frames = counted(tally.count, "frame");
        if subject.is_text() && tally.count == 0 {
            return format!("{} printed nothing", subject.resource);
        } else if subject.is_text() {
            let bytes = counted(tally.count, "byte");
            return format!("{bytes} came, ending in {}", subject.quoted_end());
        } else if tally.last_heard.is_none() {
            return format!("no frame of {} came", subject.carrier());
        } else if tally.count == 0 {
            return format!("no frame of {} carried it", subject.carrier());
        }
        match (tally.last, tally.range) {
            (Some(last), Some((least, most))) if least == most => {
                format!("it was {} in {frames}", subject.shown(last))
            }
            (Some(last), Some((least, most))) => {
                let last = subject.shown(last);
                format!("it was from {least} to {most} in {frames}, and last {last}")
            }
            _ => format!("{frames} came"),
        }
    }

    /// The frame or text that decided.
    fn what_came(&self, time: MonoTime) -> String {
        let (subject, after) = (self.watched(), amount(time.since(self.from)));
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
                let (away, after) = (amount(time.since(last)), amount(last.since(self.from)));
                (false, format!("after {after}, no frame of {} came for {away}", subject.carrier()))
            }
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
                    Some(last) => {
                        (true, format!("it fell silent after {}", amount(last.since(self.from))))
                    }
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
                Ending::Stopped(_) | Ending::TimeUp => false,
            }
    }

    pub(super) fn into_judgement(
        self,
        ending: Ending,
        time: MonoTime,
        wall: WallOffset,
    ) -> Judgement {
        let seconds = |time| wall.to_wall(time).as_secs_f64();
        let mut gaps = GapView::all_in(&self.gaps);
        // Each gap has the wall time of its own day, so it is compared with that offset.
        let offset = self.gaps.last().map_or(wall, |event| event.wall_offset);
        let [first, last] = [self.start.time, time].map(|end| offset.to_wall(end).as_secs_f64());
        gaps.retain(|gap| gap.from <= last && gap.to.is_none_or(|to| to >= first));
        let (passed, seen) = self.finding(ending, time);
        let (subject, own_count) = (&self.expectation.subject, self.tally.own_count);
        let expected = self.expectation.in_words();
        let blinding = gaps.first().filter(|_| !self.stands_despite_gaps(ending));
        let (verdict, mut summary) = if let Some(gap) = blinding {
            let cause = gap.cause.meaning();
            (Verdict::Error, format!("cannot judge, since {cause}: expected {expected}; {seen}"))
        } else if passed {
            (Verdict::Pass, format!("expected {expected}, and {seen}"))
        } else {
            (Verdict::Fail, format!("expected {expected}, but {seen}"))
        };
        if own_count > 0 && (self.watched().own || !self.watched().is_text()) {
            let own = counted(own_count, if self.watched().is_text() { "byte" } else { "frame" });
            let counts = if self.watched().own { "counting" } else { "leaving out" };
            summary += &format!(" ({counts} {own} that the rig itself sent)");
        }
        let [min, max] = subject.accepted().map_or([None; 2], |accepted| accepted.bounds());
        let decided = matches!(ending, Ending::TooSoon | Ending::Broken).then_some(time);
        let is_cycle = matches!(self.expectation.lasting, Some((Rule::Cycle { .. }, _)));
        let last_value = self.tally.last.map(Value::as_f64);
        let reached_it = self.stage != Stage::After;
        Judgement {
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
            count: self.tally.count,
            own: subject.own,
            own_count,
            cycle: self.tally.cycle().filter(|_| is_cycle && reached_it),
            gaps,
            cursor: self.cursor,
        }
    }
}
