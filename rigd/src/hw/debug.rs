//! A debug session, as the target's thread keeps it. Nothing here waits for the firmware, and
//! nothing reads the ELF's debug information: that is the [`inspector`]'s.

mod core_dump;
pub mod cortex_m;
mod description;
pub mod explain;
mod halt;
pub mod inspector;
mod raw;
mod run_control;
pub mod semihosting;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use rigd_api::ops::{CodePlace, SessionView, StopReason, Traps, Watchpoint};
use rigd_base::{ErrorType, Failure};
use rigd_firmware::variables::Variable;
use rigd_firmware::{Image, Segment};
use rigd_frames::Name;
use rigd_probe::probe_rs::{Core, CoreStatus, Error};
use rigd_probe::{Memory, not_answering};

pub use self::core_dump::CoreDump;
pub use self::halt::Halt;
pub use self::raw::RawSession;
use self::run_control::Stepped;
use crate::hw::artifacts::Artifact;

const HALT_TIMEOUT: Duration = Duration::from_secs(1);
/// So much of each end of a segment is compared with the chip. Another build differs early on.
const COMPARED_BYTES: usize = 16 << 10;
const COMPARED_SEGMENTS: usize = 8;

pub fn in_hex(address: u64) -> String {
    format!("{address:#010x}")
}

#[derive(Clone)]
pub struct Breakpoint {
    pub id: u32,
    pub location: String,
    pub places: Vec<(u64, CodePlace)>,
    /// A watchpoint has these two in place of `places`.
    pub watches: Option<Watchpoint>,
    pub variable: Option<Variable>,
}

/// Where a call ends.
#[derive(Clone, Copy)]
pub struct Return {
    pub address: u64,
    /// This tells the call from one that a recursion or another thread has made at the same place.
    pub stack_pointer: Option<u64>,
}

#[derive(Clone)]
pub struct Session {
    pub view: SessionView,
    pub elf: Artifact,
    pub breakpoints: Vec<Breakpoint>,
    /// This is `None` while the core runs, as far as has been seen.
    pub halt: Option<Arc<Halt>>,
    /// How many addresses the chip can stop at.
    pub capacity: usize,
    /// The values of variables at the last stop that was reported, by function and name. Those that
    /// are watched have no function.
    pub values: BTreeMap<(Option<String>, String), String>,
    /// The core is to stop here too, until it stops for any reason.
    returning: Option<Return>,
    last_id: u32,
}

/// A session together with its core.
pub struct Debugger<'a> {
    pub session: &'a mut Session,
    pub core: Core<'a>,
}

pub fn no_session(target: &Name) -> Failure {
    Failure::new(
        ErrorType::NoDebugSession,
        format!("{target} has no debug session"),
        "call debug_start first",
    )
    .or_cause(
        "it has ended: a flash, a reset, a lost probe, rig_stop and a lease's start or end do that",
    )
}

impl Session {
    /// Halts the core. `image` is what the chip should carry.
    pub(super) fn new(
        core: &mut Core<'_>,
        mut view: SessionView,
        elf: Artifact,
        image: &Image,
    ) -> Result<Self, Error> {
        core.halt(HALT_TIMEOUT)?;
        let mut compared = image.segments.iter().take(COMPARED_SEGMENTS);
        view.firmware_matches = compared.all(|segment| is_on_chip(core, segment).unwrap_or(false));
        let capacity = core.available_breakpoint_units()? as usize;
        Ok(Self {
            view,
            elf,
            breakpoints: Vec::new(),
            halt: None,
            capacity,
            values: BTreeMap::new(),
            returning: None,
            last_id: 0,
        })
    }

    pub fn traps(&self) -> Traps {
        let addresses = self.breakpoints.iter().flat_map(Breakpoint::addresses);
        Traps {
            breakpoints: addresses.chain(self.returning.map(|to| to.address)).collect(),
            watchpoints: self.breakpoints.iter().filter_map(|set| set.watches.clone()).collect(),
        }
    }

    fn breakpoint_at(&self, address: u64) -> Option<u32> {
        let mut all = self.breakpoints.iter();
        let found = all.find(|breakpoint| breakpoint.addresses().any(|other| other == address));
        found.map(|breakpoint| breakpoint.id)
    }
}

impl Breakpoint {
    fn addresses(&self) -> impl Iterator<Item = u64> {
        self.places.iter().map(|&(address, _)| address)
    }
}

/// Compares both ends of a segment with the chip.
pub fn is_on_chip(memory: &mut dyn Memory, segment: &Segment) -> Result<bool, Error> {
    let length = segment.data.len().min(COMPARED_BYTES);
    for offset in BTreeSet::from([0, segment.data.len() - length]) {
        let mut found = vec![0; length];
        memory.read_bytes(segment.address + offset as u64, &mut found)?;
        if found != segment.data[offset..offset + length] {
            return Ok(false);
        }
    }
    Ok(true)
}

impl Debugger<'_> {
    /// Brings the session up to date with a core that has stopped, or been reset, by itself.
    pub fn observe(&mut self) -> Result<(), Failure> {
        match self.core.status().map_err(not_answering)? {
            CoreStatus::Halted(_) => {
                let pc = run_control::pc(&mut self.core).map_err(not_answering)?;
                // A watchdog may have reset it since, and sent it on to a breakpoint.
                match &self.session.halt {
                    Some(known) if known.snapshot.pc == pc => Ok(()),
                    _ => self.found_halted(pc),
                }
            }
            // The registers of a core that is locked up can be read only once it is halted.
            CoreStatus::LockedUp if self.session.halt.is_none() => self.halt_now(),
            CoreStatus::LockedUp => Ok(()),
            CoreStatus::Running | CoreStatus::Sleeping | CoreStatus::Unknown => {
                self.session.halt = None;
                Ok(())
            }
        }
    }

    pub fn halt(&mut self) -> Result<(), Failure> {
        self.observe()?;
        if self.session.halt.is_some() { Ok(()) } else { self.halt_now() }
    }

    fn halt_now(&mut self) -> Result<(), Failure> {
        self.core.halt(HALT_TIMEOUT).map_err(not_answering)?;
        let tripped = self.tripped()?;
        self.note_halt(StopReason::Halted, tripped)
    }

    fn tripped(&mut self) -> Result<Option<usize>, Failure> {
        run_control::tripped(&mut self.core, &self.session.traps()).map_err(not_answering)
    }

    fn found_halted(&mut self, pc: u64) -> Result<(), Failure> {
        let tripped = self.tripped()?;
        let Some(to) = self.session.returning.filter(|to| to.address == pc) else {
            return self.note_halt(StopReason::Halted, tripped);
        };
        let pointer = self.core.read_core_reg(self.core.stack_pointer());
        let pointer: u64 = pointer.map_err(not_answering)?;
        let is_another_call = to.stack_pointer.is_some_and(|wanted| wanted != pointer);
        if is_another_call && tripped.is_none() && self.session.breakpoint_at(pc).is_none() {
            return self.run();
        }
        self.note_halt(StopReason::Step, tripped)
    }

    /// `usual` is the reason unless the core tells of a better one. `tripped` is the index of a
    /// watchpoint.
    pub(super) fn note_halt(
        &mut self,
        usual: StopReason,
        tripped: Option<usize>,
    ) -> Result<(), Failure> {
        let session = &*self.session;
        let mut watchpoints = session.breakpoints.iter().filter(|set| set.watches.is_some());
        let watchpoint = tripped.and_then(|index| watchpoints.nth(index)).map(|set| set.id);
        let halt = Halt::capture(&mut self.core, usual, watchpoint, |pc| session.breakpoint_at(pc));
        self.session.halt = Some(Arc::new(halt.map_err(not_answering)?));
        self.session.returning.take().map_or(Ok(()), |_| self.arm())
    }

    pub(super) fn arm(&mut self) -> Result<(), Failure> {
        run_control::arm(&mut self.core, &self.session.traps())
    }

    pub fn resume(&mut self) -> Result<(), Failure> {
        // A stop that nobody has been told of yet is the one to report.
        let was_halted = self.session.halt.is_some();
        self.observe()?;
        if was_halted && self.session.halt.is_some() { self.run() } else { Ok(()) }
    }

    /// Lets a halted core run until a call returns.
    pub fn run_to(&mut self, to: Return) -> Result<(), Failure> {
        self.session.returning = Some(to);
        self.run().inspect_err(|_| self.session.returning = None)
    }

    fn run(&mut self) -> Result<(), Failure> {
        match run_control::resume(&mut self.core, &self.session.traps())? {
            Some(Stepped { tripped, .. }) => self.note_halt(StopReason::Step, tripped),
            None => {
                self.session.halt = None;
                Ok(())
            }
        }
    }

    /// Steps once, and for a while longer if the core stays within `line`.
    pub fn step_within(&mut self, line: &[Range<u64>]) -> Result<Stepped, Failure> {
        self.session.halt = None;
        let stepped = run_control::step_within(&mut self.core, &self.session.traps(), line);
        let stepped = stepped.map_err(not_answering)?;
        self.note_halt(StopReason::Step, stepped.tripped).map(|()| stepped)
    }

    /// Gives `wanted` its id. If the same is set already, that one is returned.
    pub fn set_breakpoint(&mut self, wanted: Breakpoint) -> Result<Breakpoint, Failure> {
        // Arming anew would lose a watchpoint's match.
        self.observe()?;
        let is_same =
            |known: &&Breakpoint| known.places == wanted.places && known.watches == wanted.watches;
        if let Some(known) = self.session.breakpoints.iter().find(is_same) {
            return Ok(known.clone());
        }
        let breakpoint = Breakpoint { id: self.session.last_id + 1, ..wanted };
        self.session.breakpoints.push(breakpoint.clone());
        if let Err(failure) = self.arm() {
            self.session.breakpoints.pop();
            self.arm()?;
            let summary = format!("cannot stop at {}: {}", breakpoint.location, failure.summary);
            return Err(Failure { summary, ..failure });
        }
        self.session.last_id = breakpoint.id;
        Ok(breakpoint)
    }

    /// Removes breakpoint `id`, or all. Returns how many that was.
    pub fn clear_breakpoints(&mut self, id: Option<u32>) -> Result<usize, Failure> {
        self.observe()?;
        let count = self.session.breakpoints.len();
        self.session.breakpoints.retain(|known| id.is_some_and(|id| id != known.id));
        self.arm().map(|()| count - self.session.breakpoints.len())
    }
}
