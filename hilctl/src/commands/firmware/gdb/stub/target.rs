//! The chip as gdbstub's target.

use gdbstub::arch::{Arch, Registers};
use gdbstub::common::{Pid, Signal};
use gdbstub::outputln;
use gdbstub::stub::SingleThreadStopReason as Reason;
use gdbstub::target::ext::base::BaseOps;
use gdbstub::target::ext::base::singlethread::*;
use gdbstub::target::ext::breakpoints::*;
use gdbstub::target::ext::extended_mode::*;
use gdbstub::target::ext::flash::{Flash, FlashOps};
use gdbstub::target::ext::memory_map::{MemoryMap, MemoryMapOps};
use gdbstub::target::ext::monitor_cmd::{ConsoleOutput, MonitorCmd, MonitorCmdOps};
use gdbstub::target::ext::target_description_xml_override::*;
use gdbstub::target::{Target, TargetError, TargetResult};
use rigd_api::ops::{Base64, GdbAction, GdbStop, WatchAccess, Watchpoint};
use rigd_base::values::{Address, AddressRange};

use crate::commands::firmware::gdb::chip::Chip;
use crate::prelude::*;

const ADDRESS_SPACE: u64 = 1 << u32::BITS;
const WATCH_KINDS: [(WatchKind, WatchAccess); 3] = [
    (WatchKind::Write, WatchAccess::Write),
    (WatchKind::Read, WatchAccess::Read),
    (WatchKind::ReadWrite, WatchAccess::Any),
];

/// Any little-endian core of 32 bits. The daemon describes its registers.
pub enum Core32 {}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Words(Vec<u32>);

impl Arch for Core32 {
    type Usize = u32;
    type Registers = Words;
    type BreakpointKind = usize;
    type RegId = ();
}

impl Registers for Words {
    type ProgramCounter = u32;

    /// gdbstub asks for this only for tracepoints, which are not offered.
    fn pc(&self) -> u32 {
        0
    }

    fn gdb_serialize(&self, write: impl FnMut(Option<u8>)) {
        self.0.iter().flat_map(|word| word.to_le_bytes()).map(Some).for_each(write);
    }

    fn gdb_deserialize(&mut self, bytes: &[u8]) -> Result<(), ()> {
        self.0 = bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect();
        Ok(())
    }
}

pub struct Debuggee<'a> {
    pub chip: &'a mut Chip,
    /// Whether the user has interrupted gdb while the core was halted.
    pub is_interrupted: bool,
    /// Whether the last stop that gdb was told of was at a watchpoint.
    is_past_access: bool,
    is_extended: bool,
    /// The registers as gdb has them, which a reset or a `load` has not told it to forget.
    cached: Words,
}

impl<'a> Debuggee<'a> {
    pub const fn new(chip: &'a mut Chip) -> Self {
        Self {
            chip,
            is_interrupted: false,
            is_past_access: false,
            is_extended: false,
            cached: Words(Vec::new()),
        }
    }

    /// What to tell gdb of a stop. `usual` is the signal unless there is a better reason.
    pub fn report(&mut self, stop: GdbStop, usual: Signal) -> Reason<u32> {
        let signal = |signal| Reason::SignalWithThread { tid: (), signal };
        let watched = stop.watchpoint.as_ref().and_then(|watchpoint| {
            let &(kind, _) = WATCH_KINDS.iter().find(|(_, access)| *access == watchpoint.access)?;
            Some(Reason::Watch { tid: (), kind, addr: watchpoint.range.0.start as u32 })
        });
        let reason = match watched {
            _ if stop.has_faulted => signal(Signal::SIGSEGV),
            Some(reason) => reason,
            None if std::mem::take(&mut self.is_interrupted) => signal(Signal::SIGINT),
            None if stop.at_breakpoint => Reason::HwBreak(()),
            None => signal(usual),
        };
        self.is_past_access = matches!(reason, Reason::Watch { .. });
        self.chip.stop = Some(stop);
        reason
    }

    /// If the core is not to move, gdb is told of a plain stop where it is.
    fn go(&mut self, action: GdbAction) -> Result<(), Failure> {
        // gdb takes an Arm core to stop before the access, so it lifts the watchpoints and steps.
        let is_needless = self.is_past_access
            && !self.chip.has_watchpoints()
            && matches!(action, GdbAction::Step { .. });
        if let Some(stop) = self.chip.stop.as_mut().filter(|_| is_needless || self.is_interrupted) {
            (stop.has_faulted, stop.watchpoint) = (false, None);
            return Ok(());
        }
        self.chip.request(action).map(drop)
    }
}

/// gdb is given only a number for a refusal, so its reason goes to our own terminal.
fn refused(failure: Failure) -> TargetError<Failure> {
    match failure.error_type {
        ErrorType::NoDebugSession | ErrorType::LeaseExpired | ErrorType::RigStopped => {
            return TargetError::Fatal(failure);
        }
        _ => output::error(&failure.summary, &failure.likely_causes),
    }
    TargetError::NonFatal
}

/// Copies the part of a document that gdb asks for, and returns its length.
fn part_of(document: &str, offset: u64, length: usize, buffer: &mut [u8]) -> usize {
    let rest = document.as_bytes().get(offset as usize..).unwrap_or_default();
    let count = rest.len().min(length).min(buffer.len());
    buffer[..count].copy_from_slice(&rest[..count]);
    count
}

fn range_of(start: u32, end: u64) -> AddressRange {
    AddressRange(start.into()..end)
}

/// Tells gdbstub that the target has these extensions.
macro_rules! supports {
    ($($method:ident: $ops:ident),* $(,)?) => {$(
        fn $method(&mut self) -> Option<$ops<'_, Self>> {
            Some(self)
        }
    )*};
}

impl Target for Debuggee<'_> {
    type Arch = Core32;
    type Error = Failure;

    fn base_ops(&mut self) -> BaseOps<'_, Core32, Failure> {
        BaseOps::SingleThread(self)
    }

    /// gdb takes the chip's breakpoints for the flash, and writes its own into code in RAM.
    fn guard_rail_implicit_sw_breakpoints(&self) -> bool {
        true
    }

    supports! {
        support_breakpoints: BreakpointsOps,
        support_extended_mode: ExtendedModeOps,
        support_flash_operations: FlashOps,
        support_memory_map: MemoryMapOps,
        support_monitor_cmd: MonitorCmdOps,
        support_target_description_xml_override: TargetDescriptionXmlOverrideOps,
    }
}

impl SingleThreadBase for Debuggee<'_> {
    fn read_registers(&mut self, words: &mut Words) -> TargetResult<(), Self> {
        words.0.clone_from(&self.chip.stop.as_ref().ok_or(())?.registers);
        self.cached.clone_from(words);
        Ok(())
    }

    /// gdb sends all registers in order to change one.
    fn write_registers(&mut self, wanted: &Words) -> TargetResult<(), Self> {
        let mut words = self.chip.stop.as_ref().ok_or(())?.registers.clone();
        for ((word, new), old) in words.iter_mut().zip(&wanted.0).zip(&self.cached.0) {
            if new != old {
                *word = *new;
            }
        }
        self.cached.clone_from(wanted);
        self.chip.request(GdbAction::SetRegisters { words }).map(drop).map_err(refused)
    }

    fn read_addrs(&mut self, start: u32, data: &mut [u8]) -> TargetResult<usize, Self> {
        let length = data.len().min((ADDRESS_SPACE - u64::from(start)) as usize);
        let action = GdbAction::Read { address: Address(start.into()), length };
        let read = self.chip.request(action).map_err(|failure| match failure.error_type {
            // gdb often tries addresses that have no memory, and says so itself.
            ErrorType::MemoryReadFailed => TargetError::NonFatal,
            _ => refused(failure),
        });
        let Base64(bytes) = read?.data;
        data.get_mut(..bytes.len()).ok_or(())?.copy_from_slice(&bytes);
        Ok(bytes.len())
    }

    fn write_addrs(&mut self, start: u32, data: &[u8]) -> TargetResult<(), Self> {
        // gdb tries its binary packet out with an empty write.
        if data.is_empty() {
            return Ok(());
        }
        let (address, data) = (Address(start.into()), Base64(data.to_vec()));
        self.chip.request(GdbAction::Write { address, data }).map(drop).map_err(refused)
    }

    supports!(support_resume: SingleThreadResumeOps);
}

impl SingleThreadResume for Debuggee<'_> {
    fn resume(&mut self, _: Option<Signal>) -> Result<(), Failure> {
        self.go(GdbAction::Run)
    }

    supports! {
        support_single_step: SingleThreadSingleStepOps,
        support_range_step: SingleThreadRangeSteppingOps,
    }
}

impl SingleThreadSingleStep for Debuggee<'_> {
    fn step(&mut self, _: Option<Signal>) -> Result<(), Failure> {
        self.go(GdbAction::Step { within: None })
    }
}

impl SingleThreadRangeStepping for Debuggee<'_> {
    fn resume_range_step(&mut self, start: u32, end: u32) -> Result<(), Failure> {
        self.go(GdbAction::Step { within: (start < end).then(|| range_of(start, end.into())) })
    }
}

impl Breakpoints for Debuggee<'_> {
    supports!(support_hw_breakpoint: HwBreakpointOps, support_hw_watchpoint: HwWatchpointOps);
}

impl HwBreakpoint for Debuggee<'_> {
    fn add_hw_breakpoint(&mut self, address: u32, _: usize) -> TargetResult<bool, Self> {
        let added = self.chip.rearm(|traps| traps.breakpoints.extend([u64::from(address)]));
        added.map(|()| true).map_err(refused)
    }

    fn remove_hw_breakpoint(&mut self, address: u32, _: usize) -> TargetResult<bool, Self> {
        let removed =
            self.chip.rearm(|traps| traps.breakpoints.retain(|&at| at != u64::from(address)));
        removed.map(|()| true).map_err(refused)
    }
}

fn watchpoint(start: u32, length: u32, kind: WatchKind) -> Result<Watchpoint, ()> {
    let &(_, access) = WATCH_KINDS.iter().find(|(known, _)| *known == kind).ok_or(())?;
    Ok(Watchpoint { range: range_of(start, u64::from(start) + u64::from(length)), access })
}

impl HwWatchpoint for Debuggee<'_> {
    fn add_hw_watchpoint(
        &mut self,
        at: u32,
        length: u32,
        kind: WatchKind,
    ) -> TargetResult<bool, Self> {
        let new = watchpoint(at, length, kind)?;
        self.chip.rearm(|traps| traps.watchpoints.push(new)).map(|()| true).map_err(refused)
    }

    fn remove_hw_watchpoint(
        &mut self,
        at: u32,
        length: u32,
        kind: WatchKind,
    ) -> TargetResult<bool, Self> {
        let old = watchpoint(at, length, kind)?;
        let removed = self.chip.rearm(|traps| traps.watchpoints.retain(|set| *set != old));
        removed.map(|()| true).map_err(refused)
    }
}

impl TargetDescriptionXmlOverride for Debuggee<'_> {
    fn target_description_xml(
        &self,
        _: &[u8],
        offset: u64,
        length: usize,
        buffer: &mut [u8],
    ) -> TargetResult<usize, Self> {
        Ok(part_of(&self.chip.about.description, offset, length, buffer))
    }
}

impl MemoryMap for Debuggee<'_> {
    /// All that is not flash is called RAM, since gdb would not read a peripheral that is not listed.
    fn memory_map_xml(
        &self,
        offset: u64,
        length: usize,
        buffer: &mut [u8],
    ) -> TargetResult<usize, Self> {
        let region = |kind: &str, start: u64, end: u64, inner: &str| match end.checked_sub(start) {
            Some(size @ 1..) => {
                format!(
                    r#"<memory type="{kind}" start="{start:#x}" length="{size:#x}">{inner}</memory>"#
                )
            }
            _ => String::new(),
        };
        let mut flash = Vec::from_iter(self.chip.about.flash.iter().map(|range| &range.0));
        flash.sort_by_key(|range| range.start);
        let (mut regions, mut end) = (String::new(), 0);
        for range in flash {
            regions += &region("ram", end, range.start, "");
            // The daemon sees to the sectors, so gdb is to send the image's own bytes and no more.
            let blocks = r#"<property name="blocksize">1</property>"#;
            regions += &region("flash", end.max(range.start), range.end, blocks);
            end = end.max(range.end);
        }
        regions += &region("ram", end, ADDRESS_SPACE, "");
        Ok(part_of(&format!("<memory-map>{regions}</memory-map>"), offset, length, buffer))
    }
}

impl Flash for Debuggee<'_> {
    /// Nothing is erased before the whole image has passed its checks. gdb erases before it writes,
    /// so this drops what an interrupted `load` has left.
    fn flash_erase(&mut self, _: u32, _: u32) -> TargetResult<(), Self> {
        self.chip.written = Default::default();
        Ok(())
    }

    fn flash_write(&mut self, start: u32, data: &[u8]) -> TargetResult<(), Self> {
        self.chip.written.add(start.into(), data).map_err(refused)
    }

    fn flash_done(&mut self) -> TargetResult<(), Self> {
        self.chip.flash().map(|summary| output::note(&summary)).map_err(refused)
    }
}

impl MonitorCmd for Debuggee<'_> {
    fn handle_monitor_cmd(
        &mut self,
        line: &[u8],
        mut console: ConsoleOutput<'_>,
    ) -> Result<(), Failure> {
        let line = String::from_utf8_lossy(line);
        // These are the words that editors and scripts for OpenOCD send.
        let outcome = match Vec::from_iter(line.split_whitespace())[..] {
            ["reset"] | ["reset", "halt" | "init"] => self.chip.reset(),
            ["halt"] => self.chip.request(GdbAction::Halt).map(|reply| reply.summary),
            _ => {
                Ok("the commands are `reset`, which leaves the core halted, and `halt`".to_owned())
            }
        };
        let text = outcome.unwrap_or_else(|failure| {
            format!("error: {}; {}", failure.summary, failure.likely_causes.join("; "))
        });
        outputln!(console, "{}", printable(&text));
        Ok(())
    }
}

impl ExtendedMode for Debuggee<'_> {
    fn run(&mut self, _: Option<&[u8]>, _: Args<'_, '_>) -> TargetResult<Pid, Self> {
        self.chip.reset().map(|_| Pid::MIN).map_err(refused)
    }

    fn attach(&mut self, _: Pid) -> TargetResult<(), Self> {
        self.chip.request(GdbAction::Halt).map(drop).map_err(refused)
    }

    fn query_if_attached(&mut self, _: Pid) -> TargetResult<AttachKind, Self> {
        Ok(AttachKind::Attach)
    }

    /// After `target extended-remote`, gdb kills the program before it runs it again.
    fn kill(&mut self, _: Option<Pid>) -> TargetResult<ShouldTerminate, Self> {
        Ok(if self.is_extended { ShouldTerminate::No } else { ShouldTerminate::Yes })
    }

    fn restart(&mut self) -> Result<(), Failure> {
        self.chip.reset().map(drop)
    }

    fn on_start(&mut self) -> Result<(), Failure> {
        self.is_extended = true;
        Ok(())
    }

    supports!(support_current_active_pid: CurrentActivePidOps);
}

impl CurrentActivePid for Debuggee<'_> {
    fn current_active_pid(&mut self) -> Result<Pid, Failure> {
        Ok(Pid::MIN)
    }
}
