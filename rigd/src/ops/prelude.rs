//! What nearly every handler needs.

pub use rigd_base::text::counted;
pub use rigd_base::{ErrorType, Failure, limits};
pub use rigd_frames::{Name, Seq};

pub use super::handler::{Answer, Call, Drive, Govern};
pub use crate::control::Control;
pub use crate::gate::{Audit, Permit};
pub use crate::hw::Setup;
