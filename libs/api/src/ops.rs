//! The table of operations. Every front end and the reference page are made from it.

mod analysis;
mod artifacts;
mod authoring;
mod bus;
mod can;
mod captures;
mod channels;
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
use rigd_frames::Name;
pub use rigs::*;
pub use runs::*;
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
pub use signals::*;
pub use specifications::*;
pub use status::*;
pub use suites::*;
pub use target::*;
pub use timeline::*;
pub use triage::*;
pub use uart::*;
pub use uds::*;
pub use verifying::*;

use crate::rig::{DEMO, Permission, ResourceKind};
use crate::text::{printable, shortened};
use crate::values::Span;
use crate::{ErrorType, Failure, json, limits, suggest};

/// A group of tools that is listed together. It grants nothing: the rig file's permissions do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Toolset {
    Bench,
    Runs,
    Debug,
    Bus,
    Triage,
    Measure,
    Authoring,
}

impl Toolset {
    pub const DEFAULT: &[Self] = &[Self::Bench, Self::Runs];
}

/// Which program carries an operation out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Daemon,
    /// `hilctl`, because the operation works on the user's files or settings.
    Client,
}

#[derive(Clone, Copy, Debug)]
pub struct Spec {
    pub name: &'static str,
    pub description: &'static str,
    /// The arguments of a call that works on `example_rig`.
    pub example: &'static str,
    /// `demo`, or the path of a rig file in the repository.
    pub example_rig: &'static str,
    pub toolset: Toolset,
    pub side: Side,
    /// What the rig file must allow. An operation with a permission drives hardware and is audited.
    pub permission: Option<Permission>,
    /// The kind of resource without which the tool is not listed.
    pub works_on: Option<ResourceKind>,
    /// Whether it is listed only if some bus has a DBC.
    pub needs_dbc: bool,
    /// Whether it changes the lease, forces the safe state, or decides what runs and what gates. It
    /// is audited, and no lease stands in its way.
    pub governs: bool,
    /// Whether it only adds to a record, or writes a file of the user's. It is not audited, and no
    /// lease stands in its way.
    pub records: bool,
    /// Whether it only ends what was started. That needs no permission, but it does need the lease.
    pub halts: bool,
    /// Whether it is let finish when a lease begins or ends, or the safe state is forced.
    pub uninterruptible: bool,
    pub listed: bool,
}

impl Spec {
    /// An operation of the daemon's `bench` toolset.
    const fn bench(name: &'static str, description: &'static str, example: &'static str) -> Self {
        Self {
            name,
            description,
            example,
            toolset: Toolset::Bench,
            side: Side::Daemon,
            permission: None,
            works_on: None,
            needs_dbc: false,
            example_rig: DEMO,
            governs: false,
            records: false,
            halts: false,
            uninterruptible: false,
            listed: true,
        }
    }

    /// An operation of the daemon's `runs` toolset.
    const fn runs(name: &'static str, description: &'static str, example: &'static str) -> Self {
        Self { toolset: Toolset::Runs, ..Self::bench(name, description, example) }
    }

    /// An operation of the daemon's `measure` toolset.
    const fn measuring(
        name: &'static str,
        description: &'static str,
        example: &'static str,
    ) -> Self {
        Self { toolset: Toolset::Measure, ..Self::bench(name, description, example) }
    }

    /// An operation of hilctl's `authoring` toolset.
    const fn authoring(
        name: &'static str,
        description: &'static str,
        example: &'static str,
    ) -> Self {
        Self {
            toolset: Toolset::Authoring,
            side: Side::Client,
            ..Self::bench(name, description, example)
        }
    }

    const fn recording(self) -> Self {
        Self { records: true, ..self }
    }

    const fn on(self, kind: ResourceKind) -> Self {
        Self { works_on: Some(kind), ..self }
    }

    const fn with_dbc(self) -> Self {
        Self { needs_dbc: true, ..self }
    }

    const fn needing(self, permission: Permission) -> Self {
        Self { permission: Some(permission), ..self }
    }

    const fn shown_on(self, example_rig: &'static str) -> Self {
        Self { example_rig, ..self }
    }

    const fn halting(self) -> Self {
        Self { halts: true, ..self }
    }

    const fn governing(self) -> Self {
        Self { governs: true, ..self }
    }

    pub const fn uninterruptible(self) -> Self {
        Self { uninterruptible: true, ..self }
    }

    const fn unlisted(self) -> Self {
        Self { listed: false, ..self }
    }

    /// The example as hilctl takes it, with a file in place of an artifact that no rig has.
    pub fn example_with_path(&self) -> String {
        let placeholder = format!(r#""artifact": "{}""#, ArtifactId([0; 32]));
        let file = match self.toolset {
            Toolset::Bus => "rigs/sample.log",
            _ => "rigs/virtual-mcu/app.elf",
        };
        self.example.replace(&placeholder, &format!(r#""path": "{file}""#))
    }

    /// Whether it is refused under somebody else's lease.
    pub const fn drives(&self) -> bool {
        (self.permission.is_some() || self.halts) && !self.governs
    }

    pub const fn only_reads(&self) -> bool {
        !self.drives() && !self.governs && !self.records
    }
}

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
            Self::UdsRequest(it) => !crate::uds::service::suppresses_response(&it.bytes()),
            Self::UartRead(UartRead { until, .. })
            | Self::ResetTarget(ResetTarget { until, .. })
            | Self::FlashFirmware(FlashFirmware { until, .. }) => until.is_some(),
            Self::Measure(measure) => !measure.record_only,
            Self::CanLoad(load) => load.response_id.is_some(),
            _ => false,
        }
    }
}

fn parse<T: Operation>(arguments: Value) -> Result<T, Failure> {
    let Spec { name, example, .. } = T::SPEC;
    let remedy = format!("a call that works looks like {example}");
    let operation: T = parse_arguments(name, &remedy, arguments)?;
    operation.check()?;
    Ok(operation)
}

/// The arguments of the tool `name`, or a refusal that names the one that is wrong.
pub fn parse_arguments<T: DeserializeOwned + JsonSchema>(
    name: &str,
    remedy: &str,
    mut arguments: Value,
) -> Result<T, Failure> {
    json::shorten_numbers(&mut arguments);
    let refuse = |problem: &str| {
        Failure::invalid_argument(
            format!("{name}: {}", printable(&shortened(problem, 600))),
            remedy,
        )
    };
    let mut fields = match arguments {
        Value::Object(fields) => fields,
        Value::Null => Map::new(),
        _ => return Err(refuse("the arguments must be a JSON object")),
    };
    // Agents often fill the optional arguments that they do not use with null.
    let known = fields.values().any(Value::is_null).then(schema::<T>);
    fields.retain(|key, value| {
        !value.is_null()
            || known.as_ref().is_some_and(|schema| schema["properties"].get(key).is_none())
    });
    serde_path_to_error::deserialize(Value::Object(fields)).map_err(|error| {
        let problem = suggest::improve(&error.inner().to_string());
        match error.path().to_string().as_str() {
            path if path == "." || problem.starts_with("unknown key") => refuse(&problem),
            path => refuse(&format!("`{path}`: {problem}")),
        }
    })
}

fn request_schema<T: Operation>() -> Map<String, Value> {
    let mut schema = schema::<T>();
    if !T::SPEC.only_reads() {
        schema["properties"][LeaseToken::ARGUMENT] = serde_json::json!({
            "description": "The token from lease_acquire, if you hold the lease.",
            "type": "string",
        });
    }
    schema
}

/// A self-contained schema with a plain object at its root: some clients accept nothing else.
pub fn schema<T: JsonSchema>() -> Map<String, Value> {
    let settings = SchemaSettings::draft2020_12().with(|settings| {
        settings.inline_subschemas = true;
        settings.meta_schema = None;
    });
    let mut schema = settings.into_generator().into_root_schema_for::<T>();
    schemars::transform::Transform::transform(
        &mut schemars::transform::RecursiveTransform(drop_number_format),
        &mut schema,
    );
    let mut root = std::mem::take(schema.ensure_object());
    root.shift_remove("title");
    root.shift_remove("description");
    root.entry("properties").or_insert_with(|| Map::new().into());
    root
}

/// `uint64` and its kin are not JSON Schema formats, and strict validators refuse them.
fn drop_number_format(schema: &mut schemars::Schema) {
    schema.remove("format");
}

fn check_at_most<T: PartialOrd + std::fmt::Display>(
    what: &str,
    value: T,
    limit: T,
) -> Result<(), Failure> {
    if value <= limit {
        return Ok(());
    }
    Err(Failure::invalid_argument(
        format!("{what} is {value}, and the limit is {limit}"),
        "ask for less, and call again for the rest",
    ))
}

fn check_count<T>(what: &str, count: Option<T>, limit: T) -> Result<(), Failure>
where
    T: PartialOrd + std::fmt::Display + From<u8>,
{
    match count {
        Some(count) if count == T::from(0) => Err(Failure::invalid_argument(
            format!("{what} is 0"),
            format!("give 1 to {limit}, or leave it out"),
        )),
        Some(count) => check_at_most(what, count, limit),
        None => Ok(()),
    }
}

fn check_wait(what: &str, wait: Option<Span>) -> Result<(), Failure> {
    check_at_most(what, wait.unwrap_or_default(), Span(limits::WAIT))
}

fn check_one_start<T, U>(since: Option<T>, cursor: Option<U>) -> Result<(), Failure> {
    if since.is_some() && cursor.is_some() {
        return Err(Failure::invalid_argument(
            "`since` and `cursor` both say where to start",
            "give only one: `cursor` to go on from an earlier result, or `since` to look back",
        ));
    }
    Ok(())
}
