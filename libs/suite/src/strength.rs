//! Which mutations to try on a suite, by what its baseline really asserted, and how it fared.
//! `docs/guides/verify-and-generate.md` has the rules.

mod asserted;
mod planning;
mod scoring;

pub use self::planning::{Circumstances, plan};
pub use self::scoring::{Trial, abridged, report};
