//! What a panic does to the daemon.

use std::sync::LazyLock;

use rigd_base::Failure;
use rigd_base::work::panics::{failure_of, is_contained};
use tokio::sync::watch;

use crate::control::safe_state;
use crate::ops::Dispatcher;

const WHY: &str = "rigd met a bug of its own";

/// The latest panic that was contained. The hook reports it, because the work that has panicked may
/// have nobody waiting for it any more.
static LATEST: LazyLock<watch::Sender<Option<Failure>>> = LazyLock::new(watch::Sender::default);

/// A panic in a call, a job, a run or a probe fails only that. Any other ends the daemon, which
/// would otherwise go on without one of its threads, and report a dead bus as a silent one.
pub fn set_hook() {
    let report = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        if !is_contained() {
            report(panic);
            log::logger().flush();
            std::process::abort();
        }
        log::error!("{panic}");
        LATEST.send_replace(Some(failure_of(panic.payload())));
    }));
}

/// Makes the rig safe after each contained panic, for ever. Nobody knows what was left half done.
pub async fn follow(Dispatcher { control, runs, .. }: &Dispatcher) {
    let mut panics = LATEST.subscribe();
    while panics.changed().await.is_ok() {
        let Some(failure) = panics.borrow_and_update().clone() else { continue };
        control.last_error.set(&failure, None, control.hw.timeline.end());
        runs.abort_all(WHY);
        // The holder must not go on as if what it has set were still there.
        control.leases.end(&format!("ended because {WHY}"));
        let _ = safe_state::recorded(control, WHY, safe_state::force(control)).await;
    }
}
