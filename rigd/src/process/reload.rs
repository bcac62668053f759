//! Keeping the rig in force up to date with its file, and telling systemd and the log of it.

use std::path::Path;

use anyhow::bail;
use rigd_api::ops::Shortfall;
use sd_notify::NotifyState;
use tokio::signal::unix::Signal;

use crate::hw::{Hardware, discovery, off_thread};
use crate::ops::Dispatcher;
use crate::process::cli::Options;
use crate::process::{parts, recovery, service};

/// Reloads the rig file on SIGHUP, and while there is none, takes in interfaces as they come up.
pub async fn keep_current(
    dispatcher: &Dispatcher,
    options: &Options,
    state: &Path,
    mut discovers: bool,
    mut hang_up: Signal,
) {
    let hw = &*dispatcher.control.hw;
    let mut interfaces = discovery::Interfaces::default();
    loop {
        tokio::select! {
            file = interfaces.grown_from(hw), if discovers => {
                parts::change_to(dispatcher, file).await;
                announce(hw, "an interface came up");
            }
            _ = hang_up.recv() => {
                let now = NotifyState::monotonic_usec_now().ok();
                service::notify(&Vec::from_iter([NotifyState::Reloading].into_iter().chain(now)));
                match reload(dispatcher, options, discovers).await {
                    Ok(has_no_file) => {
                        discovers = has_no_file;
                        recovery::keep_copy(options, hw, state).await;
                        announce(hw, "reloaded");
                    }
                    Err(error) => {
                        log::error!("{error}");
                        announce(hw, "not reloaded, the earlier rig file stays in force");
                    }
                }
            }
        }
    }
}

/// Returns whether there is no rig file now.
async fn reload(
    dispatcher: &Dispatcher,
    options: &Options,
    discovers: bool,
) -> anyhow::Result<bool> {
    let hw = &*dispatcher.control.hw;
    let options = options.clone();
    let file = off_thread(move || options.load_rig()).await?;
    let earlier = hw.setup().file.clone();
    let has_no_file = file.is_none();
    let found_so_far = discovers.then(|| earlier.clone());
    let file = file.or(found_so_far).unwrap_or_else(discovery::default_rig);
    parts::change_to(dispatcher, file).await;
    // Only opening the devices shows this, and the next start would fail on it.
    if let Err(unmet) = check_tuning(hw) {
        parts::change_to(dispatcher, earlier).await;
        return Err(unmet);
    }
    Ok(has_no_file)
}

/// Says that the rig is in force.
pub fn announce(hw: &Hardware, news: &str) {
    let file = &hw.setup().file;
    let names: Vec<&str> = file.resources().map(|(name, _)| &**name).collect();
    let status = format!("rig {} records [{}]", file.name, names.join(", "));
    log::info!("{status}: {news}");
    service::notify(&[NotifyState::Status(&status), NotifyState::Ready]);
}

/// Warns of what the system has withheld, and fails if the rig file requires any of it.
pub fn check_tuning(hw: &Hardware) -> anyhow::Result<()> {
    let setup = hw.setup();
    for Shortfall { resource, tuning, what, remedy } in setup.shortfalls() {
        if setup.file.realtime.require.contains(&tuning) {
            bail!("the rig file requires {tuning}, but on {resource} {what}; {remedy}");
        }
        log::warn!(resource = &*resource; "{resource}: {what}; {remedy}");
    }
    Ok(())
}
