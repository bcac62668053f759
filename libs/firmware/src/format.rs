//! The kinds of firmware file, and telling them apart.

use std::fmt;
use std::path::Path;

use rigd_base::file::decode_text;

/// The number of digits in an Intel HEX record that holds no data.
const SHORTEST_RECORD: usize = 10;
/// This leaves room for a licence above the first record.
const HEAD_BYTES: usize = 8 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Elf,
    Hex,
    /// Bytes that do not say where they belong.
    Bin,
}

impl Format {
    pub const ALL: [Self; 3] = [Self::Elf, Self::Hex, Self::Bin];

    /// What a file is by its first bytes. Whatever is not recognised could be a raw binary.
    pub fn of(bytes: &[u8]) -> Self {
        if bytes.starts_with(&object::elf::ELFMAG) {
            Self::Elf
        } else if has_early_line(bytes, is_record) {
            Self::Hex
        } else {
            Self::Bin
        }
    }

    /// What a file's name claims.
    pub fn named(file_name: &str) -> Option<Self> {
        match Path::new(file_name).extension()?.to_str()?.to_ascii_lowercase().as_str() {
            "elf" | "axf" | "out" => Some(Self::Elf),
            "hex" | "ihex" | "ihx" => Some(Self::Hex),
            "bin" => Some(Self::Bin),
            _ => None,
        }
    }

    pub const fn extension(self) -> &'static str {
        match self {
            Self::Elf => "elf",
            Self::Hex => "hex",
            Self::Bin => "bin",
        }
    }
}

/// DOS tools end a file with Ctrl-Z.
pub(crate) fn is_blank(character: char) -> bool {
    character.is_whitespace() || character == '\x1a'
}

/// Asks of every early line of a text, so that records under a title are never flashed as text.
pub(crate) fn has_early_line(bytes: &[u8], fits: impl Fn(&[u8]) -> bool) -> bool {
    let head = decode_text(&bytes[..bytes.len().min(HEAD_BYTES)]).text;
    let mut lines = head.split(['\r', '\n']).map(|line| line.trim_matches(is_blank));
    !head.contains('\0') && lines.any(|line| fits(line.as_bytes()))
}

pub(crate) fn leading_hex_digits(text: &[u8]) -> usize {
    text.iter().take_while(|byte| byte.is_ascii_hexdigit()).count()
}

fn is_record(line: &[u8]) -> bool {
    line.strip_prefix(b":").is_some_and(|digits| leading_hex_digits(digits) >= SHORTEST_RECORD)
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Elf => "ELF",
            Self::Hex => "Intel HEX",
            Self::Bin => "raw binary",
        })
    }
}

/// The processor that an ELF was built for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Architecture {
    Arm,
    Aarch64,
    Riscv,
    Xtensa,
    Avr,
    X86,
    X86_64,
    /// Any other processor, by its `e_machine`.
    Other(u16),
}

impl Architecture {
    pub(crate) const fn of_machine(machine: u16) -> Self {
        use object::elf;
        match machine {
            elf::EM_ARM => Self::Arm,
            elf::EM_AARCH64 => Self::Aarch64,
            elf::EM_RISCV => Self::Riscv,
            elf::EM_XTENSA => Self::Xtensa,
            elf::EM_AVR => Self::Avr,
            elf::EM_386 => Self::X86,
            elf::EM_X86_64 => Self::X86_64,
            other => Self::Other(other),
        }
    }
}

impl fmt::Display for Architecture {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Arm => "arm",
            Self::Aarch64 => "aarch64",
            Self::Riscv => "riscv",
            Self::Xtensa => "xtensa",
            Self::Avr => "avr",
            Self::X86 => "x86",
            Self::X86_64 => "x86_64",
            Self::Other(machine) => return write!(f, "ELF machine {machine}"),
        })
    }
}
