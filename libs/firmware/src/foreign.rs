//! The files that are taken for firmware, and are not read.

use crate::format::{has_early_line, leading_hex_digits};

/// The number of digits after the type in an S-record that holds no data.
const SHORTEST_S_RECORD: usize = 8;
const MAGIC_NUMBERS: [(&[u8], Foreign); 6] = [
    (b"UF2\nWQ]\x9e", Foreign::Uf2),
    (b"DfuSe\x01", Foreign::DfuSe),
    (b"version https://git-lfs", Foreign::LfsPointer),
    (b"<!DOCTYPE html", Foreign::WebPage),
    (b"<!doctype html", Foreign::WebPage),
    (b"<html", Foreign::WebPage),
];

/// A file that stands for an image, and whose own bytes must never reach the flash.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Foreign {
    SRecords,
    TiTxt,
    Uf2,
    DfuSe,
    LfsPointer,
    WebPage,
}

impl Foreign {
    /// Tells such a file by its first bytes, whatever its name.
    pub fn of(bytes: &[u8]) -> Option<Self> {
        if let Some((_, foreign)) = MAGIC_NUMBERS.iter().find(|(magic, _)| bytes.starts_with(magic))
        {
            Some(*foreign)
        } else if has_early_line(bytes, is_s_record) {
            Some(Self::SRecords)
        } else {
            has_early_line(bytes, is_ti_address).then_some(Self::TiTxt)
        }
    }

    pub(crate) const fn description(self) -> &'static str {
        match self {
            Self::SRecords => "a file of Motorola S-records",
            Self::TiTxt => "a TI-TXT or Verilog memory file",
            Self::Uf2 => "a UF2 file",
            Self::DfuSe => "a DfuSe file",
            Self::LfsPointer => "a pointer of Git LFS",
            Self::WebPage => "a web page",
        }
    }

    pub(crate) const fn remedy(self) -> &'static str {
        match self {
            Self::SRecords => "convert it with `objcopy -I srec -O ihex IN OUT.hex`",
            Self::TiTxt | Self::Uf2 | Self::DfuSe => "give the ELF or HEX that it was made from",
            Self::LfsPointer => "fetch the file itself with `git lfs pull`",
            Self::WebPage => "the download gave a page in place of the file; download it again",
        }
    }
}

fn is_s_record(line: &[u8]) -> bool {
    matches!(line, [b'S' | b's', b'0'..=b'9', rest @ ..] if leading_hex_digits(rest) >= SHORTEST_S_RECORD)
}

fn is_ti_address(line: &[u8]) -> bool {
    matches!(line, [b'@', digits @ ..] if digits.len() >= 4 && leading_hex_digits(digits) == digits.len())
}
