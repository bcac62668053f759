//! What many handlers need: the call, its refusals, and the means to read the timeline.

pub use std::ops::ControlFlow;
pub use std::sync::Arc;
pub use std::time::Duration;

pub use rigd_api::stream::Start;
pub use rigd_api::view::caveats;
pub use rigd_base::text::{counted, printable};
pub use rigd_base::values::Span;
pub use rigd_base::{ErrorType, Failure, limits};
pub use rigd_bench::TimelineView;
pub use rigd_bench::scan::{self, Scan, Stop};
pub use rigd_frames::{Body, Event, Name, Seq};
pub use rigd_rigfile::Permission;

pub use super::handler::{Answer, Call, Drive, Govern, Outcome};
pub use super::live_bench::LiveBench;
pub use crate::control::Control;
pub use crate::gate::policy::check_policy;
pub use crate::gate::{Audit, Permit};
pub use crate::hw::{Setup, off_thread};
