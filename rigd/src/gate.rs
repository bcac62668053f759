//! The one gate that every call passes.

mod caller;
pub mod policy;

pub use self::caller::Caller;
