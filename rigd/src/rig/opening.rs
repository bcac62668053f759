//! Opening the devices of a rig file, and attaching them to the timeline.

use std::collections::BTreeMap;
use std::sync::Arc;

use futures::future::join_all;
use rigd_api::rig::RigFile;
use rigd_frames::{MonoTime, Name};
use rt_core::Scheduling;

use super::setup::Resources;
use super::{Resource, Rig, Setup};
use crate::hw::channels::{Device, DeviceConfig};
use crate::hw::drivers::{self, Surroundings};
use crate::hw::roster::Roster;
use crate::hw::targets::Target;
use crate::timeline::{Source, Tally};

type Open<Config, Driver> = fn(&Config, Surroundings) -> (Box<Driver>, Box<dyn Source>);

impl Rig {
    /// Opens what `file` names and `kept` does not have.
    pub(super) async fn open(&self, file: RigFile, kept: &Setup) -> (Setup, Vec<Opened>) {
        let (mut sources, mut targets) = (Vec::new(), kept.targets.clone());
        let (folder, clock) = (&self.targets_folder, &self.timeline.clock);
        let new = file.target.keys().filter(|name| !kept.targets.contains_key(*name));
        let new = new.map(|name| Target::start(name, &file, folder, &self.artifacts, clock));
        for target in join_all(Vec::from_iter(new)).await {
            targets.insert(target.facts.name.clone(), Arc::new(target));
        }
        let buses = self
            .open_each(&file, &targets, &file.can, &kept.buses, drivers::open_bus, &mut sources)
            .await;
        let ports = self
            .open_each(&file, &targets, &file.uart, &kept.ports, drivers::open_port, &mut sources)
            .await;
        let mut devices = kept.devices.clone();
        for (name, config) in DeviceConfig::all_in(&file) {
            let notes = Some(self.timeline.notes.clone());
            let ecus = Some(self.ecus.clone());
            let start = |name: &Name| Arc::new(Device::start(name, config, &file, notes, ecus));
            devices.entry(name).or_insert_with_key(start);
        }
        (Setup { file, buses, ports, devices, targets }, sources)
    }

    async fn open_each<Config: Clone + Send + 'static, Driver: ?Sized + Send + 'static>(
        &self,
        file: &RigFile,
        targets: &BTreeMap<Name, Arc<Target>>,
        configs: &BTreeMap<Name, Config>,
        kept: &Resources<Config, Driver>,
        open: Open<Config, Driver>,
        sources: &mut Vec<Opened>,
    ) -> Resources<Config, Driver> {
        let mut resources = kept.clone();
        for (name, config) in configs.iter().filter(|(name, _)| !kept.contains_key(*name)) {
            let (config, scheduling) = (config.clone(), scheduling_of(file, name));
            let clock = self.timeline.clock.clone();
            let ecus = self.ecus.clone();
            let line = targets.values().find_map(|target| target.facts.ports.get(name));
            let line = line.map(|(_, line)| line.clone());
            let around = Surroundings { name: name.clone(), clock, scheduling, ecus, line };
            let opening = tokio::task::spawn_blocking(move || (open(&config, around), config));
            let ((driver, source), config) = opening.await.expect("a panic ends the process");
            let tally = Tally::default();
            sources.push(Opened { name: name.clone(), source, tally: tally.clone() });
            let (turn, last_driven) = Default::default();
            let resource = Resource { config, tally, turn, last_driven, driver };
            resources.insert(name.clone(), Arc::new(resource));
        }
        resources
    }

    /// A gap of the whole rig already covers the time from `covered` on.
    pub(super) async fn put_in_force(
        &self,
        setup: Setup,
        sources: Vec<Opened>,
        roster: &mut Roster,
        covered: MonoTime,
    ) {
        self.triggers.configure(&setup.file, self.timeline.end());
        for Opened { name, source, tally } in sources {
            let since = roster.open(&name);
            if since < covered {
                self.timeline.note_downtime(name.clone(), since).await;
            }
            self.timeline.attach(name, source, tally);
        }
        roster.save();
        self.ecus.configure(&setup.file).await;
        self.timeline.memory().lock().set_budget(setup.file.timeline.memory.0);
        self.history.blocking().set_max_bytes(setup.file.history.max_database.0);
        self.recorder.configure(setup.file.recorder.clone());
        *self.setup.write() = Arc::new(setup);
        let _ = self.timeline.settle().await;
    }
}

pub(super) struct Opened {
    name: Name,
    source: Box<dyn Source>,
    tally: Tally,
}

/// Receive threads take the configured CPUs in turn.
pub fn scheduling_of(file: &RigFile, resource: &Name) -> Scheduling {
    let place = file.resources().position(|(name, _)| name == resource).unwrap_or(0);
    let realtime = &file.realtime;
    Scheduling {
        cpu: realtime.cpus.iter().copied().cycle().nth(place),
        priority: (realtime.priority > 0).then_some(realtime.priority),
    }
}
