//! The one gate that every call passes.

pub mod audit;
mod caller;
pub mod policy;
pub mod trial;

pub use self::caller::Caller;
