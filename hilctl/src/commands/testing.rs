//! The commands that test.

pub mod audit;
pub mod check;
pub mod expect;
pub mod matching;
pub mod measure;
pub mod run;
pub mod schedule;
pub mod specs;
pub mod verify;
