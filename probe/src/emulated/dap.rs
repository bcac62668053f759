//! The probe: an SWD debug port with one memory access port, as on an nRF51.

use std::sync::Arc;

use parking_lot::Mutex;
use probe_rs::CoreStatus;
use probe_rs::architecture::arm::sequences::ArmDebugSequence;
use probe_rs::architecture::arm::{
    ArmCommunicationInterface, ArmDebugInterface, ArmError, DapError, DapProbe, RawDapAccess,
    RegisterAddress,
};
use probe_rs::probe::{DebugProbe, DebugProbeError, WireProtocol};

use super::debug_unit::{DebugUnit, PERIPHERALS};
use super::gdb::EmulatorError;

const DP_IDR: u8 = 0x00;
const DP_CTRL_STAT: u8 = 0x04;
const DP_SELECT: u8 = 0x08;
const AP_CSW: u8 = 0x00;
const AP_TAR: u8 = 0x04;
const AP_DRW: u8 = 0x0c;
const AP_FIRST_BANKED: u8 = 0x10;
const AP_LAST_BANKED: u8 = 0x1c;
const AP_BASE: u8 = 0xf8;
const AP_IDR: u8 = 0xfc;

const CORTEX_M0_DEBUG_PORT: u32 = 0x0bb1_1477;
const AHB_ACCESS_PORT: u32 = 0x0477_0021;
const ROM_TABLE: u32 = 0xf000_0003;
/// Each is acknowledged in the bit above it.
const POWER_REQUESTS: u32 = 0x5000_0000;
const CTRL_WRITABLE: u32 = POWER_REQUESTS | 0xf01;
const CSW_SIZE: u32 = 0x07;
const CSW_WORDS: u32 = 0x02;
const CSW_INCREMENT: u32 = 0x10;
/// A Cortex-M0 has no packed transfers, which a debugger finds out by reading this back.
const CSW_PACKED: u32 = 0x20;
const CSW_DEVICE_ENABLED: u32 = 0x40;
/// The address counts up within a block of this size, and wraps.
const INCREMENT_BLOCK: u32 = 1024;
const RESET_PIN: u32 = 1 << 7;

#[derive(Debug)]
pub struct DebugPort {
    unit: Arc<Mutex<DebugUnit>>,
    speed_khz: u32,
    control: u32,
    select: u32,
    access: u32,
    address: u32,
}

impl From<EmulatorError> for ArmError {
    fn from(error: EmulatorError) -> Self {
        match error {
            EmulatorError::Refused => DapError::FaultResponse.into(),
            EmulatorError::Lost(_) => DebugProbeError::from(error).into(),
        }
    }
}

impl From<EmulatorError> for DebugProbeError {
    fn from(error: EmulatorError) -> Self {
        Self::Other(error.to_string())
    }
}

impl DebugPort {
    pub const fn new(unit: Arc<Mutex<DebugUnit>>) -> Self {
        let access = CSW_DEVICE_ENABLED | CSW_WORDS;
        Self { unit, speed_khz: 1000, control: 0, select: 0, access, address: 0 }
    }

    fn size(&self) -> usize {
        1 << (self.access & CSW_SIZE).min(CSW_WORDS)
    }

    const fn selects_memory(&self) -> bool {
        self.select >> 24 == 0
    }

    /// The address of a transfer of `bytes`.
    const fn advance(&mut self, bytes: usize) -> u32 {
        let address = self.address;
        if self.access & CSW_INCREMENT != 0 {
            let offset = address.wrapping_add(bytes as u32) % INCREMENT_BLOCK;
            self.address = address - address % INCREMENT_BLOCK + offset;
        }
        address
    }

    fn banked(&self, register: u8) -> u32 {
        self.address & !0xf | u32::from(register - AP_FIRST_BANKED)
    }

    /// Whether a block can go to QEMU in one request, which is 14 times faster than by the word.
    fn is_bulk(&self, register: RegisterAddress) -> bool {
        register == RegisterAddress::ApRegister(AP_DRW)
            && self.selects_memory()
            && self.size() == 4
            && self.access & CSW_INCREMENT != 0
            && self.address < PERIPHERALS
    }
}

impl RawDapAccess for DebugPort {
    fn raw_read_register(&mut self, register: RegisterAddress) -> Result<u32, ArmError> {
        Ok(match (register.is_ap(), register.lsb()) {
            (false, DP_IDR) => CORTEX_M0_DEBUG_PORT,
            (false, DP_CTRL_STAT) => self.control | (self.control & POWER_REQUESTS) << 1,
            (true, _) if !self.selects_memory() => 0,
            (true, AP_CSW) => self.access,
            (true, AP_TAR) => self.address,
            (true, AP_DRW) => {
                let address = self.advance(self.size());
                self.unit.lock().load(address, self.size())?
            }
            (true, banked @ AP_FIRST_BANKED..=AP_LAST_BANKED) => {
                self.unit.lock().load(self.banked(banked), 4)?
            }
            (true, AP_BASE) => ROM_TABLE,
            (true, AP_IDR) => AHB_ACCESS_PORT,
            _ => 0,
        })
    }

    fn raw_write_register(
        &mut self,
        register: RegisterAddress,
        value: u32,
    ) -> Result<(), ArmError> {
        match (register.is_ap(), register.lsb()) {
            (false, DP_CTRL_STAT) => self.control = value & CTRL_WRITABLE,
            (false, DP_SELECT) => self.select = value,
            (true, _) if !self.selects_memory() => {}
            (true, AP_CSW) => self.access = value & !CSW_PACKED | CSW_DEVICE_ENABLED,
            (true, AP_TAR) => self.address = value,
            (true, AP_DRW) => {
                let address = self.advance(self.size());
                self.unit.lock().store(address, self.size(), value)?;
            }
            (true, banked @ AP_FIRST_BANKED..=AP_LAST_BANKED) => {
                self.unit.lock().store(self.banked(banked), 4, value)?;
            }
            _ => {}
        }
        Ok(())
    }

    fn raw_read_block(
        &mut self,
        register: RegisterAddress,
        words: &mut [u32],
    ) -> Result<(), ArmError> {
        if words.len() == 1 || !self.is_bulk(register) {
            for word in words {
                *word = self.raw_read_register(register)?;
            }
            return Ok(());
        }
        let address = self.advance(size_of_val(words));
        let bytes = self.unit.lock().read_block(address, size_of_val(words))?;
        for (word, &bytes) in words.iter_mut().zip(bytes.as_chunks().0) {
            *word = u32::from_le_bytes(bytes);
        }
        Ok(())
    }

    fn raw_write_block(
        &mut self,
        register: RegisterAddress,
        words: &[u32],
    ) -> Result<(), ArmError> {
        if !self.is_bulk(register) {
            return words.iter().try_for_each(|&word| self.raw_write_register(register, word));
        }
        let bytes: Vec<u8> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
        let address = self.advance(bytes.len());
        Ok(self.unit.lock().write_block(address, &bytes)?)
    }

    fn jtag_sequence(&mut self, _: u8, _: bool, _: u64) -> Result<(), DebugProbeError> {
        Ok(())
    }

    fn swj_sequence(&mut self, _: u8, _: u64) -> Result<(), DebugProbeError> {
        Ok(())
    }

    fn swj_pins(&mut self, levels: u32, driven: u32, _: u32) -> Result<u32, DebugProbeError> {
        let mut unit = self.unit.lock();
        if driven & RESET_PIN != 0 {
            unit.hold_in_reset(levels & RESET_PIN == 0)?;
        }
        Ok(if unit.is_held_in_reset() { 0 } else { RESET_PIN })
    }

    fn into_probe(self: Box<Self>) -> Box<dyn DebugProbe> {
        self
    }

    fn core_status_notification(&mut self, _: CoreStatus) -> Result<(), DebugProbeError> {
        Ok(())
    }
}

impl DapProbe for DebugPort {}

impl DebugProbe for DebugPort {
    fn get_name(&self) -> &str {
        "QEMU"
    }

    fn speed_khz(&self) -> u32 {
        self.speed_khz
    }

    fn set_speed(&mut self, speed_khz: u32) -> Result<u32, DebugProbeError> {
        self.speed_khz = speed_khz;
        Ok(speed_khz)
    }

    fn attach(&mut self) -> Result<(), DebugProbeError> {
        Ok(())
    }

    fn detach(&mut self) -> Result<(), probe_rs::Error> {
        Ok(())
    }

    fn target_reset(&mut self) -> Result<(), DebugProbeError> {
        self.target_reset_assert()?;
        self.target_reset_deassert()
    }

    fn target_reset_assert(&mut self) -> Result<(), DebugProbeError> {
        Ok(self.unit.lock().hold_in_reset(true)?)
    }

    fn target_reset_deassert(&mut self) -> Result<(), DebugProbeError> {
        Ok(self.unit.lock().hold_in_reset(false)?)
    }

    fn select_protocol(&mut self, protocol: WireProtocol) -> Result<(), DebugProbeError> {
        match protocol {
            WireProtocol::Swd => Ok(()),
            other => Err(DebugProbeError::UnsupportedProtocol(other)),
        }
    }

    fn active_protocol(&self) -> Option<WireProtocol> {
        Some(WireProtocol::Swd)
    }

    fn has_arm_interface(&self) -> bool {
        true
    }

    fn into_probe(self: Box<Self>) -> Box<dyn DebugProbe> {
        self
    }

    fn try_as_dap_probe(&mut self) -> Option<&mut dyn DapProbe> {
        Some(self)
    }

    fn try_get_arm_debug_interface<'probe>(
        self: Box<Self>,
        sequence: Arc<dyn ArmDebugSequence>,
    ) -> Result<Box<dyn ArmDebugInterface + 'probe>, (Box<dyn DebugProbe>, ArmError)> {
        Ok(ArmCommunicationInterface::create(self, sequence, false))
    }
}
