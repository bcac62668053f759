//! A rig file as a whole, and what can be asked of it.

mod names;
mod provenance;
mod readers;
mod relations;
mod rights;
mod schema;

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use rigd_base::Written;
use rigd_diag::UdsConfig;
use rigd_frames::Name;
use rigd_signals::catalog::Catalog;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::model::{Formula, Model};
use crate::routing::Routing;
use crate::tables::{
    AdapterConfig, ArtifactsConfig, CallerConfig, CanConfig, Channel, EcuConfig, GatewayConfig,
    HistoryConfig, InstrumentConfig, LimitsConfig, McpConfig, Permissions, ProcessConfig, Program,
    RealtimeConfig, RecorderConfig, ResourceKind, SwitchConfig, TargetConfig, TimelineConfig,
    TriggerConfig, UartConfig,
};

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct RigFile {
    /// The rig's name, which a suite's `hw_variants` can name. Default: the file's own name.
    pub name: String,
    /// Labels by which a lab chooses this bench, such as `board = "b"`. Those of its chips, buses,
    /// ports and instruments are added by themselves.
    pub labels: BTreeMap<Name, Written>,
    /// CAN buses.
    pub can: BTreeMap<Name, CanConfig>,
    /// Serial ports and RTT channels.
    pub uart: BTreeMap<Name, UartConfig>,
    /// Power rails.
    pub power: BTreeMap<Name, SwitchConfig>,
    /// GPIO lines.
    pub gpio: BTreeMap<Name, SwitchConfig>,
    /// Test adapters.
    pub adapter: BTreeMap<Name, AdapterConfig>,
    /// SCPI instruments.
    pub instrument: BTreeMap<Name, InstrumentConfig>,
    /// Microcontrollers to flash, reset and debug.
    pub target: BTreeMap<Name, TargetConfig>,
    /// ECUs to reach with diagnostic requests.
    pub uds: BTreeMap<Name, UdsConfig>,
    /// Helper processes.
    pub process: BTreeMap<Name, ProcessConfig>,
    /// Virtual ECUs.
    pub ecu: BTreeMap<Name, EcuConfig>,
    /// Gateways between two buses.
    pub gateway: BTreeMap<Name, GatewayConfig>,
    /// What clients may drive.
    pub permissions: Permissions,
    /// Callers that may drive less than that.
    pub callers: BTreeMap<Name, CallerConfig>,
    /// The scheduling of the receive threads.
    pub realtime: RealtimeConfig,
    /// The recording on disk.
    pub recorder: RecorderConfig,
    /// Capture triggers.
    pub trigger: BTreeMap<Name, TriggerConfig>,
    /// The part of the recording that is kept in memory.
    pub timeline: TimelineConfig,
    /// The budget of memory.
    pub limits: LimitsConfig,
    /// The budget for uploaded files.
    pub artifacts: ArtifactsConfig,
    /// The budget for the history of runs.
    pub history: HistoryConfig,
    /// The tools that MCP clients are shown.
    pub mcp: McpConfig,
    /// Each `ecu` that is no firmware, ready to run.
    #[serde(skip)]
    pub models: BTreeMap<Name, Arc<Model>>,
    /// Each `gateway`, ready to run.
    #[serde(skip)]
    pub routings: Vec<Arc<Routing>>,
    /// The readings of virtual instruments, each after those that it uses.
    #[serde(skip)]
    pub formulas: Vec<Formula>,
    /// The channels of `power`, `gpio`, `adapter` and `instrument`, by their full names.
    #[serde(skip)]
    pub channels: BTreeMap<Name, Channel>,
    /// The `key_program` of each ECU that has one, ready to run.
    #[serde(skip)]
    pub key_programs: BTreeMap<Name, Program>,
    /// What the `dbc` files held when the rig file was loaded.
    #[serde(skip)]
    pub catalog: Catalog,
    /// What was skipped or doubtful in them.
    #[serde(skip)]
    pub warnings: Vec<rigd_signals::Warning>,
    /// The tables of `callers` that apply, in the copy of the file that one caller works with.
    #[serde(skip)]
    pub narrowed_by: Vec<Name>,
    /// The text that was parsed. The file itself may have been edited since.
    #[serde(skip)]
    pub text: SourceText,
}

/// It takes no part in comparisons, so two files that say the same are equal.
#[derive(Clone, Debug, Default)]
pub struct SourceText(pub Arc<str>);

impl PartialEq for SourceText {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl RigFile {
    /// Every bus, then every port.
    pub fn resources(&self) -> impl Iterator<Item = (&Name, ResourceKind)> + Clone {
        let buses = self.can.keys().map(|name| (name, ResourceKind::Can));
        buses.chain(self.uart.keys().map(|name| (name, ResourceKind::Uart)))
    }

    /// All that a call, a permission or an event can name.
    pub fn named(&self) -> impl Iterator<Item = (&Name, ResourceKind)> + Clone {
        static RIG: LazyLock<Name> = LazyLock::new(Name::rig);
        self.resources()
            .chain(self.channels.keys().map(|name| (name, ResourceKind::Channel)))
            .chain(self.adapter.keys().map(|name| (name, ResourceKind::Adapter)))
            .chain(self.target.keys().map(|name| (name, ResourceKind::Target)))
            .chain(self.process.keys().map(|name| (name, ResourceKind::Process)))
            .chain(self.uds.keys().map(|name| (name, ResourceKind::Ecu)))
            .chain([(&*RIG, ResourceKind::Rig)])
    }

    pub fn names_of(&self, wanted: ResourceKind) -> impl Iterator<Item = &Name> + Clone {
        self.named().filter(move |&(_, kind)| kind == wanted).map(|(name, _)| name)
    }
}
