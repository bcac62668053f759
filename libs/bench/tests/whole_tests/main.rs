//! The steps of a test against naive models of the rules that need a bench: sources that stall,
//! signs of life, the rig's own faults, and questions about the past. Times are in milliseconds.

mod blame;
mod past;
mod scripted;
mod stalls;

use proptest::test_runner::{Config, RngSeed};

fn seeded() -> Config {
    Config {
        cases: 2000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    }
}
