//! The steps of a test against naive models of the rules that need a bench: sources that stall,
//! signs of life, and the rig's own faults. Times are in milliseconds.

mod blame;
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
