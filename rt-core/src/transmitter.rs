//! A transmit thread, which sleeps to absolute deadlines so that no error adds up.

use std::io;
use std::sync::mpsc::{self, TryRecvError};
use std::thread;
use std::time::Duration;

use rigd_frames::MonoTime;

use crate::receiver::schedule_this_thread;
use crate::{Clock, Refusal, Scheduling};

/// Nothing wakes `clock_nanosleep` early, so this is how long a change may have to wait. It is
/// still made before the next frame.
const LONGEST_SLEEP: Duration = Duration::from_millis(5);

pub trait Schedule: Send + 'static {
    /// Sends what is due, and returns when more will be. It must not block, allocate or log.
    fn send_due(&mut self, now: MonoTime) -> MonoTime;
}

type Change<S> = Box<dyn FnOnce(&mut S, MonoTime) + Send>;

/// Dropping it ends the thread, once that has made the changes that wait.
pub struct Transmitter<S> {
    changes: mpsc::Sender<Change<S>>,
    real_time: bool,
}

impl<S: Schedule> Transmitter<S> {
    pub fn spawn(
        name: &str,
        schedule: S,
        scheduling: Scheduling,
        clock: Clock,
    ) -> io::Result<Self> {
        let ((changes, waiting), (report, reported)) = (mpsc::channel(), mpsc::channel());
        thread::Builder::new().name(format!("tx-{name}")).spawn(move || {
            let _ = report.send(schedule_sending_thread(scheduling));
            run(schedule, &waiting, &clock);
        })?;
        Ok(Self { changes, real_time: reported.recv().unwrap_or(false) })
    }

    /// Has the thread call `change` with the time, between two frames. Changes keep their order.
    pub fn change(&self, change: impl FnOnce(&mut S, MonoTime) + Send + 'static) {
        // The thread lives as long as this end does.
        let _ = self.changes.send(Box::new(change));
    }

    pub const fn is_real_time(&self) -> bool {
        self.real_time
    }
}

/// Returns whether this thread has a real-time priority now. `scheduling` is that of the bus's
/// receive thread, which this one goes ahead of if it may: the kernel stamps what is received, and
/// nothing makes up for a late send.
pub fn schedule_sending_thread(scheduling: Scheduling) -> bool {
    // An ordinary thread would be woken up to 50 µs late on purpose.
    let _ = nix::sys::prctl::set_timerslack(1);
    let is_granted = |priority| {
        let refusals = schedule_this_thread(Scheduling { priority, ..scheduling });
        priority.is_some()
            && !refusals.iter().any(|refusal| matches!(refusal, Refusal::Priority(_)))
    };
    let higher = scheduling.priority.map(|priority| priority.saturating_add(1));
    is_granted(higher) || is_granted(scheduling.priority)
}

fn run<S: Schedule>(mut schedule: S, changes: &mpsc::Receiver<Change<S>>, clock: &Clock) {
    loop {
        match changes.try_recv() {
            Ok(change) => change(&mut schedule, clock.now()),
            Err(TryRecvError::Disconnected) => return,
            Err(TryRecvError::Empty) => {
                let now = clock.now();
                clock.sleep_until(schedule.send_due(now).min(now + LONGEST_SLEEP));
            }
        }
    }
}
