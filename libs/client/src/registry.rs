//! The benches that the user has named, and how each of them is.

mod file;
mod sightings;

use std::path::PathBuf;
use std::time::Duration;

use futures::future::join_all;
use rigd_api::ops::{
    GetRigConfig, Hardware, ListedRig, RigConfig, RigState, RigStatus, Rigs, Status, Unreached,
};
use rigd_base::text::counted;
use rigd_base::{ErrorType, Failure};
use rigd_frames::{Name, WallTime};
use tokio::time::timeout;

pub use self::file::{BenchFile, NamedBench};
use self::sightings::Sightings;
use crate::ssh::Prompts;
use crate::{Bench, Endpoint};

const STATUS_TIMEOUT: Duration = Duration::from_secs(5);

pub struct Registry {
    file: Option<PathBuf>,
    sightings: Sightings,
}

impl Registry {
    /// With no `config_folder` there are no benches, and none can be added.
    pub fn new(config_folder: Option<PathBuf>, state_folder: Option<PathBuf>) -> Self {
        let file = config_folder.map(|folder| folder.join("benches.toml"));
        Self { file, sightings: Sightings(state_folder) }
    }

    pub fn load(&self) -> Result<BenchFile, Failure> {
        self.file.as_deref().map_or_else(|| Ok(BenchFile::default()), BenchFile::load)
    }

    pub fn add(&self, name: &Name, bench: &NamedBench) -> Result<(), Failure> {
        BenchFile::add(self.writable_file()?, name, bench)
    }

    pub fn remove(&self, name: &Name) -> Result<(), Failure> {
        BenchFile::remove(self.writable_file()?, name)?;
        // Another bench that gets this name must not inherit when this one was seen.
        self.sightings.forget(name);
        Ok(())
    }

    fn writable_file(&self) -> Result<&PathBuf, Failure> {
        self.file.as_ref().ok_or_else(|| {
            Failure::invalid_argument("you have no config folder", "set HOME or XDG_CONFIG_HOME")
        })
    }

    /// Asks all of `benches` at once. `current` is where the other tools go.
    pub async fn list_rigs(&self, benches: &BenchFile, current: Option<&Endpoint>) -> Rigs {
        let mut queries = Vec::new();
        for (name, bench) in &benches.by_name {
            queries.push(self.query(name, bench, current));
        }
        let rigs = join_all(queries).await;
        let connected = rigs.iter().filter(|rig| rig.state.connected).count();
        let summary = match rigs.len() {
            0 => "No bench is registered; `hilctl rigs add NAME HOST` adds one.".to_owned(),
            1 => format!("1 bench is registered, and {connected} connected."),
            all => format!("{all} benches are registered, and {connected} connected."),
        };
        Rigs { summary, rigs }
    }

    pub async fn get_rig_config(
        &self,
        request: &GetRigConfig,
        current: &Bench,
    ) -> Result<RigConfig, Failure> {
        let benches = self.load()?;
        let endpoint = current.connector().endpoint();
        let is_current = |bench: &NamedBench| endpoint.as_ref() == Some(&bench.endpoint);
        let registered = match &request.rig_name {
            Some(name) => Some((name, benches.get(name)?)),
            None => benches.by_name.iter().find(|(_, bench)| is_current(bench)),
        };
        let (rig_name, rig_id, state, hardware) = match registered {
            Some((name, bench)) => {
                let rig = self.query(name, bench, endpoint.as_ref()).await;
                (name.to_string(), Some(rig.id), rig.state, rig.extra_meta)
            }
            None => {
                let status = status_of(current).await?;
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

    async fn query(
        &self,
        name: &Name,
        bench: &NamedBench,
        current: Option<&Endpoint>,
    ) -> ListedRig {
        let status = status_of(&Bench::at(bench.endpoint.clone(), Prompts::Forbidden)).await;
        let (mut state, extra_meta) = described(status.as_ref(), current == Some(&bench.endpoint));
        state.created_at = bench.created_at;
        if state.connected {
            self.sightings.record(name);
        } else {
            state.last_seen_at = self.sightings.latest(name);
        }
        ListedRig { id: name.clone(), name: name.clone(), state, extra_meta }
    }
}

async fn status_of(bench: &Bench) -> Result<Status, Failure> {
    timeout(STATUS_TIMEOUT, bench.call(&RigStatus {})).await.map_err(|_| {
        Failure::new(
            ErrorType::Timeout,
            format!("no answer within {STATUS_TIMEOUT:?}"),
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
