//! What the rig needs of a protocol in order to speak it on a CAN bus.

use rigd_frames::{CanFrame, MonoTime};

pub trait Dialogue: Send {
    /// Whether it has a use for `frame`, which is not one of its own.
    fn hears(&self, frame: &CanFrame) -> bool;

    /// Whether all that it hears is meant as an answer to its own latest frame.
    fn hears_only_answers(&self) -> bool {
        false
    }

    /// Takes a frame that came at `time`.
    fn receive(&mut self, frame: &CanFrame, time: MonoTime);

    /// Takes a frame that it does not hear.
    fn overhear(&mut self, _frame: &CanFrame) {}

    /// The next frame to send, if one is due. Every frame up to `now` must have been received.
    fn poll(&mut self, now: MonoTime) -> Option<CanFrame>;

    /// Tells that one of its frames went out only at `time`. Pauses and waits count from then.
    fn confirm(&mut self, time: MonoTime);

    fn next_due(&self) -> MonoTime;

    /// Whether it has its outcome. `poll` may still have a last frame.
    fn is_over(&self) -> bool;
}
