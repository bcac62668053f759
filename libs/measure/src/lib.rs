//! Limits, sweeps and the verdict on a measured value. `docs/measuring.md` has the rules.

mod bands;
mod bounds;
mod numbers;
pub mod sweep;
mod units;
mod verdict;

pub use bands::check_when;
pub use numbers::tidy;
pub use units::same_unit;
pub use verdict::{Criterion, Reading, judge};
