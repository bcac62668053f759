//! A probe's connection to a chip.

use std::sync::Arc;

use probe_rs::architecture::arm::dp::DpAddress;
use probe_rs::architecture::arm::sequences::{ArmDebugSequence, DefaultArmSequence};
use probe_rs::architecture::arm::{ApV2Address, ArmDebugInterface, FullyQualifiedApAddress};
use probe_rs::config::{DebugSequence, Registry};
use probe_rs::probe::Probe;
use probe_rs::{CoreStatus, CoreType, Error, Permissions, Session};
use probe_rs_target::{ApAddress, CoreAccessOptions};
use rigd_base::Failure;
use rigd_base::target::CoreState;

use crate::failure::read_protected;
use crate::{Chip, Memory, cortex_m, not_answering};

/// To drop it undoes what it has switched on in the chip.
pub enum Link {
    /// Reaches memory, and leaves the core alone. Starting a session halts it for a moment, and
    /// so does ending one.
    Watching(Watcher),
    Session(Box<Session>),
}

pub struct Watcher {
    /// This is `None` only once the probe has been taken back.
    interface: Option<Box<dyn ArmDebugInterface>>,
    port: FullyQualifiedApAddress,
    /// The vendor's sequence, if it has kept the chip's clocks running in its sleep.
    clocks: Option<(Arc<dyn ArmDebugSequence>, CoreType)>,
}

impl Watcher {
    /// A vendor's way to connect may reset the chip, as NXP's does, so this takes Arm's plain one.
    fn connect(mut probe: Probe, chip: &Chip) -> Result<Self, Failure> {
        let CoreAccessOptions::Arm(options) = &chip.0.default_core().core_access_options else {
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
        let opened = probe.try_into_arm_debug_interface(DefaultArmSequence::create());
        let mut interface = opened.map_err(|(_, error)| not_answering(error))?;
        interface.select_debug_port(debug_port).map_err(not_answering)?;
        Ok(Self { interface: Some(interface), port, clocks: None })
    }

    fn interface(&mut self) -> (&mut dyn ArmDebugInterface, &FullyQualifiedApAddress) {
        (self.interface.as_deref_mut().expect("it is taken only at the end"), &self.port)
    }

    /// Runs the vendor's sequence for unlocking, with no permission to erase.
    fn unlock(&mut self, chip: &Chip) -> Result<(), Failure> {
        let DebugSequence::Arm(sequence) = &chip.0.debug_sequence else { return Ok(()) };
        self.clocks = chip.is_stm32().then(|| (Arc::clone(sequence), chip.core_type()));
        let (interface, port) = self.interface();
        sequence.debug_device_unlock(interface, port, &Permissions::new()).map_err(not_answering)
    }

    fn restore_clocks(&mut self) {
        if let Some((sequence, core)) = self.clocks.take() {
            let (interface, port) = self.interface();
            // A chip that does not answer has lost its power, and the setting with it.
            if let Ok(mut memory) = interface.memory_interface(port) {
                let _ = sequence.debug_core_stop(&mut *memory, core).and_then(|()| memory.flush());
            }
        }
    }
}

impl Drop for Watcher {
    fn drop(&mut self) {
        self.restore_clocks();
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Attach {
    /// Leaves the core halted at its first instruction.
    pub under_reset: bool,
    /// Erases a read-protected chip in order to get in.
    pub unlock: bool,
}

impl Link {
    /// Reaches the core's debug registers, and changes nothing in the chip. It needs
    /// [`Chip::can_be_watched`].
    pub fn watch(probe: Probe, chip: &Chip) -> Result<Self, Failure> {
        Watcher::connect(probe, chip).map(Self::Watching)
    }

    /// As [`Self::watch`], for reading RAM. An STM32 stops the clock of that while it sleeps, so it
    /// is kept from doing so for as long as the link lasts.
    pub fn watch_memory(probe: Probe, chip: &Chip) -> Result<Self, Failure> {
        let mut watcher = Watcher::connect(probe, chip)?;
        if chip.is_stm32() || chip.tells_its_lock() {
            watcher.unlock(chip)?;
        }
        Self::Watching(watcher).checked(chip)
    }

    /// Powers the chip's debug port down. Returns the probe, unless a session has it.
    pub fn into_probe(self) -> Option<Probe> {
        let Self::Watching(mut watcher) = self else { return None };
        watcher.restore_clocks();
        let mut probe = watcher.interface.take()?.close();
        probe.detach().ok().map(|()| probe)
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
        if chip.is_stm32()
            && let Some(flash) = chip.flash().iter().find(|flash| flash.start == 0x0800_0000)
            && self.with_memory(|memory| memory.read_word(flash.start)).is_err()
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
            Self::Watching(watcher) => {
                let (interface, port) = watcher.interface();
                work(&mut interface.memory_interface(port)?)
            }
            Self::Session(session) => work(&mut session.core(0)?),
        }
    }

    /// Asking for the core's state also tests whether the link still works.
    pub fn core_state(&mut self) -> Result<CoreState, Failure> {
        let state = match self {
            Self::Watching(..) => self.with_memory(cortex_m::status).map(|status| {
                match (status.is_halted, status.is_locked_up) {
                    (true, _) => CoreState::Halted,
                    (false, true) => CoreState::LockedUp,
                    (false, false) => CoreState::Running,
                }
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
