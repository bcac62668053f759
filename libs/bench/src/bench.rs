//! The primitives that a live or a simulated bench offers to one call.

use std::time::Duration;

use async_trait::async_trait;
use rigd_api::ops::{BusLink, ChannelSet, JobId, JobKind, JobStatus, MessageFault};
use rigd_base::{ErrorType, Failure};
use rigd_bus::counters::Counters;
use rigd_bus::echoes::Acknowledgement;
use rigd_bus::fault::Effect;
use rigd_bus::restbus::PlannedMessage;
use rigd_diag::j1939::Node;
use rigd_diag::uds::Session;
use rigd_frames::{CanFrame, CanId, ChannelValue, MonoTime, Name, Seq};
use rigd_judge::anchors::Anchors;
use rigd_measure::InstrumentUsed;
use rigd_rigfile::{Channel, RigFile};
use rigd_signals::catalog::FoundMessage;

use crate::lens::Lens;
use crate::timeline::TimelineView;

/// A method that sets an output or starts a job fails unless the call is still allowed to drive.
#[async_trait]
pub trait Bench: TimelineView {
    fn rig(&self) -> &RigFile;

    /// What a driving call acts on, whether it names that or implies it.
    fn resource(&self) -> &Name;

    /// The position just before the call took effect.
    fn cursor(&self) -> Seq;

    /// Fails if the call has lost its lease or its permission since it began.
    fn check_access(&self) -> Result<(), Failure>;

    fn anchors(&self) -> &Anchors;

    fn counters(&self) -> &Counters;

    /// The mutation that the call runs under. Readers apply it to events by themselves.
    fn lens(&self) -> Option<&Lens>;

    fn bus<'a>(&'a self, name: &'a Name) -> Result<Box<dyn Bus + 'a>, Failure>;

    /// Waits until no other call is writing to the port.
    async fn port<'a>(&'a self, name: &'a Name) -> Result<Box<dyn Port + 'a>, Failure>;

    async fn read_channel(&self, name: &Name) -> Result<Readback, Failure>;

    /// The number that the enumeration of a sampled variable has for `label`.
    fn number_called(&self, _channel: &Name, _label: &str) -> Option<f64> {
        None
    }

    /// A channel that a fault holds gets `value` when that ends.
    async fn set_channel(
        &self,
        call: &ChannelSet,
        value: ChannelValue,
    ) -> Result<Readback, Failure>;

    /// Describes the instrument of `channel`. A real one adds the identity that it has given.
    fn instrument_of(&self, channel: &Channel) -> InstrumentUsed {
        self.rig().instrument_of(channel)
    }

    /// The messages that the restbus is sending on `bus`.
    fn cyclic_messages(&self, bus: &Name) -> Vec<CyclicMessage>;

    /// Starts those of `messages` that are not being sent, as one job called `title`, and changes
    /// the others in place. Returns the new job, or else that of the first message.
    async fn change_restbus(
        &self,
        bus: &Name,
        title: String,
        messages: &[PlannedMessage<'_>],
    ) -> Result<JobId, Failure>;

    /// Stops one message of the restbus. The others of its job go on.
    async fn stop_message(&self, bus: &Name, id: CanId);

    /// Refuses a message that is not being sent, and a channel that another fault holds.
    async fn inject(&self, injection: Injection<'_>) -> Result<JobId, Failure>;

    /// The faults that devices keep themselves, since a device can lose them.
    fn device_faults(&self) -> Vec<JobStatus>;

    async fn clear_device_faults(&self, chosen: DeviceFaults<'_>) -> Result<Vec<JobId>, Failure>;

    /// Returns the chosen jobs once they have ended. The faults of devices are not among them.
    async fn stop_jobs(&self, is_chosen: &(dyn Fn(JobInfo) -> bool + Sync)) -> Vec<JobId>;

    /// Waits until `ecu` has no other request, since its answers do not say whose they are. Returns
    /// `None` after `timeout`.
    async fn take_ecu_turn(&self, ecu: &Name, timeout: Duration) -> Option<Turn>;

    /// Starts the job that keeps an ECU's session alive with tester-presents.
    fn keep_session(&self, ecu: &Name, session: Session) -> Result<JobId, Failure>;

    /// The connection to the DoIP gateway of `ecu`, which is made if there is none.
    async fn doip<'a>(&'a self, _ecu: &Name) -> Result<Box<dyn DoipLink + 'a>, Failure> {
        Err(needs_real_time("DoIP"))
    }

    /// Runs the `key_program` of `ecu`.
    async fn key_for(&self, _ecu: &Name, _level: u8, _seed: &[u8]) -> Result<Vec<u8>, Failure> {
        Err(needs_real_time("a key program"))
    }

    /// The J1939 addresses on `bus` at which a job is a node, each with that job.
    fn j1939_nodes(&self, _bus: &Name) -> Vec<(u8, JobId)> {
        Vec::new()
    }

    /// Starts the job that is `node`, which has heard the bus up to `cursor`.
    fn keep_node(&self, _bus: &Name, _node: Node, _cursor: Seq) -> Result<JobId, Failure> {
        Err(needs_real_time("a J1939 node"))
    }
}

fn needs_real_time(what: &str) -> Failure {
    let summary = format!("{what} does not run on the simulated clock");
    Failure::new(ErrorType::NotSupported, summary, "run the rig live")
}

/// The sending side of one CAN bus.
#[async_trait]
pub trait Bus: Send + Sync {
    fn link(&self) -> BusLink;

    /// How long the driver may take to echo a frame, if it is slow.
    fn echo_timeout(&self) -> Option<Duration>;

    /// Keeps other calls from claiming our echoes, until this is dropped. Returns false if the
    /// call that has the turn gets no frame out for `timeout`.
    async fn take_turn(&mut self, timeout: Duration) -> bool;

    /// Returns false if the queue is full. A frame reaches the timeline once it has been on the
    /// bus.
    fn try_send(&self, frame: &CanFrame) -> Result<bool, Failure>;

    /// Why queued frames will not go out. While another call has the turn, this is left for it.
    fn take_send_failure(&self) -> Option<Failure>;

    /// What has become of the frames whose last echo came at this time. It is given at once
    /// unless the adapter echoes a frame before it has been on the bus.
    fn acknowledgement(&self, _echoed: MonoTime) -> Acknowledgement {
        Acknowledgement::Given
    }

    /// Begins to drop the queued frames that have not left yet.
    fn withdraw(&self);

    /// As [`Self::withdraw`], and waits for the end. Returns whether no frame is left.
    async fn withdraw_all(&self) -> bool {
        true
    }

    /// Counts the restbus's frames of `id`, if they can come between those of the call.
    fn cyclic_count(&self, id: CanId) -> Option<SentCount>;
}

/// A tester's connection to a DoIP gateway, for one request.
#[async_trait]
pub trait DoipLink: Send {
    fn send(&mut self, target: u16, request: &[u8]) -> Result<(), Failure>;

    /// The next diagnostic message with its source, or `None` if none comes within `timeout`.
    async fn receive(&mut self, timeout: Duration) -> Result<Option<(u16, Vec<u8>)>, Failure>;
}

/// The sending side of one serial port.
pub trait Port: Send + Sync {
    /// Returns how many bytes were taken, and puts those on the timeline.
    fn try_write(&self, bytes: &[u8]) -> Result<usize, Failure>;
}

/// Tells how many frames of one cyclic message have been sent so far.
pub type SentCount = Box<dyn Fn() -> u64 + Send + Sync>;

/// A channel's value, and its unit if the device names one.
pub type Readback = (ChannelValue, Option<String>);

/// The turn lasts until this is dropped.
pub type Turn = Box<dyn Send + Sync>;

#[derive(Clone, Copy, Debug)]
pub struct CyclicMessage {
    pub id: CanId,
    pub period: Duration,
    pub job: JobId,
}

#[derive(Clone, Debug)]
pub struct JobInfo {
    pub id: JobId,
    pub kind: JobKind,
    pub resource: Name,
    pub fault: Option<MessageFault>,
}

/// Selects faults of one device. A `fault` or `channel` that is left out selects all.
#[derive(Clone, Copy)]
pub struct DeviceFaults<'a> {
    pub device: &'a Name,
    pub fault: Option<&'a Name>,
    /// The channel's name within its device.
    pub channel: Option<&'a Name>,
    /// The only one of those faults that is to end.
    pub job: Option<JobId>,
}

pub enum Injection<'a> {
    Message(MessageDisturbance<'a>),
    Channel(ChannelHold<'a>),
    Adapter {
        adapter: &'a Name,
        fault: &'a Name,
        channel: Option<Name>,
        duration: Option<Duration>,
    },
}

#[derive(Clone, Copy)]
pub struct MessageDisturbance<'a> {
    pub fault: MessageFault,
    pub found: FoundMessage<'a>,
    /// The message or signal, as the job's name shows it.
    pub subject: &'a str,
    pub effect: Effect,
    pub duration: Duration,
}

impl MessageDisturbance<'_> {
    /// The failure if neither the restbus nor a virtual ECU is sending the message.
    pub fn not_being_sent(&self) -> Failure {
        let name = &self.found.message.name;
        let summary = format!("the rig is not sending {name}, so it cannot disturb it");
        Failure::new(ErrorType::NotSupported, summary, "start it with sim_start").or_cause(
            "a real device sends it, and only a gateway or a test adapter in its wires can change that",
        )
    }
}

pub struct ChannelHold<'a> {
    pub fault: &'a Name,
    pub channel: &'a Name,
    pub value: ChannelValue,
    /// What the channel goes back to, unless it is set meanwhile.
    pub restore: ChannelValue,
    pub duration: Duration,
}
