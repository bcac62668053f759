//! `can_load`.

use rigd_api::ops::{CanLoad, Loaded};
use rigd_api::view::GapView;
use rigd_bus::echoes::{DEFAULT_MAX_LATE, usable};
use rigd_bus::load::Meter;
use tokio_util::sync::CancellationToken;

use super::paced::{LOOK, Paced, Pacer, with_report};
use crate::ops::prelude::*;

/// One gap decides the verdict, and the result shows some more.
const MOST_GAPS: usize = 100;

impl Drive for CanLoad {
    async fn drive(&self, call: &Call<'_>, permit: &Permit<'_>) -> Result<Loaded, Failure> {
        let (name, bus) = (&self.bus, call.setup.bus(&self.bus)?);
        let mut meter = Meter::new(self, &usable(bus.driver.link())?)?.checking(&call.setup.file);
        let schedule = meter.schedule;
        let feed = move |pacer: &mut Pacer| {
            let mut sends = schedule.times().map(|time| pacer.send(time, &schedule.frame));
            sends.find(|sent| sent != &Ok(true)).transpose().map(drop)
        };
        let (timeline, clock) = (LiveBench::reading(call), call.hw.timeline.clock.clone());
        let never = CancellationToken::new();
        let mut paced =
            Paced::start(&timeline, clock, (name, bus), DEFAULT_MAX_LATE, never, feed).await?;
        let mut gaps: Vec<Event> = Vec::new();
        let outcome = async {
            loop {
                tokio::time::sleep(LOOK).await;
                permit.still_holds()?;
                let looking = paced.look(|event, ours| {
                    meter.saw(event, ours);
                    if matches!(event.body, Body::Gap(_)) && gaps.len() < MOST_GAPS {
                        gaps.push(event.clone());
                    }
                });
                let looked = looking.await?;
                if looked.done && !meter.waits(looked.until) {
                    return Ok(());
                }
            }
        };
        let outcome = outcome.await;
        let (loaded, verdict) = meter.finish(&paced.close(), GapView::all_in(&gaps), permit.cursor);
        match outcome.and(verdict) {
            Ok(()) => Ok(loaded),
            Err(failure) => Err(with_report(failure, &loaded.summary, &loaded)),
        }
    }
}
