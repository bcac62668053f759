//! What every output format has in common.

use std::io;
use std::time::Duration;

use rigd_frames::{CanFrame, ChannelChange, Event, MonoTime, Name, Origin};

/// This is how long a port may pause before its unfinished line, such as a prompt, is shown.
pub const IDLE: Duration = Duration::from_millis(200);

/// Turns events into records. Serial bytes may be held back until more of them have come.
pub trait Encoder {
    fn frame(&mut self, event: &Event, frame: &CanFrame, origin: Origin, out: &mut Records);

    fn serial(&mut self, event: &Event, bytes: &[u8], origin: Origin, out: &mut Records);

    fn channel(&mut self, _event: &Event, _change: &ChannelChange, _out: &mut Records) {}

    /// Takes a gap or a step of the clock, which the user is told of in any case.
    fn notice(&mut self, _event: &Event, _out: &mut Records) {}

    /// Writes all that is held back of `resource`, which may be the whole rig: no more will join
    /// it.
    fn release(&mut self, resource: &Name, out: &mut Records);

    /// Says whether something held back would be written after [`IDLE`].
    fn awaits_idle(&self) -> bool {
        false
    }

    /// Tells that nothing more has come until `now`.
    fn advance(&mut self, _now: MonoTime, _out: &mut Records) {}

    /// Ends the output.
    fn finish(&mut self, out: &mut Records) {
        self.release(&Name::rig(), out);
    }
}

/// Output that is not written yet. It takes no more records than `--count` allows.
#[derive(Default)]
pub struct Records {
    pub bytes: Vec<u8>,
    pub count: u64,
    /// This says why the format cannot take any more.
    pub failure: Option<io::Error>,
    /// These bytes belong over the start of a file, once it is finished.
    pub final_header: Option<Vec<u8>>,
    pub warnings: Vec<String>,
    limit: Option<u64>,
}

impl Records {
    pub fn new(limit: Option<u64>) -> Self {
        Self { limit, ..Self::default() }
    }

    pub fn is_full(&self) -> bool {
        Some(self.count) == self.limit
    }

    pub fn push(&mut self, write: impl FnOnce(&mut Vec<u8>)) {
        if !self.is_full() {
            write(&mut self.bytes);
            self.count += 1;
        }
    }
}
