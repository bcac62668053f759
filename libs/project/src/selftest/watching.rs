//! Reading what a part of the test has put on the timeline.

use std::time::Duration;

use rigd_api::stream::{Follow, Start};
use rigd_base::Failure;
use rigd_client::Bench;
use rigd_client::feed::Feed;
use rigd_frames::{Body, Event, Name, Seq};

/// What has not come after this long with no news is lost.
const QUIET: Duration = Duration::from_secs(2);
/// A device that keeps talking must not keep the test going.
const MOST_ROUNDS: usize = 5;

/// The events of `resources` from `cursor` on, until they are `complete` or no more come.
pub async fn events_from(
    bench: &Bench,
    resources: &[Name],
    mut cursor: Seq,
    complete: impl Fn(&[Event]) -> bool,
) -> Result<Vec<Event>, Failure> {
    let mut events = Vec::new();
    for round in 0..MOST_ROUNDS {
        // The first round takes all that has happened, so that `complete` sees all that was sent.
        let duration = Some(if round == 0 { Duration::ZERO } else { QUIET });
        let follow =
            Follow { resources: resources.to_vec(), start: Start::Cursor(cursor), duration };
        let (mut feed, before) = (Feed::start(bench, follow, None).await?, events.len());
        while let Some(batch) = feed.next().await? {
            events.extend(batch);
            if round > 0 && complete(&events) {
                break;
            }
        }
        if complete(&events) || (round > 0 && events.len() == before) {
            break;
        }
        cursor = feed.cursor();
    }
    Ok(events)
}

/// An outage is on the timeline twice, and counts once.
pub fn gaps_in(events: &[Event], resources: &[&Name]) -> u64 {
    let is_gap = |event: &&Event| {
        matches!(event.body, Body::Gap(gap) if gap.to.is_none() || !gap.cause.is_outage())
            && resources.iter().any(|resource| event.concerns(resource))
    };
    events.iter().filter(is_gap).count() as u64
}
