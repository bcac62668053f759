//! An expectation whose names were found in a rig. `docs/concepts/expectations.md` has the rules.

mod judge;
mod subject;
mod tally;
mod values;
mod wording;

use std::sync::Arc;
use std::time::Duration;

use rigd_api::ops::{Expect, ExpectKind, Operation, SpanOrImplied};
use rigd_base::Failure;
use rigd_base::values::Span;
use rigd_frames::MonoTime;
use rigd_rigfile::RigFile;
use rigd_signals::{Pace, Value};

pub use self::judge::{Judge, Judged};
pub use self::subject::Subject;
use self::values::Accepted;
pub use self::values::Labels;
use crate::start::StartPoint;

const DEFAULT_TOLERANCE_PCT: f64 = 10.0;
const MEASURED_PERIODS: u32 = 20;

/// What must be so for a time.
#[derive(Clone, Copy, Debug)]
enum Rule {
    Holds,
    Never,
    Silence,
    Cycle { period: Option<Duration>, tolerance_pct: f64, jitter: Option<Duration> },
}

#[derive(Clone, Debug)]
pub struct Expectation {
    /// What starts the time, and how long that may take to come.
    after: Option<(Subject, Duration)>,
    subject: Subject,
    /// How long the subject may take to come, or its silence to begin.
    within: Option<Duration>,
    not_before: Option<Duration>,
    lasting: Option<(Rule, Duration)>,
    /// How often the subject comes, if it must keep coming.
    pace: Option<Pace>,
}

fn or_default(within: Option<Span>) -> Duration {
    within.map_or(Expect::DEFAULT_WITHIN, |within| within.0)
}

fn refuse<T>(problem: impl AsRef<str>, remedy: &str) -> Result<T, Failure> {
    Err(Failure::invalid_argument(format!("expect: {}", problem.as_ref()), remedy))
}

/// Refuses each argument that is given although the one that it belongs to is not.
fn check_companions(pairs: &[(&str, bool, &str, bool)]) -> Result<(), Failure> {
    match pairs.iter().find(|&&(_, given, _, present)| given && !present) {
        Some((key, _, needs, _)) => {
            refuse(format!("`{key}` needs {needs}"), &format!("add that, or leave out `{key}`"))
        }
        None => Ok(()),
    }
}

fn lasting(request: &Expect, subject: &Subject) -> Result<Option<(Rule, Duration)>, Failure> {
    let Expect { holds, never, silence, cycle_time, jitter, tolerance_pct, over, within, .. } =
        *request;
    let is_cycle = cycle_time.is_some() || jitter.is_some();
    let given = [holds.is_some(), never.is_some(), silence.is_some(), is_cycle];
    if given.into_iter().filter(|&is_given| is_given).count() > 1 {
        let problem = "`holds`, `never`, `silence` and `cycle_time` do not go together";
        return refuse(problem, "make an expectation of each");
    }
    check_companions(&[
        ("tolerance_pct", tolerance_pct.is_some(), "`cycle_time`", cycle_time.is_some()),
        ("over", over.is_some(), "`cycle_time` or `jitter`", is_cycle),
    ])?;
    Ok(Some(match (holds, never, silence) {
        (Some(Span(time)), ..) => (Rule::Holds, time),
        (_, Some(SpanOrImplied::Span(_)), _) if within.is_some() => {
            return refuse("`never` and `within` both give its time", "leave out `within`");
        }
        (_, Some(SpanOrImplied::Span(Span(time))), _) => (Rule::Never, time),
        (_, Some(SpanOrImplied::Implied), _) => (Rule::Never, or_default(within)),
        (.., Some(Span(time))) => (Rule::Silence, time),
        (None, None, None) if is_cycle => cycle_rule(request, subject)?,
        (None, None, None) => return Ok(None),
    }))
}

fn cycle_rule(request: &Expect, subject: &Subject) -> Result<(Rule, Duration), Failure> {
    let period = match request.cycle_time {
        Some(SpanOrImplied::Span(Span(period))) => Some(period),
        Some(SpanOrImplied::Implied) if subject.cycle_time().is_none() => {
            let problem = format!("no DBC gives {} a cycle time", subject.name());
            return refuse(problem, "give it, as in `cycle_time: 10ms`");
        }
        Some(SpanOrImplied::Implied) => subject.cycle_time(),
        None => None,
    };
    let tolerance_pct = request.tolerance_pct.unwrap_or(DEFAULT_TOLERANCE_PCT);
    if !(0.0..100.0).contains(&tolerance_pct) {
        return refuse("`tolerance_pct` is not from 0 to below 100", "10 means ±10%");
    }
    let usual = period.or(subject.cycle_time()).map(|period| period * MEASURED_PERIODS);
    let over = request.over.map(|over| over.0).or(usual).unwrap_or(Expect::DEFAULT_WITHIN);
    let jitter = request.jitter.map(|jitter| jitter.0);
    if let Some(jitter) = jitter.filter(|&jitter| jitter >= over) {
        let (jitter, over) = (Span(jitter), Span(over));
        let problem =
            format!("a `jitter` of {jitter} cannot be exceeded in the {over} that it watches");
        return refuse(problem, "give it with its unit, such as \"2ms\", or give a longer `over`");
    }
    Ok((Rule::Cycle { period, tolerance_pct, jitter }, over))
}

fn check_fit(subject: &Subject, rule: Option<Rule>) -> Result<(), Failure> {
    let example = Expect::SPEC.remedy();
    match rule {
        Some(Rule::Holds | Rule::Cycle { .. }) if subject.is_text() => {
            refuse("a port takes `within`, `never` or `silence`", "leave the other times out")
        }
        Some(Rule::Silence | Rule::Cycle { .. }) if subject.is_sampled() => {
            refuse("a channel takes `within`, `holds` or `never`", "its samples are the rig's own")
        }
        Some(Rule::Silence | Rule::Cycle { .. }) if subject.has_condition() => refuse(
            "`silence`, `cycle_time` and `jitter` look at a whole message or port",
            "leave out the values, the `data` and the `pattern`",
        ),
        None | Some(Rule::Holds | Rule::Never) if subject.lacks_condition() => {
            let needs = match subject.is_text() {
                true => "a `pattern`",
                false => "`equals`, `not_equals`, `min` or `max`",
            };
            refuse(format!("{} needs {needs}, or nothing is judged", subject.name()), &example)
        }
        _ => check_can_fail(subject, rule),
    }
}

/// Refuses values of which the signal's field can hold only such as pass.
fn check_can_fail(subject: &Subject, rule: Option<Rule>) -> Result<(), Failure> {
    let Some((accepted, signal)) = subject.accepted.as_ref().zip(subject.signal()) else {
        return Ok(());
    };
    let how_often = match rule {
        Some(Rule::Never) if accepted.takes_none_of(signal) => "never",
        Some(Rule::Holds) if accepted.takes_all_of(signal) => "always",
        // `min: 0` with a deadline is how a test waits for a signal to have any valid value.
        None if accepted.takes_all_of(signal) && accepted.reaches_beyond(signal) => "always",
        _ => return Ok(()),
    };
    let [least, most] = signal.extremes().map(Value::Float);
    refuse(
        format!("{} is {how_often} {}, so that cannot fail", subject.name(), accepted.in_words),
        &format!(
            "its bits hold {least} to {most}; give physical values that part right from wrong"
        ),
    )
}

fn pace_of(subject: &Subject, rule: Option<Rule>) -> Option<Pace> {
    match rule? {
        Rule::Holds => Some(subject.pace()),
        Rule::Never => subject.signal().map(|_| subject.pace()),
        Rule::Silence => None,
        Rule::Cycle { period, jitter, .. } => {
            let period = period.or(subject.cycle_time());
            let longest_period = period.unwrap_or_default() + jitter.unwrap_or_default();
            Some(Pace::new(period, 1).allowing(longest_period))
        }
    }
}

impl Expectation {
    /// Checks the names, and that the arguments go together.
    pub fn new(request: &Expect, rig: &RigFile) -> Result<Self, Failure> {
        Self::with_labels(request, rig, &|_, _| None)
    }

    /// As [`Self::new`], where the values of a channel may be given by their labels.
    pub fn with_labels(
        request: &Expect,
        rig: &RigFile,
        labels: Labels<'_>,
    ) -> Result<Self, Failure> {
        let mut occurrence = request.occurrence();
        if request.silence.is_some() || (request.never.is_some() && request.signal.is_none()) {
            if request.invalid == Some(true) {
                let problem = "`invalid` changes nothing here, since any frame breaks the rule";
                return refuse(problem, "leave it out");
            }
            occurrence.invalid = Some(request.message.is_some());
        }
        Self::of_subject(request, rig, Subject::new(&occurrence, rig, labels)?, labels)
    }

    /// As [`Self::new`], for a signal whose values `condition` judges. That is called once for each
    /// valid frame, in order. `words` completes "expected the signal to be …".
    pub fn with_condition(
        request: &Expect,
        rig: &RigFile,
        words: &str,
        condition: Arc<dyn Fn(Value) -> bool + Send + Sync>,
    ) -> Result<Self, Failure> {
        let mut subject = Subject::new(&request.occurrence(), rig, &|_, _| None)?;
        if subject.signal().is_none() || subject.has_condition() {
            let problem = "a function judges a `signal`, in place of `equals`, `min` and `max`";
            return refuse(problem, "give either the function or the values");
        }
        subject.accepted = Some(Accepted::by(words, condition));
        Self::of_subject(request, rig, subject, &|_, _| None)
    }

    fn of_subject(
        request: &Expect,
        rig: &RigFile,
        subject: Subject,
        labels: Labels<'_>,
    ) -> Result<Self, Failure> {
        let lasting = lasting(request, &subject)?;
        let rule = lasting.map(|(rule, _)| rule);
        check_fit(&subject, rule)?;
        let within = match rule {
            None => Some(or_default(request.within)),
            Some(Rule::Never) => None,
            Some(_) => request.within.map(|within| within.0),
        };
        // The pause after any frame would pass for it.
        if let (Some((Rule::Silence, length)), Some(_)) = (lasting, within)
            && let Some(period) = subject.cycle_time().filter(|&period| length < period)
        {
            let (name, length, period) = (subject.name(), Span(length), Span(period));
            let problem =
                format!("{name} is silent for {length} in each cycle, so that cannot fail");
            return refuse(problem, &format!("give a `silence` of several times {period}"));
        }
        let max_interval = request.max_interval.map(|interval| interval.0);
        let pace = pace_of(&subject, rule).map(|pace| pace.limited_to(max_interval));
        let comes = within.is_some() && !matches!(rule, Some(Rule::Silence));
        let arrival = "something to come `within` a time";
        let watching = "`holds`, `cycle_time`, or `never` with a signal";
        check_companions(&[
            ("not_before", request.not_before.is_some(), arrival, comes),
            ("max_interval", request.max_interval.is_some(), watching, pace.is_some()),
            ("max_interval", request.max_interval.is_some(), "frames", !subject.is_sampled()),
        ])?;
        let not_before = request.not_before.map(|time| time.0);
        if not_before.is_some() && not_before >= within {
            return refuse("`not_before` is not less than `within`", "give a longer `within`");
        }
        let after = request.after.as_deref().map(|after| {
            let subject = Subject::new(after, rig, labels)?;
            check_fit(&subject, None)?;
            Ok::<_, Failure>((subject, or_default(after.within)))
        });
        Ok(Self { after: after.transpose()?, subject, within, not_before, lasting, pace })
    }

    pub const fn subject(&self) -> &Subject {
        &self.subject
    }

    /// The subject of `after`, if there is one, and then the subject that is judged.
    pub fn subjects(&self) -> impl Iterator<Item = &Subject> {
        self.after.iter().map(|(subject, _)| subject).chain([&self.subject])
    }

    pub const fn kind(&self) -> ExpectKind {
        match self.lasting {
            None => ExpectKind::Reaches,
            Some((Rule::Holds, _)) => ExpectKind::Holds,
            Some((Rule::Never, _)) => ExpectKind::Never,
            Some((Rule::Silence, _)) => ExpectKind::Silence,
            Some((Rule::Cycle { .. }, _)) => ExpectKind::Cycle,
        }
    }

    /// Whether any frame of the message breaks it, whoever has sent that and whatever it holds.
    fn forbids_any_frame(&self) -> bool {
        self.lasting.is_some() && self.pace.is_none()
    }

    pub fn first_deadline(&self) -> Option<Duration> {
        self.after.as_ref().map(|&(_, within)| within).or(self.within)
    }

    /// A rule that only lasts looks back to its anchor, and still takes its whole time from `now`.
    pub fn start_from(&self, anchor: StartPoint, now: MonoTime) -> StartPoint {
        match self.first_deadline() {
            Some(_) => anchor,
            None => StartPoint { counts_from: now, ..anchor },
        }
    }

    /// The most time that judging can take.
    pub fn longest(&self) -> Duration {
        let after = self.after.as_ref().map(|&(_, within)| within);
        [after, self.within, self.lasting.map(|(_, time)| time)].into_iter().flatten().sum()
    }
}
