//! All that a name is looked up in, besides the ELF.

use std::ops::Range;

use rigd_base::text::counted;
use rigd_base::{ErrorType, Failure};
use serde::{Deserialize, Serialize};

use crate::program::{Frame, Program, Snapshot};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Scope {
    /// The rig file's list of what may be read, if it has one.
    pub allowed: Option<Vec<String>>,
    pub max_size: u64,
    /// Where the chip has RAM or flash.
    pub memory: Vec<Range<u64>>,
    /// Whether to read what a read may change.
    pub force: bool,
    /// The core, if it is halted.
    pub core: Option<Snapshot>,
    /// Whether it is in the handler of a fault. The code that faulted is then the default frame.
    pub has_faulted: bool,
    /// The place in the backtrace of the frame whose locals are meant.
    pub frame: Option<usize>,
}

pub fn not_halted() -> Failure {
    Failure::new(
        ErrorType::CoreNotHalted,
        "the core is running, and only a halted one has frames and locals",
        "call debug_halt first, or set a breakpoint and wait for it",
    )
}

impl Scope {
    /// The backtrace, and the place in it of the frame that is meant.
    pub(super) fn frames(&self, program: &Program<'_>) -> Result<(Vec<Frame>, usize), Failure> {
        let Some(core) = self.core.clone() else {
            return self.frame.map_or(Ok((Vec::new(), 0)), |_| Err(not_halted()));
        };
        let frames = program.backtrace(core).frames;
        let faulted = frames.iter().position(|frame| frame.interrupted_by.is_some());
        let frame = self.frame.or(faulted.filter(|_| self.has_faulted)).unwrap_or(0);
        if frame >= frames.len() {
            return Err(Failure::invalid_argument(
                format!(
                    "`frame` is {frame}, and the backtrace has {}",
                    counted(frames.len(), "frame")
                ),
                "the innermost is 0, as debug_status shows",
            ));
        }
        Ok((frames, frame))
    }
}
