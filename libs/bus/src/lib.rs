//! All that the rig sends on a CAN bus (the restbus and its faults, replays and loads), and the
//! audit and statistics of what a bus has carried. Nothing here waits or reads a clock: it is told
//! the time.

pub mod audit;
pub mod counters;
pub mod cyclic;
pub mod echoes;
pub mod fault;
pub mod gateway;
mod latency;
pub mod learn;
pub mod load;
pub mod log;
mod refusal;
pub mod replay;
pub mod restbus;
pub mod stats;
mod time_text;
pub mod wave;
