//! The files and tools of HardCI, CruciHiL and Litmus, translated at the edge: nothing below this
//! crate knows their formats.

pub mod hardci;
pub mod import;
pub mod litmus;
mod translators;
mod yaml;

pub use self::translators::Translators;
