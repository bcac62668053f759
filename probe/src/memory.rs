//! The chip's memory, over either kind of link.

use probe_rs::architecture::arm::memory::ArmMemoryInterface;
use probe_rs::{Core, Error, MemoryInterface};

pub trait Memory {
    fn read_bytes(&mut self, address: u64, bytes: &mut [u8]) -> Result<(), Error>;
    fn read_words(&mut self, address: u64, words: &mut [u32]) -> Result<(), Error>;
    fn write_bytes(&mut self, address: u64, bytes: &[u8]) -> Result<(), Error>;
    fn write_word(&mut self, address: u64, word: u32) -> Result<(), Error>;

    fn read_word(&mut self, address: u64) -> Result<u32, Error> {
        let mut word = [0];
        self.read_words(address, &mut word)?;
        Ok(word[0])
    }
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
