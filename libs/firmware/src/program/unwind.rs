//! Backtraces, from `.debug_frame` and a copy of the stack.
//!
//! probe-rs-debug's unwinder was not taken. On ARMv6-M and ARMv7-M it looks for every exception
//! frame on the main stack and ignores its padding, so it loses the faults of an RTOS's threads.

use std::collections::BTreeMap;

use gimli::{
    BaseAddresses, CfaRule, CieOrFde, DebugFrame, FrameDescriptionEntry, RegisterRule,
    UnwindContext, UnwindSection, UnwindTableRow,
};
use object::{Architecture, Object};
use serde::{Deserialize, Serialize};

use super::{Place, Program, Section, section};

const MOST_FRAMES: usize = 64;
const ARM_SP: u16 = 13;
const ARM_LR: u16 = 14;
const RISCV_RA: u16 = 1;
const RISCV_SP: u16 = 2;
/// What a Cortex-M stacks below the return address and xPSR.
const STACKED: [u16; 6] = [0, 1, 2, 3, 12, ARM_LR];
const ARM_PRESERVED: [u16; 9] = [4, 5, 6, 7, 8, 9, 10, 11, ARM_SP];
const RISCV_PRESERVED: [u16; 15] = [RISCV_SP, 3, 4, 8, 9, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27];
/// The link register from a reset until the first call.
const NO_CALLER: u64 = 0xffff_ffff;

/// A halted 32-bit little-endian core.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Snapshot {
    pub pc: u64,
    /// The registers' values, by their DWARF numbers.
    pub registers: BTreeMap<u16, u64>,
    /// Only a Cortex-M has these two.
    pub xpsr: Option<u64>,
    pub process_stack: Option<u64>,
    /// Pieces of memory, by their first address.
    pub memory: Vec<(u64, Vec<u8>)>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Frame {
    /// The instruction that was next, or in a caller the one after the call.
    pub address: u64,
    pub place: Place,
    /// Whether it was inlined into the next frame.
    pub inlined: bool,
    /// The number of the exception that took the core away from here.
    pub interrupted_by: Option<u32>,
    /// The registers that are known to be as this frame left them, by their DWARF numbers.
    pub registers: BTreeMap<u16, u64>,
    /// The stack pointer from before its call, which DWARF calls the canonical frame address.
    pub cfa: Option<u64>,
    /// An address within the instruction that it is at.
    pub within: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Backtrace {
    /// The innermost first.
    pub frames: Vec<Frame>,
    /// The core as the first frame with `interrupted_by` left it, without its memory.
    pub interrupted: Option<Snapshot>,
    /// Whether it was cut at its limit, or where the copy of the stack ends.
    pub truncated: bool,
}

impl Snapshot {
    pub fn word(&self, address: u64) -> Option<u64> {
        self.memory.iter().find_map(|(start, bytes)| {
            let rest = bytes.get(usize::try_from(address.checked_sub(*start)?).ok()?..)?;
            Some(u32::from_le_bytes(*rest.first_chunk()?).into())
        })
    }

    /// Undoes a Cortex-M's entry into an exception, whose handler was given `exc_return`.
    fn unstack(&mut self, exc_return: u64) -> Option<()> {
        let has = |bit: u32| exc_return & 1 << bit != 0;
        let mut frame = if has(2) { self.process_stack? } else { *self.registers.get(&ARM_SP)? };
        // With TrustZone, a signature and r4 to r11 may come first.
        if !has(5) {
            frame += 0x28;
        }
        for (place, register) in (0..).zip(STACKED) {
            self.registers.insert(register, self.word(frame + 4 * place)?);
        }
        let xpsr = self.word(frame + 0x1c)?;
        let floating_point = if has(4) { 0 } else { 0x48 };
        let padding = if xpsr & 1 << 9 == 0 { 0 } else { 4 };
        self.registers.insert(ARM_SP, frame + 0x20 + floating_point + padding);
        (self.pc, self.xpsr) = (self.word(frame + 0x18)?, Some(xpsr));
        Some(())
    }
}

/// Why there is no further frame.
enum End {
    Outermost,
    BeyondCopy,
}

pub(super) struct Unwinder<'a> {
    section: DebugFrame<Section<'a>>,
    functions: Vec<FrameDescriptionEntry<Section<'a>>>,
    link_register: u16,
    stack_pointer: u16,
    /// The registers that a call leaves as they were.
    preserved: &'static [u16],
}

impl<'a> Program<'a> {
    pub fn backtrace(&self, mut core: Snapshot) -> Backtrace {
        let unwinder = self.unwinder.get_or_init(|| self.new_unwinder()).as_ref();
        let mut trace = Backtrace::default();
        // A return address may already be in the next line, or the next function.
        let (mut after_call, mut interrupted_by) = (false, None);
        while trace.frames.len() < MOST_FRAMES {
            let within = core.pc.saturating_sub(after_call.into());
            let places = self.places_at(within);
            if after_call && places[0] == Place::default() {
                return trace;
            }
            let outermost = places.len() - 1;
            let mut registers = core.registers.clone();
            if let Some(unwinder) = unwinder.filter(|_| after_call) {
                registers.retain(|number, _| unwinder.preserved.contains(number));
            }
            let cfa = unwinder.and_then(|unwinder| cfa_of(&unwinder.row(within)?, &core));
            trace.frames.extend(places.into_iter().enumerate().map(|(depth, place)| Frame {
                address: core.pc,
                place,
                inlined: depth < outermost,
                interrupted_by: interrupted_by.take(),
                registers: registers.clone(),
                cfa,
                within,
            }));
            let Some(unwinder) = unwinder else { return trace };
            let caller = match unwinder.leave(&mut core, within, after_call) {
                Ok(caller) if caller != NO_CALLER => caller,
                Err(End::BeyondCopy) => break,
                _ => return trace,
            };
            match core.xpsr.filter(|_| caller >> 24 == 0xff) {
                Some(xpsr) => {
                    if core.unstack(caller).is_none() {
                        break;
                    }
                    (after_call, interrupted_by) = (false, Some(xpsr as u32 & 0x1ff));
                    let registers = || Snapshot { memory: Vec::new(), ..core.clone() };
                    trace.interrupted.get_or_insert_with(registers);
                }
                None => (after_call, core.pc) = (true, caller & !1),
            }
        }
        Backtrace { truncated: true, ..trace }
    }

    pub(super) fn has_frame_pointer(&self, address: u64) -> bool {
        let Some(unwinder) = self.unwinder.get_or_init(|| self.new_unwinder()) else {
            return false;
        };
        unwinder.row(address).is_some_and(|row| {
            matches!(row.cfa(), CfaRule::RegisterAndOffset { register, .. } if register.0 != unwinder.stack_pointer)
        })
    }

    fn new_unwinder(&self) -> Option<Unwinder<'a>> {
        let (link_register, stack_pointer, preserved) = match self.file.architecture() {
            Architecture::Arm => (ARM_LR, ARM_SP, &ARM_PRESERVED[..]),
            Architecture::Riscv32 => (RISCV_RA, RISCV_SP, &RISCV_PRESERVED[..]),
            _ => return None,
        };
        let mut section = DebugFrame::from(section(&self.file, ".debug_frame"));
        section.set_address_size(4);
        let (bases, mut functions) = (BaseAddresses::default(), Vec::new());
        let mut entries = section.entries(&bases);
        while let Ok(Some(entry)) = entries.next() {
            if let CieOrFde::Fde(partial) = entry {
                functions.extend(partial.parse(DebugFrame::cie_from_offset));
            }
        }
        // Those that the linker dropped are left at address 0.
        functions.retain(|entry| entry.initial_address() != 0 || self.function_at(0).is_some());
        Some(Unwinder { section, functions, link_register, stack_pointer, preserved })
    }
}

fn cfa_of(row: &UnwindTableRow<usize>, core: &Snapshot) -> Option<u64> {
    let &CfaRule::RegisterAndOffset { register, offset } = row.cfa() else { return None };
    Some(core.registers.get(&register.0)?.wrapping_add_signed(offset))
}

impl Unwinder<'_> {
    fn row(&self, within: u64) -> Option<UnwindTableRow<usize>> {
        let (mut context, bases) = (UnwindContext::new(), BaseAddresses::default());
        let function = self.functions.iter().find(|function| function.contains(within))?;
        function.unwind_info_for_address(&self.section, &bases, &mut context, within).ok().cloned()
    }

    /// Gives `core` the registers of the caller of the function at `within`, and returns where
    /// that function returns to.
    fn leave(&self, core: &mut Snapshot, within: u64, after_call: bool) -> Result<u64, End> {
        let known = |core: &Snapshot, register| core.registers.get(&register).copied();
        // A function that has made a call has lost its link register, unless it saved it.
        let link = known(core, self.link_register).filter(|_| !after_call);
        // Assembly, or a jump to nowhere: as in a leaf, the link register is the best guess.
        let Some(row) = self.row(within) else { return link.ok_or(End::Outermost) };
        let base = cfa_of(&row, core).ok_or(End::Outermost)?;
        let mut restored = BTreeMap::from([(self.stack_pointer, base)]);
        restored.extend(link.map(|link| (self.link_register, link)));
        for (register, rule) in row.registers() {
            let value = match *rule {
                RegisterRule::Offset(offset) => {
                    Some(core.word(base.wrapping_add_signed(offset)).ok_or(End::BeyondCopy)?)
                }
                RegisterRule::Register(other) => known(core, other.0),
                RegisterRule::SameValue => continue,
                _ => None,
            };
            match value {
                Some(value) => restored.insert(register.0, value),
                None => restored.remove(&register.0),
            };
        }
        let caller = restored.get(&self.link_register).copied().ok_or(End::Outermost)?;
        core.registers
            .extend(restored.into_iter().map(|(number, value)| (number, value & NO_CALLER)));
        Ok(caller)
    }
}
