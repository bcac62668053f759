//! Holding a benchmark, and the programs that it starts, to one core.

use std::thread;

use nix::sched::{CpuSet, sched_getcpu, sched_setaffinity};
use nix::unistd::Pid;

pub fn on_one_core<T: Send + 'static>(
    work: impl FnOnce() -> anyhow::Result<T> + Send + 'static,
) -> anyhow::Result<T> {
    // Threads inherit their pinning, which must not outlast the benchmark.
    let pinned = thread::spawn(|| {
        let mut core = CpuSet::new();
        core.set(sched_getcpu()?)?;
        sched_setaffinity(Pid::from_raw(0), &core)?;
        work()
    });
    pinned.join().expect("the benchmark panicked")
}
