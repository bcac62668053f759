//! Losses that happen before a frame reaches any socket, which only the interface counts.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::time::Duration;

use rigd_frames::{Gap, GapCause, MonoTime};
use rigd_timeline::{Arrival, Arrivals};

const CHECK_EVERY: Duration = Duration::from_millis(500);

struct Counter {
    file: Option<File>,
    value: Option<u64>,
}

impl Counter {
    fn open(interface: &str, name: &str) -> Self {
        let file = File::open(format!("/sys/class/net/{interface}/statistics/{name}")).ok();
        let mut counter = Self { file, value: None };
        counter.rise();
        counter
    }

    fn rise(&mut self) -> u64 {
        let mut text = [0; 24];
        let length = self.file.as_ref().and_then(|file| file.read_at(&mut text, 0).ok());
        let read =
            length.and_then(|length| str::from_utf8(&text[..length]).ok()?.trim().parse().ok());
        let Some(value) = read else { return 0 };
        self.value.replace(value).map_or(0, |before| value.saturating_sub(before))
    }
}

pub struct Counters {
    over: Counter,
    fifo: Counter,
    dropped: Counter,
    checked: MonoTime,
}

impl Counters {
    pub fn open(interface: &str, now: MonoTime) -> Self {
        let [over, fifo, dropped] = ["rx_over_errors", "rx_fifo_errors", "rx_dropped"]
            .map(|name| Counter::open(interface, name));
        Self { over, fifo, dropped, checked: now }
    }

    pub fn overflows(&self) -> Option<u64> {
        Some(self.over.value? + self.fifo.value?)
    }

    pub fn is_due(&self, now: MonoTime) -> bool {
        now.since(self.checked) >= CHECK_EVERY
    }

    /// Adds a gap for each kind of loss since the last check. Returns whether there was any.
    pub fn check(&mut self, now: MonoTime, arrivals: &mut Arrivals) -> bool {
        let from = std::mem::replace(&mut self.checked, now);
        let mut add = |cause, lost| {
            arrivals.push_back(Arrival::of_gap(Gap { cause, from, to: Some(now), lost }))
        };
        let (overflows, drops) = (self.over.rise() + self.fifo.rise(), self.dropped.rise());
        if overflows > 0 {
            // A controller counts that it overflowed, not by how much.
            add(GapCause::ControllerOverflow, None);
        }
        if drops > 0 {
            add(GapCause::DriverDrop, Some(drops));
        }
        overflows + drops > 0
    }
}
