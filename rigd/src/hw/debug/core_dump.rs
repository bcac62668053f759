//! The registers and RAM of a core that has crashed, or whose test has failed.

use rigd_api::ops::Fault;
use rigd_firmware::Format;
use rigd_firmware::program::{Backtrace, Overflow, Snapshot};
use rigd_probe::probe_rs::Error;
use rigd_probe::{Chip, Memory, cortex_m};

use super::inspector::{self, Question};
use super::{Halt, description};
use crate::hw::artifacts::Artifact;

/// A probe takes some seconds to read this much.
const MOST_BYTES: u64 = 1 << 20;

pub struct CoreDump {
    /// The core as it was halted, with its stacks. After a fault, it is in the handler.
    halted: Snapshot,
    fault: Option<Fault>,
    ram: Vec<(u64, Vec<u8>)>,
    elf: Option<Artifact>,
}

impl CoreDump {
    /// A core that runs is halted only while its registers and stacks are read. To keep it for all
    /// of the RAM would starve its watchdog and whatever it controls.
    pub fn take_in_passing(
        memory: &mut dyn Memory,
        chip: &Chip,
        firmware: Option<Artifact>,
    ) -> Result<Self, Error> {
        let found = cortex_m::status(memory)?;
        let halt = cortex_m::halt(memory).and_then(|()| Halt::of_crash(memory, chip));
        match (found.is_halted, found.can_halt) {
            (true, _) => {}
            (false, true) => cortex_m::run_haltable(memory)?,
            (false, false) => cortex_m::run_free(memory)?,
        }
        Ok(Self::take(memory, chip, &halt?, firmware))
    }

    /// A region that cannot be read, perhaps because its clock is off, is left out.
    pub fn take(
        memory: &mut dyn Memory,
        chip: &Chip,
        halt: &Halt,
        firmware: Option<Artifact>,
    ) -> Self {
        let halted = halt.snapshot.clone();
        let mut regions = chip.ram();
        // The region with the stack must not be the one that finds no room.
        regions.sort_by_key(|region| !halted.memory.iter().any(|(at, _)| region.contains(at)));
        let mut room = MOST_BYTES;
        let ram = regions.into_iter().filter_map(|region| {
            let mut bytes = vec![0; (region.end - region.start).min(room) as usize];
            memory.read_bytes(region.start, &mut bytes).ok().filter(|()| room > 0)?;
            room -= bytes.len() as u64;
            // The stacks must be those that go with the registers, although the core may have run on.
            for (start, stack) in &halted.memory {
                for (address, &byte) in (*start..).zip(stack) {
                    let offset = address.checked_sub(region.start);
                    if let Some(place) = offset.and_then(|offset| bytes.get_mut(offset as usize)) {
                        *place = byte;
                    }
                }
            }
            Some((region.start, bytes))
        });
        Self {
            ram: ram.collect(),
            halted,
            fault: halt.fault.clone(),
            elf: firmware.filter(|file| file.format == Format::Elf),
        }
    }

    /// The file has the registers of the code that faulted, where those are known. A core file has
    /// no place for the second stack pointer, so gdb could not get there from the handler.
    pub async fn to_file(&self) -> Vec<u8> {
        let core = self.faulting_code().await.unwrap_or_else(|| self.halted.clone());
        let core = Snapshot { memory: self.ram.clone(), ..core };
        rigd_firmware::core_dump::write(&core, self.fault.is_some(), &description::plain_cortex_m())
    }

    async fn faulting_code(&self) -> Option<Snapshot> {
        let (fault, elf, handler) = (self.fault.as_ref()?, self.elf.as_ref()?, self.halted.clone());
        let trace: Backtrace =
            inspector::ask(elf, &Question::Backtrace(handler.clone())).await.ok()?;
        if trace.interrupted.is_some() || !fault.stack_overflow {
            return trace.interrupted;
        }
        let overflow: Overflow = inspector::ask(elf, &Question::Overflow(handler)).await.ok()?;
        overflow.recursion.map(|(_, core)| core)
    }
}
