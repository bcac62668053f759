//! Mapping a CAN controller's timestamps onto the rig's clock.
//!
//! The time at which the kernel gets a frame is the controller's stamp, plus the offset between the
//! two clocks, plus a delay that is never negative. So the frames that came fastest lie on a line
//! below all others, and its slope is the drift. The least delay itself cannot be known, and stays
//! in every time.

use rigd_frames::MonoTime;

/// All times in this file are in microseconds.
const SECOND: f64 = 1e6;
const PPM: f64 = 1e-6;
/// The line is fitted to the fastest frame of each of this many seconds that had frames.
const POINTS: usize = 32;
/// A slope over a shorter time would be mostly noise.
const SHORTEST_FIT: f64 = 3.0 * SECOND;
/// This is ten times a poor crystal's error, and a fifth of what CAN itself tolerates at best.
const MOST_DRIFT: f64 = 1000.0 * PPM;
/// The offset moves towards a new line this fast, so that no interval shows the change.
const SLEW: f64 = 200.0 * PPM;
/// A line that is further above the offset than this is followed at once.
const MOST_SLEWED: f64 = 2000.0;
/// During a silence the drift may have changed by this much, as with the temperature.
const WANDER: f64 = 20.0 * PPM;
/// A frame that seems to be later or earlier than this shows that the controller's clock has jumped.
const MOST_DELAY: f64 = 0.25 * SECOND;

/// A stamp, and how much later than it the frame was delivered. Both count from a track's first.
#[derive(Clone, Copy, Debug, Default)]
struct Point {
    stamp: f64,
    lag: f64,
}

impl Point {
    fn slope_to(self, later: Self) -> f64 {
        (later.lag - self.lag) / (later.stamp - self.stamp)
    }
}

#[derive(Default)]
pub(super) struct ControllerClock(Option<Track>);

/// A stretch in which the controller's clock has not jumped.
struct Track {
    first_stamp: i64,
    first_delivery: MonoTime,
    /// The latest stamp, with the offset that it was given.
    latest: Point,
    /// The fastest frames of past seconds, oldest first.
    points: [Point; POINTS],
    count: usize,
    fastest: Point,
    second_ends: f64,
    /// A point of the line.
    anchor: Option<Point>,
    drift: Option<f64>,
}

impl ControllerClock {
    /// A driver sets its controller's clock anew when the link comes up.
    pub fn forget(&mut self) {
        self.0 = None;
    }

    /// Returns when the frame with this `stamp` was on the bus, which is never after `delivered`.
    pub fn map(&mut self, stamp: i64, delivered: MonoTime) -> MonoTime {
        let mapped = self.0.as_mut().and_then(|track| track.map(stamp, delivered));
        mapped.unwrap_or_else(|| {
            self.0 = Some(Track::new(stamp, delivered));
            delivered
        })
    }
}

impl Track {
    fn new(first_stamp: i64, first_delivery: MonoTime) -> Self {
        Self {
            first_stamp,
            first_delivery,
            latest: Point::default(),
            points: [Point::default(); POINTS],
            count: 0,
            fastest: Point::default(),
            second_ends: SECOND,
            anchor: None,
            drift: None,
        }
    }

    /// Returns `None` if the stamp does not belong to this track.
    fn map(&mut self, stamp: i64, delivered: MonoTime) -> Option<MonoTime> {
        let stamp = stamp.saturating_sub(self.first_stamp) as f64;
        let lag = (delivered.as_micros() - self.first_delivery.as_micros()) as f64 - stamp;
        let elapsed = stamp - self.latest.stamp;
        if elapsed == 0.0 {
            // A clock that stands still says nothing.
            return Some(delivered);
        }
        let expected = self.latest.lag + self.drift.unwrap_or(0.0) * elapsed;
        if elapsed < -MOST_DELAY || (lag - expected).abs() > MOST_DELAY {
            return None;
        }
        self.note(Point { stamp, lag });
        let offset = (expected + self.correction(stamp, expected, elapsed.max(0.0))).min(lag);
        self.latest = Point { stamp, lag: offset };
        Some(MonoTime::from_micros(delivered.as_micros() - (lag - offset).round() as i64))
    }

    fn correction(&self, stamp: f64, expected: f64, elapsed: f64) -> f64 {
        let on_line =
            |anchor: Point| anchor.lag + self.drift.unwrap_or(0.0) * (stamp - anchor.stamp);
        let error = self.anchor.map_or(0.0, |anchor| on_line(anchor) - expected);
        let most = SLEW * elapsed;
        let towards_line = if error > MOST_SLEWED { error } else { error.clamp(-most, most) };
        // In doubt a frame is given a later time, since an earlier one could precede its cause.
        let doubt = if self.drift.is_some() { WANDER } else { MOST_DRIFT };
        towards_line + doubt * (elapsed - SECOND).max(0.0)
    }

    fn note(&mut self, point: Point) {
        if point.stamp < self.second_ends {
            if point.lag < self.fastest.lag {
                self.fastest = point;
            }
            return;
        }
        if self.count == POINTS {
            self.points.rotate_left(1);
            self.count -= 1;
        }
        self.points[self.count] = std::mem::replace(&mut self.fastest, point);
        self.count += 1;
        self.second_ends = point.stamp + SECOND;
        self.fit();
    }

    /// Of the lines below all points, the nearest to them is the edge of their lower hull that
    /// spans their mean time.
    fn fit(&mut self) {
        let points = &self.points[..self.count];
        if points[self.count - 1].stamp - points[0].stamp < SHORTEST_FIT {
            self.anchor = points.iter().copied().min_by(|a, b| a.lag.total_cmp(&b.lag));
            return;
        }
        let mean = points.iter().map(|point| point.stamp).sum::<f64>() / self.count as f64;
        let mut from = points[0];
        loop {
            let later = points.iter().copied().filter(|point| point.stamp > from.stamp);
            let Some(to) = later.min_by(|&a, &b| from.slope_to(a).total_cmp(&from.slope_to(b)))
            else {
                return;
            };
            if to.stamp >= mean {
                self.drift = Some(from.slope_to(to).clamp(-MOST_DRIFT, MOST_DRIFT));
                self.anchor = Some(to);
                return;
            }
            from = to;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const LEAST_DELAY: i64 = 300;

    /// A controller whose frames take up to 4 ms longer than they must, and now and then 30 ms.
    struct Adapter {
        clock: ControllerClock,
        ppm: f64,
        epoch: i64,
        random: u64,
        delivered: i64,
    }

    impl Adapter {
        fn drifting(ppm: f64) -> Self {
            let epoch = 1_800_000_000_000_000;
            Self { clock: ControllerClock::default(), ppm, epoch, random: 1, delivered: 0 }
        }

        /// Returns how much later than it should be a frame at `time` is placed.
        fn error_at(&mut self, time: i64) -> i64 {
            self.random = self.random.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            let draw = (self.random >> 33) as i64;
            let delay = if draw % 97 == 0 { 30_000 } else { draw % 4000 };
            self.delivered = self.delivered.max(time + LEAST_DELAY + delay);
            let stamp = self.epoch + time + (time as f64 * self.ppm * PPM) as i64;
            let mapped = self.clock.map(stamp, MonoTime::from_micros(self.delivered)).as_micros();
            assert!(mapped <= self.delivered);
            mapped - time - LEAST_DELAY
        }

        /// The errors of a frame every 10 ms, in this span of seconds.
        fn errors(&mut self, from: i64, to: i64) -> Vec<i64> {
            (from * 100..to * 100).map(|frame| self.error_at(frame * 10_000)).collect()
        }
    }

    fn worst(errors: impl IntoIterator<Item = i64>) -> i64 {
        errors.into_iter().map(i64::abs).max().unwrap()
    }

    #[test]
    fn delays_and_drift_are_taken_out() {
        for ppm in [-400.0, -50.0, 0.0, 50.0, 400.0] {
            let mut adapter = Adapter::drifting(ppm);
            adapter.errors(0, 20);
            let errors = adapter.errors(20, 300);
            let jitter = worst(errors.windows(2).map(|pair| pair[1] - pair[0]));
            let error = worst(errors);
            assert!(jitter <= 100 && error <= 100, "{jitter} and {error} µs at {ppm} ppm");
        }
    }

    #[test]
    fn a_frame_after_a_long_silence_is_not_placed_before_its_time() {
        for (heard, change) in [(1, -100.0), (60, -10.0), (60, 10.0)] {
            let mut adapter = Adapter::drifting(0.0);
            adapter.errors(0, heard);
            adapter.epoch -= (heard as f64 * change) as i64;
            adapter.ppm = change;
            let earliest = adapter.errors(1000, 1010).into_iter().min().unwrap();
            assert!(earliest > -1500, "{earliest} µs after {heard} s and {change} ppm");
        }
    }

    #[test]
    fn a_clock_that_jumps_or_stands_still_gives_way_to_the_kernels() {
        for jump in [-3_600_000_000, -400_000, 400_000, 3_600_000_000] {
            let mut adapter = Adapter::drifting(30.0);
            adapter.errors(0, 10);
            adapter.epoch += jump;
            assert!(worst(adapter.errors(10, 12)) <= 34_000, "{jump}");
            assert!(worst(adapter.errors(12, 20)) <= 500, "{jump}");
        }
        let mut clock = ControllerClock::default();
        for time in [1000, 2000, 90_000].map(MonoTime::from_micros) {
            assert_eq!(clock.map(7, time), time);
        }
    }
}
