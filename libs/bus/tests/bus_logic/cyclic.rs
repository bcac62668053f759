use std::time::Duration;

use rigd_api::ops::{JobId, Waveform};
use rigd_base::values::Span;
use rigd_bus::cyclic::{Cyclic, Level};
use rigd_bus::fault::{Effect, Fault};
use rigd_bus::wave::random;
use rigd_frames::MonoTime;
use rigd_rigfile::restbus::Declared;
use rigd_signals::Database;
use rigd_signals::protect::Protection;

use crate::{message, protection};

const fn ms(count: u64) -> Duration {
    Duration::from_millis(count)
}

fn at(count: u64) -> MonoTime {
    MonoTime::default() + ms(count)
}

/// Every 10 ms: a value, a counter, and their sum.
fn sender() -> Cyclic {
    let message = message(3, &["V 0|8", "N 8|4", "C 16|8"]);
    let protection = protection(&message, "counter = 'N'; checksum = 'C'; algorithm = 'sum'");
    Cyclic::new(&message, protection, ms(10), at(0)).unwrap()
}

/// The time and data of each frame before `end`.
fn run(sender: &mut Cyclic, end: u64) -> Vec<(i64, [u8; 3])> {
    let mut frames = Vec::new();
    while sender.next_due() < at(end) {
        let now = sender.next_due();
        let frame = sender.take_due(now);
        frames
            .extend(frame.map(|frame| (now.as_micros() / 1000, frame.data().try_into().unwrap())));
    }
    frames
}

fn values(wave: Waveform, frames: u64) -> Vec<u8> {
    let mut sender = sender();
    run(&mut sender, 35);
    sender.set(0, Level::Wave(wave));
    run(&mut sender, 35 + 10 * frames).iter().map(|(_, data)| data[0]).collect()
}

#[test]
fn a_new_value_keeps_the_phase_and_the_counter() {
    let mut sender = sender();
    assert_eq!(run(&mut sender, 155).last(), Some(&(150, [0, 15, 15])));
    sender.set(0, Level::Bits(7));
    assert_eq!(run(&mut sender, 175), [(160, [7, 0, 7]), (170, [7, 1, 8])]);
}

#[test]
fn a_stall_gives_one_frame_and_a_count_and_no_drift() {
    let mut sender = sender();
    sender.take_due(at(3));
    assert_eq!(sender.take_due(at(57)).unwrap().data(), [0, 1, 1]);
    assert_eq!((sender.take_due(at(57)), sender.missed(), sender.next_due()), (None, 4, at(60)));
}

#[test]
fn waves_begin_with_their_first_frame() {
    let ramp = |repeat| Waveform::Ramp { from: 10.0, to: 40.0, over: Span(ms(30)), repeat };
    assert_eq!(values(ramp(false), 5), [10, 20, 30, 40, 40]);
    assert_eq!(values(ramp(true), 5), [10, 20, 30, 10, 20]);
    let steps = |repeat| Waveform::Steps { values: vec![1.0, 999.0], every: Span(ms(20)), repeat };
    assert_eq!(values(steps(false), 5), [1, 1, 255, 255, 255]);
    assert_eq!(values(steps(true), 5), [1, 1, 255, 255, 1]);
    let sine = Waveform::Sine { min: 20.0, max: 60.0, period: Span(ms(40)) };
    assert_eq!(values(sine, 5), [40, 60, 40, 20, 40]);
}

#[test]
fn noise_fills_its_range_and_depends_on_its_seed_alone() {
    let noise = |seed| values(Waveform::Noise { min: 5.0, max: 9.0, seed }, 200);
    assert_eq!((noise(1).iter().min(), noise(1).iter().max()), (Some(&5), Some(&9)));
    assert_eq!(noise(1), noise(1));
    assert_ne!(noise(1), noise(2));
    assert_eq!(random(0, 0), 0xe220_a839_7b1d_cdaf, "a seed means the same in every version");
}

#[test]
fn a_multiplexer_follows_the_signal_that_was_set_last() {
    let message = message(3, &["Page M 0|8", "A m1 8|8", "B m2 8|8"]);
    let mut sender = Cyclic::new(&message, Protection::default(), ms(10), at(0)).unwrap();
    sender.set(1, Level::Bits(0xaa));
    sender.set(2, Level::Bits(0xbb));
    assert_eq!(run(&mut sender, 10), [(0, [2, 0xbb, 0])]);
    let pages = Waveform::Steps { values: vec![1.0, 2.0], every: Span(ms(10)), repeat: true };
    sender.set(0, Level::Wave(pages));
    assert_eq!(run(&mut sender, 30), [(10, [1, 0xaa, 0]), (20, [2, 0xbb, 0])]);
}

#[test]
fn nested_pages_come_in_turn_until_a_multiplexer_is_set() {
    let dbc = b"BO_ 1 M: 3 N
 SG_ Outer M : 0|8@1+ (1,0) [0|0] \"\" N
 SG_ Plain m1 : 8|8@1+ (1,0) [0|0] \"\" N
 SG_ Inner m2M : 8|8@1+ (1,0) [0|0] \"\" N
 SG_ A m5 : 16|8@1+ (1,0) [0|0] \"\" N
 SG_ B m6 : 16|8@1+ (1,0) [0|0] \"\" N
SG_MUL_VAL_ 1 Plain Outer 1-1;
SG_MUL_VAL_ 1 Inner Outer 2-2;
SG_MUL_VAL_ 1 A Inner 5-5;
SG_MUL_VAL_ 1 B Inner 6-6;
";
    let message = Database::parse(dbc, "test".as_ref()).unwrap().0.messages()[0].clone();
    let mut sender = Cyclic::new(&message, Protection::default(), ms(10), at(0)).unwrap();
    sender.declare(&Declared { pages: message.pages(), ..Declared::default() });
    sender.set(4, Level::Bits(0xbb));
    let turns = [(0, [1, 0, 0]), (10, [2, 5, 0]), (20, [2, 6, 0xbb]), (30, [1, 0, 0])];
    assert_eq!(run(&mut sender, 40), turns);
    sender.set(0, Level::Bits(1));
    assert_eq!(run(&mut sender, 60), [(40, [1, 0, 0]), (50, [1, 0, 0])]);
}

#[test]
fn an_event_gives_its_frames_and_then_rests() {
    let mut sender = sender();
    sender.declare(&Declared { event_frames: Some(2), ..Declared::default() });
    assert_eq!(run(&mut sender, 100), [(0, [0, 0, 0]), (10, [0, 1, 1])]);
    sender.set(0, Level::Bits(7));
    sender.trigger(at(105));
    assert_eq!(run(&mut sender, 200), [(105, [7, 2, 9]), (115, [7, 3, 10])]);
}

/// Frames from 10 to 50 ms, of which a fault touches those before 40. The value is the time.
fn under(effect: Effect) -> Vec<(i64, [u8; 3])> {
    let mut sender = sender();
    sender.set(
        0,
        Level::Wave(Waveform::Ramp { from: 0.0, to: 100.0, over: Span(ms(100)), repeat: false }),
    );
    run(&mut sender, 10);
    sender.inject(Fault { job: JobId(1), effect, until: at(40) });
    let mut frames = run(&mut sender, 50);
    assert_eq!(frames.pop().map(|(time, data)| (time, data[0])), Some((40, 40)));
    frames
}

#[test]
fn each_fault_has_its_effect_for_exactly_its_time() {
    assert_eq!(under(Effect::Dropout), []);
    assert_eq!(under(Effect::Delay(ms(15))), [(25, [10, 1, 11]), (35, [20, 2, 22])]);
    let data = |effect| Vec::from_iter(under(effect).into_iter().map(|(_, data)| data));
    let stuck = |bits| Effect::Stuck { signal: 0, bits };
    assert_eq!(data(stuck(None)), [[0, 1, 1], [0, 2, 2], [0, 3, 3]]);
    assert_eq!(data(stuck(Some(9))), [[9, 1, 10], [9, 2, 11], [9, 3, 12]]);
    assert_eq!(data(Effect::FrozenCounter), [[10, 0, 10], [20, 0, 20], [30, 0, 30]]);
    assert_eq!(data(Effect::WrongChecksum), [[10, 1, !11], [20, 2, !22], [30, 3, !33]]);
    for signal in [None, Some(1)] {
        let noisy = data(Effect::BitNoise { signal, seed: 3 });
        for (noisy, clean) in noisy.iter().zip([[10, 1, 11], [20, 2, 22], [30, 3, 33]]) {
            let flipped = [0, 1, 2].map(|byte| (noisy[byte] ^ clean[byte]).count_ones());
            assert!(flipped.iter().sum::<u32>() == 1 && (signal.is_none() || flipped[1] == 1));
        }
    }
}
