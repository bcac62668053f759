//! The receive threads: one for each bus or port, from the kernel into a lock-free ring. And the
//! transmit thread of a bus that has cyclic sends.
//!
//! Once a thread runs it does not allocate, lock or log. Wake-ups are most of the cost of
//! receiving, so a thread works in turns and leaves the kernel's buffer to fill between them.

pub mod can;
mod clock;
pub mod heap;
mod receiver;
mod sys;
mod transmitter;
pub mod uart;

pub use clock::{Clock, SharedTime};
pub use receiver::{Receiver, Record, Refusal, Scheduling};
pub use sys::{socket_drops, unmap_program_pages};
pub use sys::{usbtmc_clear, usbtmc_set_timeout};
pub use transmitter::{Schedule, Transmitter, schedule_sending_thread};
