//! Puts each bus-off in the queue of events.

use std::collections::BTreeSet;
use std::time::Duration;

use rigd_frames::{Body, Event, GapCause};
use rigd_timeline::Timeline;

use super::History;

const LOOK_EVERY: Duration = Duration::from_millis(500);

pub async fn follow(timeline: &Timeline, history: &History) {
    let mut told = BTreeSet::new();
    loop {
        tokio::time::sleep(LOOK_EVERY).await;
        // An outage is recorded when it begins and again when it ends, with the same start.
        let outage = |event: &Event| match event.body {
            Body::Gap(gap) if gap.cause == GapCause::BusOff => {
                Some(((event.resource.clone(), gap.from), event.seq))
            }
            _ => None,
        };
        let recent = Vec::from_iter(timeline.memory().lock().gaps().filter_map(outage));
        told.retain(|told| recent.iter().any(|(outage, _)| outage == told));
        for ((bus, from), cursor) in recent {
            if told.insert((bus.clone(), from))
                && let Err(failure) =
                    history.patiently(move |history| history.note_bus_off(&bus, cursor)).await
            {
                log::warn!("a bus-off is not in the queue of events: {failure}");
            }
        }
    }
}
