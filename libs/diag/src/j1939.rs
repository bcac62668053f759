//! A J1939 node's side of the transport protocol, of requests and of the address claim (SAE J1939-21
//! and -81), and the trouble codes of DM1 and DM2 (J1939-73).

mod codes;
mod inquiry;
mod node;
mod receiver;
mod sender;
mod values;

use std::time::Duration;

use rigd_frames::j1939::Header;

pub use self::codes::{Code, CodePattern, Lamp, Report};
pub use self::inquiry::{Inquiry, Reply};
pub use self::node::{CLAIM_TIME, Node, Offer};
pub use self::sender::{NotSent, Sender};
pub use self::values::{Address, NodeName, Pgn};

/// How long a node may take to answer a request or a frame of a connection (T2 and T3).
pub const TIMEOUT: Duration = Duration::from_millis(1250);
pub const USUAL_PRIORITY: u8 = 6;
const ACKNOWLEDGEMENT: u32 = 0xe800;
const REQUEST: u32 = 0xea00;
const ADDRESS_CLAIMED: u32 = 0xee00;

/// A message of any length.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Message {
    pub header: Header,
    pub data: Vec<u8>,
}
