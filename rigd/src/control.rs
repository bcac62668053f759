//! Who may drive the rig and what is being driven: the lease, jobs, the safe state and the audit trail.

pub(crate) mod audit;
pub(crate) mod caller;
mod ecu_turns;
pub(crate) mod exercised;
pub(crate) mod jobs;
pub(crate) mod lease;
mod lifecycle;
pub(crate) mod processes;
pub(crate) mod restbus;
pub(crate) mod safe_state;
pub(crate) mod stop;
pub(crate) mod trial;
pub(crate) mod trigger;

use std::sync::Arc;

use rigd_judge::anchors::Anchors;

use self::audit::ErrorSlot;
use self::ecu_turns::EcuTurns;
use self::exercised::Exercised;
use self::jobs::Jobs;
use self::lease::Leases;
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
    pub anchors: Anchors,
    pub ecu_turns: EcuTurns,
    pub last_error: ErrorSlot,
}
