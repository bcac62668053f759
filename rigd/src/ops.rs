//! The handlers of the daemon's operations, and the dispatcher that finds a call's handler.

/// Implements `Answer` for operations that are one query of the history each. `$way` is `answer`,
/// or `scan` for a query that goes through much of the history.
macro_rules! answer_from_history {
    ($($operation:ident => $way:ident($query:path),)*) => {$(
        impl $crate::ops::handler::Answer for $operation {
            async fn answer(&self, call: &Call<'_>) -> Result<Self::Response, Failure> {
                call.history.$way(self, $query).await
            }
        }
    )*};
}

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
