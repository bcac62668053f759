//! Work that must not hold up the thread that answers calls.

pub use rigd_base::work::off_thread;
