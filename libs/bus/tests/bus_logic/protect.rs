//! The vectors are those of AUTOSAR's CRC library and E2E profiles, as the Python package
//! autosar-e2e publishes them: github.com/zariiii9003/autosar-e2e, in the `test/` file that each
//! test names.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rigd_signals::protect::{ChecksumError, Protection};

use crate::{config, message, protection};

const BOTH: &str = "counter = 'N'; checksum = 'C'";

fn protected(protection: &Protection, mut data: Vec<u8>, counter: u64) -> Vec<u8> {
    protection.apply(&mut data, counter);
    assert_eq!(protection.verify(&data), Ok(()));
    data
}

/// From `test_crc.py`; the last is the check value of the `crc` crate's catalogue.
#[test]
fn the_plain_crcs_match_the_published_vectors() {
    let vectors: [(&[u8], u8, u8); 8] = [
        (&[0x00, 0x00, 0x00, 0x00], 0x59, 0x12),
        (&[0xf2, 0x01, 0x83], 0x37, 0xc2),
        (&[0x0f, 0xaa, 0x00, 0x55], 0x79, 0xc6),
        (&[0x00, 0xff, 0x55, 0x11], 0xb8, 0x77),
        (&[0x33, 0x22, 0x55, 0xaa, 0xbb, 0xcc, 0xdd, 0xee, 0xff], 0xcb, 0x11),
        (&[0x92, 0x6b, 0x55], 0x8c, 0x33),
        (&[0xff, 0xff, 0xff, 0xff], 0x74, 0x6c),
        (b"123456789", 0x4b, 0xdf),
    ];
    for (data, j1850, h2f) in vectors {
        for (algorithm, expected) in [("crc8_sae_j1850", j1850), ("crc8_h2f", h2f)] {
            for place in 0..=data.len() {
                let message = message(data.len() + 1, &[&format!("C {}|8", 8 * place)]);
                let scheme =
                    protection(&message, &format!("checksum = 'C'; algorithm = '{algorithm}'"));
                let frame = [&data[..place], &[0xaa], &data[place..]].concat();
                assert_eq!(protected(&scheme, frame, 0)[place], expected, "{algorithm} {data:x?}");
            }
        }
    }
}

#[test]
fn xor_and_sum_cover_every_other_byte() {
    for (algorithm, expected) in [("xor", 0xf0 ^ 0x33 ^ 0x81), ("sum", 0xa4)] {
        let keys = format!("checksum = 'C'; algorithm = '{algorithm}'");
        let scheme = protection(&message(4, &["C 8|8"]), &keys);
        assert_eq!(
            protected(&scheme, vec![0xf0, 0x55, 0x33, 0x81], 0),
            [0xf0, expected, 0x33, 0x81]
        );
    }
}

/// From `test_p01.py`.
#[test]
fn profile_1_matches_the_published_vectors() {
    for (mode, starts) in [
        ("both", [[0xcc, 0x00], [0x91, 0x01]]),
        ("alt", [[0xce, 0x00], [0x02, 0x01]]),
        ("low", [[0xce, 0x00], [0x93, 0x01]]),
        ("nibble", [[0x2a, 0x10], [0x77, 0x11]]),
    ] {
        let keys =
            format!("{BOTH}; algorithm = 'e2e_p01'; data_id = 0x123; data_id_mode = '{mode}'");
        let scheme = protection(&message(8, &["C 0|8", "N 8|4"]), &keys);
        for (counter, start) in (0..).zip(starts) {
            assert_eq!(
                protected(&scheme, vec![0; 8], counter),
                [&start[..], &[0; 6]].concat(),
                "{mode}"
            );
        }
        assert_eq!([13, 14].map(|counter| scheme.counter_after(counter)), [14, 0]);
    }
}

/// From `test_p02.py`.
#[test]
fn profile_2_matches_the_published_vectors() {
    let keys = format!("{BOTH}; algorithm = 'e2e_p02'; data_ids = {:?}", Vec::from_iter(1..=16));
    let scheme = protection(&message(8, &["C 0|8", "N 8|4"]), &keys);
    let found = Vec::from_iter((0..16).map(|counter| protected(&scheme, vec![0; 8], counter)[0]));
    assert_eq!(found, *b"\x0e\x1b\x98\x31\x0d\x18\x9b\x65\x08\x1d\x9e\x37\x0b\x1e\x9d\xcd");
    assert_eq!([14, 15].map(|counter| scheme.counter_after(counter)), [15, 0]);
}

/// From `test_p05.py`.
#[test]
fn profile_5_matches_the_published_vectors() {
    let keys = format!("{BOTH}; algorithm = 'e2e_p05'; data_id = 0x1234");
    let short = protection(&message(8, &["C 0|16", "N 16|8"]), &keys);
    assert_eq!(protected(&short, vec![0; 8], 0), [0x1c, 0xca, 0, 0, 0, 0, 0, 0]);
    assert_eq!(protected(&short, vec![0; 8], 1), [0xcf, 0x8d, 1, 0, 0, 0, 0, 0]);
    let long = protection(&message(16, &["C 64|16", "N 80|8"]), &keys);
    assert_eq!(protected(&long, vec![0; 16], 0)[8..11], [0x28, 0x91, 0]);
    assert_eq!(protected(&long, vec![0; 16], 1)[8..11], [0xfb, 0xd6, 1]);
    assert_eq!(long.verify(&[0; 10]), Err(ChecksumError::TooShort));
}

#[test]
fn a_declaration_that_cannot_work_names_its_key() {
    let message = message(8, &["C 0|8", "N 8|4", "Odd 12|8", "Inside 0|4"]);
    for (keys, key) in [
        ("", "counter"),
        ("counter = 'Nn'", "counter"),
        ("counter = 'N'; counter_max = 16", "counter_max"),
        ("checksum = 'C'", "algorithm"),
        ("checksum = 'Odd'; algorithm = 'xor'", "checksum"),
        ("checksum = 'C'; counter = 'Inside'; algorithm = 'xor'", "counter"),
        ("checksum = 'C'; algorithm = 'xor'; data_id = 1", "data_id"),
        ("checksum = 'C'; algorithm = 'e2e_p01'; data_id = 1", "counter"),
        ("checksum = 'C'; counter = 'N'; algorithm = 'e2e_p02'; data_ids = [1]", "data_ids"),
        ("checksum = 'C'; counter = 'N'; algorithm = 'e2e_p05'; data_id = 1", "checksum"),
    ] {
        assert_eq!(Protection::new(&config(keys), &message).unwrap_err().0, key, "{keys}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(6),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_flipped_bit_is_found(
        data in prop::collection::vec(any::<u8>(), 8),
        bit in 0..64_usize,
        algorithm in prop::sample::select(vec![
            "'xor'", "'sum'", "'crc8_sae_j1850'", "'crc8_h2f'", "'e2e_p01'; data_id = 7",
            "'e2e_p01'; data_id = 0x321; data_id_mode = 'nibble'",
        ]),
    ) {
        let scheme = protection(&message(8, &["C 0|8", "N 8|4"]), &format!("{BOTH}; algorithm = {algorithm}"));
        let mut data = protected(&scheme, data, 3);
        data[bit / 8] ^= 1 << (bit % 8);
        prop_assert!(scheme.verify(&data).is_err());
    }
}
