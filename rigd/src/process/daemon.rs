//! The daemon's life from start to stop.

use std::fs;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, bail};
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use rigd_api::ops::Shortfall;
use rigd_rigfile::RigFile;
use sd_notify::NotifyState;
use tokio::signal::unix::{Signal, SignalKind, signal};

use crate::control::safe_state;
use crate::history::bus_off;
use crate::hw::{Hardware, StateFolder, discovery};
use crate::ops::Dispatcher;
use crate::process::cli::Options;
use crate::process::{parts, service};
use crate::runs::scheduler;
use crate::serve::{self, Socket};

/// In the state folder, while a daemon runs or after it has crashed: a copy of its rig file.
const IN_FORCE: &str = "rig-in-force.toml";

/// Runs until it is told to stop. With no `file`, the rig is whatever CAN interfaces are up.
pub async fn run(options: &Options, file: Option<RigFile>) -> anyhow::Result<()> {
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    let hang_up = signal(SignalKind::hangup())?;
    // The usual 1024 is too few for the most connections that are accepted.
    if let Ok((_, most)) = getrlimit(Resource::RLIMIT_NOFILE) {
        let _ = setrlimit(Resource::RLIMIT_NOFILE, most.min(8192), most);
    }
    let private = options.private.then(|| tempfile::Builder::new().prefix("rigd-").tempdir());
    let private = private.transpose().context("cannot make a temporary folder; check $TMPDIR")?;
    let (mut socket, state_path) = match &private {
        Some(folder) => {
            let state = options.state.clone().unwrap_or_else(|| folder.path().join("state"));
            (Socket::bind(&folder.path().join("rigd.sock"))?, state)
        }
        None => (
            Socket::inherited().transpose().unwrap_or_else(|| Socket::bind(&options.socket))?,
            options.state.clone().map_or_else(default_state, Ok)?,
        ),
    };
    let state = StateFolder::lock(&state_path)?;
    let discovers = file.is_none();
    let dispatcher = parts::start(file.unwrap_or_else(discovery::default_rig), state).await?;
    let Dispatcher { control, history, runs } = &*dispatcher;
    let hw = &*control.hw;

    keep_copy(options, hw, &state_path);
    let serve = async {
        check_tuning(hw)?;
        let listener = socket.listen()?;
        announce(hw, &format!("listening on {}", socket.path().display()));
        if options.private {
            writeln!(std::io::stdout(), "{}", socket.path().display())?;
        }
        tokio::select! {
            () = serve::accept_forever(listener, Arc::clone(&dispatcher)) => {}
            () = serve::dbus::serve_forever(Arc::clone(&dispatcher)), if !options.private => {}
            () = service::feed_watchdog(&hw.timeline), if !options.private => {}
            () = bus_off::follow(&hw.timeline, history) => {}
            () = scheduler::follow(runs, dispatcher.clone()) => {}
            () = safe_state::follow_leases(control) => {}
            () = keep_current(&dispatcher, options, &state_path, discovers, hang_up) => {}
            _ = end_of_input(), if options.private => {}
            _ = terminate.recv() => {}
            // Ctrl-C is for our client, which has yet to finish.
            _ = interrupt.recv(), if !options.private => {}
        }
        anyhow::Ok(())
    };
    let outcome = serve.await;
    if !options.private {
        service::notify(&[NotifyState::Stopping]);
    }
    parts::stop(&dispatcher).await;
    let _ = fs::remove_file(state_path.join(IN_FORCE));
    outcome
}

/// Puts the outputs in their safe state, unless a daemon is running on the state folder.
pub async fn apply_safe_state(options: &Options) -> anyhow::Result<()> {
    let folder = options.state.clone().map_or_else(default_state, Ok)?;
    let _lock = StateFolder::lock(&folder)?;
    let path = options.rig.as_deref().expect("the option requires it");
    let text = match fs::read_to_string(folder.join(IN_FORCE)).or_else(|_| fs::read_to_string(path))
    {
        Err(error) if options.rig_optional && error.kind() == ErrorKind::NotFound => return Ok(()),
        read => read.with_context(|| format!("cannot read the rig file {}", path.display()))?,
    };
    Ok(safe_state::apply_alone(&RigFile::parse_outputs(&text, path)?).await?)
}

/// After a crash the rig file may have been edited, and no longer name what was being driven.
fn keep_copy(options: &Options, hw: &Hardware, state: &Path) {
    let copy = state.join(IN_FORCE);
    let original = options.rig.as_ref().filter(|_| !hw.setup().devices.is_empty());
    match original.map(fs::read) {
        Some(Ok(text)) => {
            let kept = fs::write(&copy, text);
            let _ =
                kept.inspect_err(|error| log::warn!("cannot write {}: {error}", copy.display()));
        }
        _ => drop(fs::remove_file(copy)),
    }
}

/// Says that the rig is in force.
fn announce(hw: &Hardware, news: &str) {
    let file = &hw.setup().file;
    let names: Vec<&str> = file.resources().map(|(name, _)| &**name).collect();
    let status = format!("rig {} records [{}]", file.name, names.join(", "));
    log::info!("{status}: {news}");
    service::notify(&[NotifyState::Status(&status), NotifyState::Ready]);
}

/// Reloads the rig file on SIGHUP, and while there is none, takes in interfaces as they come up.
async fn keep_current(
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
                        keep_copy(options, hw, state);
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
    let (file, earlier) = (options.load_rig()?, hw.setup().file.clone());
    let has_no_file = file.is_none();
    let found_so_far = discovers.then(|| earlier.clone());
    parts::change_to(dispatcher, file.or(found_so_far).unwrap_or_else(discovery::default_rig))
        .await;
    // Only opening the devices shows this, and the next start would fail on it.
    if let Err(unmet) = check_tuning(hw) {
        parts::change_to(dispatcher, earlier).await;
        return Err(unmet);
    }
    Ok(has_no_file)
}

async fn end_of_input() -> std::io::Result<u64> {
    tokio::io::copy(&mut tokio::io::stdin(), &mut tokio::io::sink()).await
}

fn default_state() -> anyhow::Result<PathBuf> {
    if nix::unistd::geteuid().is_root() {
        return Ok("/var/lib/rigd".into());
    }
    rigd_base::folders::state().context("there is no home folder; name a state folder with --state")
}

fn check_tuning(hw: &Hardware) -> anyhow::Result<()> {
    let setup = hw.setup();
    for Shortfall { resource, tuning, what, remedy } in setup.shortfalls() {
        if setup.file.realtime.require.contains(&tuning) {
            bail!("the rig file requires {tuning}, but on {resource} {what}; {remedy}");
        }
        log::warn!(resource = &*resource; "{resource}: {what}; {remedy}");
    }
    Ok(())
}
