//! Debug sessions, and running and stopping the core.

mod breakpoints;
mod core_dump;
mod crash;
mod gdb;
mod report;
mod step;
mod symbols;

use rigd_api::ops::{
    ArtifactId, DebugChanges, DebugContinue, DebugHalt, DebugMode, DebugStart, DebugState,
    DebugStatus, DebugStop, FlashFirmware, Json, SessionView, StopReason,
};
use rigd_firmware::Format;
use rigd_frames::WallTime;
use serde_json::json;
use tokio::time::{Instant, sleep};

use super::prelude::*;
use super::target::target_named;
use crate::hw::artifacts::Artifact;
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
        Ok(report::state(target, Some(session), permit.cursor).await)
    }
}

impl Drive for DebugStop {
    async fn drive(&self, call: &Call<'_>, permit: &Permit<'_>) -> Result<DebugState, Failure> {
        let target = call.setup.target(permit.resource)?;
        let ended = target.run(Board::end_debugging).await?;
        let mut state = report::state(target, None, permit.cursor).await;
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
            return Ok(report::state(target, None, cursor).await);
        };
        // A reload may have withdrawn what the session began with.
        check_policy(call.setup, Permission::Debug, name)?;
        let waited =
            Handle::new(target, session).wait_for_halt(self.wait.unwrap_or_default()).await;
        let session = match waited {
            Err(failure) if failure.error_type == ErrorType::NoDebugSession => None,
            waited => Some(waited?),
        };
        Ok(report::state(target, session, cursor).await)
    }
}

impl Drive for DebugContinue {
    async fn drive(&self, call: &Call<'_>, permit: &Permit<'_>) -> Result<DebugChanges, Failure> {
        let handle = Handle::permitted(call.setup, permit).await?;
        let ((), session) = handle.run(|_| Ok(())).await?;
        let before = report::stop(handle.target, &session).await;
        permit.still_holds()?;
        handle.run(|debugger| debugger.resume()).await?;
        let wait = self.wait.unwrap_or(DEFAULT_WAIT);
        let session = handle.wait_for_halt(wait).await?;
        let mut state = report::changes(handle.target, session, before, permit.cursor).await;
        if state.stop.is_none() && !wait.0.is_zero() {
            state.summary += &format!("; nothing stopped it within {wait}");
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
        Ok(report::state(target, Some(session), permit.cursor).await)
    }
}
