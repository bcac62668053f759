//! A Cortex-M's registers and memory as an ELF core file, which gdb opens beside the firmware.

use object::elf;

use crate::program::Snapshot;

const HEADER_BYTES: u16 = 52;
const PROGRAM_HEADER_BYTES: u16 = 32;
/// gdb reads the layout of Linux's `elf_prstatus` for bare metal too.
const STATUS_WORDS: usize = 37;
const SIGNAL_WORD: usize = 3;
const PROCESS_WORD: usize = 6;
const FIRST_REGISTER_WORD: usize = 18;
const SIGSEGV: u32 = 11;
const NT_GDB_TDESC: u32 = 0xff00_0000;

fn bytes_of(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

fn note(owner: &[u8], kind: u32, contents: &[u8]) -> Vec<u8> {
    let mut note = bytes_of(&[owner.len() as u32, contents.len() as u32, kind]);
    for part in [owner, contents] {
        note.extend(part);
        note.resize(note.len().next_multiple_of(4), 0);
    }
    note
}

/// `description` is gdb's target description of the registers r0 to xPSR.
pub fn write(core: &Snapshot, has_faulted: bool, description: &str) -> Vec<u8> {
    let mut status = [0; STATUS_WORDS];
    (status[SIGNAL_WORD], status[PROCESS_WORD]) = (if has_faulted { SIGSEGV } else { 0 }, 1);
    let general = (0..15).map(|number| core.registers.get(&number).copied());
    let registers = general.chain([Some(core.pc), core.xpsr]);
    for (word, value) in status[FIRST_REGISTER_WORD..].iter_mut().zip(registers) {
        *word = value.unwrap_or(0) as u32;
    }
    let notes = [
        note(b"CORE\0", elf::NT_PRSTATUS, &bytes_of(&status)),
        note(b"GDB\0", NT_GDB_TDESC, format!("{description}\0").as_bytes()),
    ]
    .concat();
    let memory = core.memory.iter().map(|(address, bytes)| (elf::PT_LOAD, *address as u32, bytes));
    let segments = Vec::from_iter([(elf::PT_NOTE, 0, &notes)].into_iter().chain(memory));

    let count = segments.len() as u16;
    let mut file =
        [&elf::ELFMAG[..], &[elf::ELFCLASS32, elf::ELFDATA2LSB, elf::EV_CURRENT]].concat();
    file.resize(size_of::<elf::Ident>(), 0);
    file.extend([elf::ET_CORE, elf::EM_ARM].into_iter().flat_map(u16::to_le_bytes));
    file.extend(bytes_of(&[elf::EV_CURRENT.into(), 0, HEADER_BYTES.into(), 0, 0]));
    let sizes = [HEADER_BYTES, PROGRAM_HEADER_BYTES, count, 0, 0, 0];
    file.extend(sizes.into_iter().flat_map(u16::to_le_bytes));
    let mut offset = u32::from(HEADER_BYTES + count * PROGRAM_HEADER_BYTES);
    for &(kind, address, bytes) in &segments {
        let (size, flags) = (bytes.len() as u32, elf::PF_R | elf::PF_W);
        file.extend(bytes_of(&[kind, offset, address, address, size, size, flags, 4]));
        offset += size;
    }
    file.extend(segments.iter().flat_map(|(_, _, bytes)| bytes.iter()));
    file
}
