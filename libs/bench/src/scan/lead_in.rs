//! Reading the events just before the time that is judged. They show how often a message comes,
//! who sends it, and where its counter stands.

use std::time::Duration;

use rigd_api::stream::Start;
use rigd_base::Failure;
use rigd_frames::{Event, MonoTime, Seq};

use crate::timeline::TimelineView;

/// Shows `recall` the events before `cursor`, from `length` before `time` on.
pub async fn lead_in(
    timeline: &dyn TimelineView,
    cursor: Seq,
    time: MonoTime,
    length: Duration,
    recall: &mut (dyn FnMut(&Event) + Send),
) -> Result<(), Failure> {
    if length.is_zero() {
        return Ok(());
    }
    let first = timeline.position_at((time - length).max(timeline.started()), cursor).await?;
    let mut reader = timeline.reader(Start::Cursor(first), timeline.end()).await?;
    while let Some(batch) = reader.next(cursor).await? {
        batch.iter().filter(|event| event.seq < cursor).for_each(&mut *recall);
    }
    Ok(())
}
