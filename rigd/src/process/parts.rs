//! Starting the daemon's parts, giving them another rig file, and stopping them, each in its order.

use std::sync::Arc;

use rigd_base::Failure;
use rigd_rigfile::RigFile;

use crate::control::Control;
use crate::control::stop::StopFile;
use crate::history::History;
use crate::hw::StateFolder;
use crate::ops::Dispatcher;
use crate::runs::Runs;

/// When this returns, capture is running, and the safe state has been applied.
pub async fn start(
    file: RigFile,
    state: StateFolder,
    stop_files: Vec<StopFile>,
) -> anyhow::Result<Arc<Dispatcher>> {
    let history = History::at(state.join("history.db"), state.disk());
    history.configure(&file);
    let trial_history = History::of_trials(state.join("trials.db"), state.disk());
    let captures = state.join("captures");
    let control = Arc::new(Control::start(file, state, stop_files).await?);
    let runs = Arc::new(Runs::new(Arc::clone(&control), history.clone(), trial_history, captures));
    Ok(Arc::new(Dispatcher { control, history, runs }))
}

/// Puts another rig file in force.
pub async fn change_to(Dispatcher { control, history, runs }: &Dispatcher, file: RigFile) {
    history.configure(&file);
    runs.note_reload();
    // Another suite may begin while the devices are reopened.
    control.change_to(file, || runs.note_reload()).await;
}

/// Ends the runs, and then all else. Fails if an output may not be safe.
pub async fn stop(Dispatcher { control, runs, .. }: &Dispatcher) -> Result<(), Failure> {
    runs.stop().await;
    control.stop().await
}
