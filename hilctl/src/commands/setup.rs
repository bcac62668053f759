//! The commands that set a bench or a project up.

pub mod doctor;
pub mod import;
pub mod init;
