//! The customer's registers in the UICR of an nRF51, where firmware such as MicroPython
//! keeps a few words, and the words of a UICR that can lock a chip.

use std::ops::Range;
use std::time::{Duration, Instant};

use probe_rs::Error;
use rigd_base::{ErrorType, Failure};
use rigd_firmware::Segment;

use crate::{Memory, not_answering};

pub const CUSTOMER: Range<u64> = 0x1000_1080..0x1000_1100;
/// These are an nRF52's APPROTECT, and an nRF91's APPROTECT, SECUREAPPROTECT with ERASEPROTECT, and
/// OTP. With ERASEPROTECT set too, not even a mass erase opens the chip again.
pub const LOCKS: [(&str, Range<u64>); 4] = [
    ("nRF52", 0x1000_1208..0x1000_120c),
    ("nRF91", 0x00ff_8000..0x00ff_8004),
    ("nRF91", 0x00ff_802c..0x00ff_8034),
    ("nRF91", 0x00ff_8108..0x00ff_8400),
];
const NVMC_READY: u64 = 0x4001_e400;
const NVMC_CONFIG: u64 = 0x4001_e504;
const WRITE_ENABLED: u32 = 1;
const TIMEOUT: Duration = Duration::from_secs(1);

/// The words that `segments` would change, with their addresses. Only a mass erase sets a bit again.
pub fn changes(memory: &mut dyn Memory, segments: &[&Segment]) -> Result<Vec<(u64, u32)>, Failure> {
    let mut found = [0; (CUSTOMER.end - CUSTOMER.start) as usize];
    memory.read_bytes(CUSTOMER.start, &mut found).map_err(not_answering)?;
    let mut wanted = found;
    for Segment { address, data } in segments {
        wanted[(address - CUSTOMER.start) as usize..][..data.len()].copy_from_slice(data);
    }
    let mut changes = Vec::new();
    let words = found.as_chunks().0.iter().zip(wanted.as_chunks().0);
    for (address, (&old, &new)) in CUSTOMER.step_by(4).zip(words) {
        let (old, new) = (u32::from_le_bytes(old), u32::from_le_bytes(new));
        if old & new != new {
            return Err(Failure::new(
                ErrorType::FlashFailed,
                format!("the UICR has {old:#010x} at {address:#010x}, and cannot take {new:#010x}"),
                "only a mass erase clears the UICR: allow `mass_erase`, and flash with it",
            ));
        }
        changes.extend((old != new).then_some((address, new)));
    }
    Ok(changes)
}

pub fn write(memory: &mut dyn Memory, changes: &[(u64, u32)]) -> Result<(), Error> {
    for &(address, word) in changes {
        memory.write_word(NVMC_CONFIG, WRITE_ENABLED)?;
        memory.write_word(address, word)?;
        let began = Instant::now();
        while memory.read_word(NVMC_READY)? == 0 {
            if began.elapsed() > TIMEOUT {
                return Err(Error::Timeout);
            }
        }
        memory.write_word(NVMC_CONFIG, 0)?;
    }
    Ok(())
}
