//! Keeps a secret, such as a lease's token, out of what a program prints.

use std::time::Duration;

/// Output that has this many characters of the secret in a row is taken for it. Fewer would also be
/// found in a hex dump.
const RECOGNISED_AFTER: usize = 8;
/// Fewer characters than this are more likely the end of a prompt, for which somebody is waiting.
const SUSPECTED_AFTER: usize = 4;
const SHORT_HOLD: Duration = Duration::from_millis(50);
const LONG_HOLD: Duration = Duration::from_secs(5);

/// Masks one stream. It holds the end of the output back while that may turn out to be the secret.
pub struct Mask {
    secret: Vec<u8>,
    latest: [u8; RECOGNISED_AFTER],
    held: Vec<u8>,
}

impl Mask {
    pub fn of(secret: &str) -> Self {
        Self { secret: secret.into(), latest: [0; RECOGNISED_AFTER], held: Vec::new() }
    }

    fn ends_in_secret(&self, length: usize) -> bool {
        self.secret.windows(length).any(|part| self.latest.ends_with(part))
    }

    /// Takes the next piece of the output, and returns what may be shown now.
    pub fn apply(&mut self, piece: &[u8]) -> Vec<u8> {
        let mut shown = self.release();
        for &byte in piece {
            self.latest.rotate_left(1);
            self.latest[RECOGNISED_AFTER - 1] = byte;
            shown.push(byte);
            if self.ends_in_secret(RECOGNISED_AFTER) {
                let start = shown.len().saturating_sub(RECOGNISED_AFTER);
                shown[start..].fill(b'*');
            }
        }
        let doubtful = (1..RECOGNISED_AFTER).rfind(|&length| self.ends_in_secret(length));
        self.held = shown.split_off(shown.len().saturating_sub(doubtful.unwrap_or(0)));
        shown
    }

    /// How long to wait for more output before what is held back is released.
    pub fn hold_time(&self) -> Duration {
        match self.held.len() {
            0 => Duration::MAX,
            1..SUSPECTED_AFTER => SHORT_HOLD,
            _ => LONG_HOLD,
        }
    }

    pub fn release(&mut self) -> Vec<u8> {
        std::mem::take(&mut self.held)
    }
}
