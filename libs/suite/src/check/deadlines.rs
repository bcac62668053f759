//! Refusing the times that a test's own time limit would cut short.

use std::time::Duration;

use rigd_api::ops::{Expect, Request, SpanOrImplied};
use rigd_base::values::Span;
use serde::Deserialize;

use crate::manifest::Problems;
use crate::plan::{Action, Place, Step, Test};

/// The times that a step was written with. Those that it has by default do not count.
#[derive(Default)]
struct Times {
    /// It takes this long even if the device does all at once.
    least: Duration,
    /// It gives the device this long.
    most: Duration,
}

fn of_expectation(expect: &Expect) -> Times {
    let time = |span: Option<Span>| span.unwrap_or_default().0;
    let never = match expect.never {
        Some(SpanOrImplied::Span(span)) => Some(span),
        _ => None,
    };
    let lasting = time(expect.holds.or(expect.silence).or(expect.over).or(never));
    let waits = time(expect.within) + time(expect.after.as_ref().and_then(|after| after.within));
    let past = time(expect.since);
    // With `within`, the time may have begun during an earlier step.
    let least = if waits.is_zero() && expect.cursor.is_none() { lasting } else { Duration::ZERO };
    Times { least: least.saturating_sub(past), most: (waits + lasting).saturating_sub(past) }
}

fn times_of(step: &Step) -> Times {
    let request = match &step.action {
        Action::Sleep(time) => return Times { least: *time, most: *time },
        Action::Python(_) => return Times::default(),
        Action::Call(request) => &**request,
    };
    match request {
        Request::Expect(expect) => of_expectation(expect),
        // A measurement waits for no deadline, and a flash is never cut short.
        Request::Measure(_) => Times::default(),
        _ if !request.judges() || request.spec().uninterruptible => Times::default(),
        _ => {
            let arguments = request.to_arguments();
            let times = ["wait", "within", "timeout", "duration"].into_iter();
            let times = times.filter_map(|key| Span::deserialize(&arguments[key]).ok());
            Times { least: Duration::ZERO, most: times.max().unwrap_or_default().0 }
        }
    }
}

/// `id` and `place` are those of the test as it was declared.
pub(super) fn check(test: &Test, id: &str, place: &Place, mistakes: &mut Problems) {
    let mut within = |key: &str, limit: Duration, steps: &mut dyn Iterator<Item = &Step>| {
        let (mut total, mut is_told) = (Duration::ZERO, false);
        for step in steps {
            let Times { least, most } = times_of(step);
            total += least;
            if most > limit {
                is_told = true;
                let problem = format!(
                    "this step may take {}, and the `{key}` of the test {id} is {}; raise that, or \
                     shorten this: a bare number is seconds",
                    Span(most),
                    Span(limit)
                );
                mistakes.add(&step.place, problem);
            }
        }
        if total > limit && !is_told {
            let (total, limit) = (Span(total), Span(limit));
            let problem =
                format!("the test {id} takes at least {total}, and its `{key}` is {limit}");
            mistakes.add(place, problem);
        }
    };
    within("timeout", test.timeout, &mut test.faults.iter().chain(&test.steps));
    within("setup_timeout", test.setup_timeout, &mut test.setup.iter());
    // Each step that cleans up has the whole time to itself.
    for step in test.on_failure.iter().chain(&test.teardown) {
        within("setup_timeout", test.setup_timeout, &mut std::iter::once(step));
    }
}
