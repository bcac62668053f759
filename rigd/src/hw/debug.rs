//! A debug session, as the target's thread keeps it. Nothing here waits for the firmware, and
//! nothing reads the ELF's debug information: that is the [`inspector`]'s.

pub mod cortex_m;
pub mod explain;
mod halt;
pub mod inspector;

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use rigd_api::ops::{CodePlace, SessionView, StopReason};
use rigd_base::{ErrorType, Failure};
use rigd_firmware::Image;
use rigd_frames::Name;
use rigd_probe::cortex_m::catch_faults;
use rigd_probe::not_answering;
use rigd_probe::probe_rs::{Core, CoreStatus, Error, HaltReason, MemoryInterface};

pub use self::halt::Halt;
use crate::hw::artifacts::Artifact;

const HALT_TIMEOUT: Duration = Duration::from_secs(1);
/// How long one job goes on stepping before RTT and other calls get their turn.
const STEPPING_TURN: Duration = Duration::from_millis(20);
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
        view.firmware_matches = carries(core, image);
        let capacity = core.available_breakpoint_units()? as usize;
        Ok(Self { view, elf, breakpoints: Vec::new(), halt: None, capacity, last_id: 0 })
    }

    pub fn addresses(&self) -> BTreeSet<u64> {
        self.breakpoints.iter().flat_map(Breakpoint::addresses).collect()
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

fn carries(core: &mut Core<'_>, image: &Image) -> bool {
    image.segments.iter().take(COMPARED_SEGMENTS).all(|segment| {
        let length = segment.data.len().min(COMPARED_BYTES);
        BTreeSet::from([0, segment.data.len() - length]).into_iter().all(|offset| {
            let mut found = vec![0; length];
            let read = core.read(segment.address + offset as u64, &mut found);
            read.is_ok() && found == segment.data[offset..offset + length]
        })
    })
}

impl Debugger<'_> {
    /// Brings the session up to date with a core that has stopped, or been reset, by itself.
    pub fn observe(&mut self) -> Result<(), Failure> {
        match self.core.status().map_err(not_answering)? {
            CoreStatus::Halted(_) => {
                let pc = self.core.read_core_reg(self.core.program_counter());
                let pc: u64 = pc.map_err(not_answering)?;
                // A watchdog may have reset it since, and sent it on to a breakpoint.
                match &self.session.halt {
                    Some(known) if known.snapshot.pc == pc => Ok(()),
                    _ => self.note_halt(StopReason::Halted),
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
        self.note_halt(StopReason::Halted)
    }

    /// `usual` is the reason unless the core tells of a better one.
    pub(super) fn note_halt(&mut self, usual: StopReason) -> Result<(), Failure> {
        let halt = Halt::capture(&mut self.core, usual, |pc| self.session.breakpoint_at(pc));
        self.session.halt = Some(Arc::new(halt.map_err(not_answering)?));
        Ok(())
    }

    pub fn resume(&mut self) -> Result<(), Failure> {
        // A stop that nobody has been told of yet is the one to report.
        let was_halted = self.session.halt.is_some();
        self.observe()?;
        let Some(halt) = self.session.halt.take_if(|_| was_halted) else { return Ok(()) };
        let addresses = self.session.addresses();
        let core = &mut self.core;
        let mut run = || {
            // A loss of power clears these.
            let core_type = core.core_type();
            catch_faults(core, core_type, true)?;
            addresses.iter().try_for_each(|&address| core.set_hw_breakpoint(address))?;
            if !core.core_type().is_cortex_m() {
                return core.run().map(|()| true);
            }
            if addresses.contains(&halt.snapshot.pc) || halt.fault.is_some() || has_trapped(core)? {
                step(core, &addresses)?;
                if halt.fault.is_none() && cortex_m::is_in_fault(core)? {
                    return Ok(false);
                }
            }
            cortex_m::run(core).map(|()| true)
        };
        let is_running = run().map_err(not_answering)?;
        if is_running { Ok(()) } else { self.note_halt(StopReason::Fault) }
    }

    /// Steps once, and for a while longer if the core stays within `line`. Returns how many steps
    /// it took, and whether it is still there.
    pub fn step_within(&mut self, line: &[Range<u64>]) -> Result<(usize, bool), Failure> {
        let (addresses, began, mut steps) = (self.session.addresses(), Instant::now(), 0);
        self.session.halt = None;
        let within = loop {
            let pc = step(&mut self.core, &addresses).map_err(not_answering)?;
            steps += 1;
            let within = line.iter().any(|code| code.contains(&pc)) && !addresses.contains(&pc);
            if !within || began.elapsed() > STEPPING_TURN {
                break within;
            }
        };
        self.note_halt(StopReason::Step)?;
        Ok((steps, within))
    }

    /// A place that already has a breakpoint gives that one.
    pub fn set_breakpoint(
        &mut self,
        location: String,
        places: Vec<(u64, CodePlace)>,
    ) -> Result<Breakpoint, Failure> {
        if let Some(known) = self.session.breakpoints.iter().find(|known| known.places == places) {
            return Ok(known.clone());
        }
        let breakpoint = Breakpoint { id: self.session.last_id + 1, location, places };
        let (used, capacity) = (self.session.addresses(), self.session.capacity);
        let new = &BTreeSet::from_iter(breakpoint.addresses()) - &used;
        if used.len() + new.len() > capacity {
            return Err(Failure::new(
                ErrorType::BreakpointFailed,
                format!(
                    "{} needs {} of the chip's {capacity} breakpoints, and {} are free",
                    breakpoint.location,
                    new.len(),
                    capacity - used.len()
                ),
                "remove one with debug_clear_breakpoints",
            )
            .or_cause(
                "a line that was inlined needs one for each copy; stop at a caller instead",
            ));
        }
        if let Err(error) = new.iter().try_for_each(|&address| self.core.set_hw_breakpoint(address))
        {
            new.iter().for_each(|&address| drop(self.core.clear_hw_breakpoint(address)));
            return Err(Failure::new(
                ErrorType::BreakpointFailed,
                format!(
                    "no stop can be set at {}: {}",
                    breakpoint.location,
                    rigd_probe::describe(&error)
                ),
                "a Cortex-M0, M3 or M4 cannot stop at code that runs from RAM",
            ));
        }
        self.session.last_id = breakpoint.id;
        self.session.breakpoints.push(breakpoint.clone());
        Ok(breakpoint)
    }

    /// Removes breakpoint `id`, or all. Returns how many that was.
    pub fn clear_breakpoints(&mut self, id: Option<u32>) -> Result<usize, Failure> {
        let (before, count) = (self.session.addresses(), self.session.breakpoints.len());
        self.session.breakpoints.retain(|known| id.is_some_and(|id| id != known.id));
        let armed = self.core.inner_mut().hw_breakpoints().map_err(not_answering)?;
        let unused = &before - &self.session.addresses();
        for address in armed.into_iter().flatten().filter(|address| unused.contains(address)) {
            self.core.clear_hw_breakpoint(address).map_err(not_answering)?;
        }
        Ok(count - self.session.breakpoints.len())
    }
}

fn has_trapped(core: &mut Core<'_>) -> Result<bool, Error> {
    Ok(matches!(core.status()?, CoreStatus::Halted(HaltReason::Breakpoint(_))))
}

/// Executes one instruction, even if it has a breakpoint. Returns the address of the next.
fn step(core: &mut Core<'_>, breakpoints: &BTreeSet<u64>) -> Result<u64, Error> {
    let pc = core.read_core_reg(core.program_counter())?;
    // probe-rs sees to one that the core has run into, but not to one that a step has reached.
    let lifted =
        breakpoints.contains(&pc) && !has_trapped(core)? && core.clear_hw_breakpoint(pc).is_ok();
    let stepped = core.step();
    if lifted {
        core.set_hw_breakpoint(pc)?;
    }
    Ok(stepped?.pc)
}
