//! Finding counters and checksums in frames that a hidden declaration has protected.

use rigd_bus::wave::random;
use rigd_signals::Message;
use rigd_signals::protect::{Inferred, Protection, infer};

use crate::{message, protection};

const FIRST: [&str; 3] = ["C 0|8", "N 8|4", "V 32|32"];
const LAST: [&str; 3] = ["C 56|8", "N 0|4", "V 8|32"];

/// With `seed`, the signal `V` is noise.
fn frames(message: &Message, hidden: &Protection, seed: Option<u64>) -> Vec<Vec<u8>> {
    let mut counter = 0;
    let frame = |index| {
        let mut data = vec![0; message.len];
        message.signals[2].write_bits(&mut data, seed.map_or(0, |seed| random(seed, index)));
        hidden.apply(&mut data, counter);
        counter = hidden.counter_after(counter);
        data
    };
    (0..300).map(frame).collect()
}

fn inferred(message: &Message, frames: &[Vec<u8>]) -> Inferred {
    infer(message, &Vec::from_iter(frames.iter().map(Vec::as_slice)))
}

#[test]
fn what_is_inferred_protects_other_values_as_the_hidden_declaration_does() {
    let ids = format!("algorithm = 'e2e_p02'; data_ids = {:?}", Vec::from_iter(101..117));
    for (len, signals, keys) in [
        (8, LAST, "algorithm = 'toyota'"),
        (8, LAST, "algorithm = 'chrysler'; counter_max = 9"),
        (8, LAST, "expression = '0x33 - sum(data)'"),
        (8, LAST, "crc = { poly = 7, init = 0x42 }"),
        (8, ["C 56|4", "N 60|2", "V 0|32"], "algorithm = 'honda'"),
        (8, FIRST, "algorithm = 'subaru'"),
        (8, FIRST, "algorithm = 'vw'; data_id = 0xda"),
        (8, FIRST, "algorithm = 'e2e_p01'; data_id = 0x1234"),
        (8, FIRST, "algorithm = 'e2e_p11'; data_id = 0x321; data_id_mode = 'nibble'"),
        (8, FIRST, &ids),
        (8, ["C 0|16", "N 16|8", "V 32|32"], "algorithm = 'e2e_p05'; data_id = 0x1234"),
        (16, ["C 0|16", "N 16|8", "V 32|32"], "algorithm = 'hyundai'"),
    ] {
        let message = message(len, &signals);
        let hidden = protection(&message, &format!("counter = 'N'; checksum = 'C'; {keys}"));
        let config = inferred(&message, &frames(&message, &hidden, Some(1))).config.unwrap();
        let found = Protection::new(&config, &message).unwrap();
        let is_alike = frames(&message, &found, Some(2)) == frames(&message, &hidden, Some(2));
        assert!(is_alike, "{keys} was taken for {config:?}");
    }
}

#[test]
fn no_checksum_is_guessed() {
    let message = message(8, &["Checksum 0|8", "N 8|4", "V 32|32"]);
    let under = |keys: &str, seed| {
        let keys = format!("counter = 'N'; checksum = 'Checksum'; {keys}");
        frames(&message, &protection(&message, &keys), seed)
    };
    let mut one_is_wrong = under("algorithm = 'crc8_h2f'", Some(1));
    one_is_wrong[150][0] ^= 1;
    let ids = Vec::from_iter((0..16).map(|index| random(3, index) as u8));
    for (frames, doubt) in [
        (one_is_wrong, "no checksum"),
        (under("expression = 'V * 77 >> 9'", Some(1)), "no checksum"),
        // Sixteen data ids can explain any sixteen frames.
        (under(&format!("algorithm = 'e2e_p02'; data_ids = {ids:?}"), None), "by 16 different"),
        // With only the counter changing, this is its XOR too.
        (under("algorithm = 'sum'", None), "several"),
    ] {
        let Inferred { config, doubt: found } = inferred(&message, &frames);
        let config = config.unwrap();
        assert_eq!((config.counter.as_deref(), config.checksum), (Some("N"), None));
        assert!(found.as_ref().is_some_and(|found| found.contains(doubt)), "{found:?}");
    }
}

#[test]
fn a_signal_that_mirrors_another_is_no_checksum() {
    let frames = Vec::from_iter((0..300).map(|index| vec![random(1, index) as u8; 2]));
    assert_eq!(inferred(&message(2, &["Left 0|8", "Right 8|8"]), &frames).config, None);
}
