use std::time::Duration;

use rigd_frames::{CanFrame, CanId, FrameFormat};
use rigd_signals::{Database, Value};

use crate::{body, clean, decoded, with_signal};

#[test]
fn integers_are_exact_in_all_64_bits() {
    for (layout, data, expected) in [
        ("0|64@1+ (1,0)", "ffffffffffffffff", "S=18446744073709551615"),
        ("7|64@0- (1,0)", "8000000000000001", "S=-9223372036854775807"),
        ("0|64@1+ (1.0,-1)", "ffffffffffffffff", "S=18446744073709551614"),
        ("0|64@1+ (1,-1)", "0000000000000000", "S=-1"),
        ("0|60@1+ (3,1)", "ffffffffffffffff", "S=3458764513820540926"),
        ("0|8@1+ (-1,255)", "0100000000000000", "S=254"),
    ] {
        assert_eq!(decoded(&with_signal(&format!("{layout} [0|0]")), data), expected, "{layout}");
    }
}

#[test]
fn decimal_steps_give_decimal_values() {
    assert_eq!(decoded(&with_signal("0|8@1+ (0.1,0) [0|0]"), "03"), "S=0.3");
    assert_eq!(decoded(&with_signal("0|16@1+ (0.01,-273.15) [0|0]"), "b46a"), "S=0.01");
}

#[test]
fn floats_are_scaled_and_a_nan_is_null_in_json() {
    let floats = body("Floats");
    assert_eq!(decoded(&floats, "3fc0000000000000000004c0"), "Single=4 Double=-2.5");
    let nan = floats.decode_signal(0, &[0xff; 4]).unwrap();
    assert_eq!(serde_json::to_string(&nan).unwrap(), "null");
    assert_eq!(floats.format, FrameFormat::Fd { brs: false, esi: false });
}

#[test]
fn nested_multiplexers_and_ranges_select_signals() {
    let pages = body("Pages");
    assert_eq!(decoded(&pages, "10010203"), "Page=0 Low=1 Wide=3");
    assert_eq!(decoded(&pages, "11010203"), "Page=1");
    assert_eq!(decoded(&pages, "12010203"), "Page=2 Sub=1 Deep=513 Wide=3");
    assert_eq!(decoded(&pages, "02010203"), "Page=2 Sub=0 Wide=3");
    assert_eq!(decoded(&pages, "15010203"), "Page=5 Wide=3");
}

#[test]
fn a_signal_whose_multiplexer_is_cut_off_is_absent() {
    let text =
        "BO_ 1 M: 2 N\nSG_ A m0 : 0|8@1+ (1,0) [0|0] \"\"\nSG_ P m : 8|8@1+ (1,0) [0|0] \"\"";
    let database = clean(text);
    assert_eq!(decoded(&database.messages()[0], "0700"), "A=7 P=0");
    assert_eq!(decoded(&database.messages()[0], "07"), "");
}

#[test]
fn attributes_labels_and_comments_reach_their_signals() {
    let climate = body("Climate");
    let [inside, fan, trim, long] = &climate.signals[..] else { panic!("{climate:?}") };
    assert_eq!(long.name, "ANameOfMoreThanThirtyTwoCharacters");
    assert_eq!(
        [inside, trim].map(|signal| signal.start_value()),
        [Value::Float(20.0), Value::Signed(-2)]
    );
    assert_eq!(inside.unit, "°C");
    assert!(inside.comment.starts_with("Behind the \"mirror\";\nBO_ 5"));
    assert_eq!(
        [fan.label(&[0, 2]), fan.label(&[0, 3]), fan.label(&[0])],
        [Some("High"), None, None]
    );
    assert_eq!(trim.label(&[0, 0, 0xff]), Some("Minus one"));
    let cycle_times = ["Climate", "Pages", "Floats"].map(|name| body(name).cycle_time);
    assert_eq!(cycle_times, [Some(20), None, Some(100)].map(|ms| ms.map(Duration::from_millis)));
}

fn name_of(database: &Database, id: u32, format: FrameFormat) -> Option<&str> {
    let frame = CanFrame::new(CanId::new(id, true).unwrap(), format, &[]).unwrap();
    database
        .message_of(frame.pdu(rigd_frames::Origin::Device)?)
        .map(|message| message.name.as_str())
}

#[test]
fn only_j1939_matches_by_pgn_and_the_same_source_comes_first() {
    let messages =
        format!("BO_ {} Left: 8 N\nBO_ {} Right: 8 N\n", 0x98fe_f101_u32, 0x98fe_f102_u32);
    let j1939 = clean(format!("{messages}BA_ \"ProtocolType\" \"J1939\";"));
    let found = [0x0cfe_f102, 0x18fe_f177, 0x18fe_f201, 0x19fe_f101]
        .map(|id| name_of(&j1939, id, FrameFormat::Classic));
    assert_eq!(found, [Some("Right"), Some("Left"), None, None]);
    assert_eq!(name_of(&clean(messages), 0x18fe_f177, FrameFormat::Classic), None);
    for format in [FrameFormat::Remote, FrameFormat::Error] {
        assert_eq!(name_of(&j1939, 0x18fe_f101, format), None);
    }
}
