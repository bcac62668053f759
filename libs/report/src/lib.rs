//! Reports of a run as JUnit, CTRF, JSON and HTML, and plots of signals.

mod chart;
mod ctrf;
mod formats;
mod html;
mod judged;
mod junit;
pub mod lanes;
mod merge;
mod page;
pub mod plot;
mod report;
mod requirements;
mod results;
mod series;
pub mod words;

pub use report::{CaptureLinks, Report};
pub use results::{Results, is_notable};
