//! The one gate that every call passes: parse, policy, lease, audit, act.

mod bus;
mod can;
mod channels;
mod debug;
mod expect;
mod export;
mod faults;
mod history;
mod instruments;
mod jobs;
mod lease;
mod measure;
mod processes;
mod reading;
mod report;
mod restbus;
mod set_trial;
mod signals;
mod status;
mod target;
mod timeline;
mod triage;
mod uart;
mod uds;

use rigd_api::ops::{ArtifactUpload, LeaseToken, Operation, Request, TOOLS, Tool, Toolset};
use rigd_base::text::{printable, shortened};
use rigd_base::{ErrorType, Failure, Reply, limits};
use rigd_frames::{Name, Seq};
use rigd_suite::expect::Start;
use serde::Serialize;
use serde_json::Value;

pub use self::export::Export;
pub use self::status::rig_status;
pub use self::uds::EcuTurns;
use crate::control::lease::Interruption;
use crate::gate::audit::Audit;
use crate::gate::{Caller, policy, trial};
use crate::hw::Setup;
use crate::rig::Rig;
use crate::runs;

/// The tools of `toolsets`, or else of the rig file's, that this rig can serve, and hilctl's of those sets.
pub fn listed_tools(rig: &Rig, toolsets: &[Toolset]) -> Vec<&'static Tool> {
    let setup = rig.hw.setup();
    let toolsets = if toolsets.is_empty() { &setup.file.mcp.toolsets } else { toolsets };
    let has = |wanted| setup.file.names_of(wanted).next().is_some();
    // The toolset `bus` takes logs, also on a rig that has nothing to flash.
    let takes_logs = |tool: &Tool| {
        tool.spec.name == ArtifactUpload::SPEC.name && toolsets.contains(&Toolset::Bus)
    };
    let listed = |tool: &&Tool| {
        tool.spec.listed
            && toolsets.contains(&tool.spec.toolset)
            && tool.spec.works_on.is_none_or(has)
            && !(tool.spec.needs_dbc && setup.file.catalog.is_empty())
            && export::is_served(tool, rig, &setup)
    };
    TOOLS.iter().filter(|tool| listed(tool) || takes_logs(tool)).collect()
}

/// Dropping the future cancels the call.
pub async fn call(rig: &Rig, caller: &Caller, tool: &str, mut arguments: Value) -> Reply {
    let outcome = async {
        let lease = LeaseToken::take_from(&mut arguments)?;
        let (request, start) = (Request::parse(tool, arguments)?, rig.hw.timeline.clock.now());
        let reply = call_parsed(rig, caller, &request, lease.as_ref()).await;
        if let Some(token) = &lease {
            rig.runs.note_call(token, &request, &reply, (start, rig.hw.timeline.clock.now()));
        }
        Ok(reply)
    };
    outcome.await.unwrap_or_else(|failure| remember(rig, caller, tool, failure))
}

/// As [`call`], for the steps of a run.
pub async fn call_parsed(
    rig: &Rig,
    caller: &Caller,
    request: &Request,
    token: Option<&LeaseToken>,
) -> Reply {
    let outcome = admit(rig, caller, request, token).await;
    outcome.unwrap_or_else(|failure| remember(rig, caller, request.spec().name, failure))
}

/// As [`call`], with the arguments as JSON text. No text stands for no arguments.
pub async fn call_with_text(rig: &Rig, caller: &Caller, tool: &str, arguments: &str) -> Reply {
    match parse_text(arguments) {
        Ok(arguments) => call(rig, caller, tool, arguments).await,
        Err(failure) => remember(rig, caller, tool, failure),
    }
}

/// Makes `failure` the one that `last_error` shows.
pub fn remember(rig: &Rig, caller: &Caller, tool: &str, failure: Failure) -> Reply {
    let call = (printable(&shortened(tool, 64)), caller.to_string());
    rig.control.last_error.set(&failure, Some(call), rig.hw.timeline.end());
    failure.into()
}

fn parse_text(arguments: &str) -> Result<Value, Failure> {
    let parsed = match arguments.trim() {
        "" => Ok(Value::Null),
        text if text.len() > limits::REQUEST_BYTES => {
            Err(format!("are longer than {} bytes", limits::REQUEST_BYTES))
        }
        text => serde_json::from_str(text).map_err(|error| format!("are not JSON: {error}")),
    };
    parsed.map_err(|problem| {
        Failure::invalid_argument(
            format!("the arguments {problem}"),
            r#"give an object such as {"bus": "can0"}"#,
        )
    })
}

/// Whether the rig file allows a call. Nothing is done, and nothing is recorded.
pub fn allows(rig: &Rig, tool: &str, arguments: &str) -> Result<(), Failure> {
    let (setup, request) = (rig.hw.setup(), Request::parse(tool, parse_text(arguments)?)?);
    policy::check_request(&setup, &request, &policy::resource_of(&setup, &request)?)
}

async fn admit(
    rig: &Rig,
    caller: &Caller,
    request: &Request,
    token: Option<&LeaseToken>,
) -> Result<Reply, Failure> {
    let (setup, spec) =
        (rig.runs.setup_for(token).unwrap_or_else(|| rig.hw.setup()), request.spec());
    if let Request::OpenRun(request) = request {
        return reply(runs::open_run(rig, caller, request, token).await);
    }
    let lens = trial::lens_for(rig.control.trials.of(token), request, &setup.file);
    if spec.only_reads() || spec.records {
        return trial::through(lens, read(rig, &setup, request, token)).await;
    }
    let resource = &policy::resource_of(&setup, request)?;
    let mut audit = Audit::new(&rig.hw.timeline.notes, caller.as_str(), request, resource);
    if let Err(refusal) = policy::check_request(&setup, request, resource) {
        return Err(audit.refuse(refusal).await);
    }
    let interruption = match request {
        Request::LeaseAcquire(it) => {
            return reply(lease::acquire(rig, caller, it, token, audit).await);
        }
        Request::LeaseRelease(_) => return reply(lease::release(rig, token, audit).await),
        Request::LeaseBreak(it) => return reply(lease::break_it(rig, caller, it, audit).await),
        Request::RunTestSuite(it) => {
            return reply(runs::run(rig, caller, it, Default::default(), token, audit).await);
        }
        Request::CancelRun(it) => {
            drop(audit.allow());
            return reply(audit.finish(runs::cancel(rig, caller, it).await).await);
        }
        Request::SetTrial(it) => {
            drop(audit.allow());
            return reply(audit.finish(set_trial::set(rig, it, token).await).await);
        }
        Request::RigStop(_) => return reply(lease::stop(rig, audit).await),
        Request::TriggerRun(it) => {
            return reply(triage::trigger(rig, caller, it, token, audit).await);
        }
        _ if spec.toolset == Toolset::Triage => {
            audit.allow().await;
            return audit.finish(triage::govern(rig, caller, request).await).await;
        }
        _ => match rig.control.leases.admit(token).await {
            Ok(interruption) => interruption,
            Err(refusal) => return Err(audit.refuse(refusal).await),
        },
    };
    let time = rig.hw.timeline.clock.now();
    let cursor = audit.allow().await;
    let permit = Permit { rig, request, resource, token, interruption, cursor };
    let outcome = tokio::select! {
        biased;
        failure = permit.interruption.happened(), if !spec.uninterruptible => Err(failure),
        outcome = async {
            permit.still_holds()?;
            trial::through(lens, drive(&setup, request, &permit)).await
        } => outcome,
    };
    if let Ok(reply) = &outcome {
        rig.control.anchors.driven(
            request,
            reply,
            Start::at(cursor, time),
            rig.hw.timeline.clock.now(),
        );
    }
    audit.finish(outcome).await
}

/// What a call needs in order to drive. Only the gate makes one.
struct Permit<'a> {
    rig: &'a Rig,
    request: &'a Request,
    /// What the call acts on, even if it does not name it.
    resource: &'a Name,
    token: Option<&'a LeaseToken>,
    interruption: Interruption,
    /// The position of the call's audit entry.
    cursor: Seq,
}

impl Permit<'_> {
    /// Asked before each write: while the call waited, the rig file or the lease may have changed.
    fn still_holds(&self) -> Result<(), Failure> {
        self.interruption.check()?;
        policy::check_request(&self.rig.hw.setup(), self.request, self.resource)?;
        self.rig.control.leases.check(self.token)
    }
}

fn reply(outcome: Result<impl Serialize, Failure>) -> Result<Reply, Failure> {
    outcome.map(|response| Reply::success(&response))
}

async fn drive(setup: &Setup, request: &Request, permit: &Permit<'_>) -> Result<Reply, Failure> {
    match request {
        Request::CanSend(request) => reply(can::send(setup, request, permit).await),
        Request::SimStart(request) => reply(restbus::start(setup, request, permit).await),
        Request::SignalSet(request) => reply(restbus::set(setup, request, permit).await),
        Request::CanReplay(request) => reply(bus::replay::start(setup, request, permit).await),
        Request::CanLoad(request) => reply(bus::load::run(setup, request, permit).await),
        Request::UartWrite(request) => reply(uart::write(setup, request, permit).await),
        Request::ChannelSet(request) => reply(channels::set(setup, request, permit).await),
        Request::FaultInject(request) => reply(faults::inject(setup, request, permit).await),
        Request::FaultClear(request) => reply(faults::clear(setup, request, permit).await),
        Request::JobStop(request) => reply(jobs::stop(setup, request, permit).await),
        Request::ProcessStart(it) => reply(processes::start(setup, it, permit).await),
        Request::ProcessStop(it) => reply(processes::stop(setup, it, permit).await),
        Request::UdsRequest(request) => reply(uds::request(setup, request, permit).await),
        Request::ResetTarget(request) => reply(target::reset(setup, request, permit).await),
        Request::FlashFirmware(request) => reply(target::flash(setup, request, permit).await),
        Request::DebugStart(request) => reply(debug::start(setup, request, permit).await),
        Request::DebugStop(_) => reply(debug::stop(setup, permit).await),
        Request::DebugContinue(request) => reply(debug::resume(setup, request, permit).await),
        Request::DebugHalt(_) => reply(debug::halt(setup, permit).await),
        Request::DebugStep(request) => reply(debug::step(setup, request, permit).await),
        Request::DebugSetBreakpoint(it) => reply(debug::breakpoints::set(setup, it, permit).await),
        Request::DebugClearBreakpoints(it) => {
            reply(debug::breakpoints::clear(setup, it, permit).await)
        }
        Request::DebugReadSymbol(it) => reply(debug::symbols::read(setup, it, permit).await),
        Request::DebugDumpSymbol(it) => reply(debug::symbols::dump(setup, it, permit).await),
        other => unreachable!("{} has a permission, and no arm here", other.spec().name),
    }
}

async fn read(
    rig: &Rig,
    setup: &Setup,
    request: &Request,
    token: Option<&LeaseToken>,
) -> Result<Reply, Failure> {
    match request {
        Request::RigStatus(_) => reply(Ok(status::rig_status(rig, setup).await)),
        Request::LastError(_) => reply(Ok(status::last_error(rig))),
        Request::Timeline(request) => reply(timeline::read(rig, setup, request).await),
        Request::CanRead(request) => reply(can::read(rig, setup, request).await),
        Request::BusAudit(request) => reply(bus::audit::run(rig, setup, request).await),
        Request::UartRead(request) => reply(uart::read(rig, setup, request).await),
        Request::ListSignals(request) => reply(signals::list(setup, request)),
        Request::SignalRead(request) => reply(signals::read(rig, setup, request).await),
        Request::SignalSamples(request) => reply(expect::samples(rig, setup, request).await),
        Request::Measure(request) => reply(measure::measure(rig, setup, request, token).await),
        Request::Expect(request) => reply(expect::judge(rig, setup, request, token).await),
        Request::ArtifactUpload(request) => {
            reply(rig.hw.artifacts.upload(&setup.file.artifacts, request).await)
        }
        Request::ProbeTarget(request) => reply(target::probe(setup, request).await),
        Request::DebugStatus(request) => reply(debug::status(rig, setup, request).await),
        Request::DebugListBreakpoints(it) => reply(debug::breakpoints::list(setup, it).await),
        Request::DebugSymbolInfo(it) => reply(debug::symbols::info(rig, setup, it).await),
        Request::DiscoverInstruments(_) => reply(Ok(instruments::discover(setup).await)),
        Request::ChannelRead(request) => reply(channels::read(rig, setup, request, token).await),
        Request::ListRuns(request) => reply(history::list_runs(rig, setup, request).await),
        Request::GetResults(request) => reply(history::results(rig, request).await),
        Request::DescribeFailure(request) => reply(history::failure(rig, request).await),
        Request::GetSignalTrace(request) => reply(history::signal_trace(rig, request).await),
        Request::ChannelHistory(it) => reply(history::channel_history(rig, setup, it).await),
        Request::QuerySteps(_) | Request::QueryMeasurements(_) | Request::Metrics(_) => {
            triage::read(rig, setup, request).await
        }
        Request::GetRunReport(request) => reply(report::get(rig, request).await),
        _ if request.spec().toolset == Toolset::Triage => triage::read(rig, setup, request).await,
        Request::CaptureExport(request) => reply(export::read(rig, setup, request).await),
        Request::GetRunSummary(request) => reply(runs::summary(rig, request).await),
        Request::BeginTest(request) => reply(runs::begin_test(rig, request, token).await),
        Request::NextTest(request) => reply(runs::next_test(rig, request, token).await),
        Request::EndTest(request) => reply(runs::end_test(rig, request, token).await),
        Request::CloseRun(request) => reply(runs::close_run(rig, request, token).await),
        Request::ListCaptures(request) => reply(export::list(rig, setup, request).await),
        _ => Err(Failure::new(
            ErrorType::UnknownTool,
            format!("{} is a tool of hilctl, not of rigd", request.spec().name),
            "it works on the user's own files, so call it through `hilctl mcp` or `hilctl call`",
        )),
    }
}
