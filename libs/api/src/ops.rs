//! The table of operations. Every front end and the reference page are made from it.

mod analysis;
mod arguments;
mod artifacts;
mod authoring;
mod bus;
mod can;
mod captures;
mod channels;
mod checks;
mod debug;
mod ecus;
mod expect;
mod faults;
mod generation;
mod history;
mod instruments;
mod jobs;
mod lease;
mod matching;
mod measure;
mod measurements;
mod metrics;
mod processes;
mod report;
mod reporting;
mod restbus;
mod rigs;
mod runs;
mod signals;
mod spec;
mod specifications;
mod status;
mod suites;
mod target;
mod timeline;
mod triage;
mod uart;
mod uds;
mod verifying;

pub use analysis::*;
pub use arguments::{parse_arguments, schema};
pub use artifacts::*;
pub use authoring::*;
pub use bus::*;
pub use can::*;
pub use captures::*;
pub use channels::*;
pub use debug::*;
pub use ecus::*;
pub use expect::*;
pub use faults::*;
pub use generation::*;
pub use history::*;
pub use instruments::*;
pub use jobs::*;
pub use lease::*;
pub use matching::*;
pub use measure::*;
pub use measurements::*;
pub use metrics::*;
pub use processes::*;
pub use report::*;
pub use reporting::*;
pub use restbus::*;
use rigd_base::text::shortened;
use rigd_base::{ErrorType, Failure, suggest};
use rigd_frames::Name;
use rigd_rigfile::Permission;
pub use rigs::*;
pub use runs::*;
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
pub use signals::*;
pub use spec::{Side, Spec, Toolset};
pub use specifications::*;
pub use status::*;
pub use suites::*;
pub use target::*;
pub use timeline::*;
pub use triage::*;
pub use uart::*;
pub use uds::*;
pub use verifying::*;

use self::arguments::{parse, request_schema};
use self::checks::{check_at_most, check_count, check_one_start, check_wait};

/// The arguments of a call.
pub trait Operation: Serialize + DeserializeOwned + JsonSchema {
    const SPEC: Spec;
    type Response: Serialize + DeserializeOwned + JsonSchema;

    /// The resource that the permission must cover. With none, the rig must have only one of its kind.
    fn resource(&self) -> Option<&Name> {
        None
    }

    /// What these arguments need on that resource, beyond the operation's own permission.
    fn further_permissions(&self) -> Vec<Permission> {
        Vec::new()
    }

    /// Checks what the types cannot: limits, and arguments that depend on each other.
    fn check(&self) -> Result<(), Failure> {
        Ok(())
    }
}

/// A row of the table.
pub struct Tool {
    pub spec: Spec,
    pub request_schema: fn() -> Map<String, Value>,
    pub response_schema: fn() -> Map<String, Value>,
    parse: fn(Value) -> Result<Request, Failure>,
}

macro_rules! operations {
    ($($operation:ident),* $(,)?) => {
        /// A parsed and checked call.
        #[derive(Clone, Debug, Serialize)]
        #[serde(untagged)]
        pub enum Request {
            $($operation($operation)),*
        }

        pub static TOOLS: &[Tool] = &[$(Tool {
            spec: $operation::SPEC,
            request_schema: request_schema::<$operation>,
            response_schema: schema::<<$operation as Operation>::Response>,
            parse: |arguments| parse(arguments).map(Request::$operation),
        }),*];

        impl Request {
            pub const fn spec(&self) -> Spec {
                match self {
                    $(Self::$operation(_) => $operation::SPEC),*
                }
            }

            pub fn resource(&self) -> Option<&Name> {
                match self {
                    $(Self::$operation(operation) => operation.resource()),*
                }
            }

            pub fn further_permissions(&self) -> Vec<Permission> {
                match self {
                    $(Self::$operation(operation) => operation.further_permissions()),*
                }
            }
        }
    };
}

operations![
    RigStatus,
    Timeline,
    LastError,
    LeaseAcquire,
    LeaseRelease,
    LeaseBreak,
    RigStop,
    CanRead,
    CanSend,
    UartRead,
    UartWrite,
    ListSignals,
    SignalRead,
    SignalSamples,
    Expect,
    SimStart,
    SignalSet,
    ChannelSet,
    ChannelRead,
    FaultInject,
    FaultClear,
    JobStop,
    ProcessStart,
    ProcessStop,
    UdsRequest,
    ProbeTarget,
    ResetTarget,
    ArtifactUpload,
    FlashFirmware,
    CaptureExport,
    ListCaptures,
    ListRigs,
    GetRigConfig,
    ListTests,
    SaveSuite,
    RunTestSuite,
    GetRunSummary,
    CancelRun,
    ListRuns,
    GetResults,
    DescribeFailure,
    GetSignalTrace,
    GetRunReport,
    OpenRun,
    BeginTest,
    NextTest,
    EndTest,
    CloseRun,
    DebugStart,
    DebugSetBreakpoint,
    DebugListBreakpoints,
    DebugContinue,
    DebugStatus,
    DebugHalt,
    DebugStep,
    DebugSymbolInfo,
    DebugReadSymbol,
    DebugDumpSymbol,
    DebugClearBreakpoints,
    DebugStop,
    CanReplay,
    CanLoad,
    BusAudit,
    ListSpecifications,
    GetSpecification,
    SaveSpecification,
    DiscoverInstruments,
    Measure,
    MatchProduct,
    ReadLitmus,
    VerifySuite,
    GetStrengthReport,
    SetTrial,
    QuerySteps,
    QueryMeasurements,
    ExportMeasurements,
    ChannelHistory,
    Metrics,
    AuthorComponent,
    GenerateTestSuite,
    DetectCoverageGaps,
    CreateProject,
    ListProjects,
    CreateBlock,
    ListBlocks,
    GetBlock,
    CreateSuite,
    ListSuites,
    TriggerRun,
    CreateSchedule,
    ListSchedules,
    DeleteSchedule,
    DeleteSuite,
    QuarantineCase,
    ListQuarantine,
    GetFlakeStats,
    CompareRuns,
    SearchHistory,
    SearchConsole,
    PollEvents,
    ClaimEvent,
    ResolveEvent,
    AnalyzeComponent,
];

impl Tool {
    pub fn named(name: &str) -> Result<&'static Self, Failure> {
        let renamed = triage::OTHER_NAMES.iter().find(|(other, _)| *other == name);
        let name = renamed.map_or(name, |(_, ours)| ours);
        TOOLS.iter().find(|tool| tool.spec.name == name).ok_or_else(|| {
            let names = || TOOLS.iter().map(|tool| tool.spec.name);
            let guess = suggest::did_you_mean(name, names());
            Failure::new(
                ErrorType::UnknownTool,
                format!("there is no tool {:?}{guess}", shortened(name, 64)),
                format!("the tools are: {}", names().collect::<Vec<_>>().join(", ")),
            )
        })
    }
}

impl Request {
    /// The token of a lease is no part of a request, so that it cannot reach the audit trail.
    pub fn parse(tool: &str, mut arguments: Value) -> Result<Self, Failure> {
        LeaseToken::take_from(&mut arguments)?;
        (Tool::named(tool)?.parse)(arguments)
    }

    /// Whether it fails if the device misbehaves, which makes it an assertion of a test.
    pub fn judges(&self) -> bool {
        match self {
            Self::Expect(_) | Self::BusAudit(_) => true,
            Self::UdsRequest(it) => !rigd_diag::uds::service::suppresses_response(&it.bytes()),
            Self::UartRead(UartRead { until, .. })
            | Self::ResetTarget(ResetTarget { until, .. })
            | Self::FlashFirmware(FlashFirmware { until, .. }) => until.is_some(),
            Self::Measure(measure) => !measure.record_only,
            Self::CanLoad(load) => load.response_id.is_some(),
            _ => false,
        }
    }
}
