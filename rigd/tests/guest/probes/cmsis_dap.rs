//! A CMSIS-DAP v2 probe on USB, in front of the virtual MCU's debug port. The commands are those
//! of Arm's CMSIS-DAP specification.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};
use std::thread;

use parking_lot::Mutex;
use rigd_probe::probe_rs::architecture::arm::dp::DpRegisterAddress;
use rigd_probe::probe_rs::architecture::arm::{ArmError, DapProbe, RegisterAddress};
use rigd_probe::probe_rs::probe::Probe;

use crate::usb::{Device, Identity, Interface};

pub const SERIAL: &str = "RIGD0001";
/// A shorter packet than the endpoint's ends each transfer.
const PACKET_BYTES: u16 = 256;
const ASK_PACKET_SIZE: [u8; 2] = [0x00, 0xff];

const OK: u8 = 0;
const ACK: u8 = 1;
const FAULT: u8 = 4;
const IS_AP: u8 = 1;
const IS_READ: u8 = 2;

const DP_CTRL: u8 = 0x4;
const DP_SELECT: u8 = 0x8;
const POWER_REQUESTS: u32 = 0x5000_0000;
const TAR: RegisterAddress = RegisterAddress::ApRegister(0x04);
const DRW: RegisterAddress = RegisterAddress::ApRegister(0x0c);
const STM32_DBGMCU_CR: u32 = 0xe004_2004;

/// What the host has left in the chip that would keep it awake.
#[derive(Clone, Default)]
pub struct Wakefulness {
    pub is_debug_port_powered: bool,
    /// Each value that was written to the register in which an STM32 has its debug clocks.
    pub debug_clocks: Vec<u32>,
}

pub struct CmsisDap {
    _device: Device,
    seen: Arc<Mutex<Wakefulness>>,
}

impl CmsisDap {
    pub fn plug_in(probe: Probe) -> Self {
        let identity = Identity {
            vendor_id: 0xc251,
            product_id: 0xf00a,
            product: "Emulated CMSIS-DAP",
            serial: SERIAL,
            ..Identity::default()
        };
        let interface = Interface { class: [0xff, 0, 0], name: "CMSIS-DAP v2", driver: None };
        let device = Device::plug_in(identity, interface, |_| Vec::new());
        let (seen, is_answering) = (Arc::<Mutex<_>>::default(), Arc::new(AtomicBool::new(false)));
        let (answers, to_send) = mpsc::channel::<Vec<u8>>();
        let (endpoints, busy) = (device.endpoints(), Arc::clone(&is_answering));
        thread::spawn(move || {
            for answer in to_send {
                endpoints.send(&answer);
                busy.store(false, Ordering::SeqCst);
            }
        });
        let mut firmware = Firmware { probe, select: 0, seen: Arc::clone(&seen) };
        let endpoints = device.endpoints();
        thread::spawn(move || {
            while let Some(request) = endpoints.receive() {
                // probe-rs asks for this again after 50 ms, which the guest can easily take.
                let was_busy = is_answering.swap(true, Ordering::SeqCst);
                if !(was_busy && request.starts_with(&ASK_PACKET_SIZE)) {
                    let _ = answers.send(firmware.answer(&request));
                }
            }
        });
        Self { _device: device, seen }
    }

    pub fn seen(&self) -> Wakefulness {
        self.seen.lock().clone()
    }
}

struct Firmware {
    probe: Probe,
    /// The debug port's SELECT, which has the upper bits of an access port's register.
    select: u32,
    seen: Arc<Mutex<Wakefulness>>,
}

fn take_word(bytes: &mut &[u8]) -> u32 {
    u32::from_le_bytes(bytes.split_off(..4).unwrap().try_into().unwrap())
}

impl Firmware {
    fn port(&mut self) -> &mut dyn DapProbe {
        self.probe.try_as_dap_probe().unwrap()
    }

    fn answer(&mut self, request: &[u8]) -> Vec<u8> {
        let answer = match *request {
            [0x00, id, ..] => info(id),
            // Whatever is asked for, it connects by SWD.
            [0x02, ..] => vec![1],
            [0x05, _, count, ref transfers @ ..] => self.transfer(count, transfers),
            [0x06, _, low, high, kind, ref data @ ..] => {
                self.transfer_block(u16::from_le_bytes([low, high]), kind, data)
            }
            [0x10, levels, driven, ..] => {
                vec![self.port().swj_pins(levels.into(), driven.into(), 0).unwrap() as u8]
            }
            // These set lights, clocks and retries, or wiggle a wire that is not modelled.
            [0x01 | 0x03 | 0x04 | 0x08 | 0x09 | 0x11 | 0x12 | 0x13, ..] => vec![OK],
            _ => return vec![0xff],
        };
        [&request[..1], &answer].concat()
    }

    fn register(&self, kind: u8) -> RegisterAddress {
        let address = kind & 0x0c;
        match kind & IS_AP {
            0 => RegisterAddress::DpRegister(DpRegisterAddress { address, bank: None }),
            _ => RegisterAddress::ApRegister(self.select as u8 & 0xf0 | address),
        }
    }

    fn is_at_debug_clocks(&mut self, register: RegisterAddress) -> bool {
        register == DRW && self.port().raw_read_register(TAR).unwrap() == STM32_DBGMCU_CR
    }

    fn read(&mut self, register: RegisterAddress, words: &mut [u32]) -> Result<(), ArmError> {
        if self.is_at_debug_clocks(register) {
            words.fill(self.seen.lock().debug_clocks.last().copied().unwrap_or(0));
            return Ok(());
        }
        self.port().raw_read_block(register, words)
    }

    fn write(&mut self, register: RegisterAddress, words: &[u32]) -> Result<(), ArmError> {
        if self.is_at_debug_clocks(register) {
            self.seen.lock().debug_clocks.extend(words);
        }
        match (register.is_ap(), register.lsb(), words) {
            (false, DP_SELECT, &[select]) => self.select = select,
            (false, DP_CTRL, &[control]) => {
                self.seen.lock().is_debug_port_powered = control & POWER_REQUESTS != 0;
            }
            _ => {}
        }
        self.port().raw_write_block(register, words)
    }

    fn transfer(&mut self, count: u8, mut transfers: &[u8]) -> Vec<u8> {
        let mut answer = vec![0, ACK];
        for _ in 0..count {
            let kind = *transfers.split_off_first().unwrap();
            let (register, mut word) = (self.register(kind), [0]);
            let outcome = match kind & IS_READ {
                0 => self.write(register, &[take_word(&mut transfers)]),
                _ => self.read(register, &mut word).map(|()| answer.extend(word[0].to_le_bytes())),
            };
            if outcome.is_err() {
                answer[1] = FAULT;
                break;
            }
            answer[0] += 1;
        }
        answer
    }

    fn transfer_block(&mut self, count: u16, kind: u8, mut data: &[u8]) -> Vec<u8> {
        let register = self.register(kind);
        let mut read = Vec::new();
        let outcome = if kind & IS_READ == 0 {
            self.write(register, &Vec::from_iter((0..count).map(|_| take_word(&mut data))))
        } else {
            read.resize(count.into(), 0);
            self.read(register, &mut read)
        };
        if outcome.is_err() {
            return vec![0, 0, FAULT];
        }
        let words = read.into_iter().flat_map(u32::to_le_bytes);
        count.to_le_bytes().into_iter().chain([ACK]).chain(words).collect()
    }
}

/// The answer to DAP_Info, with its length in front.
fn info(id: u8) -> Vec<u8> {
    let value = match id {
        0x04 => b"2.1.0\0".to_vec(),
        // It has SWD and nothing else, and takes one packet at a time.
        0xf0 | 0xfe => vec![1],
        0xff => PACKET_BYTES.to_le_bytes().to_vec(),
        _ => Vec::new(),
    };
    [&[value.len() as u8], &value[..]].concat()
}
