//! USB devices that a test plays, so that the kernel's real drivers and real USB code run.
//!
//! The guest's kernel is both the host and the device: `dummy_hcd` joins its two sides. A [`Device`]
//! hands its requests and packets to the test, through FunctionFS. An [`AcmPort`] is a serial port
//! that the kernel serves by itself. Dropping either unplugs it.

mod acm;
mod functionfs;
mod gadget;

pub use self::acm::AcmPort;
pub use self::functionfs::{Device, Endpoints, Interface, Request};
pub use self::gadget::Identity;
