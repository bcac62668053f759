//! The model keeps every frame, and counts each thing by itself.

use proptest::prelude::*;
use proptest::test_runner::Config;
use rigd_api::moment::Bounds;
use rigd_api::ops::{DifferenceKind, Statistics, Stats};
use rigd_bench::past::{Recorded, stats};
use rigd_frames::wire::WireBits;

use super::{Came, SNA, World, at_once, frame, millis, moment, source, spans, worlds};

fn ask(world: &World, (from, to): (i64, i64), against: Option<(i64, i64)>) -> Statistics {
    let against = against.map(|(from, to)| Bounds { from: moment(from), to: moment(to) });
    let ids = vec!["0-9".parse().unwrap()];
    let request = Stats { from: moment(from), to: moment(to), ids, against, ..Stats::default() };
    let bench = world.bench(7);
    let recorded = Recorded(&bench);
    at_once(stats(&request, &source(&recorded), &source(&recorded))).unwrap()
}

fn frames(world: &World, wanted: u32, (from, to): (i64, i64)) -> Vec<(i64, [u8; 2])> {
    let of_id = |(&ms, came): (&i64, &Came)| match *came {
        Came::Frame { id, data } if id == wanted => Some((ms, data)),
        _ => None,
    };
    world.came.range(from..to).filter_map(of_id).collect()
}

fn bits(frames: &[(i64, [u8; 2])], bit: usize) -> Vec<u8> {
    frames.iter().map(|(_, data)| data[bit / 8] >> (bit % 8) & 1).collect()
}

proptest! {
    #![proptest_config(Config { cases: 300, ..crate::seeded() })]

    #[test]
    fn it_counts_what_a_plain_scan_counts(world in worlds(), span in spans()) {
        let counted = ask(&world, span, None);
        let has_gap = |from, to| world.losses_of("can0").any(|loss| loss.from < to && loss.to > from);
        prop_assert_eq!(!counted.gaps.is_empty(), has_gap(span.0, span.1));
        let mut wire_bits = 0;
        for id in 1..=3 {
            let frames = frames(&world, id, span);
            wire_bits += frames.iter().map(|(_, data)| WireBits::of(&frame(id, data)).nominal).sum::<u32>();
            let found = counted.ids.iter().find(|stats| stats.id == id);
            prop_assert_eq!(found.map_or(0, |stats| stats.count), frames.len() as u64);
            let Some(found) = found else { continue };

            let seen = frames.windows(2).filter(|pair| !has_gap(pair[0].0, pair[1].0));
            let intervals = Vec::from_iter(seen.map(|pair| pair[1].0 - pair[0].0));
            let (least, most) = (intervals.iter().min().copied(), intervals.iter().max().copied());
            let timing = [found.min_interval, found.max_interval, found.jitter].map(|it| it.map(millis));
            prop_assert_eq!(timing, [least, most, most.zip(least).map(|(most, least)| most - least)]);
            let total = found.period.unwrap_or(0.0) * intervals.len() as f64;
            prop_assert_eq!(millis(total), intervals.iter().sum::<i64>());

            let flips = (0..16).map(|bit| bits(&frames, bit).windows(2).filter(|it| it[0] != it[1]).count() as u32);
            prop_assert_eq!(&found.flips, &Vec::from_iter(flips));
            let words = frames.iter().map(|(_, data)| u16::from_be_bytes(*data));
            let (all, any) = words.fold((!0, 0), |(all, any), word| (all & word, any | word));
            prop_assert_eq!([&found.changing, &found.constant], [&format!("{:04x}", all ^ any), &format!("{all:04x}")]);

            let Some(name) = ["A.X", "B.Y"].get(id as usize - 1) else { continue };
            let signal = counted.signals.iter().find(|signal| signal.name == *name).unwrap();
            let valid = Vec::from_iter(frames.iter().map(|(_, data)| u64::from(data[0])).filter(|&it| it != u64::from(SNA)));
            prop_assert_eq!([signal.count, signal.invalid], [valid.len() as u64, (frames.len() - valid.len()) as u64]);
            let range = [&signal.min, &signal.max].map(|it| it.as_ref().and_then(|number| number.as_u64()));
            prop_assert_eq!(range, [valid.iter().min().copied(), valid.iter().max().copied()]);
            prop_assert_eq!((signal.mean.unwrap_or(0.0) * valid.len() as f64).round() as u64, valid.iter().sum::<u64>());
        }

        let load = &counted.buses[0].load;
        let mean = load.iter().filter_map(|step| step.percent).sum::<f64>() / load.len() as f64;
        let expected = 100.0 * f64::from(wire_bits) / 125.0 / (span.1 - span.0) as f64;
        prop_assert!((mean - expected).abs() < 0.01, "{mean} {expected}");
        prop_assert_eq!(load.iter().any(|step| step.gap), has_gap(span.0, span.1));
    }

    #[test]
    fn the_bits_that_differ_are_those_of_a_plain_scan(world in worlds(), here in spans(), there in spans()) {
        let (mut bits_that_differ, mut lone_ids) = (Vec::new(), Vec::new());
        for id in 1..=3 {
            let both = [here, there].map(|span| frames(&world, id, span));
            if both[0].is_empty() != both[1].is_empty() {
                lone_ids.push(id);
                continue;
            }
            for bit in 0..16 {
                let [one, other] = both.each_ref().map(|frames| match [0, 1].map(|it| bits(frames, bit).contains(&it)) {
                    [true, true] => "changing",
                    [_, true] => "1",
                    _ => "0",
                });
                bits_that_differ.extend((one != other).then_some((id, bit, one, other)));
            }
        }
        let all = ask(&world, here, Some(there)).differences;
        let mut found = Vec::from_iter(all.iter().filter_map(|it| Some((it.id, 8 * it.byte? + it.bit?, &*it.here, &*it.there))));
        found.sort_unstable();
        prop_assert_eq!(found, bits_that_differ);
        prop_assert_eq!(Vec::from_iter(all.iter().filter(|it| it.kind == DifferenceKind::Id).map(|it| it.id)), lone_ids);
    }
}
