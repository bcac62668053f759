//! Limits, sweeps and the verdict on a measured value. `docs/reference/limits-and-specifications.md` has the rules.

mod bands;
mod bounds;
mod criterion;
mod limit;
mod measurement;
mod numbers;
mod product;
mod reading;
mod request;
pub mod sweep;
mod table;
mod units;
mod verdict;

pub use bands::check_when;
pub use criterion::Criterion;
pub use limit::*;
pub use measurement::*;
pub use numbers::tidy;
pub use product::*;
pub use reading::{Quantity, Reading};
pub use request::Measure;
pub use units::same_unit;
pub use verdict::judge;
