//! Finding a time of the wall clock on a timeline over which that clock was stepped.

use rigd_api::moment::Bounds;
use rigd_bench::past::{Past, Recorded};
use rigd_frames::{Body, Event, Origin, WallOffset};

use super::{at_once, frame, moment};
use crate::scripted::{Scripted, at, event};

/// Where each wall time lies, if the clock is `ahead` until it is put right at 2000.
fn places<const N: usize>(ahead: i64, walls: [i64; N]) -> [Option<i64>; N] {
    let before = WallOffset::from_micros(ahead * 1000);
    let script = (1000..3000).step_by(100).map(|ms| {
        let body = Body::Can { frame: frame(1, &[]), origin: Origin::Device };
        match ms {
            ..2000 => (ms, Event { wall_offset: before, ..event(ms, "can0", body) }),
            2000 => (ms, event(ms, "rig", Body::ClockStep { before })),
            _ => (ms, event(ms, "can0", body)),
        }
    });
    let bench = Scripted::new(script.collect(), 0..0, 3);
    bench.go_on_to(at(3000));
    walls.map(|wall| {
        let stretch =
            at_once(Recorded(&bench).locate(Bounds { from: moment(wall), to: None }, None, &[]));
        stretch.ok().map(|stretch| stretch.from.time.as_micros() / 1000)
    })
}

#[test]
fn a_time_that_the_clock_jumped_over_is_the_moment_of_the_jump() {
    assert_eq!(places(-500, [750, 1700, 2250, 3500]), [Some(1250), Some(2000), Some(2250), None]);
}

#[test]
fn a_time_that_the_clock_showed_twice_is_the_later_one() {
    assert_eq!(places(500, [1750, 2250]), [Some(1250), Some(2250)]);
    assert_eq!(places(5000, [6250, 2250, 8000]), [Some(1250), Some(2250), None]);
}
