//! What the stack of a Cortex-M that has faulted shows of an overflow.

use std::collections::BTreeMap;

use object::{Object, ObjectSection};
use serde::{Deserialize, Serialize};

use super::{Place, Program, Snapshot, SymbolKind};

const SP: u16 = 13;
const EXCEPTION_FRAME_BYTES: u64 = 32;
/// A call that is on the stack this often is taken for a recursion, and not for a leftover.
const RECURSION_DEPTH: usize = 4;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Overflow {
    /// A variable whose edge the stack runs across. A sound stack lies within one or outside all.
    pub crosses: Option<String>,
    /// The return address that fills the stack, and the place of its call.
    pub recursion: Option<(u64, Place)>,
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
    fn recursion(&self, core: &Snapshot) -> Option<(u64, Place)> {
        let mut counts = BTreeMap::<u64, usize>::new();
        for word in core.memory.iter().flat_map(|(_, bytes)| bytes.as_chunks().0) {
            *counts.entry(u32::from_le_bytes(*word).into()).or_default() += 1;
        }
        counts.retain(|&word, count| *count >= RECURSION_DEPTH && self.follows_call(word));
        let address = counts.into_iter().max_by_key(|&(_, count)| count)?.0 & !1;
        Some((address, self.places_at(address - 1).pop()?))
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
