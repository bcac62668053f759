//! Vector's text format.

mod read;
mod write;

pub use read::Parser;
pub use write::{write_footer, write_header, write_record};

/// The flags of a `CANFD` line, which BLF's `CAN_FD_MESSAGE_64` shares.
pub mod flag {
    pub const REMOTE: u32 = 0x10;
    pub const FD: u32 = 0x1000;
    pub const BRS: u32 = 0x2000;
    pub const ESI: u32 = 0x4000;
}
