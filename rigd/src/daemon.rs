//! The daemon's life from start to stop.

use std::io::Write;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, bail};
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use rigd_api::ops::Shortfall;
use rigd_api::rig::RigFile;
use tokio::signal::unix::{SignalKind, signal};

use crate::cli::Options;
use crate::discovery;
use crate::rig::Rig;
use crate::serve::{self, SocketFile};
use crate::state::StateFolder;

/// Runs until it is told to stop. With no `file`, the rig is whatever CAN interfaces are up.
pub async fn run(options: &Options, file: Option<RigFile>) -> anyhow::Result<()> {
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    // The usual 1024 is too few for the most connections that are accepted.
    if let Ok((_, most)) = getrlimit(Resource::RLIMIT_NOFILE) {
        let _ = setrlimit(Resource::RLIMIT_NOFILE, most.min(8192), most);
    }
    let private = options.private.then(|| tempfile::Builder::new().prefix("rigd-").tempdir());
    let private = private.transpose().context("cannot make a temporary folder; check $TMPDIR")?;
    let (socket_path, state_path) = match &private {
        Some(folder) => (folder.path().join("rigd.sock"), folder.path().join("state")),
        None => (options.socket.clone(), options.state.clone().map_or_else(default_state, Ok)?),
    };
    let mut socket = SocketFile::bind(&socket_path)?;
    let state = StateFolder::lock(&state_path)?;
    let discovers = file.is_none();
    let rig = Rig::start(file.unwrap_or_else(discovery::default_rig), state).await?;

    let serve = async {
        check_tuning(&rig)?;
        let listener = socket.listen()?;
        let file = &rig.setup().file;
        let names: Vec<&str> = file.resources().map(|(name, _)| &**name).collect();
        log::info!(
            "rig {} with [{}] is listening on {}",
            file.name,
            names.join(", "),
            socket_path.display()
        );
        if options.private {
            writeln!(std::io::stdout(), "{}", socket_path.display())?;
        }
        tokio::select! {
            () = serve::accept_forever(listener, Arc::clone(&rig)) => {}
            () = discovery::follow_interfaces(Arc::clone(&rig)), if discovers => {}
            _ = end_of_input(), if options.private => {}
            _ = terminate.recv() => {}
            // Ctrl-C reaches the whole process group, and our client has yet to finish.
            _ = interrupt.recv(), if !options.private => {}
        }
        anyhow::Ok(())
    };
    let outcome = serve.await;
    rig.stop();
    outcome
}

async fn end_of_input() -> std::io::Result<u64> {
    tokio::io::copy(&mut tokio::io::stdin(), &mut tokio::io::sink()).await
}

fn default_state() -> anyhow::Result<PathBuf> {
    if nix::unistd::geteuid().is_root() {
        return Ok("/var/lib/rigd".into());
    }
    let in_home = || Some(std::env::home_dir()?.join(".local/state"));
    let base = std::env::var_os("XDG_STATE_HOME").map(PathBuf::from).or_else(in_home);
    Ok(base.context("there is no home folder; name a state folder with --state")?.join("rigd"))
}

fn check_tuning(rig: &Rig) -> anyhow::Result<()> {
    let setup = rig.setup();
    for Shortfall { resource, tuning, what, remedy } in setup.shortfalls() {
        if setup.file.realtime.require.contains(&tuning) {
            bail!("the rig file requires {tuning}, but on {resource} {what}; {remedy}");
        }
        log::warn!(resource = &*resource; "{resource}: {what}; {remedy}");
    }
    Ok(())
}
