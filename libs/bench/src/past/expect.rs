//! An expectation that is judged by what has been recorded alone.

use std::ops::ControlFlow;

use rigd_api::moment::Bounds;
use rigd_api::ops::{Expect, Judgement};
use rigd_base::{ErrorType, Failure};
use rigd_frames::{Event, Selection};
use rigd_judge::expect::{Expectation, Judge};
use rigd_judge::start::StartPoint;

use super::source::Source;

pub async fn expect(
    request: &Expect,
    Source { past, rig, .. }: &Source<'_>,
) -> Result<Judgement, Failure> {
    let expectation = Expectation::new(request, rig)?;
    let resources = Vec::from_iter(expectation.subjects().map(|it| it.resource.clone()));
    let stretch = past.locate(Bounds { from: request.from, to: None }, None, &resources).await?;
    let (from, unknown) = (stretch.from, |summary| {
        Failure::new(ErrorType::Inconclusive, summary, "judge a time that lies within the log")
    });
    if stretch.asked_from.is_some() {
        return Err(unknown(format!(
            "cannot judge, since the log begins at {}",
            past.in_words(from)
        )));
    }
    let mut judge = Judge::new(expectation, StartPoint::at(from.seq, from.time), &[]);
    let mut show = |event: &Event| {
        if event.seq < from.seq && !stretch.has_gap(event) {
            judge.recall(event);
        } else {
            judge.observe(event);
        }
        if judge.is_final() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    };
    // An outage that has not ended may have begun at any time.
    past.read(Selection::of(&resources), &stretch, std::time::Duration::MAX, &mut show).await?;
    judge.pass_time(stretch.to.time);
    if !judge.has_ended() {
        return Err(unknown(format!(
            "cannot judge, since the log ends at {}",
            past.in_words(stretch.to)
        )));
    }
    judge.finish(from.wall_offset).outcome()
}
