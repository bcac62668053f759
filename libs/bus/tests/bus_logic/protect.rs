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

/// The frames for profiles 4, 6, 7 and 11 are those that autosar-e2e makes. That for profile 22 is
/// from the tests of a Rust implementation, with the data ids 1 to 16.
#[test]
fn the_headers_of_the_later_profiles_need_no_signals() {
    let ids = format!("data_ids = {:?}", Vec::from_iter(1..=16));
    for (profile, keys, offset, counter, expected) in [
        (4, "data_id = 0x0a0b0c0d", 0, 0, "001000000a0b0c0d862b055600000000"),
        (6, "data_id = 0x1234", 0, 0, "b155000800000000"),
        (7, "data_id = 0x0a0b0c0d", 0, 0, "1fb2e737fcedbcd900000018000000000a0b0c0d00000000"),
        (11, "data_id = 0x123", 0, 1, "9101000000000000"),
        (11, "data_id = 0x123; data_id_mode = 'nibble'", 64, 0, "00000000000000007d10000000000000"),
        (22, &ids, 0, 1, "1b01000000000000"),
        (22, &ids, 64, 1, "00000000000000001401000000000000"),
    ] {
        let len = expected.len() / 2;
        let keys = format!("algorithm = 'e2e_p{profile:02}'; offset = {offset}; {keys}");
        let scheme = protection(&message(len, &[]), &keys);
        assert_eq!(hex::encode(protected(&scheme, vec![0; len], counter)), expected, "{keys}");
    }
}

#[test]
fn a_frame_with_another_data_id_in_its_header_is_wrong() {
    let message = message(16, &["Id 32|32", "Value 96|8"]);
    let scheme =
        |id| protection(&message, &format!("algorithm = 'e2e_p04'; offset = 0; data_id = {id}"));
    let wrong = scheme(1).verify(&protected(&scheme(2), vec![0; 16], 0)).unwrap_err();
    assert_eq!(wrong.to_string(), "the data id is 0x2, and should be 0x1");
    assert_eq!([0, 1].map(|signal| scheme(1).fills(signal)), [true, false]);
}

#[test]
fn a_crc_of_any_width_gives_the_check_value_of_its_catalogue() {
    macro_rules! check {
        ($($name:ident),+) => {$({
            let crc::Algorithm { width, poly, init, xorout, refin, check, .. } = crc::$name;
            let message = message(16, &[&format!("C 72|{width}")]);
            let crc = format!("poly = {poly}, init = {init}, xor_out = {xorout}, reflect = {refin}");
            let scheme = protection(&message, &format!("checksum = 'C'; bytes = [0, 8]; crc = {{ {crc} }}"));
            let data = protected(&scheme, b"123456789.......".to_vec(), 0);
            assert_eq!(message.signals[0].read_bits(&data), Some(check.into()), "{crc}");
        })+};
    }
    check!(CRC_4_INTERLAKEN, CRC_5_USB, CRC_8_MAXIM_DOW, CRC_15_CAN, CRC_16_RIELLO, CRC_32_ISCSI);
}

#[test]
fn an_expression_has_the_frame_and_its_id_as_inputs() {
    let message = message(4, &["N 0|4", "C 4|12", "Speed 16|16"]);
    for (expression, expected) in [
        ("sum(data)", 3 + 0x34 + 0x12),
        ("xor(data[2..], 0x100)", 0x34 ^ 0x12 ^ 1),
        ("nibbles(data[..3], id)", 3 + 7 + 1),
        ("data[0] + data[length - 1] * 2", 3 + 0x24),
        ("Speed >> 8 | counter << 8", 0x312),
        ("-1 % 5 + 7 / 0 + (6 & 3 == 2)", 5),
        ("~length", 0xffb),
    ] {
        let scheme = protection(&message, &format!("{BOTH}; expression = '{expression}'"));
        let data = protected(&scheme, vec![0xff, 0xff, 0x34, 0x12], 3);
        assert_eq!(message.signals[1].read_bits(&data), Some(expected), "{expression}");
    }
    let deep = format!("checksum = 'C'; expression = '{}1'", "-".repeat(200));
    assert!(Protection::new(&config(&deep), &message).unwrap_err().1.contains("levels"));
}

#[test]
fn a_declaration_that_cannot_work_names_its_key() {
    let message = message(8, &["C 0|8", "N 8|4", "Odd 12|8", "Inside 0|4"]);
    for (keys, key) in [
        ("", "counter"),
        ("counter = 'Nn'", "counter"),
        ("counter = 'N'; counter_max = 16", "counter_max"),
        ("checksum = 'C'", "algorithm"),
        ("checksum = 'N'; algorithm = 'crc8_h2f'", "checksum"),
        ("checksum = 'Odd'; algorithm = 'e2e_p01'; data_id = 1", "checksum"),
        ("algorithm = 'toyota'", "checksum"),
        ("checksum = '?'; algorithm = 'toyota'", "checksum"),
        ("checksum = 'C'; algorithm = 'sum'; expression = '1'", "algorithm"),
        ("checksum = 'C'; expression = 'crc(data)'", "crc"),
        ("checksum = 'C'; crc.poly = 0x11d", "crc"),
        ("checksum = 'C'; expression = 'sum(data'", "expression"),
        ("checksum = 'C'; expression = 'sum(data) 1'", "expression"),
        ("checksum = 'C'; expression = 'sum(date)'", "expression"),
        ("checksum = 'C'; expression = 'counter'", "expression"),
        ("checksum = 'C'; expression = 'data[8]'", "checksum"),
        ("checksum = 'C'; expression = 'C + 1'", "checksum"),
        ("checksum = 'C'; expression = 'data_id'", "data_id"),
        ("checksum = 'C'; algorithm = 'sum'; bytes = [2, 8]", "bytes"),
        ("offset = 0; algorithm = 'e2e_p04'; data_id = 1", "offset"),
        ("offset = 4294967288; algorithm = 'e2e_p07'; data_id = 1", "offset"),
        ("offset = 0; algorithm = 'e2e_p06'; data_id = 0x10000", "data_id"),
        ("checksum = 'C'; counter = 'Inside'; algorithm = 'xor'", "counter"),
        ("checksum = 'C'; algorithm = 'xor'; data_id = 1", "data_id"),
        ("checksum = 'C'; counter = 'Odd'; algorithm = 'e2e_p01'; data_id = 1", "counter"),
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

#[test]
fn a_counter_wraps_at_the_maximum_of_the_dbc_unless_that_is_a_careless_one() {
    for (maximum, last) in [(14.0, 14), (2.0, 2), (1.0, 15), (255.0, 15)] {
        let mut message = message(1, &["N 0|4"]);
        message.signals[0].range = Some(0.0..=maximum);
        let protection = protection(&message, "counter = 'N'");
        assert_eq!([last - 1, last].map(|count| protection.counter_after(count)), [last, 0]);
    }
}
