//! Waiting for a port to fall quiet.
//!
//! A match that the next byte could change, as `OKAY` does for `OK$`, counts only once the port is
//! quiet. That is also when a halted core's last bytes have left the queues between it and us.

use std::time::Duration;

use rigd_frames::MonoTime;

/// A USB adapter holds bytes back for up to 16 ms, unless it is set to more.
pub const PAUSE: Duration = Duration::from_millis(50);

#[derive(Clone, Copy, Debug)]
pub struct Quiet {
    last_heard: MonoTime,
    gives_up: MonoTime,
}

impl Quiet {
    /// The port was last heard at `time`.
    pub const fn after(time: MonoTime) -> Self {
        Self { last_heard: time, gives_up: MonoTime::MAX }
    }

    /// A port that talks on for `longest` is not waited for any further.
    #[must_use]
    pub fn at_most(self, longest: Duration) -> Self {
        Self { gives_up: self.last_heard + longest, ..self }
    }

    pub fn hear(&mut self, time: MonoTime) {
        self.last_heard = self.last_heard.max(time);
    }

    pub const fn last_heard(self) -> MonoTime {
        self.last_heard
    }

    /// When the wait ends, unless the port is heard before.
    pub fn due(self) -> MonoTime {
        (self.last_heard + PAUSE).min(self.gives_up)
    }
}
