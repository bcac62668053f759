//! What systemd expects of a service. Outside systemd, all of it does nothing.

use log::LevelFilter;
use rigd_timeline::Timeline;
use sd_notify::NotifyState;
use systemd_journal_logger::{JournalLog, connected_to_journal};

/// Logs to the journal, with fields, if that is where stderr leads; else to stderr.
pub fn start_logging(quiet: bool) {
    let named = std::env::var("RIGD_LOG").ok().and_then(|level| level.parse().ok());
    let level = named.unwrap_or(if quiet { LevelFilter::Error } else { LevelFilter::Info });
    match connected_to_journal().then(JournalLog::new) {
        Some(Ok(journal)) => {
            let _ = journal.with_syslog_identifier("rigd".to_owned()).install();
            log::set_max_level(level);
        }
        _ => env_logger::Builder::new()
            .filter_level(level.min(LevelFilter::Warn))
            .filter_module("rigd", level)
            .format_target(false)
            .format_key_values(env_logger::fmt::hidden_kv_format)
            .init(),
    }
}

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
