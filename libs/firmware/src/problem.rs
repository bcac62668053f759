//! Why a firmware file is refused, and what to do about it.

use std::ops::Range;

use crate::{Architecture, Foreign, Format};

pub(crate) const MOST_SEGMENTS: usize = 65_536;

/// Why a file cannot be flashed. The text follows the file's name and a colon, and may quote the file.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Problem {
    #[error("it is empty")]
    Empty,
    #[error("it is {}, and only ELF, Intel HEX and raw binaries are flashed", .0.description())]
    Foreign(Foreign),
    #[error("it does not begin as an ELF does")]
    NotElf,
    #[error("the ELF is cut short or damaged: {0}")]
    DamagedElf(String),
    #[error("the ELF is an object file that has not been linked")]
    NotLinked,
    #[error("the ELF has no section table, so its code cannot be told from its headers")]
    NoSections,
    #[error("line {line} is no valid Intel HEX record: {cause}")]
    BadRecord { line: usize, cause: String },
    #[error("line {line} has the checksum {found:02X}, and its bytes give {computed:02X}")]
    BadChecksum { line: usize, found: u8, computed: u8 },
    #[error("the Intel HEX stops at line {line} without an end record")]
    NoEndRecord { line: usize },
    #[error("line {line} comes after the end record of line {end}")]
    AfterEndRecord { line: usize, end: usize },
    #[error("it gives two different values for address {address:#010x}")]
    Overlap { address: u64 },
    #[error("it holds nothing to load")]
    NothingToLoad,
    #[error("it has more than {MOST_SEGMENTS} separate pieces")]
    TooManySegments,
    #[error("the data at {address:#010x} runs past the end of the address space")]
    PastAddressSpace { address: u64 },
    #[error("a raw binary does not say where it belongs")]
    NoAddress,
    #[error("an {0} file has its own addresses, and cannot be given one")]
    NeedlessAddress(Format),
    #[error("it was built for {built_for}, and the chip is {chip}")]
    WrongArchitecture { built_for: Architecture, chip: Architecture },
    #[error("{what} lies outside the chip's flash ({})", spans(flash))]
    OutsideFlash { what: String, flash: Vec<Range<u64>> },
    #[error("{what} lies in the protected range {}", span(protected))]
    Protected { what: String, protected: Range<u64> },
}

impl Problem {
    /// What probably happened, or what to do next.
    pub const fn remedy(&self) -> &'static str {
        match self {
            Self::Empty | Self::DamagedElf(_) | Self::NoEndRecord { .. } => {
                "the build or a copy of the file did not finish; build it again"
            }
            Self::Foreign(foreign) => foreign.remedy(),
            Self::NotElf => "the file is of another kind than its name says, or is damaged",
            Self::NotLinked => "give the linker's output, not the compiler's",
            Self::NoSections => "give the ELF as it was before `sstrip`, or a HEX made from it",
            Self::BadRecord { .. } | Self::BadChecksum { .. } => {
                "the file was edited or damaged; make it again with `objcopy -O ihex`"
            }
            Self::AfterEndRecord { .. } => {
                "two HEX files were joined as text; merge them with `srec_cat` or `mergehex`"
            }
            Self::Overlap { .. } => {
                "two images or sections were placed over each other; see the linker's map file"
            }
            Self::NothingToLoad => {
                "it is a file of debug information only, or the linker dropped every section"
            }
            Self::TooManySegments => "fill its gaps, as `objcopy --gap-fill 0xff` does",
            Self::PastAddressSpace { .. } => "the address is wrong, or the file is damaged",
            Self::NoAddress => "give the address of its first byte, or use the ELF or HEX",
            Self::NeedlessAddress(_) => "leave the address out",
            Self::WrongArchitecture { .. } => {
                "it was built with the host's compiler, or for another board"
            }
            Self::OutsideFlash { .. } => {
                "it was linked for another chip or to run from RAM, or it is too large"
            }
            Self::Protected { .. } => {
                "link it to leave that range free; only the rig file can lift the protection"
            }
        }
    }
}

/// Writes a range with its last address, as data sheets do.
pub(crate) fn span(range: &Range<u64>) -> String {
    format!("{:#010x}-{:#010x}", range.start, range.end.saturating_sub(1))
}

fn spans(ranges: &[Range<u64>]) -> String {
    match ranges {
        [] => "it has none".to_owned(),
        ranges => ranges.iter().map(span).collect::<Vec<_>>().join(", "),
    }
}
