//! The commands that watch and record.

pub mod capture;
pub mod console;
pub mod plot;
pub mod signals;
pub mod status;
pub mod triggers;
pub mod watch;
