use std::time::Duration;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rigd_diag::isotp::{IsoTp, Link};
use rigd_diag::transport::{Event, Transport};
use rigd_diag::{Exchange, Server};
use rigd_frames::MonoTime;

use crate::server::ECU;
use crate::{config, frame, ms};

fn settings() -> impl Strategy<Value = String> {
    let st_min = prop_oneof![Just(0), 0..2000_u32];
    (any::<bool>(), any::<bool>(), 0..20_u8, st_min).prop_map(|(fd, padding, block, st_min)| {
        format!("fd = {fd}\npadding = {padding}\nblock_size = {block}\nst_min = '{st_min}us'")
    })
}

fn message() -> impl Strategy<Value = Vec<u8>> {
    prop_oneof![vec(any::<u8>(), 1..140), vec(any::<u8>(), 4090..4100)]
}

/// Frames that are often ISO-TP, and often a request that the server knows.
fn noise() -> impl Strategy<Value = Vec<(u64, Vec<u8>)>> {
    let byte = prop_oneof![0..0x34_u8, 0..4_u8, Just(0x7f), any::<u8>()];
    vec((0..600_u64, prop_oneof![vec(byte.clone(), 8), vec(byte, 0..=64)]), 0..60)
}

/// Sends a message each way at once, without the frame numbered `lost`. Gives what each end got.
fn carry(settings: [&str; 2], messages: [&[u8]; 2], lost: usize) -> [Vec<Vec<u8>>; 2] {
    let links = [Link::tester(&config(settings[0])), Link::ecu(&config(settings[1]))];
    let mut ends = links.map(IsoTp::new);
    ends.iter_mut().zip(messages).for_each(|(end, message)| end.send(message.to_vec(), ms(0)));
    let (mut count, mut last_consecutive) = (0, [MonoTime::MIN; 2]);
    while let Some(now) = ends.iter().filter_map(IsoTp::next_due).min() {
        for (from, to) in [(0, 1), (1, 0)] {
            let Some(frame) = ends[from].poll(now) else { continue };
            if frame.data()[0] >> 4 == 2 {
                assert!(now.since(last_consecutive[from]) >= links[to].st_min);
                last_consecutive[from] = now;
            }
            if count != lost {
                ends[to].receive(&frame, now);
            }
            count += 1;
        }
    }
    ends.map(|mut end| {
        let events = std::iter::from_fn(|| end.next_event());
        events
            .filter_map(|event| if let Event::Received(data) = event { Some(data) } else { None })
            .collect()
    })
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(15765),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn messages_arrive_whole_whatever_each_end_is_set_to(
        ours in settings(), theirs in settings(), out in message(), back in message(),
    ) {
        prop_assert_eq!(carry([&ours, &theirs], [&out, &back], usize::MAX), [[back], [out]]);
    }

    #[test]
    fn a_lost_frame_costs_its_message_and_never_changes_one(
        ours in settings(), out in vec(any::<u8>(), 700..900), back in message(), lost in 0..12_usize,
    ) {
        let [got_back, got_out] = carry([&ours, &ours], [&out, &back], lost);
        prop_assert_eq!(got_back.len() + got_out.len(), 1);
        prop_assert!(got_back == [back] || got_out == [out]);
    }

    #[test]
    fn whatever_comes_an_exchange_ends_and_a_server_falls_quiet(
        request in vec(0..0x40_u8, 1..12), frames in noise(),
    ) {
        let (mut now, limit) = (ms(0), Duration::from_secs(30));
        let mut exchange = Exchange::new(&config(""), &request, now, limit);
        let mut server = Server::new(&config(ECU));
        for (pause, data) in frames {
            while exchange.poll(now).or_else(|| server.poll(now)).is_some() {}
            now = now + Duration::from_millis(pause);
            exchange.receive(&frame(0x7e8, &data), now);
            server.receive(&frame(0x7e0, &data), now);
        }
        for _ in 0..100 {
            exchange.poll(exchange.next_due());
            server.poll(server.next_due().unwrap_or(now));
        }
        prop_assert!(exchange.outcome().is_some());
        prop_assert_eq!(server.next_due(), None);
    }
}
