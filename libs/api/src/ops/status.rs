//! The state of the rig, and its latest error.

use rigd_base::ErrorType;
use rigd_rigfile::{CanDriver, ReceivePath, Tuning, UartDriver};

use super::prelude::*;
use super::{
    ActiveRun, AdapterStatus, BusSight, ChannelStatus, ErrorsSeen, JobStatus, LeaseStatus,
    PortSight, RestbusStatus, TargetStatus, TriggerStatus,
};

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RigStatus {}

impl Operation for RigStatus {
    const SPEC: Spec = Spec::bench(
        "rig_status",
        "Start here. It lists the rig's buses, ports, channels and targets, what may be driven, \
         the lease, jobs, and any problem with its remedy.",
        "{}",
    )
    .in_trial(InTrial::Unchanged)
    .upkeep();
    type Response = Status;
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Status {
    pub summary: String,
    /// The rig's name.
    pub name: String,
    /// The version of rigd.
    pub version: String,
    /// The seconds since the daemon started.
    pub uptime: f64,
    pub buses: Vec<BusStatus>,
    pub ports: Vec<PortStatus>,
    pub channels: Vec<ChannelStatus>,
    pub adapters: Vec<AdapterStatus>,
    /// The microcontrollers.
    pub targets: Vec<TargetStatus>,
    /// The virtual ECUs.
    #[serde(default)]
    pub ecus: Vec<EcuStatus>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub gateways: Vec<GatewayStatus>,
    /// The lease, or null while nobody holds it.
    pub lease: Option<LeaseStatus>,
    /// The stop that keeps clients from driving, or null if there is none.
    pub stopped: Option<super::StopStatus>,
    /// The runs that are under way or queued, oldest first.
    #[serde(default)]
    pub runs: Vec<ActiveRun>,
    /// What goes on after the call that started it.
    pub jobs: Vec<JobStatus>,
    /// The jobs that send cyclically, with what went out and what did not.
    #[serde(default)]
    pub restbus: Vec<RestbusStatus>,
    pub recorder: RecorderStatus,
    /// The rig file's triggers. list_captures shows what they have kept.
    #[serde(default)]
    pub triggers: Vec<TriggerStatus>,
    /// The latest gaps since the daemon started, and every gap that is still open.
    pub gaps: Vec<GapView>,
    /// Tuning that the daemon asked for and did not get. Capture works, with less headroom.
    pub shortfalls: Vec<Shortfall>,
    /// The present end of the timeline.
    pub cursor: Seq,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Shortfall {
    /// The bus or port whose receive thread is affected.
    pub resource: Name,
    pub tuning: Tuning,
    pub what: String,
    pub remedy: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum BusState {
    #[default]
    Absent,
    Down,
    /// The bus is up, on an interface that reports no error state, such as vcan.
    Up,
    ErrorActive,
    ErrorWarning,
    ErrorPassive,
    BusOff,
}

/// What a bus's driver knows.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct BusLink {
    pub state: BusState,
    /// The Linux interface.
    pub interface: Option<String>,
    /// The kernel's driver, such as `gs_usb`.
    #[serde(default)]
    pub kernel_driver: Option<String>,
    /// What can be known on this bus.
    #[serde(default)]
    pub sees: BusSight,
    /// How frames are received.
    pub receive: Option<ReceivePath>,
    /// How many frames the kernel holds for rigd while rigd is not running.
    pub buffer_frames: Option<usize>,
    /// The bitrate, in bits per second.
    pub bitrate: Option<u32>,
    /// The bitrate in the data phase of FD frames, in bits per second.
    pub data_bitrate: Option<u32>,
    /// The sample point, as a fraction of the bit time.
    pub sample_point: Option<f64>,
    /// The sample point of the data phase, as a fraction of the bit time.
    pub data_sample_point: Option<f64>,
    /// The synchronisation jump width, in time quanta.
    pub sjw: Option<u32>,
    /// The synchronisation jump width of the data phase, in time quanta.
    pub data_sjw: Option<u32>,
    /// The adapter's terminating resistor in ohms, if it can switch one.
    pub termination: Option<u16>,
    /// Whether the controller's mode for reporting every bus error is on, if it has one.
    pub berr_reporting: Option<bool>,
    pub fd: bool,
    pub listen_only: bool,
    /// The delay after which a bus-off controller is restarted. With 0 it never is. It is null if
    /// the adapter rejoins the bus by itself.
    pub restart_ms: Option<u32>,
    /// The controller's transmit error counter.
    pub tx_errors: Option<u16>,
    /// The controller's receive error counter.
    pub rx_errors: Option<u16>,
    /// How many overflows the driver has counted since the interface appeared.
    pub controller_overflows: Option<u64>,
    /// Whether the controller has last reported that no other node acknowledges its frames.
    #[serde(default)]
    pub unacknowledged: bool,
    /// How many error frames were only counted, because they repeated one on the timeline.
    #[serde(default)]
    pub merged_error_frames: u64,
    /// Settings of the rig file that the interface does not have, although it can be used.
    #[serde(default)]
    pub warnings: Vec<Problem>,
    pub problem: Option<Problem>,
}

impl BusLink {
    /// Says why an absence of error frames proves nothing on this bus, if that is so.
    pub fn hides_errors(&self) -> Option<Problem> {
        let (what, remedy) = if self.berr_reporting == Some(false) {
            (
                "bus-error reporting is off",
                "set `berr_reporting = true` for the bus in the rig file",
            )
        } else if self.sees.errors == ErrorsSeen::None {
            ("its driver reports no bus errors", "use an adapter that does, to look for them")
        } else {
            return None;
        };
        Some(Problem { what: what.to_owned(), remedy: remedy.to_owned() })
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct BusStatus {
    pub name: Name,
    pub driver: CanDriver,
    /// Whether the rig file lets clients send here.
    pub writable: bool,
    #[serde(flatten)]
    pub link: BusLink,
    /// The frames per second, over the last second.
    pub frame_rate: f64,
    /// The share of the last second that frames occupied, in percent, with their actual stuff bits
    /// and both FD bitrates. It is null if the bitrate is not known.
    pub bus_load_percent: Option<f64>,
    /// How many frames there have been since the daemon started.
    pub frames: u64,
    /// How many of those were error frames.
    pub error_frames: u64,
    /// How many gaps there have been since the daemon started.
    pub gaps: u64,
    /// How many frames are known to have been lost in those gaps.
    pub lost: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum PortState {
    Open,
    Unavailable,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct PortStatus {
    pub name: Name,
    pub driver: UartDriver,
    /// Whether the rig file lets clients write here.
    pub writable: bool,
    pub state: PortState,
    pub device: Option<String>,
    /// The kernel's driver, such as `ftdi_sio`.
    #[serde(default)]
    pub kernel_driver: Option<String>,
    /// What can be known on this port.
    #[serde(default)]
    pub sees: PortSight,
    pub baud: u32,
    pub problem: Option<Problem>,
    /// The bytes received per second, over the last second.
    pub byte_rate: f64,
    /// How many bytes have been received since the daemon started.
    pub bytes: u64,
    /// How many gaps there have been since the daemon started.
    pub gaps: u64,
    /// How many bytes are known to have been lost in those gaps.
    pub lost: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum EcuState {
    /// Its rail is off, or below its `min_voltage`.
    Off,
    Booting,
    Running,
    /// Its `sleep` condition holds, so it sends nothing.
    Asleep,
    /// Its firmware has ended or hangs, and will be started again.
    Failed,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct EcuStatus {
    pub name: Name,
    pub state: EcuState,
    pub bus: Option<Name>,
    /// The port of its console.
    pub port: Option<Name>,
    /// The rail that powers it.
    pub power: Option<Name>,
    /// The messages that its model sends.
    pub sends: Vec<String>,
    pub problem: Option<Problem>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct GatewayStatus {
    pub name: Name,
    #[schemars(with = "Vec<Name>")]
    pub buses: [Name; 2],
    /// How many frames it has sent on.
    pub passed: u64,
    /// How many it has kept back, by the rig file, a fault or the safe state.
    pub dropped: u64,
    /// How many should have passed, and did not.
    pub lost: u64,
    pub problem: Option<Problem>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum RecorderState {
    Recording,
    Off,
    Failed,
    Stalled,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct RecorderStatus {
    pub state: RecorderState,
    /// The size of the recording on disk.
    pub bytes: u64,
    /// The most bytes that may be kept on disk.
    pub max_bytes: u64,
    pub segments: usize,
    /// Everything before this position that was recorded has been synced to disk.
    pub synced: Option<Seq>,
    /// How often since the start history has left memory without being recorded. `gaps` has the latest.
    #[serde(default)]
    pub losses: u64,
    pub problem: Option<Problem>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct LastError {}

impl Operation for LastError {
    const SPEC: Spec = Spec::bench(
        "last_error",
        "Show the latest failure of any client's call, the recorder or the safe state.",
        "{}",
    );
    type Response = LatestError;
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct LatestError {
    pub summary: String,
    /// The type of the latest error. It is null if nothing has failed since the daemon started.
    pub error_type: Option<ErrorType>,
    pub likely_causes: Vec<String>,
    /// The tool that failed. It is null for a failure of the daemon's own.
    pub tool: Option<String>,
    pub caller: Option<String>,
    /// The time in seconds since the Unix epoch.
    pub timestamp: Option<f64>,
    /// The end of the timeline at that moment.
    pub cursor: Option<Seq>,
}
