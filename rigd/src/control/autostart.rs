//! The messages that the rig file has rigd send without being asked.

use std::collections::HashSet;
use std::sync::atomic::Ordering::SeqCst;

use rigd_base::Failure;
use rigd_bus::restbus::Planner;
use rigd_frames::{CanId, Name};

use super::Control;
use crate::hw::Setup;

const TITLE: &str = "autostart";

impl Control {
    /// Starts those that are not being sent, unless the rig is stopped.
    pub fn autostart(&self, setup: &Setup) -> Result<(), Failure> {
        self.autostart_all_but(setup, &HashSet::new())
    }

    /// Those of `setup` that somebody has stopped.
    pub(super) fn halted_autostarts(&self, setup: &Setup) -> HashSet<(Name, CanId)> {
        let of_bus = |bus| {
            let planned = Planner::as_configured(&setup.file, bus).autostart();
            planned.into_iter().map(move |planned| (Name::clone(bus), planned.message.id))
        };
        let all = setup.file.can.keys().flat_map(of_bus);
        all.filter(|(bus, id)| self.restbus.running(bus, *id).is_none()).collect()
    }

    pub(super) fn autostart_all_but(
        &self,
        setup: &Setup,
        halted: &HashSet<(Name, CanId)>,
    ) -> Result<(), Failure> {
        let mut outcome = Ok(());
        for bus in setup.file.can.keys().filter(|_| !self.restbus.is_closed.load(SeqCst)) {
            let mut planned = Planner::as_configured(&setup.file, bus).autostart();
            planned.retain(|planned| {
                let id = planned.message.id;
                self.restbus.running(bus, id).is_none() && !halted.contains(&(bus.clone(), id))
            });
            self.stop_latch.unless_set(|| {
                if !planned.is_empty()
                    && let Err(failure) = self.restbus.apply(setup, bus, TITLE.to_owned(), &planned)
                {
                    log::error!("cannot start the restbus of {bus}: {failure}");
                    self.last_error.set(&failure, None, self.hw.timeline.end());
                    outcome = Err(failure);
                }
            });
        }
        outcome
    }
}
