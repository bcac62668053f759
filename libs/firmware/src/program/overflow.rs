//! What the stack of a Cortex-M that has faulted shows of an overflow.

use std::collections::BTreeMap;

use object::{Object, ObjectSection};
use serde::{Deserialize, Serialize};

use super::{Place, Program, Snapshot, SymbolKind};

const FRAME_POINTER: u16 = 7;
const SP: u16 = 13;
const XPSR_THUMB: u64 = 1 << 24;
const EXCEPTION_FRAME_BYTES: u64 = 32;
/// A call that is on the stack this often is taken for a recursion, and not for a leftover.
const RECURSION_DEPTH: usize = 4;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Overflow {
    /// A variable whose edge the stack runs across. A sound stack lies within one or outside all.
    pub crosses: Option<String>,
    /// The place of a call that fills the stack, and the core as the innermost such call would have
    /// returned to it. That has only the registers which lead to its callers.
    pub recursion: Option<(Place, Snapshot)>,
}

impl Program<'_> {
    pub fn overflow(&self, core: Snapshot) -> Overflow {
        Overflow { recursion: self.recursion(&core), crosses: self.crossed_variable(core) }
    }

    fn crossed_variable(&self, core: Snapshot) -> Option<String> {
        let copies = core.memory.iter().map(|(start, bytes)| *start..=start + bytes.len() as u64);
        let copies = Vec::from_iter(copies);
        let trace = self.backtrace(core);
        let pointer = *trace.interrupted?.registers.get(&SP)?;
        // Frames beyond the copy of the stack, or beyond another exception, prove nothing.
        let copy = copies.iter().find(|copy| copy.contains(&pointer))?;
        let faulted = trace.frames.iter().skip_while(|frame| frame.interrupted_by.is_none());
        let tops = (0..).zip(faulted).map_while(|(depth, frame)| {
            frame
                .cfa
                .filter(|top| copy.contains(top) && (depth == 0 || frame.interrupted_by.is_none()))
        });
        let stack = pointer.saturating_sub(EXCEPTION_FRAME_BYTES)..tops.max().unwrap_or(pointer);
        let is_inside = |edge: u64| stack.start < edge && edge < stack.end;
        let mut variables = (self.symbols.iter())
            .filter(|symbol| symbol.kind == SymbolKind::Variable && symbol.size > 0);
        let crossed = variables.find(|symbol| {
            is_inside(symbol.address) || is_inside(symbol.address.saturating_add(symbol.size))
        });
        crossed.map(|symbol| symbol.name.clone())
    }

    /// This needs no exception frame, which is lost once the stack has left the RAM.
    fn recursion(&self, core: &Snapshot) -> Option<(Place, Snapshot)> {
        let mut slots = BTreeMap::<u64, Vec<u64>>::new();
        for (start, bytes) in &core.memory {
            for (slot, word) in (*start..).step_by(4).zip(bytes.as_chunks().0) {
                slots.entry(u32::from_le_bytes(*word).into()).or_default().push(slot);
            }
        }
        slots.retain(|&word, slots| slots.len() >= RECURSION_DEPTH && self.follows_call(word));
        let (word, slots) = slots.into_iter().max_by_key(|(_, slots)| slots.len())?;
        // A function pushes its return address first, and its caller's frame pointer next. The
        // lowest frame may be cut off.
        let (pc, slot) = (word & !1, slots[1]);
        let mut registers = BTreeMap::from([(SP, slot + 4)]);
        let frame_pointer = core.word(slot - 4).filter(|_| self.has_frame_pointer(pc));
        registers.extend(frame_pointer.map(|value| (FRAME_POINTER, value)));
        let caller = Snapshot { pc, registers, xpsr: Some(XPSR_THUMB), ..Snapshot::default() };
        Some((self.places_at(pc - 1).pop()?, caller))
    }

    /// Whether `word` is what BL or BLX leaves in the link register.
    fn follows_call(&self, word: u64) -> bool {
        let Some(call) = word.checked_sub(5).filter(|_| word & 1 == 1) else { return false };
        let code = self.file.sections().find_map(|section| section.data_range(call, 4).ok()?);
        let Some(&[_, first, low, high]) = code else { return false };
        let is_bl = first & 0xf8 == 0xf0 && high & 0xd0 == 0xd0;
        let is_blx = high == 0x47 && low & 0x87 == 0x80;
        self.function_at(call + 2).is_some() && (is_bl || is_blx)
    }
}
