//! Messages and their signals, compiled once so that they decode fast. Each file format has a folder
//! that gives [`Message`]s, and nothing else knows of it. `docs/reference/dbc.md` says how a DBC is read.

pub mod catalog;
mod database;
mod dbc;
mod doubt;
mod encode;
mod field;
pub mod limits;
mod load;
mod message;
pub mod names;
mod pace;
mod pages;
pub mod protect;
mod raw;
pub mod reader;
mod scale;
mod setting;
mod shared;
pub mod thinning;
mod validity;
mod value;
mod warning;

pub use database::Database;
pub use encode::EncodeError;
pub use load::{DbcFile, LoadError};
pub use message::{Message, Selector, Signal};
pub use pace::Pace;
pub use pages::Page;
pub use scale::RawType;
pub use setting::SignalValue;
pub use validity::Flaw;
pub use value::{NotANumber, Value};
pub use warning::Warning;
