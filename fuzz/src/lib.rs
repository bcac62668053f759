//! A function for each parser, which must neither panic, hang nor run out of memory on any bytes.
//! `docs/developing/testing.md` tells how to fuzz them.

mod demo;
mod device;
mod files;
mod questions;
mod requests;
mod variables;
// The daemon exports none of its parts, and this one uses no other.
#[allow(dead_code, reason = "only its parsers are called")]
#[path = "../../rigd/src/hw/channels/instrument/reply.rs"]
mod scpi_reply;

pub use device::{console, diagnostics, doip, j1939, rtt, scpi, target_tests};
pub use files::{c_source, checksum, dbc, firmware, log, packets, peer_config, rig_file, suite};
pub use questions::{condition, times};
pub use requests::{calls, lab, values};
pub use variables::{debug_info, svd, variable_path};

/// Makes the program of one target. Built without `cargo fuzz`, it tries the files that it is given.
#[macro_export]
macro_rules! target {
    ($name:ident) => {
        #[cfg(fuzzing)]
        libfuzzer_sys::fuzz_target!(|bytes: &[u8]| $crate::$name(bytes));

        #[cfg(not(fuzzing))]
        fn main() -> std::io::Result<()> {
            for path in std::env::args_os().skip(1) {
                $crate::$name(&std::fs::read(path)?);
            }
            Ok(())
        }
    };
}
