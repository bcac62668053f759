use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rigd_frames::stored::{Packer, Packet, unpack};
use rigd_frames::*;

fn origin() -> impl Strategy<Value = Origin> {
    prop_oneof![Just(Origin::Device), Just(Origin::Local), Just(Origin::Rig)]
}

/// Whatever the kernel could hand over, with few ids so that they repeat.
fn frame() -> impl Strategy<Value = CanFrame> {
    let bytes = prop::collection::vec(any::<u8>(), CanFrame::FD_MTU);
    (bytes, 0..4_u32, 0..8_u32, any::<bool>()).prop_map(|(mut bytes, id, flags, fd)| {
        bytes[..4].copy_from_slice(&(id | flags << 29).to_ne_bytes());
        let mtu = if fd { CanFrame::FD_MTU } else { CanFrame::CLASSIC_MTU };
        CanFrame::from_socketcan(&bytes[..mtu]).unwrap()
    })
}

fn body() -> impl Strategy<Value = Body> {
    let time = || any::<i64>().prop_map(MonoTime::from_micros);
    prop_oneof![
        8 => (frame(), origin()).prop_map(|(frame, origin)| Body::Can { frame, origin }),
        2 => (prop::collection::vec(any::<u8>(), 1..40), origin()).prop_map(|(bytes, origin)| Body::Uart { bytes, origin }),
        1 => (prop::sample::select(GapCause::ALL), time(), prop::option::of(time()), any::<Option<u64>>())
            .prop_map(|(cause, from, to, lost)| Body::Gap(Gap { cause, from, to, lost })),
        1 => any::<String>().prop_map(|summary| Body::Action(Box::new(Action {
            tool: "can_send".into(),
            caller: "uid 0".into(),
            arguments: "{}".into(),
            outcome: Outcome::Refused { error_type: "permission_denied".into(), summary },
        }))),
        1 => (proptest::option::of(-1e9..1e9), any::<bool>(), proptest::option::of("[a-z°]{0,4}")).prop_map(|(number, on, unit)| {
            let value = number.map_or(rigd_frames::ChannelValue::Switch(on), rigd_frames::ChannelValue::Number);
            Body::Channel(Box::new(rigd_frames::ChannelChange { value, unit, origin: Origin::Rig }))
        }),
        1 => (any::<bool>(), any::<String>()).prop_map(|(is_crash, summary)| {
            use rigd_frames::TargetEventKind::{Crash, Reset};
            let kind = if is_crash { Crash } else { Reset };
            Body::Target(Box::new(rigd_frames::TargetEvent { kind, summary }))
        }),
        1 => any::<i64>().prop_map(|micros| Body::ClockStep { before: WallOffset::from_micros(micros) }),
    ]
}

fn events() -> impl Strategy<Value = Vec<Event>> {
    let names = prop::sample::select(&["can0", "can1", "rig"][..]);
    prop::collection::vec((body(), names, 0..3_u64, any::<i64>(), 0..20_i64), 1..120).prop_map(
        |rows| {
            let mut next = Seq(7);
            let event = |(body, name, skip, time, offset): (Body, &str, u64, i64, i64)| {
                let event = Event {
                    seq: next.advanced(skip),
                    time: MonoTime::from_micros(time),
                    wall_offset: WallOffset::from_micros(offset / 19),
                    resource: name.parse().unwrap(),
                    body,
                };
                next = event.end();
                event
            };
            rows.into_iter().map(event).collect()
        },
    )
}

fn pack(events: &[Event]) -> Vec<Packet> {
    let mut packer = Packer::default();
    events.iter().for_each(|event| packer.push(event));
    packer.take()
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(2), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn events_come_back_whole_and_in_order(events in events()) {
        prop_assert_eq!(unpack(&pack(&events)).unwrap(), events);
    }

    #[test]
    fn a_packet_of_a_later_version_is_skipped(events in events()) {
        let mut packets = pack(&events);
        packets.insert(0, Packet { tag: "rigd.can.v2".into(), resource: Name::rig(), payload: vec![0xff; 9] });
        prop_assert_eq!(unpack(&packets).unwrap(), events);
    }

    #[test]
    fn a_cut_packet_is_an_error(events in events(), cut in any::<prop::sample::Index>()) {
        let mut packets = pack(&events);
        let payload = &mut packets[0].payload;
        payload.truncate(cut.index(payload.len()));
        prop_assert!(unpack(&packets).is_err());
    }

    #[test]
    fn a_mangled_packet_yields_no_more_events_than_it_has_bytes(
        events in events(),
        edits in prop::collection::vec(any::<(prop::sample::Index, u8)>(), 1..6),
    ) {
        let mut packet = pack(&events).swap_remove(0);
        for (at, byte) in edits {
            *at.get_mut(&mut packet.payload) = byte;
        }
        let limit = packet.payload.len();
        prop_assert!(unpack(&[packet]).map_or(0, |events| events.len()) <= limit);
    }
}
