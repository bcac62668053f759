//! The table of operations. Every front end, every dispatcher and the reference are made from it.

use rigd_base::text::shortened;
use rigd_base::{ErrorType, Failure, Reply, suggest};
use rigd_frames::Name;
use rigd_rigfile::{Permission, RigFile};
use serde::{Serialize, Serializer};
use serde_json::{Map, Value};

use super::arguments::{self, schema, with_lease};
use super::{Operation, Side, Spec};
use crate::requirement::Requirement;

/// Calls the macro `$callback` with every operation, by the name of its type in [`crate::ops`].
///
/// A crate that handles a section builds its `match` from this, over a handler trait of its own, so
/// an operation without a handler does not compile. The daemon handles `live`. Those of `bench`
/// have one handler for the live and the simulated bench. Those of `client` work on the user's
/// files.
#[macro_export]
macro_rules! operation_table {
    ($callback:ident) => {
        $callback! {
            live: [
                RigStatus,
                Timeline,
                LastError,
                DescribeTool,
                LeaseAcquire,
                LeaseRelease,
                LeaseBreak,
                RigStop,
                RigResume,
                CanRead,
                UartRead,
                ListSignals,
                SignalRead,
                Find,
                Stats,
                LocateSpan,
                GetOverview,
                SignalSamples,
                Sleep,
                ProcessStart,
                ProcessStop,
                ProbeTarget,
                ResetTarget,
                ArtifactUpload,
                FlashFirmware,
                ExpectTests,
                CaptureExport,
                ListCaptures,
                RunTestSuite,
                GetRunSummary,
                GetBenchState,
                CancelRun,
                ListRuns,
                GetResults,
                DescribeFailure,
                GetSignalTrace,
                GetRunReport,
                OpenRun,
                BeginTest,
                NextTest,
                KeepSetup,
                ReviewTest,
                EndTest,
                CloseRun,
                DebugStart,
                DebugSetBreakpoint,
                DebugSetWatchpoint,
                DebugListBreakpoints,
                DebugContinue,
                DebugStatus,
                DebugHalt,
                DebugStep,
                DebugSymbolInfo,
                DebugReadSymbol,
                DebugLocals,
                DebugDumpSymbol,
                DebugClearBreakpoints,
                DebugStop,
                ExpectCrash,
                GetCoreDump,
                GdbRequest,
                GdbWait,
                CanReplay,
                CanLoad,
                BusAudit,
                DiscoverInstruments,
                SetTrial,
                QuerySteps,
                QueryMeasurements,
                ChannelHistory,
                Metrics,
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
                RecordBaseline,
                GetFlakeStats,
                CompareRuns,
                SearchHistory,
                SearchConsole,
                PollEvents,
                ClaimEvent,
                ResolveEvent
            ],
            bench: [
                CanSend,
                UartWrite,
                Expect,
                ExpectCondition,
                SimStart,
                SignalSet,
                ChannelSet,
                ChannelRead,
                FaultInject,
                FaultClear,
                JobStop,
                UdsRequest,
                J1939Send,
                J1939Request,
                J1939Read,
                J1939Claim,
                Measure
            ],
            client: [
                ListRigs,
                GetRigConfig,
                RegisterRig,
                ListTests,
                GetLabStatus,
                DrainBench,
                PickBench,
                SaveSuite,
                ListSpecifications,
                GetSpecification,
                SaveSpecification,
                MatchProduct,
                ReadLitmus,
                VerifySuite,
                GetStrengthReport,
                ExportMeasurements,
                AuthorComponent,
                GenerateTestSuite,
                DetectCoverageGaps,
                AnalyzeComponent
            ]
        }
    };
}

/// An operation's way from and to JSON.
///
/// The table implements it for each operation, so serde's code for one is compiled here, once, and
/// not again in each crate that handles or calls it.
pub trait Json: Operation {
    /// Parses and checks the arguments of a call. The token of a lease among them is dropped, so
    /// that it cannot reach the audit trail.
    fn parse(arguments: Value) -> Result<Self, Failure>;

    /// Makes the arguments of the call, without those that are not given.
    fn to_arguments(&self) -> Value;

    fn reply(response: &Self::Response) -> Reply;
}

/// A row of the table.
pub struct Tool {
    pub spec: Spec,
    /// Makes the JSON Schema of the arguments.
    pub request_schema: fn() -> Map<String, Value>,
}

impl Tool {
    pub fn named(name: &str) -> Result<&'static Self, Failure> {
        let is_called = |spec: &Spec| spec.name == name || spec.other_names.contains(&name);
        TOOLS.iter().find(|tool| is_called(&tool.spec)).ok_or_else(|| {
            let names = || TOOLS.iter().map(|tool| tool.spec.name);
            let guess = suggest::did_you_mean(name, names());
            Failure::new(
                ErrorType::UnknownTool,
                format!("there is no tool {:?}{guess}", shortened(name, 64)),
                format!("the tools are: {}", names().collect::<Vec<_>>().join(", ")),
            )
        })
    }

    /// The refusal of a call that has reached the side which does not carry it out.
    fn on_wrong_side(&self) -> Failure {
        let (owner, other, remedy) = match self.spec.side {
            Side::Daemon => ("rigd", "hilctl", "send the call to the bench"),
            Side::Client => (
                "hilctl",
                "rigd",
                "it works on the user's own files, so call it through `hilctl mcp` or `hilctl call`",
            ),
        };
        let summary = format!("{} is a tool of {owner}, not of {other}", self.spec.name);
        Failure::new(ErrorType::UnknownTool, summary, remedy)
    }
}

/// Declares the enum of the calls that one side carries out.
macro_rules! calls {
    ($(#[$doc:meta])* $calls:ident on $side:pat, [$($operation:ident),*]) => {
        $(#[$doc])*
        #[derive(Clone, Debug)]
        pub enum $calls {
            $($operation(super::$operation)),*
        }

        $(const _: () = assert!(
            matches!(super::$operation::SPEC.side, $side),
            concat!(stringify!($operation), " is in the wrong section of the table"),
        );)*

        impl $calls {
            /// Parses and checks a call, as [`Json::parse`] does.
            pub fn parse(tool: &str, arguments: Value) -> Result<Self, Failure> {
                let tool = Tool::named(tool)?;
                $(if tool.spec.name == super::$operation::SPEC.name {
                    return Json::parse(arguments).map(Self::$operation);
                })*
                Err(tool.on_wrong_side())
            }
        }
    };
}

/// Gives [`Request`] the methods of [`Operation`].
macro_rules! forward_to_operations {
    ($($operation:ident),*) => {
        macro_rules! on_each {
            ($request:expr, $call:ident => $body:expr) => {
                match $request { $(Request::$operation($call) => $body),* }
            };
        }

        impl Request {
            pub const fn spec(&self) -> &'static Spec {
                match self { $(Self::$operation(_) => &super::$operation::SPEC),* }
            }
        }
    };
}

macro_rules! rows {
    ($($operation:ident),*) => {
        pub static TOOLS: &[Tool] = &[$(Tool {
            spec: super::$operation::SPEC,
            request_schema: || with_lease(&super::$operation::SPEC, schema::<super::$operation>()),
        }),*];

        impl Tool {
            /// Makes the JSON Schema of the result. Only the reference and the Python client need
            /// it, so it is no field of the rows, which would link it into both programs.
            pub fn response_schema(&self) -> Map<String, Value> {
                $(if self.spec.name == super::$operation::SPEC.name {
                    return schema::<<super::$operation as Operation>::Response>();
                })*
                Map::new()
            }
        }

        $(impl Json for super::$operation {
            #[inline(never)]
            fn parse(arguments: Value) -> Result<Self, Failure> {
                arguments::parse(arguments)
            }

            #[inline(never)]
            fn to_arguments(&self) -> Value {
                arguments::without_nulls(serde_json::to_value(self))
            }

            #[inline(never)]
            fn reply(response: &Self::Response) -> Reply {
                Reply::success(response)
            }
        })*
    };
}

macro_rules! declare {
    (live: [$($live:ident),*], bench: [$($bench:ident),*], client: [$($client:ident),*]) => {
        rows!($($live,)* $($bench,)* $($client),*);
        calls! {
            /// A parsed and checked call of one of the daemon's operations.
            Request on Side::Daemon, [$($live,)* $($bench),*]
        }
        calls! {
            /// A parsed and checked call of one of the client's operations.
            ClientRequest on Side::Client, [$($client),*]
        }
        forward_to_operations!($($live,)* $($bench),*);
    };
}

operation_table!(declare);

impl Request {
    pub fn to_arguments(&self) -> Value {
        on_each!(self, call => call.to_arguments())
    }

    pub fn resource(&self) -> Option<&Name> {
        on_each!(self, call => call.resource())
    }

    pub fn resource_in(&self, rig: &RigFile) -> Result<Name, Failure> {
        on_each!(self, call => call.resource_in(rig))
    }

    pub fn further_permissions(&self) -> Vec<Permission> {
        on_each!(self, call => call.further_permissions())
    }

    pub fn implied_needs(&self, rig: &RigFile, resource: &Name) -> Vec<Requirement> {
        on_each!(self, call => call.implied_needs(rig, resource))
    }

    pub fn conceal(&self, rig: &RigFile, arguments: &mut Value) {
        on_each!(self, call => call.conceal(rig, arguments));
    }

    pub fn check_against(&self, rig: &RigFile) -> Result<(), Failure> {
        on_each!(self, call => call.check_against(rig))
    }

    pub fn judges(&self) -> bool {
        on_each!(self, call => call.judges())
    }
}

impl Serialize for Request {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.to_arguments().serialize(serializer)
    }
}
