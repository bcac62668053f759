//! Says of a missed deadline when the value did come, if that was before the test ended.

use std::time::Duration;

use rigd_api::ops::{Expect, Judgement, Request};
use rigd_api::runs::StepResult;
use rigd_base::values::Span;
use serde::Deserialize;

use crate::executor::{Executor, Limit};

/// The search ends by itself, since all that it looks at is in the past.
const TIMEOUT: Duration = Duration::from_secs(10);

/// An expectation of the same thing, from the deadline until `end`, in seconds since the epoch.
fn after_the_deadline(step: &StepResult, missed: &Judgement, end: f64) -> Option<Request> {
    let rest = Duration::try_from_secs_f64(end - missed.until).ok()?;
    let rest =
        Some(Duration::from_millis(rest.as_millis() as u64)).filter(|rest| !rest.is_zero())?;
    let occurrence = serde_json::to_value(Expect::deserialize(&step.arguments).ok()?.occurrence());
    let mut arguments = occurrence.ok()?;
    arguments["within"] = Span(rest).to_string().into();
    arguments["cursor"] = missed.cursor.0.into();
    Request::parse(&step.tool, arguments).ok()
}

/// Adds that to the first of `steps` that has missed its deadline, and to its entry in `errors`.
/// `now` is the executor's time in seconds since the Unix epoch.
pub async fn note_lateness(
    executor: &mut dyn Executor<'_>,
    steps: &mut [StepResult],
    errors: &mut [String],
    now: f64,
) -> Option<()> {
    let has_missed =
        |judgement: &Judgement| judgement.deadline_missed && judgement.came_after.is_none();
    let step = steps.iter_mut().find(|step| step.judgement.as_deref().is_some_and(has_missed))?;
    let request = after_the_deadline(step, step.judgement.as_deref()?, now)?;
    let limit = Limit { deadline: executor.now() + TIMEOUT, cancellable: true };
    let late: Judgement = executor.call(&request, limit).await.ok()?.parse().ok()?;
    let missed = step.judgement.as_mut()?;
    missed.add_lateness(Duration::try_from_secs_f64(late.from + late.elapsed? - missed.from).ok()?);
    for error in errors {
        *error = error.replacen(&step.summary, &missed.summary, 1);
    }
    step.summary.clone_from(&missed.summary);
    Some(())
}
