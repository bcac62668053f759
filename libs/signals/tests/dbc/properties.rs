use std::path::Path;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use rigd_signals::{Database, SignalValue, Value};

use crate::{BODY, clean};

const PIECES: &[&str] = &[
    "",
    "\"",
    "\\",
    "\\\"",
    "\n",
    ";",
    ":",
    "//",
    ".",
    "-",
    "é",
    "\0",
    " M ",
    " m1 ",
    " m ",
    "0",
    "1",
    "64",
    "511",
    "4294967295",
    "18446744073709551615",
    "1e308",
    "BO_ ",
    "SG_ ",
    "\nVAL_ 256 ",
    "\nSG_MUL_VAL_ 257 Page Sub 0-9;",
    "\nSIG_VALTYPE_ 257 Page 1;",
];

/// The positions of a signal's bits, least significant first, found one bit at a time.
fn positions(start: usize, bits: usize, big_endian: bool) -> Vec<usize> {
    if !big_endian {
        return (start..start + bits).collect();
    }
    let next = |&bit: &usize| Some(if bit % 8 == 0 { bit + 15 } else { bit - 1 });
    let mut positions: Vec<_> = std::iter::successors(Some(start), next).take(bits).collect();
    positions.reverse();
    positions
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 2000,
        rng_seed: RngSeed::Fixed(1939),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_value_decodes_as_its_bits_say_and_encodes_back_to_them(
        start in 0..448_usize,
        bits in 1..=64_usize,
        (big_endian, signed) in any::<(bool, bool)>(),
        factor in select(&[1.0, -3.0, 0.1, 0.025, -0.125, 1.0 / 3.0][..]),
        offset in select(&[0.0, -40.0, 273.15][..]),
        data in vec(any::<u8>(), 64),
    ) {
        // A double cannot tell the steps of a wider signal apart.
        let bits = if factor == 1.0 && offset == 0.0 { bits } else { bits.min(44) };
        let (order, sign) = (u8::from(!big_endian), if signed { '-' } else { '+' });
        let layout = format!("{start}|{bits}@{order}{sign} ({factor},{offset}) [0|0]");
        let database = clean(format!("BO_ 1 M: 64 N\nSG_ S : {layout} \"\" N"));
        let message = &database.messages()[0];

        let (mut raw, mut own_bits) = (0_i128, [0; 64]);
        for (place, bit) in positions(start, bits, big_endian).into_iter().enumerate() {
            let set = data[bit / 8] >> (bit % 8) & 1;
            own_bits[bit / 8] |= set << (bit % 8);
            raw += (i128::from(set) << place) * if signed && place == bits - 1 { -1 } else { 1 };
        }
        let value = message.decode_signal(0, &data).unwrap();
        if let Value::Float(value) = value {
            prop_assert!((value - (raw as f64 * factor + offset)).abs() < factor.abs() / 50.0);
        } else {
            prop_assert_eq!(value.to_string(), (raw * factor as i128 + offset as i128).to_string());
        }
        let frame = message.encode(&[(0, SignalValue::Number(value))]).unwrap();
        prop_assert_eq!(frame.data(), own_bits);
    }

    #[test]
    fn what_was_encoded_decodes_to_the_same(which in any::<Index>(), data in vec(any::<u8>(), 12)) {
        let database = clean(BODY.replace("[-40|80]", "[0|0]").replace("[0|2]", "[0|0]"));
        let message = which.get(database.messages());
        let settings_of = |data: &[u8]| {
            let mut settings = Vec::new();
            message.decode(data, |index, value| settings.push((index, SignalValue::Number(value))));
            settings
        };
        let settings = settings_of(&data);
        match message.encode(&settings) {
            Ok(frame) => prop_assert_eq!(settings_of(frame.data()), settings),
            Err(error) => prop_assert!(["NaN", "inf"].iter().any(|word| error.to_string().contains(word))),
        }
    }

    #[test]
    fn a_mangled_file_never_panics_or_grows(
        edits in vec((any::<Index>(), 0..6_usize, select(PIECES)), 1..40),
        data in vec(any::<u8>(), 0..70),
    ) {
        let mut bytes = BODY.as_bytes().to_vec();
        for (place, removed, piece) in edits {
            let at = place.index(bytes.len());
            bytes.splice(at..bytes.len().min(at + removed), piece.bytes());
        }
        if let Ok((database, warnings)) = Database::parse(&bytes, Path::new("a.dbc")) {
            let lines = bytes.split(|&byte| byte == b'\n').count();
            prop_assert!(warnings.iter().all(|warning| (1..=lines).contains(&warning.line)));
            let size = format!("{database:?}").len();
            prop_assert!(size < 20 * bytes.len());
            for message in database.messages() {
                message.decode(&data, |index, value| {
                    message.signals[index].label(&data);
                    let _ = message.encode(&[(index, SignalValue::Number(value))]);
                });
            }
        }
    }
}

/// Each would take hours if the work grew with the square of the size.
#[test]
fn long_runs_of_one_flaw_come_to_an_end() {
    for piece in [
        "\"",
        "\\\"",
        "CM_ \"\\\"\n",
        "CM_ \\\"\n",
        "x;",
        "CM_ x;",
        "BO_ ",
        "SG_ \"\n",
        "// \"\n",
        "(",
    ] {
        let text = format!("BO_ 1 A: 8 N\n{}", piece.repeat((1 << 19) / piece.len()));
        assert_eq!(crate::load(text).0.messages().len(), 1);
    }
}
