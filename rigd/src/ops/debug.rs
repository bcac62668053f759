//! Debug sessions, and running and stopping the core.

mod breakpoints;
mod crash;
mod report;
mod symbols;

use std::ops::Range;

use rigd_api::ops::{
    ArtifactId, DebugContinue, DebugHalt, DebugMode, DebugStart, DebugState, DebugStatus,
    DebugStep, DebugStop, FlashFirmware, Json, SessionView, StepBy, StopReason,
};
use rigd_firmware::Format;
use rigd_frames::WallTime;
use serde_json::json;
use tokio::time::{Instant, sleep};

use super::prelude::*;
use super::target::target_named;
use crate::hw::artifacts::Artifact;
use crate::hw::debug::inspector::{self, Question};
use crate::hw::debug::{Debugger, Session, no_session};
use crate::hw::targets::{Board, Target};

const DEFAULT_WAIT: Span = Span(Duration::from_secs(5));
const POLL: Duration = Duration::from_millis(10);

/// The session as the target's thread last saw it. The core is not touched.
async fn session_of(target: &Target) -> Result<Option<Session>, Failure> {
    target.run(|board| Ok(board.debug.clone())).await
}

/// One session of a target. A call that outlasts it does not go on with its successor.
struct Handle<'a> {
    target: &'a Target,
    id: Seq,
    elf: Artifact,
}

impl<'a> Handle<'a> {
    fn new(target: &'a Target, session: Session) -> Self {
        Self { target, id: session.view.id, elf: session.elf }
    }

    async fn permitted(setup: &'a Setup, permit: &Permit<'_>) -> Result<Self, Failure> {
        let target = setup.target(permit.resource)?;
        let session = session_of(target).await?.ok_or_else(|| no_session(permit.resource))?;
        Ok(Self::new(target, session))
    }

    /// Runs `job` on the target's thread. Returns its result, and the session as it left it.
    async fn run<T: Send + 'static>(
        &self,
        job: impl FnOnce(&mut Debugger<'_>) -> Result<T, Failure> + Send + 'static,
    ) -> Result<(T, Session), Failure> {
        let (id, name) = (self.id, self.target.facts.name.clone());
        let job = move |board: &mut Board| {
            let mut debugger = board.debugger()?;
            if debugger.session.view.id != id {
                return Err(no_session(&name).or_cause("another debug_start has taken its place"));
            }
            Ok((job(&mut debugger)?, debugger.session.clone()))
        };
        self.target.run(job).await
    }

    /// Each look is a job of its own, so RTT and other calls go on meanwhile.
    async fn wait_for_halt(&self, wait: Span) -> Result<Session, Failure> {
        let deadline = Instant::now() + wait.0;
        loop {
            let ((), session) = self.run(|debugger| debugger.observe()).await?;
            if session.halt.is_some() || Instant::now() >= deadline {
                return Ok(session);
            }
            sleep(POLL).await;
        }
    }
}

/// The ELF that is `given`, or else the one that the target carries.
async fn elf_of(
    control: &Control,
    target: &Target,
    given: Option<ArtifactId>,
) -> Result<Artifact, Failure> {
    let name = &target.facts.name;
    let remedy = "give the firmware's ELF as `artifact`, or through hilctl as `path`";
    let elf = match given {
        Some(id) => control.hw.artifacts.get(id).await?,
        None => target.facts.carried.artifact().ok_or_else(|| {
            Failure::invalid_argument(format!("rigd does not know what {name} carries"), remedy)
        })?,
    };
    if elf.format != Format::Elf {
        let summary = format!("{} is {}, and only an ELF has symbols", elf.name, elf.format);
        return Err(Failure::invalid_argument(summary, remedy));
    }
    Ok(elf)
}

impl Drive for DebugStart {
    async fn drive(&self, call: &Call<'_>, permit: &Permit<'_>) -> Result<DebugState, Failure> {
        let target = call.setup.target(permit.resource)?;
        let mode = self.mode.unwrap_or_default();
        let architecture = target.run(|board| Ok(board.chip()?.architecture())).await?;
        let elf = elf_of(call.control, target, self.artifact).await?;
        let image = elf.image(None).await?;
        image.check_architecture(architecture).map_err(|problem| elf.refusal(&problem))?;
        if mode == DebugMode::Load {
            let flash = FlashFirmware::parse(json!({"artifact": elf.id, "reset": false}))?;
            flash.drive(call, permit).await?;
        }
        let view = SessionView {
            id: permit.cursor,
            mode,
            started_at: WallTime::now().as_secs_f64(),
            artifact: elf.id,
            name: elf.name.clone(),
            firmware_matches: true,
        };
        let turn = target.turn.lock().await;
        permit.still_holds()?;
        let start = move |board: &mut Board| {
            if mode == DebugMode::ResetHalt {
                board.hold_in_reset(true)?;
            }
            let reason =
                if mode == DebugMode::Attach { StopReason::Halted } else { StopReason::Reset };
            board.start_debugging(view, elf, &image, reason)
        };
        let session = target.run(start).await?;
        drop(turn);
        Ok(report::state(permit.resource, Some(session), permit.cursor).await)
    }
}

impl Drive for DebugStop {
    async fn drive(&self, call: &Call<'_>, permit: &Permit<'_>) -> Result<DebugState, Failure> {
        let ended = call.setup.target(permit.resource)?.run(Board::end_debugging).await?;
        let mut state = report::state(permit.resource, None, permit.cursor).await;
        if ended {
            state.summary = format!("the debug session has ended, and {} runs", permit.resource);
        }
        Ok(state)
    }
}

impl Answer for DebugStatus {
    async fn answer(&self, call: &Call<'_>) -> Result<DebugState, Failure> {
        let target = target_named(call.setup, self.target.as_ref())?;
        let cursor = call.hw.timeline.end();
        let name = &target.facts.name;
        let Some(session) = session_of(target).await? else {
            return Ok(report::state(name, None, cursor).await);
        };
        // A reload may have withdrawn what the session began with.
        check_policy(call.setup, Permission::Debug, name)?;
        let waited =
            Handle::new(target, session).wait_for_halt(self.wait.unwrap_or_default()).await;
        let session = match waited {
            Err(failure) if failure.error_type == ErrorType::NoDebugSession => None,
            waited => Some(waited?),
        };
        Ok(report::state(name, session, cursor).await)
    }
}

impl Drive for DebugContinue {
    async fn drive(&self, call: &Call<'_>, permit: &Permit<'_>) -> Result<DebugState, Failure> {
        let handle = Handle::permitted(call.setup, permit).await?;
        permit.still_holds()?;
        handle.run(|debugger| debugger.resume()).await?;
        let wait = self.wait.unwrap_or(DEFAULT_WAIT);
        let session = handle.wait_for_halt(wait).await?;
        let mut state = report::state(permit.resource, Some(session), permit.cursor).await;
        if state.stop.is_none() && !wait.0.is_zero() {
            state.summary += &format!("; no breakpoint or fault came within {wait}");
        }
        Ok(state)
    }
}

impl Drive for DebugHalt {
    async fn drive(&self, call: &Call<'_>, permit: &Permit<'_>) -> Result<DebugState, Failure> {
        // A test's `on_failure` cannot know whether there is a session, and its end ends this one.
        let target = call.setup.target(permit.resource)?;
        if target.facts.crashes.is_in_test() && session_of(target).await?.is_none() {
            return DebugStart::default().drive(call, permit).await;
        }
        let handle = Handle::permitted(call.setup, permit).await?;
        permit.still_holds()?;
        let ((), session) = handle.run(|debugger| debugger.halt()).await?;
        Ok(report::state(permit.resource, Some(session), permit.cursor).await)
    }
}

impl Drive for DebugStep {
    async fn drive(&self, call: &Call<'_>, permit: &Permit<'_>) -> Result<DebugState, Failure> {
        let handle = Handle::permitted(call.setup, permit).await?;
        let mut session = handle.wait_for_halt(Span::default()).await?;
        let mut stuck = false;
        for _ in 0..self.count.unwrap_or(1) {
            let before = session.halt.clone().ok_or_else(|| not_halted(permit.resource))?;
            let line: Arc<Vec<Range<u64>>> = Arc::new(match self.by.unwrap_or_default() {
                StepBy::Line => {
                    let address = before.snapshot.pc;
                    inspector::ask(&handle.elf, &Question::SameLine { address }).await?
                }
                StepBy::Instruction => Vec::new(),
            });
            let (mut steps, mut within) = (0, true);
            while within && steps < limits::INSTRUCTIONS_PER_LINE {
                permit.still_holds()?;
                let (line, name) = (Arc::clone(&line), permit.resource.clone());
                let job = move |debugger: &mut Debugger<'_>| match debugger.session.halt {
                    Some(_) => debugger.step_within(&line),
                    None => Err(not_halted(&name)),
                };
                let taken;
                ((taken, within), session) = handle.run(job).await?;
                steps += taken;
            }
            stuck = within;
            let is_news = |after: &Arc<crate::hw::debug::Halt>| {
                after.breakpoint.is_some() || after.fault != before.fault
            };
            if stuck || session.halt.as_ref().is_some_and(is_news) {
                break;
            }
        }
        let mut state = report::state(permit.resource, Some(session), permit.cursor).await;
        if stuck {
            let most = limits::INSTRUCTIONS_PER_LINE;
            state.summary +=
                &format!("; {most} instructions did not leave the line, so it is a loop");
        }
        Ok(state)
    }
}

fn not_halted(target: &Name) -> Failure {
    Failure::new(
        ErrorType::CoreNotHalted,
        format!("{target} is running, and only a halted core can step"),
        "call debug_halt first, or set a breakpoint and wait for it",
    )
}
