use rigd_base::{ErrorType, Failure};
use rigd_frames::{Name, Seq};
use rigd_rigfile::{CanDriver, ReceivePath, Tuning, UartDriver};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    ActiveRun, AdapterStatus, ChannelStatus, EcuStatus, JobStatus, LeaseStatus, Operation,
    RestbusStatus, Spec, TargetStatus, TriggerStatus,
};
use crate::view::GapView;

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RigStatus {}

impl Operation for RigStatus {
    const SPEC: Spec = Spec::bench(
        "rig_status",
        "Start here. Lists the rig's buses, ports, channels, adapters and targets with their state and what \
         may be driven, the lease, jobs, the recorder, recent gaps, and any problem with its remedy.",
        "{}",
    );
    type Response = Status;
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Status {
    pub summary: String,
    /// The rig's name.
    pub name: String,
    /// The version of rigd.
    pub version: String,
    /// Seconds since the daemon started.
    pub uptime: f64,
    pub buses: Vec<BusStatus>,
    pub ports: Vec<PortStatus>,
    pub channels: Vec<ChannelStatus>,
    pub adapters: Vec<AdapterStatus>,
    /// Microcontrollers.
    pub targets: Vec<TargetStatus>,
    /// Virtual ECUs.
    #[serde(default)]
    pub ecus: Vec<EcuStatus>,
    /// Null while nobody holds the lease.
    pub lease: Option<LeaseStatus>,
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

/// Something that is wrong, and what to do about it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Problem {
    pub what: String,
    pub remedy: String,
}

impl From<&Failure> for Problem {
    fn from(failure: &Failure) -> Self {
        Self { what: failure.summary.clone(), remedy: failure.likely_causes.join("; or ") }
    }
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
    /// Up, on an interface that reports no error state, such as vcan.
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
    /// How frames are received.
    pub receive: Option<ReceivePath>,
    /// Frames that the kernel holds for rigd while it is not running.
    pub buffer_frames: Option<usize>,
    /// Bits per second.
    pub bitrate: Option<u32>,
    /// Bits per second in the data phase of FD frames.
    pub data_bitrate: Option<u32>,
    /// A fraction of the bit time.
    pub sample_point: Option<f64>,
    /// A fraction of the bit time.
    pub data_sample_point: Option<f64>,
    pub fd: bool,
    pub listen_only: bool,
    /// The delay after which the kernel restarts a bus-off controller; 0 is never.
    pub restart_ms: Option<u32>,
    /// The controller's transmit error counter.
    pub tx_errors: Option<u16>,
    /// The controller's receive error counter.
    pub rx_errors: Option<u16>,
    /// Overflows that the driver has counted since the interface appeared.
    pub controller_overflows: Option<u64>,
    pub problem: Option<Problem>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct BusStatus {
    pub name: Name,
    pub driver: CanDriver,
    /// Whether the rig file lets clients send here.
    pub writable: bool,
    #[serde(flatten)]
    pub link: BusLink,
    /// Frames per second, over the last second.
    pub frame_rate: f64,
    /// The share of the last second that frames occupied, in percent, with their actual stuff bits
    /// and both FD bitrates. Null if the bitrate is not known.
    pub bus_load_percent: Option<f64>,
    /// Frames since the daemon started.
    pub frames: u64,
    /// Of those, error frames.
    pub error_frames: u64,
    /// Gaps since the daemon started.
    pub gaps: u64,
    /// Frames known to have been lost in them.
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
    pub baud: u32,
    pub problem: Option<Problem>,
    /// Bytes received per second, over the last second.
    pub byte_rate: f64,
    /// Bytes received since the daemon started.
    pub bytes: u64,
    /// Gaps since the daemon started.
    pub gaps: u64,
    /// Bytes known to have been lost in them.
    pub lost: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum RecorderState {
    Recording,
    Off,
    Failed,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct RecorderStatus {
    pub state: RecorderState,
    /// The size of the recording on disk.
    pub bytes: u64,
    /// The budget.
    pub max_bytes: u64,
    pub segments: usize,
    /// Everything before this position that was recorded has been synced to disk.
    pub synced: Option<Seq>,
    pub problem: Option<Problem>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct LastError {}

impl Operation for LastError {
    const SPEC: Spec = Spec::bench(
        "last_error",
        "Show the latest failed or refused call of any client, or the latest failure of the \
         recorder or the safe state, with its likely causes.",
        "{}",
    );
    type Response = LatestError;
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct LatestError {
    pub summary: String,
    /// The type of the latest error; null if nothing has failed since the daemon started.
    pub error_type: Option<ErrorType>,
    pub likely_causes: Vec<String>,
    /// The tool that failed; null for a failure of the daemon's own.
    pub tool: Option<String>,
    pub caller: Option<String>,
    /// Seconds since the Unix epoch.
    pub timestamp: Option<f64>,
    /// The end of the timeline at that moment.
    pub cursor: Option<Seq>,
}
