//! What rigd records: CAN frames, timeline events and their times. No device I/O.

mod channel;
mod event;
mod frame;
pub mod j1939;
mod name;
mod origin;
mod parsed;
mod pdu;
mod schema;
mod selection;
pub mod stored;
mod target;
mod time;
pub mod wire;

pub use channel::{ChannelChange, ChannelValue, NotAChannelValue};
pub use event::{Action, Body, Event, Gap, GapCause, Outcome, Seq};
pub use frame::{CanFrame, CanId, FrameError, FrameFormat};
pub use name::{Name, NameError};
pub use origin::Origin;
pub use parsed::deserialize_parsed;
pub use pdu::Pdu;
pub use selection::Selection;
pub use target::{TargetEvent, TargetEventKind};
pub use time::{MonoTime, WallOffset, WallTime};
