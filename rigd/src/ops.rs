//! The handlers of the daemon's operations, and the dispatcher that finds a call's handler.

mod artifacts;
mod bus;
mod can;
mod channels;
mod debug;
mod dispatch;
mod expect;
mod export;
mod faults;
mod handler;
mod history;
mod instruments;
mod jobs;
mod lease;
mod measure;
mod on_bench;
mod processes;
mod reading;
mod report;
mod restbus;
mod runs;
mod set_trial;
mod signals;
mod status;
mod target;
mod timeline;
mod triage;
mod uart;
mod uds;

pub use self::dispatch::Dispatcher;
pub use self::export::Export;
pub use self::status::RecentTraffic;
