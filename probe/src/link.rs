//! A probe's connection to a chip.

use probe_rs::architecture::arm::dp::DpAddress;
use probe_rs::architecture::arm::memory::ArmMemoryInterface;
use probe_rs::architecture::arm::{ApV2Address, ArmDebugInterface, FullyQualifiedApAddress};
use probe_rs::config::{DebugSequence, Registry};
use probe_rs::probe::Probe;
use probe_rs::{Core, CoreStatus, Error, MemoryInterface, Permissions, Session};
use probe_rs_target::{ApAddress, CoreAccessOptions};
use rigd_base::Failure;
use rigd_base::target::CoreState;

use crate::failure::read_protected;
use crate::{Chip, not_answering};

const DHCSR: u64 = 0xe000_edf0;
const S_HALT: u32 = 1 << 17;
const S_LOCKUP: u32 = 1 << 19;

pub enum Link {
    /// Reaches memory, and leaves the core alone. Starting a session halts it for a moment.
    Watching(Box<dyn ArmDebugInterface>, FullyQualifiedApAddress),
    Session(Box<Session>),
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Attach {
    /// Leaves the core halted at its first instruction.
    pub under_reset: bool,
    /// Erases a read-protected chip in order to get in.
    pub unlock: bool,
}

/// The chip's memory, over either kind of link.
pub trait Memory {
    fn read_bytes(&mut self, address: u64, bytes: &mut [u8]) -> Result<(), Error>;
    fn read_words(&mut self, address: u64, words: &mut [u32]) -> Result<(), Error>;
    fn write_bytes(&mut self, address: u64, bytes: &[u8]) -> Result<(), Error>;
    fn write_word(&mut self, address: u64, word: u32) -> Result<(), Error>;
}

macro_rules! memory {
    ($($type:ty),*) => {$(
        #[allow(clippy::needless_question_mark, reason = "it converts for one of the types")]
        impl Memory for $type {
            fn read_bytes(&mut self, address: u64, bytes: &mut [u8]) -> Result<(), Error> {
                Ok(self.read(address, bytes)?)
            }

            fn read_words(&mut self, address: u64, words: &mut [u32]) -> Result<(), Error> {
                Ok(self.read_32(address, words)?)
            }

            fn write_bytes(&mut self, address: u64, bytes: &[u8]) -> Result<(), Error> {
                self.write(address, bytes)?;
                Ok(self.flush()?)
            }

            fn write_word(&mut self, address: u64, word: u32) -> Result<(), Error> {
                self.write_word_32(address, word)?;
                Ok(self.flush()?)
            }
        }
    )*};
}

memory!(Core<'_>, Box<dyn ArmMemoryInterface + '_>);

impl Link {
    /// Connects without a reset or a halt, which only [`Chip::can_be_watched`] allows.
    pub fn watch(mut probe: Probe, chip: &Chip) -> Result<Self, Failure> {
        let (DebugSequence::Arm(sequence), CoreAccessOptions::Arm(options)) =
            (&chip.0.debug_sequence, &chip.0.default_core().core_access_options)
        else {
            return Err(not_answering(Error::NotImplemented("watching a core that is not Arm")));
        };
        let debug_port = options.targetsel.map_or(DpAddress::Default, DpAddress::Multidrop);
        let port = match options.ap {
            ApAddress::V1(port) => FullyQualifiedApAddress::v1_with_dp(debug_port, port),
            ApAddress::V2(port) => {
                FullyQualifiedApAddress::v2_with_dp(debug_port, ApV2Address::new(port))
            }
        };
        probe.attach_to_unspecified().map_err(not_answering)?;
        let opened = probe.try_into_arm_debug_interface(sequence.clone());
        let mut interface = opened.map_err(|(_, error)| not_answering(error))?;
        interface.select_debug_port(debug_port).map_err(not_answering)?;
        // With no permission to erase, this only switches debug clocks on, or finds the lock.
        sequence
            .debug_device_unlock(&mut *interface, &port, &Permissions::new())
            .map_err(not_answering)?;
        Self::Watching(interface, port).checked(chip)
    }

    pub fn attach(probe: Probe, chip: &Chip, how: Attach) -> Result<Self, Failure> {
        let permissions =
            if how.unlock { Permissions::new().allow_erase_all() } else { Permissions::new() };
        let attach = match how.under_reset {
            true => Probe::attach_under_reset_with_registry,
            false => Probe::attach_with_registry,
        };
        let session = attach(probe, chip.0.clone(), permissions, &Registry::new());
        Self::Session(Box::new(session.map_err(not_answering)?)).checked(chip)
    }

    /// A protected STM32 lets a probe in and then hides its flash, which probe-rs does not notice.
    /// Other chips refuse reads of flash that is merely blank.
    fn checked(mut self, chip: &Chip) -> Result<Self, Failure> {
        self.core_state()?;
        if chip.name().starts_with("STM32")
            && let Some(flash) = chip.flash().iter().find(|flash| flash.start == 0x0800_0000)
            && self.with_memory(|memory| memory.read_words(flash.start, &mut [0])).is_err()
        {
            self.core_state()?;
            return Err(read_protected());
        }
        Ok(self)
    }

    pub fn session(&mut self) -> Option<&mut Session> {
        match self {
            Self::Watching(..) => None,
            Self::Session(session) => Some(session),
        }
    }

    pub fn with_memory<T>(
        &mut self,
        work: impl FnOnce(&mut dyn Memory) -> Result<T, Error>,
    ) -> Result<T, Error> {
        match self {
            Self::Watching(interface, port) => work(&mut interface.memory_interface(port)?),
            Self::Session(session) => work(&mut session.core(0)?),
        }
    }

    /// Asking for the core's state also tests whether the link still works.
    pub fn core_state(&mut self) -> Result<CoreState, Failure> {
        let state = match self {
            Self::Watching(..) => self.with_memory(|memory| {
                let mut status = [0];
                memory.read_words(DHCSR, &mut status)?;
                Ok(match status[0] {
                    status if status & S_HALT != 0 => CoreState::Halted,
                    status if status & S_LOCKUP != 0 => CoreState::LockedUp,
                    _ => CoreState::Running,
                })
            }),
            Self::Session(session) => {
                session.core(0).and_then(|mut core| core.status()).map(|status| match status {
                    CoreStatus::Halted(_) => CoreState::Halted,
                    CoreStatus::LockedUp => CoreState::LockedUp,
                    CoreStatus::Running | CoreStatus::Sleeping => CoreState::Running,
                    CoreStatus::Unknown => CoreState::Unknown,
                })
            }
        };
        state.map_err(not_answering)
    }
}
