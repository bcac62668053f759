//! Opening and closing the devices of a rig file, and attaching them to the timeline.

use std::sync::Arc;

use futures::future::join_all;
use rigd_frames::{Body, Gap, GapCause, MonoTime, Name};
use rigd_rigfile::Tuning;
use rigd_timeline::{Source, Tally};

use super::blocking::off_thread;
use super::channels::{Device, DeviceConfig};
use super::drivers::{self, DriverContext};
use super::scheduling::scheduling_of;
use super::setup::{Resource, Setup};
use super::targets::Target;
use super::{Hardware, recorder_settings};

/// A setup whose devices are open, but whose new buses and ports are not being recorded yet.
pub struct Opened {
    pub setup: Setup,
    sources: Vec<(Name, Box<dyn Source>, Tally)>,
}

type OpenDriver<Config, Driver> = fn(&Config, DriverContext) -> (Box<Driver>, Box<dyn Source>);

impl Hardware {
    /// Opens what the file of `setup` names and `setup` does not have yet.
    pub async fn open(&self, mut setup: Setup) -> Opened {
        let (file, notes) = (&setup.file, &self.timeline.notes);
        let new_targets = file.target.keys().filter(|name| !setup.targets.contains_key(*name));
        let start = |name| Target::start(name, file, &self.targets_folder, &self.artifacts, notes);
        let mut sources = Vec::new();
        for target in join_all(Vec::from_iter(new_targets.map(start))).await {
            for (name, channel) in &target.facts.sampled {
                let source: Box<dyn Source> = Box::new(channel.clone());
                sources.push((name.clone(), source, Tally::default()));
            }
            setup.targets.insert(target.facts.name.clone(), Arc::new(target));
        }
        for (name, config) in &file.can {
            if !setup.buses.contains_key(name) {
                let (bus, source) = self.open_one(&setup, name, config, drivers::open_bus).await;
                sources.push((name.clone(), source, bus.tally.clone()));
                setup.buses.insert(name.clone(), bus);
            }
        }
        for (name, config) in &file.uart {
            if !setup.ports.contains_key(name) {
                let (port, source) = self.open_one(&setup, name, config, drivers::open_port).await;
                sources.push((name.clone(), source, port.tally.clone()));
                setup.ports.insert(name.clone(), port);
            }
        }
        for (name, config) in DeviceConfig::all_in(file) {
            let notes = Some(self.timeline.notes.clone());
            let ecus = Some(self.ecus.clone());
            let start = |name: &Name| {
                Arc::new(Device::start(name, config, file, notes, ecus, self.switching.clone()))
            };
            setup.devices.entry(name).or_insert_with_key(start);
        }
        Opened { setup, sources }
    }

    async fn open_one<Config: Clone + Send + 'static, Driver: ?Sized + Send + 'static>(
        &self,
        setup: &Setup,
        name: &Name,
        config: &Config,
        open: OpenDriver<Config, Driver>,
    ) -> (Arc<Resource<Config, Driver>>, Box<dyn Source>) {
        let target_port = setup.targets.values().find_map(|target| target.facts.ports.get(name));
        let context = DriverContext {
            name: name.clone(),
            clock: self.timeline.clock.clone(),
            scheduling: scheduling_of(&setup.file, name),
            requires_ring: setup.file.realtime.require.contains(&Tuning::PacketRing),
            switching: self.switching.clone(),
            ecus: self.ecus.clone(),
            line: target_port.map(|(_, line)| line.clone()),
        };
        let own_config = config.clone();
        let (driver, source) = off_thread(move || open(&own_config, context)).await;
        let resource = Resource {
            config: config.clone(),
            tally: Tally::default(),
            turn: Default::default(),
            last_driven: Default::default(),
            driver,
        };
        (Arc::new(resource), source)
    }

    /// Begins to record what was opened, and makes its setup the one that calls get. A gap of the
    /// whole rig already covers the time from `covered` on.
    pub async fn put_in_force(&self, Opened { setup, sources }: Opened, covered: MonoTime) {
        for (name, source, tally) in sources {
            let since = self.downtimes.lock().end(&name);
            if since < covered {
                self.timeline.note_downtime(name.clone(), since).await;
            }
            self.timeline.attach(name, source, tally);
        }
        self.downtimes.lock().save();
        self.ecus.configure(&setup.file).await;
        self.doip.configure(&setup.file, &self.ecus, &self.timeline.notes).await;
        self.timeline.memory().lock().set_budget(setup.file.timeline.memory.0);
        self.recorder.set(recorder_settings(&setup.file));
        *self.setup.write() = Arc::new(setup);
        let _ = self.timeline.settle().await;
    }

    /// Closes the buses, ports and sampled channels in force that `kept` does not have. Each gets an
    /// open gap.
    pub async fn close_all_but(&self, kept: &Setup) {
        let setup = self.setup();
        let sampled = setup.targets.values().flat_map(|target| target.facts.sampled.keys());
        let recorded = setup.file.resources().map(|(name, _)| name).chain(sampled);
        for name in Vec::from_iter(recorded.filter(|name| !kept.records(name))) {
            let from = self.timeline.clock.now();
            self.downtimes.lock().begin(name, from);
            let gap = Gap { cause: GapCause::DaemonDown, from, to: None, lost: None };
            self.timeline.notes.note(name.clone(), Body::Gap(gap)).await;
            self.timeline.detach(name.clone()).await;
        }
    }
}
