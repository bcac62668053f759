//! The receive threads: one for each bus or port, from the kernel into a lock-free ring.
//!
//! Once a thread runs it does not allocate, lock or log. Wake-ups are most of the cost of
//! receiving, so a thread works in turns and leaves the kernel's buffer to fill between them.

pub mod can;
mod clock;
mod receiver;
mod sys;
pub mod uart;

pub use clock::Clock;
pub use receiver::{Receiver, Record, Refusal, Scheduling};
