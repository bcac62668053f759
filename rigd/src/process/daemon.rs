//! The daemon's life from start to stop.

use std::io::Write;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use rigd_rigfile::RigFile;
use sd_notify::NotifyState;
use tokio::signal::unix::{SignalKind, signal};

use crate::control::safe_state;
use crate::history::bus_off;
use crate::hw::discovery;
use crate::ops::Dispatcher;
use crate::process::cli::Options;
use crate::process::reload::{announce, check_tuning, keep_current};
use crate::process::{memory, panics, parts, recovery, service};
use crate::runs::scheduler;
use crate::serve::{self, Socket};

/// Runs until it is told to stop. With no `file`, the rig is whatever CAN interfaces are up.
pub async fn run(options: &Options, file: Option<RigFile>) -> anyhow::Result<()> {
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    let hang_up = signal(SignalKind::hangup())?;
    let private = options.private.then(|| tempfile::Builder::new().prefix("rigd-").tempdir());
    let private = private.transpose().context("cannot make a temporary folder; check $TMPDIR")?;
    let (mut socket, state_path) = match &private {
        Some(folder) => {
            let state = options.state.clone().unwrap_or_else(|| folder.path().join("state"));
            (Socket::bind(&folder.path().join("rigd.sock"))?, state)
        }
        None => (
            Socket::inherited().transpose().unwrap_or_else(|| Socket::bind(&options.socket))?,
            options.state_folder()?,
        ),
    };
    let discovers = file.is_none();
    let file = file.unwrap_or_else(discovery::default_rig);
    let state = recovery::lock_state_folder(&state_path, &file).await?;
    let dispatcher = parts::start(file, state, recovery::stop_files(options, &state_path)).await?;
    let Dispatcher { control, history, runs } = &*dispatcher;
    let hw = &*control.hw;

    recovery::keep_copy(options, hw, &state_path).await;
    control.processes.set_socket(socket.path());
    let serve = async {
        check_tuning(hw)?;
        let listener = socket.listen()?;
        announce(hw, &format!("listening on {}", socket.path().display()));
        if options.private {
            writeln!(std::io::stdout(), "{}", socket.path().display())?;
        }
        tokio::spawn(unmap_startup_code());
        tokio::select! {
            () = serve::accept_forever(listener, Arc::clone(&dispatcher)) => {}
            () = serve::dbus::serve_forever(Arc::clone(&dispatcher)), if !options.private => {}
            () = service::feed_watchdog(&hw.timeline), if !options.private => {}
            () = bus_off::follow(&hw.timeline, history) => {}
            () = scheduler::follow(runs, dispatcher.clone()) => {}
            () = safe_state::follow_leases(control) => {}
            () = panics::follow(&dispatcher) => {}
            () = memory::follow(hw) => {}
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
    // If this fails, the copy stays for `--safe-state` to try again.
    parts::stop(&dispatcher).await?;
    recovery::remove_copy(options, &state_path).await;
    outcome
}

/// Most of the code that runs at the start never runs again, and the kernel evicts mapped code last.
async fn unmap_startup_code() {
    // D-Bus and the history start in the background.
    tokio::time::sleep(Duration::from_secs(3)).await;
    rt_core::unmap_program_pages();
}

async fn end_of_input() -> std::io::Result<u64> {
    tokio::io::copy(&mut tokio::io::stdin(), &mut tokio::io::sink()).await
}
