//! The registers and RAM of a core that has crashed.

use rigd_firmware::Format;
use rigd_firmware::program::{Backtrace, Overflow, Snapshot};
use rigd_probe::{Chip, Memory};

use super::inspector::{self, Question};
use super::{Halt, description};
use crate::hw::artifacts::Artifact;

/// The core stays halted while this much is read, which takes a probe some seconds.
const MOST_BYTES: u64 = 1 << 20;

pub struct CoreDump {
    /// The core in the fault's handler, with its stacks.
    handler: Snapshot,
    has_overflowed: bool,
    ram: Vec<(u64, Vec<u8>)>,
    elf: Option<Artifact>,
}

impl CoreDump {
    /// A region that cannot be read, perhaps because its clock is off, is left out.
    pub fn take(
        memory: &mut dyn Memory,
        chip: &Chip,
        halt: &Halt,
        firmware: Option<Artifact>,
    ) -> Self {
        let handler = halt.snapshot.clone();
        let mut regions = chip.ram();
        // The region with the stack must not be the one that finds no room.
        regions.sort_by_key(|region| !handler.memory.iter().any(|(at, _)| region.contains(at)));
        let mut room = MOST_BYTES;
        let ram = regions.into_iter().filter_map(|region| {
            let mut bytes = vec![0; (region.end - region.start).min(room) as usize];
            memory.read_bytes(region.start, &mut bytes).ok().filter(|()| room > 0)?;
            room -= bytes.len() as u64;
            Some((region.start, bytes))
        });
        Self {
            ram: ram.collect(),
            handler,
            has_overflowed: halt.fault.as_ref().is_some_and(|fault| fault.stack_overflow),
            elf: firmware.filter(|file| file.format == Format::Elf),
        }
    }

    /// The file has the registers of the code that faulted, where those are known. A core file has
    /// no place for the second stack pointer, so gdb could not get there from the handler.
    pub async fn to_file(&self) -> Vec<u8> {
        let core = self.faulting_code().await.unwrap_or_else(|| self.handler.clone());
        let core = Snapshot { memory: self.ram.clone(), ..core };
        rigd_firmware::core_dump::write(&core, &description::plain_cortex_m())
    }

    async fn faulting_code(&self) -> Option<Snapshot> {
        let (elf, handler) = (self.elf.as_ref()?, self.handler.clone());
        let trace: Backtrace =
            inspector::ask(elf, &Question::Backtrace(handler.clone())).await.ok()?;
        if trace.interrupted.is_some() || !self.has_overflowed {
            return trace.interrupted;
        }
        let overflow: Overflow = inspector::ask(elf, &Question::Overflow(handler)).await.ok()?;
        overflow.recursion.map(|(_, core)| core)
    }
}
