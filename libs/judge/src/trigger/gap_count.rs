//! Counting gaps. An outage is on the timeline twice, when it begins and when it ends.

use rigd_frames::{Body, Event, GapCause, MonoTime, Name};

#[derive(Default)]
pub struct GapCount {
    outages: Vec<(Name, GapCause, MonoTime)>,
}

impl GapCount {
    /// Whether `event` is a gap that was not seen before.
    pub fn is_new(&mut self, event: &Event) -> bool {
        let Body::Gap(gap) = &event.body else { return false };
        let outage = (event.resource.clone(), gap.cause, gap.from);
        let known = self.outages.extract_if(.., |other| *other == outage).count() > 0;
        self.outages.extend(gap.to.is_none().then_some(outage));
        !known
    }
}
