//! The emulated core, as QEMU's gdbstub offers it. Most requests need it to be stopped.

use std::collections::BTreeSet;
use std::os::unix::net::UnixStream;
use std::time::Duration;

use super::gdb::{EmulatorError, Remote, Result};

/// GDB's numbers for registers. Those below `PC` are the usual ones.
pub const SP: u32 = 13;
pub const PC: u32 = 15;
pub const XPSR: u32 = 25;

const XPSR_THUMB: u32 = 1 << 24;
/// From here on, an address means a return from an exception. Erased flash points here too.
const NOT_CODE: u32 = 0xffff_fff0;
const RAM: u32 = 0x2000_0000;
const WFI: [u8; 2] = [0x30, 0xbf];
const PUSH_OPCODE: u8 = 0xb4;
const STR_R1_AT_R0: [u8; 2] = [0x01, 0x60];
/// In hex, this much fits one of QEMU's packets.
const BLOCK_BYTES: usize = 1024;
/// How long a step of a sleeping core waits for an interrupt to wake it.
const SLEEP_TIMEOUT: Duration = Duration::from_millis(30);
const TRAPPED: &str = "T05";

/// A watchpoint of QEMU's. `kind` is its digit in GDB's packets.
#[derive(Clone, Copy, Debug)]
pub struct Watch {
    pub kind: u8,
    pub address: u32,
    pub size: u64,
}

#[derive(Debug)]
pub struct Cpu {
    remote: Remote,
    running: bool,
    breakpoints: BTreeSet<u32>,
    /// QEMU has these only while the firmware runs, so that nothing else can trip them.
    watches: Vec<Watch>,
    /// The address of the watchpoint that the last instruction has tripped.
    pub tripped: Option<u32>,
}

impl Cpu {
    pub fn connect(stream: UnixStream) -> Result<Self> {
        let mut remote = Remote::new(stream);
        // QEMU serves single registers only to a debugger that has asked for their description.
        remote.ask("qXfer:features:read:target.xml:0,ffb")?;
        let (breakpoints, watches) = (BTreeSet::new(), Vec::new());
        Ok(Self { remote, running: false, breakpoints, watches, tripped: None })
    }

    pub const fn is_running(&self) -> bool {
        self.running
    }

    pub fn register(&mut self, number: u32) -> Result<u32> {
        let mut bytes = [0; 4];
        hex::decode_to_slice(self.remote.ask(&format!("p{number:x}"))?, &mut bytes)
            .map_err(|_| EmulatorError::Refused)?;
        Ok(u32::from_le_bytes(bytes))
    }

    pub fn set_register(&mut self, number: u32, value: u32) -> Result<()> {
        self.remote.order(&format!("P{number:x}={}", hex::encode(value.to_le_bytes())))
    }

    /// A register by its number in the MRS instruction. QEMU 7 does not show these, so the core
    /// is made to read it. `None` if it is asleep, and so would not.
    pub fn special_register(&mut self, number: u8) -> Result<Option<u32>> {
        if self.may_sleep()? || !self.can_run()? {
            return Ok(None);
        }
        let mrs_r0 = [0xef, 0xf3, number, 0x80];
        self.execute(&mrs_r0, [0, 0]).map(Some)
    }

    /// The gdbstub drops what is written to a peripheral, so the core is made to store it.
    pub fn store_word(&mut self, address: u32, word: u32) -> Result<()> {
        // Where nothing can be read, the store would be a fault.
        self.read(address, 4)?;
        if self.may_sleep()? || self.register(XPSR)? & XPSR_THUMB == 0 {
            return Err(EmulatorError::Refused);
        }
        self.execute(&STR_R1_AT_R0, [address, word]).map(drop)
    }

    /// Runs one instruction on these values of r0 and r1, and returns its r0. It leaves no trace.
    fn execute(&mut self, instruction: &[u8], [r0, r1]: [u32; 2]) -> Result<u32> {
        let scratch = self.read(RAM, instruction.len())?;
        let saved = [(0, self.register(0)?), (1, self.register(1)?), (PC, self.register(PC)?)];
        self.write(RAM, instruction)?;
        self.set_registers([(0, r0), (1, r1), (PC, RAM)])?;
        self.remote.ask("s")?;
        let result = self.register(0)?;
        self.write(RAM, &scratch)?;
        self.set_registers(saved).map(|()| result)
    }

    fn set_registers(&mut self, values: [(u32, u32); 3]) -> Result<()> {
        values.into_iter().try_for_each(|(number, value)| self.set_register(number, value))
    }

    pub fn read(&mut self, address: u32, count: usize) -> Result<Vec<u8>> {
        let mut bytes = vec![0; count];
        for (index, block) in bytes.chunks_mut(BLOCK_BYTES).enumerate() {
            let address = address as usize + index * BLOCK_BYTES;
            let answer = self.remote.ask(&format!("m{address:x},{:x}", block.len()))?;
            hex::decode_to_slice(answer, block).map_err(|_| EmulatorError::Refused)?;
        }
        Ok(bytes)
    }

    pub fn write(&mut self, address: u32, bytes: &[u8]) -> Result<()> {
        bytes.chunks(BLOCK_BYTES).enumerate().try_for_each(|(index, block)| {
            let address = address as usize + index * BLOCK_BYTES;
            self.remote.order(&format!("M{address:x},{:x}:{}", block.len(), hex::encode(block)))
        })
    }

    pub fn reset(&mut self) -> Result<()> {
        self.remote.order(&format!("qRcmd,{}", hex::encode("system_reset")))
    }

    /// Whether the next instruction can be fetched. If not, a real core would lock up, and QEMU
    /// would abort.
    pub fn can_run(&mut self) -> Result<bool> {
        Ok(self.register(XPSR)? & XPSR_THUMB != 0 && self.register(PC)? < NOT_CODE)
    }

    /// Whether the next instruction pushes onto a stack that has left the RAM.
    pub fn pushes_to_nowhere(&mut self) -> Result<bool> {
        let pc = self.register(PC)?;
        let pushes = self.read(pc, 2).is_ok_and(|instruction| instruction[1] & !1 == PUSH_OPCODE);
        Ok(pushes && self.register(SP)? <= RAM)
    }

    /// Stopping does not wake an emulated core from WFI, as halting wakes a real one.
    fn may_sleep(&mut self) -> Result<bool> {
        let previous = self.register(PC)?.wrapping_sub(2);
        Ok(self.read(previous, 2).is_ok_and(|instruction| instruction == WFI))
    }

    pub fn step(&mut self, watches: Vec<Watch>) -> Result<()> {
        let pc = self.register(PC)?;
        let may_sleep = self.may_sleep()? || self.read(pc, 2).is_ok_and(|next| next == WFI);
        self.insert(watches)?;
        self.remote.send("s")?;
        if may_sleep {
            if let Some(news) = self.remote.receive_within(SLEEP_TIMEOUT)? {
                return self.stopped(&news).map(drop);
            }
            self.remote.interrupt()?;
        }
        let news = self.remote.receive()?;
        self.stopped(&news).map(drop)
    }

    fn insert(&mut self, watches: Vec<Watch>) -> Result<()> {
        for Watch { kind, address, size } in &watches {
            self.remote.order(&format!("Z{kind},{address:x},{size:x}"))?;
        }
        self.watches = watches;
        Ok(())
    }

    /// Takes in QEMU's `news` of a stop. Returns whether a breakpoint or a watchpoint caused it.
    fn stopped(&mut self, news: &str) -> Result<bool> {
        self.running = false;
        for Watch { kind, address, size } in std::mem::take(&mut self.watches) {
            self.remote.order(&format!("z{kind},{address:x},{size:x}"))?;
        }
        if let Some((_, address)) = news.split_once("watch:") {
            self.tripped = u32::from_str_radix(address.trim_end_matches(';'), 16).ok();
            // QEMU stops before the access, and a chip after it.
            self.remote.ask("s")?;
        }
        Ok(news.starts_with(TRAPPED))
    }

    pub fn run(&mut self, breakpoints: BTreeSet<u32>, watches: Vec<Watch>) -> Result<()> {
        self.insert(watches)?;
        for address in &self.breakpoints - &breakpoints {
            self.remote.order(&format!("z1,{address:x},2"))?;
        }
        for address in &breakpoints - &self.breakpoints {
            self.remote.order(&format!("Z1,{address:x},2"))?;
        }
        self.breakpoints = breakpoints;
        self.running = true;
        self.remote.send("c")
    }

    /// Returns whether a breakpoint or a watchpoint stopped the core first.
    pub fn stop(&mut self) -> Result<bool> {
        if !std::mem::take(&mut self.running) {
            return Ok(false);
        }
        self.remote.interrupt()?;
        let news = self.remote.receive()?;
        self.stopped(&news)
    }

    /// Whether a breakpoint or a watchpoint has stopped the core since it last ran.
    pub fn has_trapped(&mut self) -> Result<bool> {
        self.remote.receive_within(Duration::ZERO)?.map_or(Ok(false), |news| self.stopped(&news))
    }
}
