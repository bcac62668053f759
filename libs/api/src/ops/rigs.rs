//! The benches that the user has registered with hilctl, and those of a lab.

use rigd_base::ErrorType;

use super::Health;
use super::prelude::*;
use crate::labels::Labels;

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ListRigs {}

impl Operation for ListRigs {
    const SPEC: Spec = Spec::runs(
        "list_rigs",
        "List the benches of the lab or of `hilctl rigs add`, with their state.",
        "{}",
    )
    .in_client();
    type Response = Rigs;
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Rigs {
    pub summary: String,
    pub rigs: Vec<ListedRig>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ListedRig {
    pub name: Name,
    /// The same as `name`, which is unique.
    pub id: Name,
    #[serde(flatten)]
    pub state: RigState,
    /// The bench's buses and ports, or null unless it is connected.
    pub extra_meta: Option<Hardware>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct RigState {
    /// Whether its rigd answered just now.
    pub connected: bool,
    /// Whether this is the bench that the other tools work on.
    pub current: bool,
    /// When it last answered such a probe, in seconds since the Unix epoch.
    pub last_seen_at: Option<f64>,
    /// The version of its rigd. It is null unless it is connected.
    pub version: Option<String>,
    /// When it was registered, in seconds since the Unix epoch.
    pub created_at: Option<f64>,
    /// Why it is not connected.
    pub problem: Option<Unreached>,
    #[serde(flatten)]
    pub in_lab: Option<InLab>,
}

/// Only a bench of a lab has these.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct InLab {
    /// In a lab, the values of each of its labels.
    pub labels: Labels,
    /// In a lab, the verdict of its latest run of the project `health`.
    pub health: Option<Health>,
    /// In a lab, who holds its lease.
    pub holder: Option<String>,
    /// In a lab, how many runs and clients wait that could use it.
    pub queue: usize,
    /// In a lab, the name and the start of the SHA-256 of what was flashed last.
    pub firmware: Option<String>,
    /// In a lab, why it gets no work.
    pub unavailable: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Unreached {
    pub error_type: ErrorType,
    pub what: String,
    pub likely_causes: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Hardware {
    /// This is always null, because rigd does not report its board.
    pub platform: Option<String>,
    /// The buses, by the names that tools take.
    pub can_interfaces: Vec<Name>,
    /// The serial ports, by the names that tools take.
    pub uart_ports: Vec<Name>,
    /// This is always empty, because rigd does not capture Ethernet.
    pub eth_interfaces: Vec<Name>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GetRigConfig {
    /// A name from `list_rigs`, never a host. The default is the bench that the other tools work
    /// on.
    pub rig_name: Option<Name>,
}

impl Operation for GetRigConfig {
    const SPEC: Spec = Spec::runs(
        "get_rig_config",
        "Show whether one bench of list_rigs answers, and its buses and ports.",
        "{}",
    )
    .in_client();
    type Response = RigConfig;
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct RigConfig {
    pub summary: String,
    /// The registered name, or the rig file's for a bench that is not registered.
    pub rig_name: String,
    /// The registered name. It is null for a bench that is not registered.
    pub rig_id: Option<Name>,
    #[serde(flatten)]
    pub state: RigState,
    /// The bench's buses and ports, or null unless it is connected.
    pub hardware_summary: Option<Hardware>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RegisterRig {
    /// The new bench's name in the lab.
    pub rig_name: Name,
}

impl Operation for RegisterRig {
    const SPEC: Spec = Spec::runs(
        "register_rig",
        "Add a bench to the lab, and return its key, which is never shown again. It needs `hilctl \
         --lab`, as a user who was added with --admin.",
        r#"{"rig_name": "bench-4"}"#,
    )
    .in_client()
    .recording()
    .unlisted();
    type Response = RegisteredRig;
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct RegisteredRig {
    pub summary: String,
    pub rig_name: Name,
    /// The same as `rig_name`, which is unique.
    pub rig_id: Name,
    /// The whole text of the bench's lab file, for `riglab join --lab`.
    pub api_key: String,
    pub next_steps: Vec<String>,
}
