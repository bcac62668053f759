//! The user's files, and all that a client does with them: gathering, checking and running suites,
//! reports, verifying, generating and authoring. The daemon never sees a path of the user's.
//!
//! Nothing here prints. What the user should hear goes to the [`Observer`] of the [`Project`].

pub mod analyze;
pub mod author;
pub mod captures;
pub mod coverage;
pub mod destination;
mod error;
pub mod files;
pub mod generate;
pub mod interrupt;
mod observer;
pub mod origin;
mod prelude;
pub mod products;
mod project;
pub mod reports;
pub mod rig_file;
pub mod roots;
pub mod run;
pub mod selftest;
pub mod shell;
pub mod suites;
pub mod tables;
pub mod tools;
pub mod verify;

pub use self::error::{Error, Result};
pub use self::observer::{Notice, Observer, RunObserver};
pub use self::project::{Peers, Project};
