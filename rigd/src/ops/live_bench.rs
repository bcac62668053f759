//! The live rig as the bench of one call. The handlers that it serves are in `rigd_bench`.

mod diagnostics;
mod j1939_nodes;
mod message_faults;
mod sessions;
mod timeline;
mod wires;

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use rigd_api::ops::{ChannelSet, JobId, JobStatus, LeaseToken};
use rigd_base::{ErrorType, Failure};
use rigd_bench::lens::Lens;
use rigd_bench::{
    Bench, Bus, ChannelHold, CyclicMessage, DeviceFaults, DoipLink, Injection, JobInfo, Port,
    Readback, Turn,
};
use rigd_bus::counters::Counters;
use rigd_bus::restbus::PlannedMessage;
use rigd_diag::j1939::Node;
use rigd_diag::uds::Session;
use rigd_frames::{CanId, ChannelValue, Name, Seq};
use rigd_judge::anchors::Anchors;
use rigd_measure::InstrumentUsed;
use rigd_rigfile::{Channel, Permission, RigFile};

pub use self::timeline::query_of;
use self::wires::{LiveBus, LivePort};
use super::handler::Call;
use crate::control::Control;
use crate::gate::Permit;
use crate::gate::policy::check_policy;
use crate::hw::Setup;
use crate::hw::channels::{Device, Faults, Hold};

pub struct LiveBench<'a> {
    control: &'a Arc<Control>,
    setup: &'a Setup,
    token: Option<&'a LeaseToken>,
    lens: Option<&'a Lens>,
    anchors: Arc<Anchors>,
    authority: Authority<'a>,
    resource: Name,
    cursor: Seq,
}

/// What allows a write.
enum Authority<'a> {
    /// The call only reads.
    None,
    Permit(&'a Permit<'a>),
    /// A job has outlived its call. It ends with the lease, so only the rig file has to be asked.
    Job(Permission),
}

impl<'a> LiveBench<'a> {
    /// The bench as it is, for nobody in particular.
    pub fn of(control: &'a Arc<Control>, setup: &'a Setup) -> Self {
        Self {
            control,
            setup,
            token: None,
            lens: None,
            anchors: Arc::default(),
            authority: Authority::None,
            resource: Name::rig(),
            cursor: control.hw.timeline.end(),
        }
    }

    pub fn reading(call: &Call<'a>) -> Self {
        let anchors = Arc::clone(call.anchors);
        Self { token: call.token, lens: call.lens, anchors, ..Self::of(call.control, call.setup) }
    }

    pub fn driving(call: &Call<'a>, permit: &'a Permit<'a>) -> Self {
        Self {
            authority: Authority::Permit(permit),
            resource: permit.resource.clone(),
            cursor: permit.cursor,
            ..Self::reading(call)
        }
    }

    /// The bench of a job that needs `permission` on `resource`.
    pub fn of_job(
        control: &'a Arc<Control>,
        setup: &'a Setup,
        permission: Permission,
        resource: &Name,
    ) -> Self {
        Self {
            control,
            setup,
            token: None,
            lens: None,
            anchors: control.places.blank(),
            authority: Authority::Job(permission),
            resource: resource.clone(),
            cursor: control.hw.timeline.end(),
        }
    }

    /// Each write asks this first, with no `await` between the two.
    fn check_write(&self) -> Result<(), Failure> {
        match self.authority {
            Authority::Permit(permit) => permit.still_holds(),
            Authority::Job(permission) => {
                check_policy(&self.control.hw.setup(), permission, &self.resource)
            }
            Authority::None => Err(Failure::new(
                ErrorType::PermissionDenied,
                "an operation that is declared to read has tried to drive",
                "this is a fault in rigd; please report it",
            )),
        }
    }

    fn device_of(&self, channel: &Name) -> Result<&Device, Failure> {
        let device = self.setup.devices.get(&self.rig().channel(channel)?.device);
        device.map(|device| &**device).ok_or_else(|| {
            let summary = format!("{channel} is a variable of the firmware, and can only be read");
            Failure::invalid_argument(summary, "drive the device through its bus or its console")
        })
    }
}

#[async_trait]
impl Bench for LiveBench<'_> {
    fn rig(&self) -> &RigFile {
        &self.setup.file
    }

    fn resource(&self) -> &Name {
        &self.resource
    }

    fn cursor(&self) -> Seq {
        self.cursor
    }

    fn check_access(&self) -> Result<(), Failure> {
        match (&self.authority, self.token) {
            (Authority::None, None) => Ok(()),
            (Authority::None, token) => self.control.leases.check(token),
            _ => self.check_write(),
        }
    }

    fn anchors(&self) -> &Anchors {
        &self.anchors
    }

    fn counters(&self) -> &Counters {
        &self.control.restbus.counters
    }

    fn lens(&self) -> Option<&Lens> {
        self.lens
    }

    fn bus<'a>(&'a self, name: &'a Name) -> Result<Box<dyn Bus + 'a>, Failure> {
        Ok(Box::new(LiveBus::new(self, name)?))
    }

    async fn port<'a>(&'a self, name: &'a Name) -> Result<Box<dyn Port + 'a>, Failure> {
        Ok(Box::new(LivePort::take(self, name).await?))
    }

    async fn read_channel(&self, name: &Name) -> Result<Readback, Failure> {
        if let Some(target) = self.setup.sampling(name) {
            let channel = name.clone();
            let sample = target.run(move |board| Ok(board.sample_now(&channel))).await?;
            return sample.map(|value| (value, None)).map_err(|mut failure| {
                failure.summary = format!("{name} has no value: {}", failure.summary);
                failure
            });
        }
        // A probe's look at a chip would show in the current that it draws.
        let targets = self.setup.targets.values().map(|target| target.hold_looks());
        let _quiet = futures::future::join_all(Vec::from_iter(targets)).await;
        let is_onlooker = self.control.leases.is_held_without(self.token);
        self.device_of(name)?.read(name.clone(), is_onlooker).await
    }

    fn number_called(&self, channel: &Name, label: &str) -> Option<f64> {
        self.setup.sampling(channel)?.facts.sampled[channel].number_called(label)
    }

    async fn set_channel(
        &self,
        call: &ChannelSet,
        value: ChannelValue,
    ) -> Result<Readback, Failure> {
        self.check_write()?;
        let value = (value, call.unit.clone());
        let readback = self.device_of(&call.channel)?.set(call.channel.clone(), value).await;
        self.setup.targets.values().for_each(|target| target.expect_waking());
        readback
    }

    fn instrument_of(&self, channel: &Channel) -> InstrumentUsed {
        self.setup.instrument_of(channel)
    }

    fn cyclic_messages(&self, bus: &Name) -> Vec<CyclicMessage> {
        self.control.restbus.messages_on(bus)
    }

    async fn change_restbus(
        &self,
        bus: &Name,
        title: String,
        messages: &[PlannedMessage<'_>],
    ) -> Result<JobId, Failure> {
        self.check_write()?;
        let applied = self.control.restbus.apply(self.setup, bus, title, messages)?;
        if let Ok(time) = applied.made.await {
            self.anchors.took_effect(self.cursor, time);
        }
        Ok(applied.job)
    }

    async fn stop_message(&self, bus: &Name, id: CanId) {
        if let Some(running) = self.control.restbus.running(bus, id) {
            self.control.restbus.stop_only(running).await;
        }
    }

    async fn inject(&self, injection: Injection<'_>) -> Result<JobId, Failure> {
        self.check_write()?;
        match injection {
            Injection::Message(disturbance) => {
                message_faults::start(self.control, self.rig(), disturbance).await
            }
            Injection::Channel(ChannelHold { fault, channel, value, restore, duration }) => {
                let hold = Hold { channel: channel.clone(), value, restore };
                self.device_of(channel)?.hold(fault.clone(), hold, duration).await
            }
            Injection::Adapter { adapter, fault, channel, duration } => {
                self.setup.devices[adapter].inject(fault.clone(), channel, duration).await
            }
        }
    }

    fn device_faults(&self) -> Vec<JobStatus> {
        super::jobs::device_faults(self.setup).collect()
    }

    async fn clear_device_faults(&self, chosen: DeviceFaults<'_>) -> Result<Vec<JobId>, Failure> {
        let faults = Faults {
            fault: chosen.fault.cloned(),
            channel: chosen.channel.cloned(),
            job: chosen.job,
        };
        self.setup.devices[chosen.device].clear(faults).await
    }

    async fn stop_jobs(&self, is_chosen: &(dyn Fn(JobInfo) -> bool + Sync)) -> Vec<JobId> {
        let stopping = self.control.jobs.stop_where(|id, job| {
            let fault = job.fault.as_ref().map(|fault| fault.kind);
            is_chosen(JobInfo { id, kind: job.kind, resource: job.resource.clone(), fault })
        });
        stopping.await
    }

    async fn take_ecu_turn(&self, ecu: &Name, timeout: Duration) -> Option<Turn> {
        let turn = tokio::time::timeout(timeout, self.control.ecu_turns.take(ecu)).await.ok()?;
        Some(Box::new(turn))
    }

    fn keep_session(&self, ecu: &Name, session: Session) -> Result<JobId, Failure> {
        self.check_write()?;
        sessions::keep(self.control, ecu, self.rig().uds[ecu].clone(), session)
    }

    async fn doip<'a>(&'a self, ecu: &Name) -> Result<Box<dyn DoipLink + 'a>, Failure> {
        self.check_write()?;
        Ok(Box::new(diagnostics::LiveLink {
            link: self.control.hw.doip.link(ecu).await?,
            bench: self,
        }))
    }

    async fn key_for(&self, ecu: &Name, level: u8, seed: &[u8]) -> Result<Vec<u8>, Failure> {
        self.check_write()?;
        diagnostics::key_for(&self.rig().key_programs[ecu], level, seed).await
    }

    fn j1939_nodes(&self, bus: &Name) -> Vec<(u8, JobId)> {
        j1939_nodes::on(self.control, bus)
    }

    fn keep_node(&self, bus: &Name, node: Node, cursor: Seq) -> Result<JobId, Failure> {
        self.check_write()?;
        j1939_nodes::keep(self.control, bus, node, cursor)
    }
}
