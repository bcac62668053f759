//! The time that a caller lets pass between its calls without saying so.

use std::time::Duration;

use rigd_base::Failure;
use rigd_frames::MonoTime;

/// A client needs some time from one call to the next, which is not worth a word.
const LEAST_PAUSE: Duration = Duration::from_millis(20);

#[derive(Debug, Default)]
pub struct Pauses {
    under_way: usize,
    last_return: Option<MonoTime>,
    /// The end and the length of the latest pause.
    latest: Option<(MonoTime, Duration)>,
}

impl Pauses {
    pub const fn begin_anew(&mut self, now: MonoTime) {
        (self.last_return, self.latest) = (Some(now), None);
    }

    pub const fn last_return(&self) -> Option<MonoTime> {
        self.last_return
    }

    pub fn call_begins(&mut self, now: MonoTime) {
        let idle = self.last_return.filter(|_| self.under_way == 0).map(|since| now.since(since));
        if let Some(pause) = idle.filter(|&pause| pause >= LEAST_PAUSE) {
            self.latest = Some((now, pause));
        }
        self.under_way += 1;
    }

    pub const fn call_ends(&mut self, now: MonoTime) {
        self.under_way = self.under_way.saturating_sub(1);
        self.last_return = Some(now);
    }

    pub fn explain(&self, start: MonoTime, is_in_test: bool, mut failure: Failure) -> Failure {
        let Some((_, pause)) = self.latest.filter(|&(end, _)| start < end) else { return failure };
        let pause = format!("{:.3} s", pause.as_secs_f64());
        if !is_in_test {
            return failure.or_cause(format!(
                "it was judged from before a pause of {pause}; to leave that time out, call \
                 `rig.sleep()` in Python, or give `since`"
            ));
        }
        failure.summary += &format!(
            " (the test paused for {pause} without telling rigd, which moves nothing: let time \
             pass with `rig.sleep()`, or `Rig Sleep` in Robot)"
        );
        failure
    }
}
