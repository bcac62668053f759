//! Turning a request into all that its run needs. Every mistake is found here, before anything is
//! queued.

use std::sync::Arc;

use rigd_api::mutation::Mutation;
use rigd_api::ops::{DryRun, FlashFirmware, Operation, PlannedTest, Request, RunTestSuite};
use rigd_api::runs::{Clock, DEFAULT_PROJECT, DbcUsed, Excuse, GateMode, RunOrigin, SuiteFile};
use rigd_base::text::{counted, printable, shortened};
use rigd_base::values::Span;
use rigd_base::work::stoppable;
use rigd_base::{ErrorType, Failure, limits};
use rigd_history::{Sources, SuiteEntry, sha256};
use rigd_rigfile::RigFile;
use rigd_suite::manifest::Files;
use rigd_suite::plan::{Action, Outline, Plan, Selection, Suite, Test};
use rigd_suite::simulated;
use serde_json::json;

use super::Runs;
use super::files::{self, Loaded};
use crate::gate::{Caller, policy};
use crate::history::Submission;
use crate::hw::artifacts::Stored;

const NO_PYTHON: &str = "it is a Python test, which only `hilctl run` can run";

pub struct Work {
    pub plan: Plan,
    /// The rig file that the suites were checked against.
    pub rig: Arc<RigFile>,
    pub clock: Clock,
    pub queue: Span,
    /// The mutation of the run's trial, for the simulated clock. On the real one, the lease carries
    /// it.
    pub mutation: Option<Mutation>,
    /// The call that flashes the run's firmware.
    pub firmware: Option<Request>,
    /// These keep what the run will flash or replay from being evicted while it queues.
    _pinned: Vec<Stored>,
}

pub struct Prepared {
    pub work: Work,
    pub origin: RunOrigin,
    pub sources: Sources,
}

fn is_python(test: &Test) -> bool {
    test.all_steps().any(|step| matches!(step.action, Action::Python(_)))
}

impl Work {
    pub fn has_python(&self) -> bool {
        self.plan.selected_steps().any(|step| matches!(step.action, Action::Python(_)))
    }
}

/// A unit that fails before its first measurement is still one of that product.
fn product_of(plan: &Plan) -> Option<String> {
    plan.selected_steps().find_map(|step| match &step.action {
        Action::Call(request) => match &**request {
            Request::Measure(measure) => Some(measure.product.as_ref()?.id.0.clone()),
            _ => None,
        },
        _ => None,
    })
}

/// A scanner ends a serial number with a line break, and a script passes an unset variable as "".
pub fn given(text: Option<String>) -> Option<String> {
    text.map(|text| text.trim().to_owned()).filter(|text| !text.is_empty())
}

pub fn add_dbcs(file: &RigFile, origin: &mut RunOrigin, sources: &mut Sources) {
    for bus in file.can.keys() {
        for dbc in file.catalog.files_of(bus) {
            // Clients are not told the bench's paths.
            let file = dbc.path.file_name().unwrap_or_default().to_string_lossy().into_owned();
            let used = DbcUsed { bus: bus.clone(), file, sha256: sha256(&dbc.bytes) };
            if origin.dbcs.iter().all(|other| other.sha256 != used.sha256) {
                rigd_base::work::checkpoint_before(dbc.bytes.len() as u64);
                sources.dbcs.push(dbc.bytes.to_vec());
            }
            if !origin.dbcs.contains(&used) {
                origin.dbcs.push(used);
            }
        }
    }
}

pub fn plan_of(mut suites: Vec<Suite>, request: &RunTestSuite) -> Result<Plan, Failure> {
    let RunTestSuite { tags, suite_type, tests, assigned, .. } = request.clone();
    let selection = Selection { tags, suite_type, tests, part: assigned.unwrap_or_default() };
    selection.check(&suites)?;
    for test in suites.iter_mut().flat_map(|suite| &mut suite.tests) {
        if !request.python && is_python(test) {
            test.blocked.get_or_insert_with(|| NO_PYTHON.to_owned());
        }
    }
    let repeat = request.repeat.unwrap_or(1);
    Ok(Plan { suites, selection, repeat, until_fail: request.until_fail })
}

fn clock_of(plan: &Plan, request: &RunTestSuite) -> Result<Clock, Failure> {
    let asks_for = |clock| plan.suites.iter().any(|suite| suite.clock == Some(clock));
    let of_suites = [Clock::Real, Clock::Simulated].into_iter().find(|&clock| asks_for(clock));
    let obstacle = match request.firmware {
        Some(_) => Some("it flashes `firmware`".to_owned()),
        None => simulated::why_not(plan),
    };
    match (request.clock.or(of_suites), obstacle) {
        (Some(Clock::Real), _) | (None, Some(_)) => Ok(Clock::Real),
        (_, None) => Ok(Clock::Simulated),
        (Some(Clock::Simulated), Some(obstacle)) => Err(Failure::new(
            ErrorType::NotSupported,
            printable(&format!("this run cannot use the simulated clock: {obstacle}")),
            "leave `clock` out, or make it `real`",
        )),
    }
}

fn planned(
    plan: &Plan,
    suite: &Suite,
    outline: Outline<'_>,
    excuse: Option<Excuse>,
) -> PlannedTest {
    let test = outline.like;
    let excused = excuse.map(|excuse| match excuse {
        Excuse::Quarantined => "it is quarantined".to_owned(),
        Excuse::NeverPassed => "it is in the ratchet's baseline, and has not passed yet".to_owned(),
    });
    let (runs, gates, reason) = if let Some(reason) = plan.selection.why_skipped(outline) {
        (false, false, Some(reason))
    } else if let Some(reason) = test.blocked.as_ref().and_then(|_| outline.whole().blocked.clone())
    {
        let prefix = if reason.contains("is blocked: ") { "" } else { "it is blocked: " };
        (false, true, Some(format!("{prefix}{reason}")))
    } else if test.unjudged.is_some() {
        (true, excused.is_none(), test.unjudged.clone())
    } else if test.only_records() {
        (true, false, Some("it only records".to_owned()))
    } else if !test.asserts_something() {
        (false, excused.is_none(), Some("it asserts nothing, which is an error".to_owned()))
    } else {
        (true, excused.is_none(), excused)
    };
    PlannedTest {
        suite_name: suite.name.clone(),
        test_id: outline.id.to_owned(),
        runs,
        gates,
        reason,
        depends_on: test.depends_on.clone(),
        times: u64::from(test.repeat) * u64::from(plan.repeat),
    }
}

impl Runs {
    pub async fn prepare(
        &self,
        caller: &Caller,
        submission: Submission,
    ) -> Result<Prepared, Failure> {
        let Submission { request, files: stored } = submission;
        let file = Arc::new(caller.view_of(self.control.hw.setup()).file.clone());
        file.check_is_called(request.rig_name.as_deref())?;
        if request.on.is_some() || request.shards.is_some() || request.priority.is_some() {
            return Err(Failure::invalid_argument(
                "`on`, `shards` and `priority` are for a lab, and this call went to one bench",
                "use `hilctl --lab FILE` without --bench, or leave them out",
            ));
        }
        let firmware = self.flash_of(caller, &request)?;
        let RunTestSuite { project, triggered_by, gate, .. } = request.clone();
        let mut origin = self.origin_of(caller, project, triggered_by, gate).await?;
        let artifacts = Arc::clone(&self.control.hw.artifacts);
        // Large suites and DBCs take their time to parse.
        let preparing = stoppable(files::PLAN, move || {
            let mut pinned = Vec::new();
            if let Some(id) = request.firmware {
                artifacts.find_firmware(id)?;
                pinned.push(artifacts.any(id)?);
            }
            let Loaded { suites, documents, pins } =
                files::load(&request, stored, &artifacts, &file)?;
            pinned.extend(pins);
            let plan = plan_of(suites, &request)?;
            let clock = clock_of(&plan, &request)?;
            let name_of = |file: &SuiteFile| Some((Files::name_of(&file.path), file.artifact?));
            let named = request.files.iter().filter_map(name_of);
            let artifacts = named.filter(|(path, _)| !documents.contains_key(path)).collect();
            let mut sources = Sources { files: documents, artifacts, ..Sources::default() };
            for suite in &plan.suites {
                add_dbcs(&suite.rig, &mut origin, &mut sources);
                let (name, path) = (suite.name.clone(), suite.path.clone());
                let tests = suite.outlines().map(|test| test.id.to_owned()).collect();
                if request.steps.is_none() {
                    sources.suites.push(SuiteEntry { name, path, tests });
                }
            }
            let names = Vec::from_iter(plan.suites.iter().map(|suite| &*suite.name)).join(", ");
            let origin = RunOrigin {
                suite_name: shortened(&names, limits::LABEL_CHARACTERS),
                firmware: request.firmware,
                git_revision: request.git_revision,
                serial: given(request.serial),
                product: given(request.product).or_else(|| product_of(&plan)),
                phase: given(request.phase),
                operator: given(request.operator),
                assignment: request.assigned.map(|part| part.id),
                clock,
                ..origin
            };
            let queue = request.queue.unwrap_or(Span(limits::LONGEST_LEASE));
            let work =
                Work { plan, rig: file, clock, queue, mutation: None, firmware, _pinned: pinned };
            Ok(Prepared { work, origin, sources })
        });
        self.control.hw.timeline.disk.unless_stalled(preparing).await?
    }

    /// Tells what a run would do, and queues nothing.
    pub async fn dry_run(
        &self,
        caller: &Caller,
        submission: Submission,
    ) -> Result<DryRun, Failure> {
        let prepared = self.prepare(caller, submission).await?;
        let (plan, RunOrigin { project, gate_mode, clock, assignment, .. }) =
            (prepared.work.plan, prepared.origin);
        let own = self.history.with(move |history| history.excuses(&project, gate_mode)).await?;
        let excuses = if assignment.is_some() { &plan.selection.part.excuses } else { &own };
        let all =
            plan.suites.iter().flat_map(|suite| suite.outlines().map(move |test| (suite, test)));
        let tests = Vec::from_iter(all.map(|(suite, test)| {
            let excuse = excuses.get(&suite.name).and_then(|tests| tests.get(test.id));
            planned(&plan, suite, test, excuse.copied())
        }));
        let count = |is: fn(&PlannedTest) -> bool| tests.iter().filter(|test| is(test)).count();
        let mut summary = format!(
            "{} of {} would run on the {} clock, and {} of those would gate",
            count(|test| test.runs),
            counted(tests.len(), "test"),
            if clock == Clock::Real { "real" } else { "simulated" },
            count(|test| test.runs && test.gates),
        );
        match (count(|test| test.runs), count(|test| !test.runs && test.gates)) {
            (0, _) => summary += "; with nothing executed, the run would not pass",
            (_, 0) => {}
            (_, stuck) => summary += &format!("; {stuck} cannot be run, so the run would not pass"),
        }
        Ok(DryRun { summary, clock, gate_mode, tests })
    }

    fn flash_of(
        &self,
        caller: &Caller,
        request: &RunTestSuite,
    ) -> Result<Option<Request>, Failure> {
        let RunTestSuite { firmware, target, address, .. } = request;
        let Some(artifact) = *firmware else {
            if target.is_none() && address.is_none() {
                return Ok(None);
            }

            return Err(Failure::invalid_argument(
                "`target` and `address` say where `firmware` goes, and there is none",
                "add `firmware`, or leave them out",
            ));
        };
        let arguments = json!({"artifact": artifact, "target": target, "address": address});
        let flash = Request::parse(FlashFirmware::SPEC.name, arguments)?;
        policy::allows(&self.control.hw.setup(), caller, &flash)?;
        Ok(Some(flash))
    }

    pub(super) async fn origin_of(
        &self,
        caller: &Caller,
        project: Option<String>,
        triggered_by: Option<String>,
        gate: Option<GateMode>,
    ) -> Result<RunOrigin, Failure> {
        let project = given(project).unwrap_or_else(|| DEFAULT_PROJECT.to_owned());
        self.check_may_judge_health(caller, &project)?;
        let gate_mode = match (gate, project.clone()) {
            (Some(mode), _) => mode,
            (None, project) => {
                self.history.with(move |history| history.gate_mode(&project)).await?
            }
        };
        Ok(RunOrigin {
            project,
            rig_id: self.control.hw.setup().file.name.clone(),
            framework: "rigd".to_owned(),
            rigd_version: rigd_base::VERSION.to_owned(),
            triggered_by: given(triggered_by)
                .map_or_else(|| caller.to_string(), |who| format!("{who} via {caller}")),
            gate_mode,
            virtual_parts: self.control.hw.setup().file.virtual_parts(),
            ..RunOrigin::default()
        })
    }
}
