//! The rig file: which hardware there is, and what clients may do with it.
//!
//! [`RigFile::load`] reads the tables, loads the DBCs that they name, checks all of it, and
//! compiles each virtual ECU into a [`model::Model`].

mod capacity;
mod check;
mod compile;
pub mod condition;
pub mod expression;
mod file;
mod load;
pub mod model;
pub mod restbus;
pub mod rewrite;
pub mod routing;
mod tables;

pub use capacity::Capacity;
pub use file::{RigFile, SourceText};
pub use load::{DEMO, Mistake, RigFileError};
pub use tables::*;
