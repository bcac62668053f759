//! The ledger, which carries positions and time across restarts.

use std::fs::{self, File};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, Read};
use std::os::unix::fs::{DirBuilderExt, FileExt};
use std::path::Path;
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use rigd_base::{ErrorType, Failure};
use rigd_frames::{Event, MonoTime, Seq, WallTime};
use rt_core::Clock;
use serde::{Deserialize, Serialize};

use crate::disk::Disk;

/// Positions are reserved on disk this many at a time, so that a crash cannot hand one out twice.
const RESERVATION: u64 = 1_000_000_000;
/// The ledger is one sector, rewritten in place. That is atomic, and works on a full disk.
const LEDGER_BYTES: usize = 512;

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Entry {
    timeline: u64,
    boot_id: String,
    clock_shift_us: u64,
    /// No position from this one on has been used.
    next_seq: u64,
    /// Whether the daemon stopped in good order, at the times below.
    stopped: bool,
    rig_time_us: i64,
    wall_time_us: i64,
}

/// The ledger's file. Its lock keeps other daemons out of the state folder.
pub struct LedgerFile {
    pub disk: Arc<Disk>,
    file: File,
}

impl LedgerFile {
    /// Makes the folder if need be. It fails with `WouldBlock` if another process has the lock.
    pub fn lock(folder: &Path) -> io::Result<Self> {
        fs::DirBuilder::new().recursive(true).mode(0o750).create(folder)?;
        let mut options = File::options();
        options.read(true).write(true).create(true).truncate(false);
        let file = options.open(folder.join("ledger"))?;
        file.try_lock()?;
        // A ledger that a power cut took away would let positions repeat. An error shows at its write.
        let _ = File::open(folder).and_then(|folder| folder.sync_all());
        Ok(Self { disk: Disk::of(folder.to_owned()), file })
    }

    /// Takes up where the last daemon left off. `last_recorded` is the end of the recording.
    pub(crate) fn resume(self, last_recorded: Option<&Event>) -> Ledger {
        let earlier = self.read_entry();
        let boot_id = fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default();
        let boot_id = boot_id.trim().to_owned();
        let new_id = || RandomState::new().hash_one(WallTime::now().as_micros());
        let timeline = earlier.as_ref().map_or_else(new_id, |entry| entry.timeline);
        let recorded_until = last_recorded.map(|event| event.time);
        let recorded_end = last_recorded.map_or(Seq::FIRST, Event::end);
        let first_seq = match &earlier {
            Some(entry) => Seq(entry.next_seq).max(recorded_end),
            None if last_recorded.is_some() => recorded_end.advanced(RESERVATION),
            None => Seq::FIRST,
        };
        let unshifted = Clock::shifted_by(Duration::ZERO).now();
        let shift = clock_shift(earlier.as_ref(), &boot_id, recorded_until, unshifted);
        let down_since = match &earlier {
            Some(entry) if entry.stopped => Some(MonoTime::from_micros(entry.rig_time_us)),
            _ => recorded_until.max(earlier.map(|entry| MonoTime::from_micros(entry.rig_time_us))),
        };
        let clock = Clock::shifted_by(shift);
        let ledger = Ledger {
            stored: Arc::new(self),
            writing: None,
            timeline,
            clock,
            shift,
            boot_id,
            first_seq,
            down_since,
            reserved: first_seq.advanced(RESERVATION),
        };
        ledger.stored.write(&ledger.entry(ledger.reserved, ledger.clock.now(), false));
        ledger
    }

    fn read_entry(&self) -> Option<Entry> {
        let mut text = String::new();
        (&self.file).take(LEDGER_BYTES as u64).read_to_string(&mut text).ok()?;
        serde_json::from_str(&text).ok()
    }

    fn write(&self, entry: &Entry) {
        let written = serde_json::to_string(entry).map_err(io::Error::from).and_then(|text| {
            let sector = format!("{text:<width$}\n", width = LEDGER_BYTES - 1);
            self.file.write_all_at(sector.as_bytes(), 0)?;
            self.file.sync_data()
        });
        if let Err(error) = written {
            let what =
                format!("cannot write the ledger in {}: {error}", self.disk.folder.display());
            let remedy = "check the disk; until then, cursors may repeat after a crash";
            self.disk.report(&Failure::new(ErrorType::RecorderFailed, what, remedy));
        }
    }
}

/// The shift that makes the rig's clock go on from its earlier times.
fn clock_shift(
    earlier: Option<&Entry>,
    boot_id: &str,
    recorded_until: Option<MonoTime>,
    unshifted: MonoTime,
) -> Duration {
    let estimate = earlier.map(|entry| {
        if entry.boot_id == boot_id {
            return unshifted + Duration::from_micros(entry.clock_shift_us);
        }
        // Only the wall clock knows how long a reboot took. With no RTC it may say no time at all.
        let away = WallTime::now().as_micros().saturating_sub(entry.wall_time_us);
        MonoTime::from_micros(entry.rig_time_us.saturating_add(away.max(0)))
    });
    estimate.max(recorded_until).map_or(Duration::ZERO, |now| now.since(unshifted))
}

pub(crate) struct Ledger {
    stored: Arc<LedgerFile>,
    /// The thread that writes the latest reservation.
    writing: Option<JoinHandle<()>>,
    shift: Duration,
    reserved: Seq,
    pub timeline: u64,
    pub clock: Clock,
    pub boot_id: String,
    pub first_seq: Seq,
    pub down_since: Option<MonoTime>,
}

impl Ledger {
    /// Keeps a wide margin of reserved positions after `next`. The pump calls this, so it never
    /// waits for the disk: the margin has to outlast a stall.
    pub fn reserve_beyond(&mut self, next: Seq) {
        if next.advanced(RESERVATION / 2) <= self.reserved
            || self.writing.as_ref().is_some_and(|thread| !thread.is_finished())
        {
            return;
        }
        let (stored, reserved) = (Arc::clone(&self.stored), next.advanced(RESERVATION));
        let entry = self.entry(reserved, self.clock.now(), false);
        let writing = thread::Builder::new().name("ledger".into());
        if let Ok(thread) = writing.spawn(move || stored.write(&entry)) {
            (self.reserved, self.writing) = (reserved, Some(thread));
        }
    }

    /// Gives back the reserved positions from `next` on. Everything was recorded until `time`.
    pub fn close(mut self, next: Seq, time: MonoTime) {
        if let Some(thread) = self.writing.take() {
            let _ = thread.join();
        }
        self.stored.write(&self.entry(next, time, true));
    }

    fn entry(&self, next: Seq, time: MonoTime, stopped: bool) -> Entry {
        Entry {
            timeline: self.timeline,
            boot_id: self.boot_id.clone(),
            clock_shift_us: self.shift.as_micros() as u64,
            next_seq: next.0,
            stopped,
            rig_time_us: time.as_micros(),
            wall_time_us: self.clock.wall_offset().to_wall(time).as_micros(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const DAY: i64 = 86_400_000_000;

    fn entry(boot_id: &str, wall_time_us: i64) -> Entry {
        Entry {
            timeline: 0,
            boot_id: boot_id.to_owned(),
            clock_shift_us: 7,
            next_seq: 0,
            stopped: false,
            rig_time_us: 3 * DAY,
            wall_time_us,
        }
    }

    #[test]
    fn the_clock_never_goes_back_over_a_reboot() {
        let uptime = MonoTime::from_micros(1_000);
        let now = |entry: Entry, recorded| {
            (uptime + clock_shift(Some(&entry), "new", recorded, uptime)).as_micros()
        };
        let wall = WallTime::now().as_micros();
        assert_eq!(now(entry("new", 0), None), 1_007);
        assert_eq!(now(entry("old", wall - DAY), None) / DAY, 4);
        assert_eq!(now(entry("old", wall + DAY), None), 3 * DAY, "no RTC");
        assert_eq!(now(entry("old", wall + DAY), Some(MonoTime::from_micros(5 * DAY))), 5 * DAY);
    }
}
