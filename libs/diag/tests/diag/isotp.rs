use std::time::Duration;

use rigd_base::limits;
use rigd_diag::isotp::{IsoTp, Link, ReceiveError, SendError};
use rigd_diag::transport::{Event, Transport};
use rigd_frames::{CanId, FrameFormat};

use crate::{bytes, config, drain, frame, from_ecu, ms};

fn tester(more: &str) -> IsoTp {
    IsoTp::new(Link::tester(&config(more)))
}

/// It has sent the first frame of the bytes 0, 1, 2 and so on.
fn sending(more: &str, len: usize) -> (IsoTp, String) {
    let mut transport = tester(more);
    transport.send((0..len).map(|n| n as u8).collect(), ms(0));
    let [first] = drain(|| transport.poll(ms(0))).try_into().unwrap();
    (transport, first)
}

#[test]
fn first_frames_have_the_lengths_and_padding_of_the_standard() {
    for (more, len, start, frame_len) in [
        ("", 3, "03000102cccccccc", 8),
        ("padding = 0xAA", 7, "0700010203040506", 8),
        ("padding = '55'", 1, "0100555555555555", 8),
        ("padding = false", 2, "020001", 3),
        ("", 8, "1008000102030405", 8),
        ("", 4095, "1fff000102030405", 8),
        ("", 4096, "1000000010000001", 8),
        ("fd = true", 7, "0700010203040506", 8),
        ("fd = true\npadding = false", 8, "00080001020304050607cccc", 12),
        ("fd = true", 62, "003e0001", 64),
        ("fd = true", 63, "103f0001", 64),
        ("fd = true", 5000, "1000000013880001", 64),
    ] {
        let (_, first) = sending(more, len);
        assert!(first.starts_with(start) && first.len() == 2 * frame_len, "{len}: {first}");
    }
}

#[test]
fn ids_are_extended_when_asked_or_too_large() {
    let mut transport = tester("extended = true\nfd = true\nbrs = true");
    transport.send(vec![1], ms(0));
    let sent = transport.poll(ms(0)).unwrap();
    assert_eq!(sent.id(), CanId::new(0x7e0, true).unwrap());
    assert_eq!(sent.format(), FrameFormat::Fd { brs: true, esi: false });
    transport.receive(&from_ecu("0101"), ms(1));
    assert_eq!([transport.next_event(), transport.next_event()], [Some(Event::Sent), None]);

    let wide = toml::from_str("request_id = 0x18DA10F1\nresponse_id = 0x18DAF110").unwrap();
    assert!(Link::ecu(&wide).sends_on.id.is_extended());
}

#[test]
fn a_sender_keeps_to_block_size_and_st_min() {
    let (mut transport, _) = sending("", 27);
    transport.receive(&from_ecu("300205"), ms(10));
    assert_eq!(drain(|| transport.poll(ms(10))), ["21060708090a0b0c"]);
    transport.confirm(ms(12));
    assert_eq!(transport.poll(ms(16)), None);
    assert_eq!(drain(|| transport.poll(ms(17))), ["220d0e0f10111213"]);
    assert_eq!(transport.poll(ms(500)), None);
    transport.receive(&from_ecu("300000"), ms(600));
    assert_eq!(drain(|| transport.poll(ms(600))), ["231415161718191a"]);
    assert_eq!(transport.next_event(), Some(Event::Sent));
}

#[test]
fn st_min_has_codes_for_microseconds_and_reserved_ones_mean_the_longest() {
    for (code, micros) in
        [("7f", 127_000), ("f1", 100), ("f9", 900), ("80", 127_000), ("fa", 127_000)]
    {
        let (mut transport, _) = sending("", 100);
        transport.receive(&from_ecu(&format!("3000{code}")), ms(0));
        assert_eq!(drain(|| transport.poll(ms(0))).len(), 1);
        assert_eq!(transport.next_due(), Some(ms(0) + Duration::from_micros(micros)), "{code}");
    }
    for (st_min, code) in [("250us", "f3"), ("950us", "01"), ("20ms", "14")] {
        let mut transport =
            tester(&format!("padding = false\nblock_size = 4\nst_min = '{st_min}'"));
        transport.receive(&from_ecu("1020000102030405"), ms(0));
        assert_eq!(drain(|| transport.poll(ms(0))), [format!("3004{code}")]);
    }
}

#[test]
fn a_sender_gives_up_for_a_named_reason() {
    let (mut transport, _) = sending("", 20);
    transport.receive(&from_ecu("310000"), ms(900));
    assert_eq!((transport.poll(ms(1899)), transport.next_event()), (None, None));
    transport.receive(&from_ecu("300000"), ms(1900));
    let late = SendError::NoFlowControl { sent: 6, len: 20 };
    assert_eq!(transport.next_event(), Some(Event::NotSent(late)));

    for (flow, times, error) in [
        ("320000", 1, SendError::Overflow { len: 20 }),
        ("370000", 1, SendError::FlowStatus(7)),
        ("310000", limits::ISOTP_WAITS + 1, SendError::KeptWaiting),
    ] {
        let (mut transport, _) = sending("", 20);
        (0..times).for_each(|_| transport.receive(&from_ecu(flow), ms(1)));
        assert_eq!(transport.next_event(), Some(Event::NotSent(error)));
        assert_eq!(transport.poll(ms(2)), None);
    }
}

#[test]
fn a_receiver_gives_up_for_a_named_reason() {
    for (next, time, error) in [
        ("2206070809101112", 1, ReceiveError::Sequence { expected: 1, got: 2 }),
        ("210607", 1, ReceiveError::FrameLength { expected: 7, got: 2 }),
        ("2106070809101112", 1000, ReceiveError::Stalled { received: 6, len: 20 }),
        ("0101", 1, ReceiveError::Superseded { received: 6, len: 20 }),
    ] {
        let mut transport = tester("");
        transport.receive(&from_ecu("1014000102030405"), ms(0));
        assert_eq!(drain(|| transport.poll(ms(0))), ["300000cccccccccc"]);
        transport.receive(&from_ecu(next), ms(time));
        assert_eq!(transport.next_event(), Some(Event::NotReceived(error, bytes("000102030405"))));
    }
}

#[test]
fn a_message_past_the_limit_gets_an_overflow() {
    let mut transport = tester("");
    transport.receive(&from_ecu("1000ffffffff6201"), ms(0));
    assert_eq!(drain(|| transport.poll(ms(0))), ["320000cccccccccc"]);
    let error = ReceiveError::TooLong(0xffff_ffff);
    assert_eq!(transport.next_event(), Some(Event::NotReceived(error, bytes("6201"))));
}

#[test]
fn malformed_and_unexpected_frames_are_ignored() {
    let mut transport = tester("");
    for text in
        ["", "00", "0501", "1007000102030405", "101400", "1000000000090001", "2100", "300000", "40"]
    {
        transport.receive(&from_ecu(text), ms(0));
        assert_eq!((transport.poll(ms(0)), transport.next_event()), (None, None), "{text}");
    }
    transport.receive(&frame(0x7e9, &[1, 1]), ms(0));
    assert_eq!(transport.next_event(), None);
}
