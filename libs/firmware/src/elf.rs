//! The part of an ELF that belongs in the chip.

use object::read::elf::{FileHeader, ProgramHeader, SectionHeader};
use object::{Endianness, FileKind, elf};

use crate::{Architecture, Problem};

/// Each section is looked for in each segment. Real firmware has fewer than twenty.
const MOST_PROGRAM_HEADERS: usize = 256;
const LONGEST_NAME: usize = 64;

pub struct Contents<'a> {
    pub architecture: Architecture,
    pub sections: Vec<Loaded<'a>>,
}

pub struct Loaded<'a> {
    pub name: String,
    /// The address where it is stored. Initialised variables run from another address, in RAM.
    pub address: u64,
    pub data: &'a [u8],
}

pub fn read(bytes: &[u8]) -> Result<Contents<'_>, Problem> {
    match FileKind::parse(bytes) {
        Ok(FileKind::Elf32) => read_as::<elf::FileHeader32<Endianness>>(bytes),
        Ok(FileKind::Elf64) => read_as::<elf::FileHeader64<Endianness>>(bytes),
        _ if bytes.starts_with(&elf::ELFMAG) => Err(damaged("its header cannot be read")),
        _ => Err(Problem::NotElf),
    }
}

fn damaged(cause: &str) -> Problem {
    Problem::DamagedElf(cause.to_owned())
}

/// Sections are taken and not whole segments, because a linker may put the ELF's own headers at the
/// start of the first segment, which is where a bootloader lives.
fn read_as<Elf: FileHeader<Endian = Endianness>>(bytes: &[u8]) -> Result<Contents<'_>, Problem> {
    let unreadable =
        |part: &str| damaged(&format!("its {part} cannot be read from its {} bytes", bytes.len()));
    let header = Elf::parse(bytes).map_err(|_| unreadable("header"))?;
    let endian = header.endian().map_err(|_| unreadable("header"))?;
    if header.e_type(endian) == elf::ET_REL {
        return Err(Problem::NotLinked);
    }
    let segments = header.program_headers(endian, bytes).map_err(|_| unreadable("segments"))?;
    if segments.len() > MOST_PROGRAM_HEADERS {
        return Err(damaged(&format!("it has more than {MOST_PROGRAM_HEADERS} program headers")));
    }
    let table = header.sections(endian, bytes).map_err(|_| unreadable("section table"))?;
    if table.is_empty() {
        return Err(Problem::NoSections);
    }
    let names = header.shstrndx(endian, bytes).ok().and_then(|index| table.iter().nth(index as _));
    let names = names.and_then(|names| names.data(endian, bytes).ok()).unwrap_or_default();

    let (mut sections, mut loaded_bytes) = (Vec::new(), 0);
    for section in table.iter() {
        let name = || name_at(names, section.sh_name(endian));
        let data =
            section.data(endian, bytes).map_err(|_| unreadable(&format!("section {}", name())))?;
        if data.is_empty() || section.sh_flags(endian).into() & u64::from(elf::SHF_ALLOC) == 0 {
            continue;
        }
        let offset: u64 = section.sh_offset(endian).into();
        let mut loads = segments.iter().filter(|segment| segment.p_type(endian) == elf::PT_LOAD);
        let address = loads.find_map(|segment| {
            let (start, size) = segment.file_range(endian);
            let within = offset.checked_sub(start)?;
            let fits = within.checked_add(data.len() as u64)? <= size;
            fits.then(|| segment.p_paddr(endian).into().saturating_add(within))
        });
        // The linker script kept it out of every segment, so no loader would load it.
        let Some(address) = address else { continue };
        loaded_bytes += data.len();
        if loaded_bytes > bytes.len() {
            return Err(damaged("its sections share their bytes"));
        }
        if sections.len() == crate::problem::MOST_SEGMENTS {
            return Err(Problem::TooManySegments);
        }
        sections.push(Loaded { name: name(), address, data });
    }
    Ok(Contents { architecture: Architecture::of_machine(header.e_machine(endian)), sections })
}

fn name_at(names: &[u8], offset: u32) -> String {
    let rest = names.get(offset as usize..).unwrap_or_default();
    let name: Vec<u8> = rest.iter().copied().take(LONGEST_NAME).take_while(|&b| b != 0).collect();
    String::from_utf8_lossy(&name).into_owned()
}
