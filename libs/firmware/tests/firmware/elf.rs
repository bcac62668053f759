use rigd_firmware::{Architecture, Format, Image, Problem};

use crate::contents;

const HEADERS: u32 = 52 + 2 * 32;

/// An application at 0x4000, as a linker lays it out when there is room below: its first segment
/// begins with the ELF's headers. Its `.data` runs in RAM and is stored at 0x5000.
pub fn application() -> Vec<u8> {
    let names = b"\0.text\0.data\0.bss\0.shstrtab\0";
    let (text, data, strings) = (HEADERS, HEADERS + 8, HEADERS + 12);
    let table = strings + names.len() as u32;
    let words = |words: &[u32]| words.iter().flat_map(|word| word.to_le_bytes()).collect();
    let halves = |halves: &[u16]| halves.iter().flat_map(|half| half.to_le_bytes()).collect();
    let parts: [Vec<u8>; _] = [
        b"\x7fELF\x01\x01\x01\0\0\0\0\0\0\0\0\0".to_vec(),
        halves(&[2, 40]),
        words(&[1, 0x4001, 52, table, 0]),
        halves(&[52, 32, 2, 40, 5, 4]),
        words(&[1, 0, 0x4000 - HEADERS, 0x4000 - HEADERS, data, data, 5, 4]),
        words(&[1, data, 0x2000_0000, 0x5000, 4, 0x104, 6, 4]),
        b"codecodedata".to_vec(),
        names.to_vec(),
        words(&[0; 10]),
        words(&[1, 1, 6, 0x4000, text, 8, 0, 0, 4, 0]),
        words(&[7, 1, 3, 0x2000_0000, data, 4, 0, 0, 4, 0]),
        words(&[13, 8, 3, 0x2000_0004, strings, 0x100, 0, 0, 4, 0]),
        words(&[18, 3, 0, 0, strings, names.len() as u32, 0, 0, 1, 0]),
    ];
    parts.concat()
}

fn parse(bytes: &[u8]) -> Result<Image, Problem> {
    Image::parse(bytes, Format::Elf, None)
}

#[test]
fn only_section_contents_are_loaded_and_at_their_load_addresses() {
    let image = parse(&application()).unwrap();
    assert_eq!(contents(&image), [(0x4000, &b"codecode"[..]), (0x5000, b"data")]);
    assert_eq!(image.architecture, Some(Architecture::Arm));
}

#[test]
fn an_elf_that_is_cut_anywhere_is_refused() {
    let whole = application();
    for length in 4..whole.len() {
        assert!(matches!(parse(&whole[..length]), Err(Problem::DamagedElf(_))), "{length}");
    }
    assert_eq!(parse(b"\x7fEL"), Err(Problem::NotElf));
}

#[test]
fn an_object_file_and_an_elf_without_sections_are_named_as_such() {
    let mut object = application();
    object[16] = 1;
    assert_eq!(parse(&object), Err(Problem::NotLinked));
    let mut stripped = application();
    stripped[32..36].fill(0);
    assert_eq!(parse(&stripped), Err(Problem::NoSections));
}

#[test]
fn an_elf_for_another_processor_is_refused() {
    let mut bytes = application();
    assert_eq!(parse(&bytes).unwrap().check_architecture(Architecture::Arm), Ok(()));
    bytes[18] = 243;
    let problem = parse(&bytes).unwrap().check_architecture(Architecture::Arm).unwrap_err();
    assert_eq!(problem.to_string(), "it was built for riscv, and the chip is arm");
}
