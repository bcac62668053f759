//! The commands that write tests.

pub mod analyze;
pub mod author;
pub mod generate;
pub mod schema;
