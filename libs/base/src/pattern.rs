//! Patterns for a device's text: compiling them, and finding them as a terminal shows that text.

mod compiled;
mod line_ends;
mod machine;
mod search;
mod terminal;
#[cfg(test)]
mod tests;

pub use self::compiled::{Pattern, compile};
pub use self::search::{Match, Search};
pub use self::terminal::shown;
