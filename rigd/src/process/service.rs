//! What systemd expects of a service. Outside systemd, all of it does nothing.

mod logging;

use rigd_timeline::Timeline;
use sd_notify::NotifyState;

pub use self::logging::start_logging;

pub fn notify(states: &[NotifyState<'_>]) {
    if let Err(error) = sd_notify::notify(states) {
        log::warn!("cannot notify systemd: {error}");
    }
}

/// Feeds the watchdog only while the timeline's "complete up to" mark moves. That takes every
/// receive thread and the pump, and this task shows that clients are served.
pub async fn feed_watchdog(timeline: &Timeline) {
    let Some(limit) = sd_notify::watchdog_enabled() else { return std::future::pending().await };
    let mut fed_at = None;
    loop {
        let complete = Some(timeline.extent().1);
        if std::mem::replace(&mut fed_at, complete) != complete {
            notify(&[NotifyState::Watchdog]);
        }
        tokio::time::sleep(limit / 4).await;
    }
}
