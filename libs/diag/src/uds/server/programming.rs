//! A virtual ECU's security access and its bootloader.

use std::collections::BTreeMap;
use std::ops::Range;

use rigd_base::limits;

use super::config::{FlashConfig, SecurityConfig};
use crate::uds::service::{
    READ_MEMORY, REQUEST_DOWNLOAD, ROUTINE_CONTROL, SECURITY_ACCESS, TRANSFER_DATA, TRANSFER_EXIT,
};
use crate::uds::{Nrc, Session};

const COMMUNICATION_CONTROL: u8 = 0x28;
const DTC_SETTING: u8 = 0x85;
const START: u8 = 0x01;
const ERASE: u16 = 0xff00;
const CHECK_DEPENDENCIES: u16 = 0xff01;
const CHECK_MEMORY: u16 = 0x0202;
const PAGE: u64 = 4096;
const ERASED: u8 = 0xff;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Access {
    Locked,
    SeedGiven,
    Unlocked,
}

#[derive(Clone, Debug)]
struct Download {
    /// The addresses that have yet to be written.
    left: Range<u64>,
    last_block: Option<u8>,
}

#[derive(Clone, Debug)]
pub struct Programming {
    security: Option<SecurityConfig>,
    flash: Option<FlashConfig>,
    access: Access,
    /// The pages that have been written, by their numbers.
    pages: BTreeMap<u64, Vec<u8>>,
    download: Option<Download>,
    /// Whether the latest download has begun and never ended. This outlasts a reset.
    is_torn: bool,
    /// It covers all that has been downloaded in this session, since the last erase.
    checksum: crc32fast::Hasher,
}

/// Reads an address and a size, after the byte that says how long each of them is.
fn extent(parameters: &[u8]) -> Result<Range<u64>, Nrc> {
    let (&format, rest) = parameters.split_first().ok_or(Nrc::INCORRECT_LENGTH)?;
    let lengths = [format & 0x0f, format >> 4].map(usize::from);
    if lengths.iter().any(|length| !(1..=8).contains(length)) {
        return Err(Nrc::OUT_OF_RANGE);
    } else if rest.len() != lengths[0] + lengths[1] {
        return Err(Nrc::INCORRECT_LENGTH);
    }
    let number = |bytes: &[u8]| bytes.iter().fold(0, |number, &byte| number << 8 | u64::from(byte));
    let (address, size) = rest.split_at(lengths[0]);
    let start = number(address);
    let end = start.checked_add(number(size)).filter(|&end| end > start);
    end.map(|end| start..end).ok_or(Nrc::OUT_OF_RANGE)
}

impl FlashConfig {
    fn block_size(&self) -> u16 {
        self.block_size.unwrap_or(4095)
    }

    fn extent(&self, parameters: &[u8]) -> Result<Range<u64>, Nrc> {
        let (asked, flash) = (extent(parameters)?, &self.range.0);
        let fits = flash.start <= asked.start && asked.end <= flash.end;
        if fits { Ok(asked) } else { Err(Nrc::OUT_OF_RANGE) }
    }
}

impl Programming {
    pub fn new(security: Option<SecurityConfig>, flash: Option<FlashConfig>) -> Self {
        Self {
            security,
            flash,
            access: Access::Locked,
            pages: BTreeMap::new(),
            download: None,
            is_torn: false,
            checksum: crc32fast::Hasher::new(),
        }
    }

    /// Does what a change of session does.
    pub fn lock(&mut self) {
        (self.access, self.download) = (Access::Locked, None);
        self.checksum.reset();
    }

    /// The positive response, after its first byte.
    pub fn answer(
        &mut self,
        service: u8,
        parameters: &[u8],
        session: Session,
    ) -> Result<Vec<u8>, Nrc> {
        if service == SECURITY_ACCESS {
            return self.give_access(parameters, session);
        }
        let flash = self.flash.clone().ok_or(Nrc::SERVICE_NOT_SUPPORTED)?;
        match (service, parameters) {
            (READ_MEMORY, _) => return self.read(flash.extent(parameters)?),
            (COMMUNICATION_CONTROL | DTC_SETTING, &[kind, ..]) => return Ok(vec![kind]),
            (ROUTINE_CONTROL | REQUEST_DOWNLOAD | TRANSFER_DATA | TRANSFER_EXIT, _) => {}
            _ => return Err(Nrc::SERVICE_NOT_SUPPORTED),
        }
        if session != Session::PROGRAMMING && !flash.lenient {
            return Err(Nrc::NOT_IN_THIS_SESSION);
        } else if self.security.is_some() && self.access != Access::Unlocked {
            return Err(Nrc::ACCESS_DENIED);
        }
        match (service, parameters) {
            (ROUTINE_CONTROL, &[START, high, low, ref options @ ..]) => {
                let is_right = self.run(u16::from_be_bytes([high, low]), options, &flash)?;
                Ok(vec![START, high, low, u8::from(!is_right)])
            }
            (ROUTINE_CONTROL, [_, _, _, ..]) => Err(Nrc::SUB_FUNCTION_NOT_SUPPORTED),
            // Whatever the format of the data is said to be, it is kept as it comes.
            (REQUEST_DOWNLOAD, [_, extent @ ..]) => {
                self.download = Some(Download { left: flash.extent(extent)?, last_block: None });
                self.is_torn = true;
                Ok([&[0x20][..], &flash.block_size().to_be_bytes()].concat())
            }
            (TRANSFER_DATA, &[block, ref data @ ..])
                if flash.lenient || parameters.len() < flash.block_size().into() =>
            {
                self.write(block, data).map(|()| vec![block])
            }
            (TRANSFER_EXIT, _) => {
                self.download
                    .take_if(|download| download.left.is_empty())
                    .ok_or(Nrc::SEQUENCE_ERROR)?;
                self.is_torn = false;
                Ok(Vec::new())
            }
            _ => Err(Nrc::INCORRECT_LENGTH),
        }
    }

    fn give_access(&mut self, parameters: &[u8], session: Session) -> Result<Vec<u8>, Nrc> {
        let security = self.security.as_ref().ok_or(Nrc::SERVICE_NOT_SUPPORTED)?;
        let (&asked, key) = parameters.split_first().ok_or(Nrc::INCORRECT_LENGTH)?;
        let (level, seed) = (security.level.unwrap_or(1), &security.seed.0);
        match (asked.wrapping_sub(level), self.access) {
            _ if session == Session::DEFAULT => Err(Nrc::NOT_IN_THIS_SESSION),
            (0, Access::Unlocked) => Ok([vec![asked], vec![0; seed.len()]].concat()),
            (0, _) => {
                self.access = Access::SeedGiven;
                Ok([&[asked][..], seed].concat())
            }
            (1, Access::SeedGiven) if key == security.key.0 => {
                self.access = Access::Unlocked;
                Ok(vec![asked])
            }
            (1, Access::SeedGiven) => {
                self.access = Access::Locked;
                Err(Nrc::INVALID_KEY)
            }
            (1, _) => Err(Nrc::SEQUENCE_ERROR),
            _ => Err(Nrc::SUB_FUNCTION_NOT_SUPPORTED),
        }
    }

    /// Returns whether the routine has found all to be right.
    fn run(&mut self, routine: u16, options: &[u8], flash: &FlashConfig) -> Result<bool, Nrc> {
        match routine {
            ERASE => {
                let range = if options.is_empty() {
                    flash.range.0.clone()
                } else {
                    flash.extent(options)?
                };
                for (number, page) in
                    self.pages.range_mut(range.start / PAGE..range.end.div_ceil(PAGE))
                {
                    let [from, to] = [range.start, range.end]
                        .map(|address| address.saturating_sub(number * PAGE).min(PAGE) as usize);
                    page[from..to].fill(ERASED);
                }
                self.checksum.reset();
                Ok(true)
            }
            CHECK_MEMORY => Ok(options == self.checksum.clone().finalize().to_be_bytes()),
            CHECK_DEPENDENCIES => Ok(!self.is_torn),
            _ => Err(Nrc::OUT_OF_RANGE),
        }
    }

    fn write(&mut self, block: u8, data: &[u8]) -> Result<(), Nrc> {
        let download = self.download.as_mut().ok_or(Nrc::SEQUENCE_ERROR)?;
        if download.last_block == Some(block) {
            // A tester repeats a block whose answer it has missed.
            return Ok(());
        } else if block != download.last_block.unwrap_or(0).wrapping_add(1) {
            return Err(Nrc::WRONG_BLOCK);
        } else if data.len() as u64 > download.left.end - download.left.start {
            return Err(Nrc::TRANSFER_SUSPENDED);
        } else if self.pages.len() * PAGE as usize > limits::VIRTUAL_FLASH_BYTES {
            return Err(Nrc::PROGRAMMING_FAILURE);
        }
        let mut rest = data;
        while !rest.is_empty() {
            let (number, offset) =
                (download.left.start / PAGE, (download.left.start % PAGE) as usize);
            let page = self.pages.entry(number).or_insert_with(|| vec![ERASED; PAGE as usize]);
            let piece;
            (piece, rest) = rest.split_at(rest.len().min(page.len() - offset));
            page[offset..][..piece.len()].copy_from_slice(piece);
            download.left.start += piece.len() as u64;
        }
        download.last_block = Some(block);
        self.checksum.update(data);
        Ok(())
    }

    fn read(&self, range: Range<u64>) -> Result<Vec<u8>, Nrc> {
        if range.end - range.start >= limits::UDS_BYTES as u64 {
            return Err(Nrc::RESPONSE_TOO_LONG);
        }
        let byte_at = |address: u64| {
            self.pages.get(&(address / PAGE)).map_or(ERASED, |page| page[(address % PAGE) as usize])
        };
        Ok(range.map(byte_at).collect())
    }
}
