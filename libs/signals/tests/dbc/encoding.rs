use rigd_signals::{Message, SignalValue};

use crate::{body, clean, with_signal};

/// The data in hex, or the refusal.
fn encoded(message: &Message, settings: &str) -> String {
    let setting = |setting| {
        let (name, text) = str::split_once(setting, '=').unwrap();
        (
            message.signals.iter().position(|signal| signal.name == name).unwrap(),
            SignalValue::Text(text.to_owned()),
        )
    };
    let settings: Vec<_> = settings.split_terminator(',').map(setting).collect();
    message
        .encode(&settings)
        .map_or_else(|error| error.to_string(), |frame| hex::encode(frame.data()))
}

#[test]
fn values_are_rounded_to_the_nearest_step() {
    for (layout, value, data) in [
        ("7|16@0+ (0.025,0) [0|0]", "52.8", "0840"),
        ("7|16@0+ (0.025,0) [0|0]", "52.79", "0840"),
        ("7|16@0- (10,0) [0|0]", "-26", "fffd"),
        ("7|16@0- (-10,0) [0|0]", "-24", "0002"),
        ("7|16@0+ (1,0) [0|0]", "2.6", "0003"),
        ("7|16@0+ (0,5) [0|0]", "5", "0000"),
        ("0|64@1+ (1,0) [0|0]", "18446744073709551614", "feffffffffffffff"),
    ] {
        assert_eq!(encoded(&with_signal(layout), &format!("S={value}")), format!("{data:0<16}"));
    }
}

#[test]
fn the_declared_range_has_half_a_step_of_slack() {
    let rounded_limit = with_signal("0|8@1+ (0.392157,0) [0|100]");
    assert!(encoded(&rounded_limit, "S=100.000035").starts_with("ff"));
    let climate = body("Climate");
    assert!(encoded(&climate, "Inside=80").starts_with("f0"));
    assert!(encoded(&climate, "Inside=80.2").starts_with("f0"));
    assert_eq!(
        encoded(&climate, "Inside=80.25"),
        "Inside cannot be 80.25: its range is -40 to 80 °C"
    );
}

#[test]
fn what_the_bits_cannot_hold_is_refused_with_their_range() {
    for (layout, value, range) in [
        ("0|8@1- (1,0) [0|0]", "128", "-128 to 127"),
        ("0|8@1+ (1,0) [0|1000]", "256", "0 to 255"),
        ("0|8@1+ (-0.5,0) [0|0]", "1", "-127.5 to 0"),
        ("0|8@1+ (1,0) [0|0]", "1e300", "0 to 255"),
        ("0|64@1+ (1,0) [0|0]", "18446744073709551616", "0 to 18446744073709551615"),
    ] {
        let refusal = encoded(&with_signal(layout), &format!("S={value}"));
        assert!(refusal.ends_with(&format!("its range is {range}")), "{refusal}");
    }
    assert!(encoded(&body("Floats"), "Single=1e39").contains("its range is"));
    assert!(encoded(&body("Floats"), "Double=NaN").contains("neither a number nor a label"));
}

#[test]
fn labels_and_start_values_fill_the_frame() {
    let climate = body("Climate");
    assert_eq!(encoded(&climate, ""), "7800fe00");
    assert_eq!(encoded(&climate, "Fan=high,Trim=Minus one"), "7802ff00");
    assert_eq!(encoded(&climate, "Fan=Not available"), "7807fe00");
    assert!(encoded(&climate, "Fan=Reserved").contains("several values"));
    assert_eq!(encoded(&body("Floats"), "Single=4,Double=-2.5"), "3fc0000000000000000004c0");
}

#[test]
fn multiplexers_follow_from_the_signals_given() {
    let pages = body("Pages");
    assert_eq!(encoded(&pages, "Wide=3,Deep=513"), "12010203");
    assert_eq!(encoded(&pages, "Page=4,Wide=3"), "04000003");
    assert!(encoded(&pages, "Page=1,Low=1").starts_with("Low is not in the frame when Page is 1"));
    assert!(encoded(&pages, "Low=1,Deep=1").contains("is not in the frame"));
}

#[test]
fn overlapping_signals_can_be_set_singly_but_not_against_each_other() {
    let text =
        "BO_ 1 M: 1 N\nSG_ Byte : 0|8@1+ (1,0) [0|0] \"\"\nSG_ Bit : 0|1@1+ (1,0) [0|0] \"\"";
    let database = clean(text);
    assert_eq!(encoded(&database.messages()[0], "Byte=255"), "ff");
    assert!(encoded(&database.messages()[0], "Byte=255,Bit=0").contains("shares its bits"));
}

#[test]
fn an_fd_frame_is_padded_to_a_length_that_exists() {
    let database = clean("BO_ 1 A: 11 N\nBO_ 2 B: 33 N\nBO_ 3 C: 65 N");
    let [a, b, c] = [0, 1, 2].map(|index| encoded(&database.messages()[index], ""));
    assert_eq!((a.len(), b.len()), (2 * 12, 2 * 48));
    assert_eq!(c, "C has 65 bytes, and one frame holds at most 64");
}
