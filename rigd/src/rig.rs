//! The running rig: its timeline and recorder, and the devices that the rig file names.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, Weak};
use std::time::Duration;

use anyhow::Context;
use futures::future::join_all;
use parking_lot::{Mutex, RwLock};
use rigd_api::ops::{JobKind, LatestError, Shortfall};
use rigd_api::rig::{CanConfig, ResourceKind, RigFile, UartConfig};
use rigd_api::text::counted;
use rigd_api::{ErrorType, Failure, suggest};
use rigd_frames::{Body, Gap, GapCause, MonoTime, Name, Seq, WallTime};
use rigd_sim::ecu::Design;
use rigd_sim::restbus::virtual_sender;
use rt_core::Scheduling;

use crate::artifacts::Artifacts;
use crate::channels::{Device, DeviceConfig, Rest};
use crate::drivers::{self, CanBus, Surroundings, UartPort};
use crate::ecus::Ecus;
use crate::jobs::{Job, Jobs};
use crate::lease::Leases;
use crate::ops::EcuTurns;
use crate::processes::Processes;
use crate::recorder::{Archive, Recorder};
use crate::restbus::Restbus;
use crate::roster::Roster;
use crate::safe_state;
use crate::state::StateFolder;
use crate::targets::Target;
use crate::timeline::{Source, Tally, Timeline};
use crate::trigger::Triggers;

/// How long a target at rest may take to let go of its probe, when rigd stops.
const CLOSING: Duration = Duration::from_secs(2);
const RELOADED: &str = "the rig file was reloaded";

/// A bus or port that is being recorded.
pub struct Resource<Config, Driver: ?Sized> {
    pub config: Config,
    pub tally: Tally,
    /// Calls drive it one at a time, so that they cannot interleave or claim each other's echoes.
    pub turn: tokio::sync::Mutex<()>,
    /// The position and time of the latest call that drove it.
    pub last_driven: Mutex<Option<(Seq, MonoTime)>>,
    pub driver: Box<Driver>,
}

pub type Bus = Resource<CanConfig, dyn CanBus>;
pub type Port = Resource<UartConfig, dyn UartPort>;
type Resources<Config, Driver> = BTreeMap<Name, Arc<Resource<Config, Driver>>>;
type Open<Config, Driver> = fn(&Config, Surroundings) -> (Box<Driver>, Box<dyn Source>);

/// One rig file, in force. A call works with the one that it began with.
#[derive(Default)]
pub struct Setup {
    pub file: RigFile,
    pub buses: Resources<CanConfig, dyn CanBus>,
    pub ports: Resources<UartConfig, dyn UartPort>,
    /// Rails, GPIO lines and adapters.
    pub devices: BTreeMap<Name, Arc<Device>>,
    pub targets: BTreeMap<Name, Arc<Target>>,
}

impl Setup {
    pub fn devices(&self) -> impl Iterator<Item = &Device> {
        self.devices.values().map(|device| &**device)
    }

    /// Returns once no target is being flashed or debugged.
    pub async fn rest_targets(&self) {
        join_all(Vec::from_iter(self.targets.values().map(|target| target.rest()))).await;
    }

    pub fn target(&self, name: &Name) -> Result<&Arc<Target>, Failure> {
        self.targets.get(name).ok_or_else(|| self.unknown(name, Some(ResourceKind::Target)))
    }

    /// `name` if it is of this kind. With no name, the only one of this kind.
    pub fn named_or_only(&self, name: Option<&Name>, kind: ResourceKind) -> Result<Name, Failure> {
        let (all, noun) = (Vec::from_iter(self.file.names_of(kind)), kind.noun());
        match (name, all.as_slice()) {
            (Some(name), _) if !all.contains(&name) => Err(self.unknown(name, Some(kind))),
            (Some(name), _) | (None, &[name]) => Ok(name.clone()),
            (None, []) => Err(Failure::new(
                ErrorType::UnknownResource,
                format!("the rig has no {noun}"),
                format!(
                    "the bench's owner can add one to the rig file, as [{}.NAME]",
                    if kind == ResourceKind::Ecu { "uds" } else { noun }
                ),
            )),
            (None, all) => Err(Failure::invalid_argument(
                format!("the rig has {}, so `{noun}` must say which", counted(all.len(), noun)),
                format!("it has: {}", Vec::from_iter(all.iter().map(|it| &***it)).join(", ")),
            )),
        }
    }

    pub fn bus(&self, name: &Name) -> Result<&Arc<Bus>, Failure> {
        self.buses.get(name).ok_or_else(|| self.unknown(name, Some(ResourceKind::Can)))
    }

    pub fn port(&self, name: &Name) -> Result<&Arc<Port>, Failure> {
        self.ports.get(name).ok_or_else(|| self.unknown(name, Some(ResourceKind::Uart)))
    }

    pub fn kind_of(&self, name: &Name) -> Result<ResourceKind, Failure> {
        let found = self.file.named().find(|&(known, _)| known == name);
        found.map(|(_, kind)| kind).ok_or_else(|| self.unknown(name, None))
    }

    pub fn unknown(&self, name: &Name, wanted: Option<ResourceKind>) -> Failure {
        let all = self.file.named().filter(|&(_, kind)| kind != ResourceKind::Rig);
        let fitting = all.clone().filter(|&(_, kind)| wanted.is_none_or(|wanted| wanted == kind));
        let guess = suggest::did_you_mean(name, fitting.map(|(name, _)| &**name));
        let listed: Vec<String> =
            all.map(|(name, kind)| format!("{} {name}", kind.noun())).collect();
        Failure::new(
            ErrorType::UnknownResource,
            format!(
                "the rig has no {} `{name}`{guess}",
                wanted.map_or("bus, port or channel", ResourceKind::noun)
            ),
            if listed.is_empty() {
                "it has none at all: bring a CAN interface up, or name one in the rig file"
                    .to_owned()
            } else {
                format!("it has: {}", listed.join(", "))
            },
        )
    }

    pub fn shortfalls(&self) -> Vec<Shortfall> {
        let buses = self.buses.values().flat_map(|bus| bus.driver.shortfalls());
        buses.chain(self.ports.values().flat_map(|port| port.driver.shortfalls())).collect()
    }
}

/// The latest failure, for `last_error`.
#[derive(Clone, Default)]
pub struct ErrorSlot(Arc<Mutex<Option<LatestError>>>);

impl ErrorSlot {
    pub fn get(&self) -> Option<LatestError> {
        self.0.lock().clone()
    }

    pub fn set(&self, failure: &Failure, call: Option<(String, String)>, cursor: Seq) {
        let (tool, caller) = call.unzip();
        *self.0.lock() = Some(LatestError {
            summary: failure.summary.clone(),
            error_type: Some(failure.error_type),
            likely_causes: failure.likely_causes.clone(),
            tool,
            caller,
            timestamp: Some(WallTime::now().as_secs_f64()),
            cursor: Some(cursor),
        });
    }
}

pub struct Rig {
    pub timeline: Timeline,
    pub recorder: Recorder,
    pub artifacts: Arc<Artifacts>,
    pub triggers: Triggers,
    pub last_error: ErrorSlot,
    pub started: MonoTime,
    pub leases: Leases,
    pub jobs: Jobs,
    pub ecu_turns: EcuTurns,
    pub restbus: Restbus,
    pub ecus: Ecus,
    pub processes: Processes,
    this: Weak<Self>,
    /// Where targets keep what must outlast the daemon.
    targets_folder: PathBuf,
    setup: RwLock<Arc<Setup>>,
    /// Held during a change of the rig file.
    roster: tokio::sync::Mutex<Roster>,
}

impl Rig {
    /// When this returns, capture is running, and the safe state has been applied.
    pub async fn start(file: RigFile, state: StateFolder) -> anyhow::Result<Arc<Self>> {
        let archive = Arc::new(Archive::open(state.recordings()));
        let artifacts = Artifacts::in_folder(state.artifacts());
        let triggers = Triggers::open(state.triggers());
        let (roster, targets_folder) = (state.roster(), state.targets());
        let ledger = state.resume(archive.last_event().as_ref());
        let (started, down_since) = (ledger.clock.now(), ledger.down_since);
        let about = [("rig", file.name.clone()), ("boot_id", ledger.boot_id.clone())];
        let about = about.map(|(key, value)| (key.to_owned(), value)).into();
        let timeline = Timeline::start(ledger, file.timeline.memory.0, Arc::clone(&archive))
            .context("cannot start the timeline's thread")?;
        let last_error = ErrorSlot::default();
        let (memory, slot) = (Arc::clone(timeline.memory()), last_error.clone());
        let recorder = Recorder::start(
            file.recorder.clone(),
            archive,
            Arc::clone(&memory),
            about,
            move |failure| {
                slot.set(&failure, None, memory.lock().end());
            },
        )
        .context("cannot start the recorder's thread")?;
        let roster = Roster::load(roster, down_since.unwrap_or(started)).into();
        let (setup, leases) = Default::default();
        let jobs = Jobs::new(timeline.notes.clone(), last_error.clone());
        let rig = Arc::new_cyclic(|this| Self {
            this: this.clone(),
            jobs,
            ecu_turns: EcuTurns::default(),
            restbus: Restbus::default(),
            ecus: Ecus::new(timeline.clock.clone()),
            processes: Processes::default(),
            timeline,
            recorder,
            artifacts,
            triggers,
            last_error,
            started,
            leases,
            targets_folder,
            setup,
            roster,
        });

        // The gap must be the first event, and yet last until every device is open.
        let (setup, sources) = rig.open(file, &Setup::default()).await;
        if let Some(since) = down_since {
            rig.timeline.note_downtime(Name::rig(), since).await;
        }
        let covered = down_since.unwrap_or(started);
        rig.put_in_force(setup, sources, &mut *rig.roster.lock().await, covered).await;
        rig.bring_to_rest(rig.setup().devices(), Rest::Safe, "rigd started").await;
        Ok(rig)
    }

    /// For a job, which outlives the call that borrowed the rig.
    pub fn shared(&self) -> Arc<Self> {
        self.this.upgrade().expect("it is borrowed, so it is alive")
    }

    pub fn setup(&self) -> Arc<Setup> {
        Arc::clone(&self.setup.read())
    }

    /// Puts another rig file in force. Whatever has the same settings as before is not touched.
    pub async fn change_to(&self, file: RigFile) {
        let mut roster = self.roster.lock().await;
        let old = self.setup();
        let (buses, ports) = (old.buses.clone(), old.ports.clone());
        let mut kept = Setup { buses, ports, devices: old.devices.clone(), ..Setup::default() };
        let configs = DeviceConfig::all_in(&file);
        let changed = |name: &Name, old: &mut Arc<Device>| configs.get(name) != Some(&old.config);
        let gone: Vec<_> = kept.devices.extract_if(.., changed).map(|(_, device)| device).collect();
        if !gone.is_empty() {
            // Its holder must not go on as if what it has set were still there.
            self.leases.end("ended because a reload of the rig file changed an output");
            safe_state::rest_targets(&old).await;
        }
        self.bring_to_rest(gone.iter().map(|it| &**it), Rest::Closed, RELOADED).await;
        for (name, target) in &old.targets {
            if target.fits(&file) {
                kept.targets.insert(name.clone(), Arc::clone(target));
            } else {
                target.close().await;
                kept.ports.retain(|_, port| port.config.target.as_ref() != Some(name));
            }
        }
        let threads = |file: &RigFile| (file.realtime.cpus.clone(), file.realtime.priority);
        let same_threads = threads(&file) == threads(&old.file);
        kept.buses.retain(|name, bus| {
            let config = file.can.get(name);
            same_threads && config.is_some_and(|config| config.same_device_settings(&bus.config))
        });
        kept.ports.retain(|name, port| same_threads && file.uart.get(name) == Some(&port.config));
        let stays = |name: &Name| {
            let is_kept = kept.buses.contains_key(name) || kept.ports.contains_key(name);
            let is_kept = is_kept && file.process.get(name) == old.file.process.get(name);
            is_kept || !old.file.resources().any(|(old, _)| old == name)
        };
        // The faults on an ECU's messages go with the ECU.
        let is_disturbed_ecu = |job: &Job| {
            let message = job.name.split([' ', '.']).nth(1).filter(|_| job.kind == JobKind::Fault);
            let found =
                message.and_then(|it| old.file.catalog.message(Some(&job.resource), it).ok());
            let ecu = found.and_then(|it| virtual_sender(&old.file, it.bus, it.message));
            ecu.is_some_and(|ecu| !Design::is_same(ecu, &old.file, &file))
        };
        self.jobs.stop_where(|_, job| is_disturbed_ecu(job)).await;
        let allowed = |job: &Job| file.allows(job.permission, &job.resource);
        let outdated = |id| self.restbus.is_outdated(id, &file);
        self.jobs
            .stop_where(|id, job| !stays(&job.resource) || !allowed(job) || outdated(id))
            .await;
        for (name, _) in old.file.resources() {
            if !kept.buses.contains_key(name) && !kept.ports.contains_key(name) {
                let from = self.timeline.clock.now();
                roster.close(name, from);
                let gap = Gap { cause: GapCause::DaemonDown, from, to: None, lost: None };
                self.timeline.note(name.clone(), Body::Gap(gap)).await;
                self.timeline.detach(name.clone()).await;
            }
        }
        let (setup, sources) = self.open(file, &kept).await;
        self.put_in_force(setup, sources, &mut roster, MonoTime::MAX).await;
        let setup = self.setup();
        let new = setup.devices.iter().filter(|(name, _)| !kept.devices.contains_key(*name));
        self.bring_to_rest(new.map(|(_, device)| &**device), Rest::Safe, RELOADED).await;
    }

    /// A failure is recorded, and stands in the status of its device.
    async fn bring_to_rest(&self, devices: impl Iterator<Item = &Device>, rest: Rest, why: &str) {
        let devices = Vec::from_iter(devices);
        if !devices.is_empty() {
            let resting = async { safe_state::rest_devices(devices.into_iter(), rest).await };
            let _ = safe_state::recorded(self, why, resting).await;
        }
    }

    /// Opens what `file` names and `kept` does not have.
    async fn open(&self, file: RigFile, kept: &Setup) -> (Setup, Vec<Opened>) {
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
    async fn put_in_force(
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
        self.recorder.configure(setup.file.recorder.clone());
        *self.setup.write() = Arc::new(setup);
        let _ = self.timeline.settle().await;
    }

    /// Applies the safe state. Then it ends capture, and last the recording, which so holds all.
    pub async fn stop(&self) {
        safe_state::shut_down(self).await;
        self.bring_to_rest(self.setup().devices(), Rest::Closed, "rigd is stopping").await;
        for target in self.setup().targets.values() {
            let _ = tokio::time::timeout(CLOSING, target.close()).await;
        }
        self.ecus.stop().await;
        self.timeline.stop();
        self.recorder.stop();
    }
}

struct Opened {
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
