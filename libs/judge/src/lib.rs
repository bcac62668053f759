//! The judging of expectations, measurements and triggers.
