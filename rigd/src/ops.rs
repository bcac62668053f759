//! The handlers of the daemon's operations, and the dispatcher that finds a call's handler.

mod artifacts;
mod bus;
mod can;
mod channels;
mod debug;
mod dispatch;
mod export;
mod handler;
mod history;
mod instruments;
mod jobs;
mod lease;
mod live_bench;
mod processes;
mod report;
mod runs;
mod samples;
mod set_trial;
mod signals;
mod status;
mod target;
mod timeline;
mod triage;
mod uart;

pub use self::dispatch::Dispatcher;
pub use self::export::Export;
pub use self::status::RecentTraffic;
