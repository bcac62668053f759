//! The benches that the user has named, and how each of them is.

mod file;
mod lab;
mod query;
mod sightings;

use std::path::PathBuf;

use futures::future::join_all;
use rigd_api::ops::{GetRigConfig, ListedRig, RigConfig, Rigs};
use rigd_base::Failure;
use rigd_frames::Name;

pub use self::file::{BenchFile, NamedBench};
pub use self::lab::register_rig;
use self::query::{config_of, described, status_of};
use self::sightings::Sightings;
use crate::ssh::Prompts;
use crate::{Bench, Endpoint};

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

    /// Lists the benches of the lab that `current` is in, or else the registered ones.
    pub async fn list_rigs(&self, current: &Bench) -> Result<Rigs, Failure> {
        let connector = current.connector();
        match connector.lab() {
            Some(lab) => lab::list_rigs(lab, connector.lab_bench()).await,
            None => Ok(self.list_registered(&self.load()?, connector.endpoint().as_ref()).await),
        }
    }

    /// Asks all of `benches` at once. `current` is where the other tools go.
    pub async fn list_registered(&self, benches: &BenchFile, current: Option<&Endpoint>) -> Rigs {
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
        if let Some(lab) = current.connector().lab() {
            return lab::get_rig_config(lab, request.rig_name.as_ref(), current).await;
        }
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
        Ok(config_of(rig_name, rig_id, state, hardware))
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
