//! Running suites from this side: sorting them by who runs them, following a run, and starting the
//! Python that some of them need.

pub mod follow;
pub mod framework;
pub mod on_target;
pub mod python;
pub mod selection;
pub mod work;
