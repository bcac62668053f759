//! The user's terminal, set to hand over every key as it is pressed.

use std::io;

use nix::sys::termios::{SetArg, Termios, cfmakeraw, tcgetattr, tcsetattr};
use rigd_project::{Error, Result};

/// Dropping it puts the terminal back as it was.
pub struct RawMode(Termios);

impl RawMode {
    /// Without `raw_output` a line feed still returns the carriage, which much firmware expects.
    pub fn enter(raw_output: bool) -> Result<Self> {
        let failed = |errno: nix::Error| Error::io("cannot set up the terminal", errno.into());
        let before = tcgetattr(io::stdin()).map_err(failed)?;
        let mut raw = before.clone();
        cfmakeraw(&mut raw);
        if !raw_output {
            raw.output_flags = before.output_flags;
        }
        tcsetattr(io::stdin(), SetArg::TCSANOW, &raw).map_err(failed)?;
        Ok(Self(before))
    }
}

impl Drop for RawMode {
    fn drop(&mut self) {
        let _ = tcsetattr(io::stdin(), SetArg::TCSANOW, &self.0);
    }
}
