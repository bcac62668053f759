//! Stepping by instructions and lines, over calls and out of them.

use std::ops::Range;

use rigd_api::ops::{DebugChanges, DebugStep, StepBy};
use rigd_firmware::program::{Backtrace, Frame};

use super::{DEFAULT_WAIT, Handle, report};
use crate::hw::debug::inspector::{self, Question};
use crate::hw::debug::{Debugger, Halt, Return, Session};
use crate::ops::prelude::*;

/// A call that is run to its end counts as so many instructions, so that a loop of calls ends too.
const INSTRUCTIONS_PER_CALL: usize = 20;
/// GCC's helpers for a `switch` do not return to the instruction after their call.
const SWITCH_HELPER: &str = "__gnu_thumb1_case";

enum Move {
    /// Step while the core stays in this code, and at least once.
    Within(Vec<Range<u64>>),
    Return(Return),
}

enum Ending {
    Arrived,
    /// A breakpoint, a watchpoint or a fault came first.
    Stopped,
    Looping,
    StillRunning,
}

struct Stepper<'a> {
    handle: &'a Handle<'a>,
    permit: &'a Permit<'a>,
    by: StepBy,
    session: Session,
}

impl Drive for DebugStep {
    async fn drive(&self, call: &Call<'_>, permit: &Permit<'_>) -> Result<DebugChanges, Failure> {
        let handle = Handle::permitted(call.setup, permit).await?;
        let session = handle.wait_for_halt(Span::default()).await?;
        let before = report::stop(handle.target, &session).await;
        let by = self.by.unwrap_or_default();
        let mut stepper = Stepper { handle: &handle, permit, by, session };
        let mut ending = Ending::Arrived;
        for _ in 0..self.count.unwrap_or(1) {
            ending = stepper.step().await?;
            if !matches!(ending, Ending::Arrived) {
                break;
            }
        }
        let mut state =
            report::changes(handle.target, stepper.session, before, permit.cursor).await;
        let most = limits::INSTRUCTIONS_PER_LINE;
        state.summary += &match ending {
            Ending::Looping => {
                format!("; {most} instructions did not leave the line, so it is a loop")
            }
            Ending::StillRunning => {
                format!(
                    "; the call has not returned within {DEFAULT_WAIT}, and it stops when it does"
                )
            }
            Ending::Arrived | Ending::Stopped => String::new(),
        };
        Ok(state)
    }
}

impl Stepper<'_> {
    fn halt(&self) -> Result<Arc<Halt>, Failure> {
        self.session.halt.clone().ok_or_else(|| not_halted(self.permit.resource))
    }

    async fn step(&mut self) -> Result<Ending, Failure> {
        let before = self.halt()?;
        let (origin, mut next) = match self.by {
            StepBy::Instruction => (None, Move::Within(Vec::new())),
            StepBy::Line => (None, self.through_line(&before).await?),
            StepBy::Over | StepBy::Out => {
                let frames = self.frames(&before).await?;
                let origin = frames.first().cloned().ok_or_else(no_caller)?;
                let first = self.plan(&origin, &frames, &before).await?.ok_or_else(no_caller)?;
                (Some(origin), first)
            }
        };
        let mut instructions = 0;
        while instructions < limits::INSTRUCTIONS_PER_LINE {
            let (taken, is_unfinished) = self.make(&next).await?;
            instructions += taken;
            let Some(halt) = self.session.halt.clone() else { return Ok(Ending::StillRunning) };
            if halt.breakpoint.is_some() || halt.fault != before.fault || halt.is_firmwares_own() {
                return Ok(Ending::Stopped);
            }
            if is_unfinished {
                continue;
            }
            let planned = match &origin {
                Some(origin) => self.plan(origin, &self.frames(&halt).await?, &halt).await?,
                None if self.by == StepBy::Line => self.through_prologue(&halt).await?,
                None => None,
            };
            match planned {
                Some(planned) => next = planned,
                None => return Ok(Ending::Arrived),
            }
        }
        Ok(Ending::Looping)
    }

    /// Returns how many instructions that counts as, and whether it has to be made again.
    async fn make(&mut self, next: &Move) -> Result<(usize, bool), Failure> {
        self.permit.still_holds()?;
        let name = self.permit.resource.clone();
        let check = move |debugger: &Debugger<'_>| {
            debugger.session.halt.as_ref().map(drop).ok_or_else(|| not_halted(&name))
        };
        match next {
            Move::Within(code) => {
                let code = code.clone();
                let job = move |debugger: &mut Debugger<'_>| {
                    check(debugger)?;
                    debugger.step_within(&code)
                };
                let (stepped, session) = self.handle.run(job).await?;
                self.session = session;
                Ok((stepped.instructions, stepped.is_within))
            }
            &Move::Return(to) => {
                let job = move |debugger: &mut Debugger<'_>| {
                    check(debugger)?;
                    debugger.run_to(to)
                };
                self.handle.run(job).await?;
                self.session = self.handle.wait_for_halt(DEFAULT_WAIT).await?;
                Ok((INSTRUCTIONS_PER_CALL, false))
            }
        }
    }

    async fn frames(&self, halt: &Halt) -> Result<Vec<Frame>, Failure> {
        let question = Question::Backtrace(halt.snapshot.clone());
        Ok(inspector::ask::<Backtrace>(&self.handle.elf, &question).await?.frames)
    }

    async fn through_line(&self, halt: &Halt) -> Result<Move, Failure> {
        let question = Question::SameLine { address: halt.snapshot.pc };
        inspector::ask(&self.handle.elf, &question).await.map(Move::Within)
    }

    async fn through_prologue(&self, halt: &Halt) -> Result<Option<Move>, Failure> {
        let question = Question::Prologue { address: halt.snapshot.pc };
        let prologue: Range<u64> = inspector::ask(&self.handle.elf, &question).await?;
        Ok((!prologue.is_empty()).then(|| Move::Within(vec![prologue])))
    }

    /// What brings a step over or out that began in `origin` nearer to its end, if it is not there.
    async fn plan(
        &self,
        origin: &Frame,
        frames: &[Frame],
        halt: &Halt,
    ) -> Result<Option<Move>, Failure> {
        let is_origin = |frame: &Frame| {
            frame.cfa == origin.cfa && frame.place.function == origin.place.function
        };
        let Some(depth) = frames.iter().position(is_origin) else { return Ok(None) };
        // The frames before this one were inlined into it, and have no return to run to.
        let running = frames.iter().position(|frame| !frame.inlined).unwrap_or(depth);
        if self.by == StepBy::Over && depth <= running && frames[depth].place != origin.place {
            return Ok(None);
        }
        let function = frames[running].place.function.as_deref().unwrap_or_default();
        let is_to_return = depth > running || (self.by == StepBy::Out && depth == running);
        if !is_to_return || function.starts_with(SWITCH_HELPER) {
            return self.through_line(halt).await.map(Some);
        }
        Ok(frames.get(running + 1).map(|caller| {
            let stack_pointer = frames[running].cfa.filter(|_| caller.interrupted_by.is_none());
            Move::Return(Return { address: caller.address, stack_pointer })
        }))
    }
}

fn no_caller() -> Failure {
    Failure::invalid_argument(
        "the backtrace has no caller to step out to",
        "this is the outermost function, or the ELF was built without -g",
    )
}

fn not_halted(target: &Name) -> Failure {
    Failure::new(
        ErrorType::CoreNotHalted,
        format!("{target} is running, and only a halted core can step"),
        "call debug_halt first, or set a breakpoint and wait for it",
    )
}
