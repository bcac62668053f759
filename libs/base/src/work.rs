//! Where the daemon's work runs, so that its main thread is always free to answer.
//!
//! | Work | Runs | Through |
//! | --- | --- | --- |
//! | A future that computes | On the pool, in turns | [`elsewhere`], [`give_way`] |
//! | A closure that blocks | On a thread of its own | [`off_thread`] |
//! | A closure that parses | The same, until its caller goes or the budget is spent | [`stoppable`], [`checkpoint`] |
//! | A future that drives | On the main thread, in turns | [`in_turn`] |
//!
//! Each connection has a [`Share`] of the threads, and each of its calls an [`Account`]. Work that
//! has no account is the daemon's own, such as a run. It waits for nobody's share.

mod account;
mod blocking;
mod main_thread;
pub mod panics;
mod parsing;
mod pool;
#[cfg(test)]
mod tests;

pub use self::account::{Account, Share};
pub use self::blocking::off_thread;
pub use self::main_thread::in_turn;
pub use self::parsing::{Errand, checkpoint, checkpoint_before, stoppable, within_budget};
pub use self::pool::{aside, elsewhere, give_way, make_room, with_room};
