//! Who may drive the rig and what is being driven: the lease, jobs, the safe state and the audit trail.

pub(crate) mod audit;
mod autostart;
pub(crate) mod caller;
mod ecu_turns;
pub(crate) mod exercised;
pub(crate) mod jobs;
pub(crate) mod lease;
mod lifecycle;
mod places;
pub(crate) mod processes;
pub(crate) mod restbus;
pub(crate) mod safe_state;
pub(crate) mod stop;
pub(crate) mod trial;
pub(crate) mod trigger;

use std::sync::Arc;

use rigd_api::ops::LeaseToken;
use rigd_judge::anchors::{Anchors, Pace};
use rigd_judge::start::StartPoint;

use self::audit::ErrorSlot;
use self::ecu_turns::EcuTurns;
use self::exercised::Exercised;
use self::jobs::Jobs;
use self::lease::Leases;
use self::places::Places;
use self::processes::Processes;
use self::restbus::Restbus;
use self::stop::StopLatch;
use self::trial::Trials;
use self::trigger::Triggers;
use crate::hw::Hardware;

/// The parts that drive the hardware. Each is handed what it needs, and none knows this struct.
pub struct Control {
    pub hw: Arc<Hardware>,
    pub leases: Leases,
    pub stop_latch: StopLatch,
    pub exercised: Exercised,
    pub jobs: Jobs,
    pub restbus: Arc<Restbus>,
    pub processes: Arc<Processes>,
    pub triggers: Arc<Triggers>,
    pub trials: Trials,
    pub places: Places,
    pub ecu_turns: EcuTurns,
    pub last_error: ErrorSlot,
}

impl Control {
    /// The place on the timeline of whoever holds the lease of `token`.
    pub fn anchors_of(&self, token: &LeaseToken) -> Arc<Anchors> {
        self.places.of_lease(&self.leases, token)
    }

    /// The position and the time that stand for now. No later event lies before that position.
    pub fn present(&self) -> StartPoint {
        StartPoint::at(self.hw.timeline.end(), self.hw.timeline.clock.now())
    }

    /// A test begins now under the lease of `token`.
    pub fn begin_test(&self, token: &LeaseToken, pace: Pace) {
        // Sends that were lost before it are then not held against its failure.
        self.restbus.report_all();
        self.anchors_of(token).begin_test(self.present(), pace);
    }
}
