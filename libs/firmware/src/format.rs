//! The kinds of firmware file, and telling them apart.

use std::fmt;
use std::path::Path;

use rigd_base::file::decode_text;

/// The number of digits in an Intel HEX record that holds no data.
const SHORTEST_RECORD: usize = 10;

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
        } else if begins_with_record(bytes) {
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

/// Looks at every early line, so that HEX under a title is refused as HEX and never flashed as text.
fn begins_with_record(bytes: &[u8]) -> bool {
    let start = decode_text(&bytes[..bytes.len().min(1024)]).text;
    let is_record = |line: &str| {
        let digits = line.trim_matches(is_blank).strip_prefix(':').unwrap_or_default();
        digits.bytes().take_while(u8::is_ascii_hexdigit).count() >= SHORTEST_RECORD
    };
    !start.contains('\0') && start.split(['\r', '\n']).any(is_record)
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
