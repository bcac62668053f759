//! Moving bytes between a chip's RTT rings and its ports.

use std::ops::Range;
use std::time::{Duration, Instant};

use rigd_api::ops::Problem;
use rigd_firmware::Format;
use rigd_frames::GapCause;
use rigd_probe::Memory;
use rigd_probe::probe_rs::Error;
use rigd_probe::rtt::{self, ControlBlock, Ring};
use rigd_rigfile::UartDriver;

use super::Facts;
use super::defmt::Decoder;
use crate::hw::artifacts::Artifact;
use crate::hw::drivers::TargetLine;

/// How long firmware may take to set RTT up before its absence is shown as a problem.
const SET_UP: Duration = Duration::from_secs(2);
/// Once it is overdue, RAM is searched only this often.
const SLOW_SEARCH: Duration = Duration::from_millis(250);

struct Channel {
    number: usize,
    line: TargetLine,
    /// This is `None` until the firmware has set its ring up.
    reading: Option<Reading>,
}

struct Reading {
    /// Where we left the ring.
    offset: u32,
    decoder: Option<Decoder>,
}

pub struct RttReader {
    channels: Vec<Channel>,
    /// The flashed ELF, which may say where the control block is and what defmt's frames mean.
    elf: Option<Artifact>,
    known_address: Option<u64>,
    found_address: Option<u64>,
    search_steps: Vec<Range<u64>>,
    steps_taken: usize,
    searched: Instant,
    /// When the control block was last seen, or the chip was reset.
    seen: Instant,
}

impl RttReader {
    pub fn new(facts: &Facts) -> Self {
        let ports = facts.ports.values().filter(|(port, _)| port.driver == UartDriver::Rtt);
        let channels = ports.map(|(port, line)| Channel {
            number: port.rtt_channel(),
            line: line.clone(),
            reading: None,
        });
        let chip = facts.layout.as_ref().ok().and_then(|layout| layout.chip.as_ref());
        let mut reader = Self {
            channels: channels.collect(),
            elf: None,
            known_address: None,
            found_address: None,
            search_steps: chip.map(|chip| rtt::search_steps(&chip.ram())).unwrap_or_default(),
            steps_taken: 0,
            searched: Instant::now(),
            seen: Instant::now(),
        };
        reader.expect(facts.carried.artifact().as_ref());
        reader
    }

    pub const fn is_wanted(&self) -> bool {
        !self.channels.is_empty()
    }

    pub fn expect(&mut self, firmware: Option<&Artifact>) {
        self.elf = firmware.filter(|file| file.format == Format::Elf && self.is_wanted()).cloned();
        self.known_address = self.elf.as_ref().and_then(|elf| rtt::address_in(&elf.read().ok()?));
    }

    /// This is called before the first request to the probe for [`Self::poll`].
    pub fn begin_poll(&self) {
        self.channels.iter().for_each(|channel| channel.line.begin_reading());
    }

    pub fn fail(&mut self, problem: &Problem) {
        for channel in &mut self.channels {
            channel.line.fail(problem.clone());
            channel.reading = None;
        }
        self.seen = Instant::now();
    }

    /// The core is halted after a reset.
    pub fn restart(&mut self, memory: &mut dyn Memory) -> Result<(), Error> {
        let mut stale = Vec::from_iter(self.found_address.take());
        if stale.is_empty() && self.known_address.is_none() && self.is_wanted() {
            stale = rtt::left_behind(memory, &self.search_steps);
        }
        for channel in &mut self.channels {
            channel.reading = None;
            channel.line.sent(usize::MAX, 0);
            channel.line.works(None);
        }
        (self.seen, self.steps_taken) = (Instant::now(), 0);
        // The ELF's word may be wrong, and that is no reason to fail a reset.
        let _ = self.known_address.map(|address| ControlBlock::forget(memory, address));
        stale.into_iter().try_for_each(|address| ControlBlock::forget(memory, address))
    }

    pub fn poll(&mut self, memory: &mut dyn Memory) -> Result<(), Error> {
        let is_overdue = self.seen.elapsed() > SET_UP;
        let address = self.found_address.or(self.known_address);
        let address = address.or_else(|| self.search(memory, is_overdue));
        let block =
            address.map(|address| ControlBlock::read(memory, address)).transpose()?.flatten();
        self.found_address = address.filter(|_| block.is_some());
        if block.is_some() {
            self.seen = Instant::now();
        }
        for channel in &mut self.channels {
            let ring = |rings: &[Option<Ring>]| rings.get(channel.number).copied().flatten();
            let up = block.as_ref().and_then(|block| ring(&block.up));
            let down = block.as_ref().and_then(|block| ring(&block.down));
            let problem = match (&block, up.or(down)) {
                (None, _) => is_overdue.then(|| Problem {
                    what: "the firmware has not set RTT up".to_owned(),
                    remedy: "flash firmware that uses RTT through rigd, and let it run".to_owned(),
                }),
                (Some(_), None) => Some(Problem {
                    what: format!("the firmware has no RTT channel {}", channel.number),
                    remedy: "correct `channel` in the rig file".to_owned(),
                }),
                (Some(_), Some(_)) => None,
            };
            let undecoded = channel.read(memory, up, self.elf.as_ref())?;
            channel.write(memory, down)?;
            channel.line.works(problem.or(undecoded));
        }
        Ok(())
    }

    /// Looks at one piece of RAM.
    fn search(&mut self, memory: &mut dyn Memory, is_overdue: bool) -> Option<u64> {
        let has_seen_all = self.steps_taken >= self.search_steps.len();
        if is_overdue && has_seen_all && self.searched.elapsed() < SLOW_SEARCH {
            return None;
        }
        let step = &self.search_steps[self.steps_taken.checked_rem(self.search_steps.len())?];
        (self.steps_taken, self.searched) = (self.steps_taken + 1, Instant::now());
        rtt::search(memory, step)
    }
}

impl Channel {
    /// Returns why its bytes are not decoded, if they should be.
    fn read(
        &mut self,
        memory: &mut dyn Memory,
        ring: Option<Ring>,
        elf: Option<&Artifact>,
    ) -> Result<Option<Problem>, Error> {
        if self.reading.take_if(|left| ring.is_none_or(|ring| ring.read != left.offset)).is_some() {
            self.line.lose(GapCause::RttInterrupted);
        }
        let Some(mut ring) = ring else { return Ok(None) };
        let reading = match &mut self.reading {
            Some(reading) => reading,
            unset => {
                let is_defmt = ring.is_named(memory, "defmt").unwrap_or(false);
                let decoder = is_defmt.then(|| Decoder::new(elf.cloned()));
                unset.insert(Reading { offset: ring.read, decoder })
            }
        };
        let taken = ring.take(memory)?;
        reading.offset = ring.read;
        match &mut reading.decoder {
            Some(decoder) if !taken.bytes.is_empty() => {
                let decoded = decoder.decode(&taken.bytes);
                if decoded.damaged {
                    self.line.lose(GapCause::RttInterrupted);
                }
                self.line.receive(&decoded.text);
            }
            _ => self.line.receive(&taken.bytes),
        }
        if taken.overflowed {
            self.line.lose(GapCause::RttOverflow);
        }
        Ok(reading.decoder.as_ref().and_then(Decoder::problem))
    }

    fn write(&self, memory: &mut dyn Memory, ring: Option<Ring>) -> Result<(), Error> {
        let (count, room) = match ring {
            Some(mut ring) => (ring.give(memory, &self.line.outgoing())?, ring.room()),
            None => (0, 0),
        };
        self.line.sent(count, room);
        Ok(())
    }
}
