//! Who may drive the rig and what is being driven: the lease, jobs, the safe state and the audit trail.

pub(crate) mod anchors;
pub(crate) mod audit;
pub(crate) mod jobs;
pub(crate) mod lease;
pub(crate) mod processes;
pub(crate) mod restbus;
pub(crate) mod safe_state;
pub(crate) mod trial;
pub(crate) mod trigger;
