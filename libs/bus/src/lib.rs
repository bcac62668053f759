//! Replaying, loading and auditing a CAN bus. Nothing here waits or reads a clock: it is told the time.

pub mod audit;
pub mod cyclic;
pub mod fault;
mod latency;
pub mod load;
pub mod log;
pub mod outbox;
pub mod protect;
pub mod replay;
pub mod restbus;
pub mod wave;

use std::time::Duration;

/// A short time for a sentence, to three or four digits.
fn shown(time: Duration) -> String {
    match time.as_secs_f64() {
        seconds if seconds >= 1.0 => format!("{seconds:.2} s"),
        seconds if seconds >= 0.01 => format!("{:.1} ms", seconds * 1e3),
        seconds => format!("{:.3} ms", seconds * 1e3),
    }
}
