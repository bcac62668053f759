//! SEGGER's RTT: rings in the chip's RAM, which a probe reads while the core runs.
//!
//! probe-rs has a reader too, but it needs a session and cannot tell that a ring was full.

use std::ops::Range;

use probe_rs::Error;

use crate::Memory;

const ID: &[u8; 16] = b"SEGGER RTT\0\0\0\0\0\0";
const HEADER_WORDS: usize = 6;
const RING_WORDS: usize = 6;
const WRITE_OFFSET: u64 = 12;
const READ_OFFSET: u64 = 16;
const MOST_CHANNELS: u32 = 32;
const LARGEST_RING: u32 = 1 << 20;
const MODE: u32 = 3;
const TRIM_IF_FULL: u32 = 1;
const BLOCK_IF_FULL: u32 = 2;
/// Firmware that skips a message which does not fit leaves no trace. So a loss is reported
/// whenever one of this length, or of half the ring, would not have fitted.
const LONGEST_MESSAGE: u32 = 256;
const SEARCH_STEP: u64 = 4096;
/// The core waits while RAM is searched at a reset, and some chips have many megabytes. The search
/// for the new run's block gets past these steps only long after the firmware has cleared its RAM.
const STEPS_AT_RESET: usize = 64;

pub struct ControlBlock {
    /// The rings from the firmware, by channel. `None` is one that it has not set up.
    pub up: Vec<Option<Ring>>,
    pub down: Vec<Option<Ring>>,
}

impl ControlBlock {
    /// Returns `None` if there is no control block at `address`.
    pub fn read(memory: &mut dyn Memory, address: u64) -> Result<Option<Self>, Error> {
        let mut header = [0; HEADER_WORDS];
        memory.read_words(address, &mut header)?;
        let [id @ .., up, down] = header;
        if id.map(u32::to_le_bytes).as_flattened() != ID || up.max(down) > MOST_CHANNELS {
            return Ok(None);
        }
        let first = address + size_of_val(&header) as u64;
        let mut words = vec![0; (up + down) as usize * RING_WORDS];
        memory.read_words(first, &mut words)?;
        let mut rings = (first..).step_by(RING_WORDS * 4).zip(words.as_chunks().0).map(Ring::new);
        Ok(Some(Self { up: rings.by_ref().take(up as usize).collect(), down: rings.collect() }))
    }

    /// RAM survives a reset, and what was left in it must not pass for the new run's output.
    pub fn forget(memory: &mut dyn Memory, address: u64) -> Result<(), Error> {
        if Self::read(memory, address)?.is_some() {
            memory.write_word(address, 0)?;
        }
        Ok(())
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Ring {
    descriptor: u64,
    name: u32,
    buffer: u64,
    size: u32,
    write: u32,
    /// Only the reader moves this, unless the firmware starts again.
    pub read: u32,
    flags: u32,
}

pub struct Taken {
    pub bytes: Vec<u8>,
    /// The ring was so full that the firmware may have dropped what came next.
    pub overflowed: bool,
}

impl Ring {
    fn new((descriptor, words): (u64, &[u32; RING_WORDS])) -> Option<Self> {
        let [name, buffer, size, write, read, flags] = *words;
        let is_sound = buffer != 0 && size <= LARGEST_RING && write < size && read < size;
        is_sound.then(|| Self { descriptor, name, buffer: buffer.into(), size, write, read, flags })
    }

    pub fn is_named(&self, memory: &mut dyn Memory, name: &str) -> Result<bool, Error> {
        if self.name == 0 {
            return Ok(false);
        }
        let mut found = vec![0; name.len() + 1];
        memory.read_bytes(self.name.into(), &mut found)?;
        Ok(found.strip_suffix(&[0]) == Some(name.as_bytes()))
    }

    const fn distance(&self, from: u32, to: u32) -> u32 {
        (to % self.size + self.size - from) % self.size
    }

    /// How many bytes can be added.
    pub const fn room(&self) -> usize {
        (self.size - 1 - self.distance(self.read, self.write)) as usize
    }

    pub fn take(&mut self, memory: &mut dyn Memory) -> Result<Taken, Error> {
        let count = self.distance(self.read, self.write);
        let mut bytes = vec![0; count as usize];
        if count == 0 {
            return Ok(Taken { bytes, overflowed: false });
        }
        let (first, wrapped) = bytes.split_at_mut(count.min(self.size - self.read) as usize);
        memory.read_bytes(self.buffer + u64::from(self.read), first)?;
        if !wrapped.is_empty() {
            memory.read_bytes(self.buffer, wrapped)?;
        }
        memory.write_word(self.descriptor + READ_OFFSET, self.write)?;
        self.read = self.write;
        // The firmware went on writing until the room was given back.
        let mut since = [0];
        memory.read_words(self.descriptor + WRITE_OFFSET, &mut since)?;
        let least_room =
            (self.size - 1).saturating_sub(count + self.distance(self.write, since[0]));
        let overflowed = match self.flags & MODE {
            BLOCK_IF_FULL => false,
            TRIM_IF_FULL => least_room == 0,
            _ => least_room < LONGEST_MESSAGE.min(self.size / 2),
        };
        Ok(Taken { bytes, overflowed })
    }

    /// Adds as much as there is room for, and returns how much that was.
    pub fn give(&mut self, memory: &mut dyn Memory, bytes: &[u8]) -> Result<usize, Error> {
        let bytes = &bytes[..bytes.len().min(self.room())];
        if bytes.is_empty() {
            return Ok(0);
        }
        let (first, wrapped) = bytes.split_at(bytes.len().min((self.size - self.write) as usize));
        memory.write_bytes(self.buffer + u64::from(self.write), first)?;
        if !wrapped.is_empty() {
            memory.write_bytes(self.buffer, wrapped)?;
        }
        self.write = (self.write + bytes.len() as u32) % self.size;
        memory.write_word(self.descriptor + WRITE_OFFSET, self.write)?;
        Ok(bytes.len())
    }
}

/// RAM in pieces that take a slow probe only a moment each, and overlap so as to miss no id.
pub fn search_steps(ram: &[Range<u64>]) -> Vec<Range<u64>> {
    let steps = |ram: &Range<u64>| {
        let end = ram.end;
        let starts = ram.clone().step_by(SEARCH_STEP as usize);
        starts.map(move |start| start..end.min(start + SEARCH_STEP + ID.len() as u64))
    };
    ram.iter().flat_map(steps).collect()
}

/// The first control block in `range`. RAM that is switched off holds none.
pub fn search(memory: &mut dyn Memory, range: &Range<u64>) -> Option<u64> {
    let mut bytes = vec![0; (range.end - range.start) as usize];
    memory.read_bytes(range.start, &mut bytes).ok()?;
    let word = bytes.windows(ID.len()).step_by(4).position(|window| window == ID)?;
    Some(range.start + word as u64 * 4)
}

/// The control blocks that a run may have left, for a chip on which none has been found.
pub fn left_behind(memory: &mut dyn Memory, steps: &[Range<u64>]) -> Vec<u64> {
    steps.iter().take(STEPS_AT_RESET).filter_map(|step| search(memory, step)).collect()
}

/// The address of an ELF's control block.
pub fn address_in(elf: &[u8]) -> Option<u64> {
    probe_rs::rtt::find_rtt_control_block_in_raw_file(elf).ok().flatten()
}

#[cfg(test)]
mod tests {
    use super::*;

    impl Memory for Vec<u8> {
        fn read_bytes(&mut self, address: u64, bytes: &mut [u8]) -> Result<(), Error> {
            bytes.copy_from_slice(&self[address as usize..][..bytes.len()]);
            Ok(())
        }

        fn read_words(&mut self, address: u64, words: &mut [u32]) -> Result<(), Error> {
            let stored = self[address as usize..].as_chunks().0;
            words
                .iter_mut()
                .zip(stored)
                .for_each(|(word, &bytes)| *word = u32::from_le_bytes(bytes));
            Ok(())
        }

        fn write_bytes(&mut self, address: u64, bytes: &[u8]) -> Result<(), Error> {
            self[address as usize..][..bytes.len()].copy_from_slice(bytes);
            Ok(())
        }

        fn write_word(&mut self, address: u64, word: u32) -> Result<(), Error> {
            self.write_bytes(address, &word.to_le_bytes())
        }
    }

    /// A control block at 0, whose one ring holds the letters a to h.
    fn ram(write: u32, read: u32, mode: u32) -> (Vec<u8>, Option<Ring>) {
        let words = [1, 0, 0, 48, 8, write, read, mode].map(u32::to_le_bytes);
        let mut ram = [ID, words.as_flattened(), b"abcdefgh"].concat();
        let ring = ControlBlock::read(&mut ram, 0).unwrap().unwrap().up[0];
        (ram, ring)
    }

    #[test]
    fn a_loss_is_reported_only_where_the_mode_allows_one() {
        for (write, mode, text, overflowed) in [
            (1, 0, "gha", false),
            (3, 0, "ghabc", true),
            (3, TRIM_IF_FULL, "ghabc", false),
            (5, TRIM_IF_FULL, "ghabcde", true),
            (5, BLOCK_IF_FULL, "ghabcde", false),
        ] {
            let (mut ram, ring) = ram(write, 6, mode);
            let taken = ring.unwrap().take(&mut ram).unwrap();
            assert_eq!((&*taken.bytes, taken.overflowed), (text.as_bytes(), overflowed));
        }
    }

    #[test]
    fn a_write_wraps_and_stops_short_of_the_reader() {
        let (mut ram, ring) = ram(6, 3, 0);
        assert_eq!(ring.unwrap().give(&mut ram, b"123456").unwrap(), 4);
        assert_eq!(&ram[48..], b"34cdef12");
    }

    #[test]
    fn a_ring_whose_offsets_are_damaged_is_not_used() {
        assert!(ram(8, 0, 0).1.is_none());
        assert!(ram(0, u32::MAX, 0).1.is_none());
    }

    #[test]
    fn a_reset_searches_only_the_start_of_a_large_ram() {
        let mut ram = vec![0; 1 << 20];
        ram.write_bytes(0x100, ID).unwrap();
        ram.write_bytes(0x8_0100, ID).unwrap();
        let steps = search_steps(std::slice::from_ref(&(0..1 << 20)));
        assert_eq!(left_behind(&mut ram, &steps), [0x100]);
    }

    #[test]
    fn an_id_across_two_steps_is_found() {
        let mut ram = vec![0; 8192];
        ram.write_bytes(4088, ID).unwrap();
        let steps = search_steps(std::slice::from_ref(&(0..8192)));
        assert_eq!(steps.iter().find_map(|step| search(&mut ram, step)), Some(4088));
    }
}
