//! J1939 against the bytes of the standard, and its two ends against each other.

use proptest::prelude::*;
use rigd_base::values::Hex;
use rigd_diag::Dialogue;
use rigd_diag::j1939::{Code, Lamp, Message, Node, NodeName, NotSent, Pgn, Report, Sender};
use rigd_frames::j1939::{AbortReason, Break, GLOBAL, Header, Reassembler};
use rigd_frames::{CanFrame, CanId, FrameFormat, Origin};

use crate::{bytes, drain, ms};

fn frame(text: &str) -> CanFrame {
    let (id, data) = text.split_once('#').unwrap();
    let id = CanId::new(u32::from_str_radix(id, 16).unwrap(), true).unwrap();
    CanFrame::new(id, FrameFormat::Classic, &bytes(data)).unwrap()
}

fn sender(destination: u8, data: Vec<u8>) -> Sender {
    let header = Header { priority: 6, pgn: 0xef00, source: 0xf9, destination };
    Sender::new(Message { header, data }, ms(0))
}

/// What a listener makes of frames that come `pause` ms apart.
fn joined(frames: &[&str], pause: u64) -> Vec<Result<String, Break>> {
    let (mut transfers, mut ends) = (Reassembler::<()>::default(), Vec::new());
    for (text, count) in frames.iter().zip(0..) {
        let frame = frame(text);
        let ended = transfers.add(&(), frame.pdu(Origin::Device).unwrap(), ms(count * pause));
        ends.extend(ended.map(|ended| {
            ended.map(|pdu| format!("{}#{}", pdu.id, Hex(pdu.data.to_vec()))).map_err(|it| it.cause)
        }));
    }
    ends
}

#[test]
fn a_broadcast_keeps_50_ms_between_its_frames() {
    let mut sender = sender(GLOBAL, (1..=9).collect());
    assert_eq!(drain(|| sender.poll(ms(0))), ["20090002ff00ef00"]);
    sender.confirm(ms(5));
    assert!(sender.poll(ms(54)).is_none());
    assert_eq!(drain(|| sender.poll(ms(55))), ["0101020304050607"]);
    assert_eq!(drain(|| sender.poll(ms(105))), ["020809ffffffffff"]);
    assert_eq!(sender.outcome(), Some(Ok(())));
}

#[test]
fn a_connection_follows_its_receiver_and_names_what_ends_it() {
    let answered = |answers: &[&str], until| {
        let mut sender = sender(0x31, (1..=9).collect());
        let mut sent = drain(|| sender.poll(ms(0)));
        for answer in answers {
            sender.receive(&frame(&format!("1CECF931#{answer}00ef00")), ms(1));
            sent.extend(drain(|| sender.poll(ms(1))));
        }
        sent.extend(drain(|| sender.poll(ms(until))));
        (Vec::from_iter(sent.iter().map(|data| &data[..4])).join(" "), sender.outcome())
    };
    let again = ["1100ffffff", "110201ffff", "110102ffff", "13090002ff"];
    assert_eq!(answered(&again, 2), ("1009 0101 0208 0208".into(), Some(Ok(()))));
    let silent = NotSent::Unanswered { sent: 1, packets: 2 };
    assert_eq!(answered(&["110101ffff"], 1250), ("1009 0101".into(), None));
    assert_eq!(answered(&["110101ffff"], 1251), ("1009 0101 ff03".into(), Some(Err(silent))));
    assert_eq!(answered(&["ff02ffffff"], 2).1, Some(Err(NotSent::Aborted(AbortReason(2)))));
    assert_eq!(answered(&["1100ffffff"; 65], 2).1, Some(Err(NotSent::KeptWaiting)));
    assert!(matches!(answered(&["110102ffff"], 2).1, Some(Err(NotSent::BadPacket { .. }))));
    assert!(matches!(answered(&["13090002ff"], 2).1, Some(Err(NotSent::EndedEarly { .. }))));
}

#[test]
fn a_listener_never_makes_a_message_of_what_does_not_belong_together() {
    let (announce, request) = ("1CECFF00#20090002ffcafe00", "1CEC3100#10090002ff00ef00");
    let (first, second) = ("1CEBFF00#0101020304050607", "1CEBFF00#020809ffffffffff");
    let whole = Ok("1CFECA00#010203040506070809".to_owned());
    let other = "1CEBFF01#02aaaaffffffffff";
    assert_eq!(joined(&[announce, first, other, second], 50), std::slice::from_ref(&whole));
    assert_eq!(joined(&[first, second], 50), []);
    assert_eq!(joined(&[announce, second], 50), [Err(Break::Sequence { expected: 1, got: 2 })]);
    assert_eq!(joined(&[announce, "1CEBFF00#0101"], 50), [Err(Break::ShortPacket(1))]);
    assert_eq!(joined(&[announce, first], 1300), [Err(Break::Stalled { received: 0, len: 9 })]);
    let cut = Err(Break::Stalled { received: 7, len: 9 });
    assert_eq!(joined(&[announce, first, announce, first, second], 50), [cut, whole]);
    let aborted = Break::Aborted { by: 0x31, reason: AbortReason(1) };
    assert_eq!(joined(&[request, "1CEC0031#ff01ffffff00ef00"], 1), [Err(aborted)]);
    let resent = [
        request,
        "1CEB3100#01aaaaaaaaaaaaaa",
        "1CEC0031#110201ffff00ef00",
        "1CEB3100#0101020304050607",
        "1CEB3100#020809ffffffffff",
    ];
    assert_eq!(joined(&resent, 1), [Ok("1CEF3100#010203040506070809".to_owned())]);
}

#[test]
fn the_lower_name_keeps_an_address() {
    let mut node = Node::new(0x80, NodeName(5), Vec::new());
    assert_eq!(node.poll(ms(0)), Some(frame("18EEFF80#0500000000000000")));
    node.confirm(ms(0));
    node.receive(&frame("18EEFF80#0600000000000000"), ms(1));
    assert_eq!(drain(|| node.poll(ms(249))), ["0500000000000000"]);
    assert!(!node.is_over());
    node.receive(&frame("18EEFF80#0400000000000000"), ms(249));
    assert_eq!(node.poll(ms(249)), Some(frame("18EEFFFE#0500000000000000")));
    assert_eq!(node.lost_to, Some(NodeName(4)));
}

#[test]
fn trouble_codes_have_the_layout_of_the_standard() {
    let codes = ["1208-3x10", "520192-31"].map(|text| text.parse::<Code>().unwrap());
    let report = Report { lamps: vec![Lamp::Malfunction, Lamp::AmberWarning], codes: codes.into() };
    assert_eq!(report.to_bytes(), bytes("44ff b804030a 00f0ff01"));
    assert_eq!(Report::parse(&report.to_bytes()), Some(report));
    assert_eq!(Report::default().to_bytes(), bytes("00ff 00000000 ffff"));
    for none in ["00ff00000000ffff", "ffffffffffffffff"] {
        assert_eq!(Report::parse(&bytes(none)), Some(Report::default()));
    }
    assert_eq!(Report::parse(&bytes("00ff b804030a 6e00")), None);
    assert!(["110", "110-32", "0-1", "110-3x128"].iter().all(|it| it.parse::<Code>().is_err()));
    assert!(["0xEF31", "0x40000", "DM0"].iter().all(|it| it.parse::<Pgn>().is_err()));
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 64,
        rng_seed: proptest::test_runner::RngSeed::Fixed(1939),
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_message_of_any_length_arrives(
        data in proptest::collection::vec(any::<u8>(), 9..=1785),
        destination in prop_oneof![Just(GLOBAL), Just(0x31)],
    ) {
        let (mut sender, mut transfers) = (sender(destination, data.clone()), Reassembler::default());
        let (mut node, mut arrived) = (Node::new(0x31, NodeName(1), Vec::new()), None);
        node.keep(ms(0));
        for now in (0..300).map(|step| ms(50 * step)) {
            while let Some(frame) = sender.poll(now) {
                node.receive(&frame, now);
                let ended = transfers.add(&(), frame.pdu(Origin::Rig).unwrap(), now);
                arrived = arrived.or(ended.map(|ended| ended.unwrap().data.to_vec()));
            }
            std::iter::from_fn(|| node.poll(now)).for_each(|frame| sender.receive(&frame, now));
        }
        prop_assert_eq!((sender.outcome(), arrived), (Some(Ok(())), Some(data)));
    }
}
