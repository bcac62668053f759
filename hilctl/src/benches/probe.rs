//! `list_rigs` and `get_rig_config`: asking benches how they are.

use std::fs;
use std::path::PathBuf;
use std::time::{Duration, UNIX_EPOCH};

use rigd_api::ops::{
    GetRigConfig, Hardware, ListedRig, RigConfig, RigState, RigStatus, Rigs, Status, Unreached,
};
use rigd_base::text::counted;
use rigd_base::{ErrorType, Failure};
use rigd_frames::{Name, WallTime};
use tokio::task::JoinSet;
use tokio::time::timeout;

use super::{Bench, Benches, Place, user_folder};
use crate::target::Target;

const PATIENCE: Duration = Duration::from_secs(5);

/// `current` is where the other tools go.
pub async fn list_rigs(benches: &Benches, current: Option<&Place>) -> Rigs {
    let mut probes = JoinSet::new();
    for (name, bench) in benches.by_name.clone() {
        let current = current == Some(&bench.place);
        probes.spawn(async move { probe(name, &bench, current).await });
    }
    let mut rigs = probes.join_all().await;
    rigs.sort_by(|a, b| a.name.cmp(&b.name));
    let connected = rigs.iter().filter(|rig| rig.state.connected).count();
    let summary = match rigs.len() {
        0 => "No bench is registered; `hilctl rigs add NAME HOST` adds one.".to_owned(),
        1 => format!("1 bench is registered, and {connected} connected."),
        all => format!("{all} benches are registered, and {connected} connected."),
    };
    Rigs { summary, rigs }
}

pub async fn get_rig_config(request: GetRigConfig, target: &Target) -> Result<RigConfig, Failure> {
    let (benches, current) = (Benches::load()?, target.place());
    let is_current = |bench: &Bench| current.as_ref() == Some(&bench.place);
    let registered = match &request.rig_name {
        Some(name) => Some((name, benches.get(name)?)),
        None => benches.by_name.iter().find(|(_, bench)| is_current(bench)),
    };
    let (rig_name, rig_id, state, hardware) = match registered {
        Some((name, bench)) => {
            let rig = probe(name.clone(), bench, is_current(bench)).await;
            (name.to_string(), Some(rig.id), rig.state, rig.extra_meta)
        }
        None => {
            let status = status_of(target).await?;
            let (state, hardware) = described(Ok(&status), true);
            (status.name, None, state, hardware)
        }
    };
    let summary = match (&hardware, &state.problem) {
        (Some(Hardware { can_interfaces, uart_ports, .. }), _) => format!(
            "{rig_name} is connected, with {} and {}.",
            counted(can_interfaces.len(), "bus"),
            counted(uart_ports.len(), "port")
        ),
        (None, problem) => {
            let why = problem.as_ref().map_or("", |problem| &problem.what);
            format!("{rig_name} is not connected: {why}")
        }
    };
    Ok(RigConfig { summary, rig_name, rig_id, state, hardware_summary: hardware })
}

async fn probe(name: Name, bench: &Bench, current: bool) -> ListedRig {
    let status = status_of(&Target::at(bench.place.clone()).unattended()).await;
    let (mut state, extra_meta) = described(status.as_ref(), current);
    state.created_at = bench.created_at;
    if state.connected {
        note_sighting(&name);
    } else {
        state.last_seen_at = last_sighting(&name);
    }
    ListedRig { id: name.clone(), name, state, extra_meta }
}

async fn status_of(target: &Target) -> Result<Status, Failure> {
    let status = timeout(PATIENCE, async { target.connect().await?.call(&RigStatus {}).await });
    status.await.map_err(|_| {
        Failure::new(
            ErrorType::Timeout,
            format!("no answer within {PATIENCE:?}"),
            "the bench is off, out of reach or slow",
        )
    })?
}

fn described(status: Result<&Status, &Failure>, current: bool) -> (RigState, Option<Hardware>) {
    let state = RigState {
        connected: status.is_ok(),
        current,
        last_seen_at: status.is_ok().then(|| WallTime::now().as_secs_f64()),
        version: status.ok().map(|status| status.version.clone()),
        created_at: None,
        problem: status.err().map(|failure| Unreached {
            error_type: failure.error_type,
            what: failure.summary.clone(),
            likely_causes: failure.likely_causes.clone(),
        }),
    };
    let hardware = status.ok().map(|status| Hardware {
        platform: None,
        can_interfaces: status.buses.iter().map(|bus| bus.name.clone()).collect(),
        uart_ports: status.ports.iter().map(|port| port.name.clone()).collect(),
        eth_interfaces: Vec::new(),
    });
    (state, hardware)
}

/// An empty file whose time says when the bench last answered. A probe works without it.
fn sighting(name: &Name) -> Option<PathBuf> {
    Some(user_folder("XDG_STATE_HOME", ".local/state")?.join(format!("{name}.seen")))
}

fn note_sighting(name: &Name) -> Option<()> {
    let file = sighting(name)?;
    fs::create_dir_all(file.parent()?).and_then(|()| fs::write(&file, "")).ok()
}

fn last_sighting(name: &Name) -> Option<f64> {
    let seen = fs::metadata(sighting(name)?).ok()?.modified().ok()?;
    Some(seen.duration_since(UNIX_EPOCH).ok()?.as_secs_f64())
}

/// So that another bench that gets this name does not inherit it.
pub fn forget_sighting(name: &Name) {
    let _ = sighting(name).map(fs::remove_file);
}
