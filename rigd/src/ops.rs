//! The handlers of the daemon's operations, and the dispatcher that finds a call's handler.

/// Implements `Answer` for operations whose whole work is one future of another part.
macro_rules! answers {
    (|$request:ident, $call:ident| $($operation:ident => $work:expr,)*) => {$(
        impl Answer for $operation {
            async fn answer(&self, $call: &Call<'_>) -> Outcome<Self> {
                let $request = self;
                $work.await
            }
        }
    )*};
}

/// Implements `Govern` for operations that are always allowed, and whose whole work is one future.
macro_rules! governs {
    (|$request:ident, $call:ident| $($operation:ident => $work:expr,)*) => {$(
        impl Govern for $operation {
            async fn govern(&self, $call: &Call<'_>, audit: Audit<'_>) -> Outcome<Self> {
                let $request = self;
                audit.around($work).await
            }
        }
    )*};
}

mod bench_state;
mod bus;
mod can;
mod channels;
mod debug;
mod describe;
mod dispatch;
mod export;
mod handler;
mod history;
mod instruments;
mod jobs;
mod lease;
mod live_bench;
mod past;
mod prelude;
mod processes;
mod runs;
mod samples;
mod set_trial;
mod signals;
mod status;
mod steps;
mod target;
mod target_tests;
mod timeline;
mod triage;
mod uart;

pub use self::dispatch::Dispatcher;
pub use self::export::Export;
pub use self::live_bench::query_of;
pub use self::status::RecentTraffic;
