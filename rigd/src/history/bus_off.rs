//! Puts each bus-off in the queue of events.

use std::collections::BTreeSet;
use std::time::Duration;

use rigd_frames::{Body, Event, GapCause, MonoTime, Name, Seq};
use rigd_timeline::Timeline;

use super::History;

const LOOK_EVERY: Duration = Duration::from_millis(500);

/// The latest outages, each by its bus and its start, with its position. One is recorded when it
/// begins and again when it ends, with the same start.
pub fn recent(timeline: &Timeline) -> Vec<((Name, MonoTime), Seq)> {
    let outage = |event: &Event| match event.body {
        Body::Gap(gap) if gap.cause == GapCause::BusOff => {
            Some(((event.resource.clone(), gap.from), event.seq))
        }
        _ => None,
    };
    timeline.memory().lock().gaps().filter_map(outage).collect()
}

pub async fn follow(timeline: &Timeline, history: &History) {
    let mut told = BTreeSet::new();
    loop {
        tokio::time::sleep(LOOK_EVERY).await;
        let recent = recent(timeline);
        told.retain(|told| recent.iter().any(|(outage, _)| outage == told));
        for ((bus, from), cursor) in recent {
            if told.insert((bus.clone(), from))
                && let Err(failure) =
                    history.patiently(move |history| history.note_bus_off(None, &bus, cursor)).await
            {
                log::warn!("a bus-off is not in the queue of events: {failure}");
            }
        }
    }
}
