use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{Config, RngSeed};
use rigd_firmware::program::Program;
use rigd_firmware::{Format, Image, hex};

use crate::contents;
use crate::program::{DEBUGGEE, faulted};
use crate::variables::Board;

fn seeded() -> Config {
    Config {
        cases: 2000,
        rng_seed: RngSeed::Fixed(5),
        failure_persistence: None,
        ..Config::default()
    }
}

/// Extremes are what turn a length or an offset into an overflow.
fn damage() -> impl Strategy<Value = Vec<(Index, u8)>> {
    vec((any::<Index>(), prop_oneof![any::<u8>(), Just(0), Just(0xff), b'0'..=b'9']), 1..8)
}

fn check_mangled(mut bytes: Vec<u8>, format: Format, damage: Vec<(Index, u8)>) {
    for (place, byte) in damage {
        *place.get_mut(&mut bytes) = byte;
    }
    let Ok(image) = Image::parse(&bytes, format, None) else { return };
    assert!((1..=bytes.len() as u64).contains(&image.size()));
    assert!(image.segments.windows(2).all(|pair| pair[0].range().end < pair[1].address));
    assert!(image.check_fits(&[], &[]).is_err());
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_mangled_elf_is_refused_or_loads_no_more_than_it_holds(damage in damage()) {
        check_mangled(crate::elf::application(), Format::Elf, damage);
    }

    #[test]
    fn a_mangled_hex_is_refused_or_loads_no_more_than_it_holds(damage in damage()) {
        check_mangled(crate::hex::TWO_PARTS.into(), Format::Hex, damage);
    }

    #[test]
    fn mangled_debug_information_gives_wrong_answers_at_worst(damage in damage()) {
        let core = faulted(&Program::parse(DEBUGGEE).unwrap());
        let mut bytes = DEBUGGEE.to_vec();
        for (place, byte) in damage {
            *place.get_mut(&mut bytes) = byte;
        }
        if let Ok(program) = Program::parse(&bytes) {
            let _ = program.addresses_of_line("debuggee.c", 30);
            let _ = program.same_line(core.pc);
            prop_assert!((1..100).contains(&program.backtrace(core).frames.len()));
        }
    }

    #[test]
    fn mangled_types_give_wrong_values_at_worst(damage in damage()) {
        for (firmware, path) in [("c-gcc-5", "cfg"), ("rust-5", "SETTINGS"), ("cpp-gcc-4", "pump")] {
            let mut board = Board::with(firmware);
            damage.iter().for_each(|(place, byte)| *place.get_mut(&mut board.elf) = *byte);
            prop_assert!(!board.try_read(path).is_ok_and(|read| read.bytes.len() > 4096));
        }
    }

    #[test]
    fn written_hex_reads_back(address in 0x2000_ff00..0x2001_0010_u64, data in vec(any::<u8>(), 1..300)) {
        let text = hex::write(address, &data).unwrap();
        let image = Image::parse(text.as_bytes(), Format::of(text.as_bytes()), None).unwrap();
        prop_assert_eq!(contents(&image), [(address, &data[..])]);
    }
}
