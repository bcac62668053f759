//! What the system withheld from a receive thread, and how to get it.

use nix::errno::Errno;
use nix::sys::resource::{Resource, getrlimit};
use rigd_api::ops::Shortfall;
use rigd_rigfile::Tuning;
use rt_core::Refusal;
use rt_core::can::BUFFER_BYTES_PER_FRAME;

use super::DriverContext;

/// `buffer_frames` is what a bus asked for.
pub fn shortfalls(
    refusals: &[Refusal],
    context: &DriverContext,
    buffer_frames: usize,
) -> Vec<Shortfall> {
    let explain = |refusal: &Refusal| match *refusal {
        Refusal::Priority(errno) => {
            let priority = context.scheduling.priority.unwrap_or_default();
            (
                Tuning::Priority,
                format!("the receive thread has no real-time priority ({})", errno.desc()),
                priority_remedy(
                    priority,
                    errno,
                    getrlimit(Resource::RLIMIT_RTPRIO).map_or(0, |(soft, _)| soft),
                ),
            )
        }
        Refusal::Pinning(errno) => (
            Tuning::Pinning,
            format!(
                "the receive thread is not pinned to CPU {} ({})",
                context.scheduling.cpu.unwrap_or_default(),
                errno.desc()
            ),
            "under [realtime], list only `cpus` that `taskset -cp $(pidof rigd)` shows".to_owned(),
        ),
        Refusal::MemoryLock(errno) => (
            Tuning::MemoryLock,
            format!("the receive ring is not locked in memory ({})", errno.desc()),
            "raise `ulimit -l` (LimitMEMLOCK= under systemd) by 1 MiB for each bus and port"
                .to_owned(),
        ),
        Refusal::PacketRing(errno) => (
            Tuning::PacketRing,
            format!("the packet ring is not available ({}), so frames cost more CPU", errno.desc()),
            match errno {
                Errno::EPERM | Errno::EACCES => {
                    "run rigd as its systemd service, or `sudo setcap cap_net_raw+ep $(which rigd)`"
                }
                _ => "it needs Linux 4.20 with CONFIG_PACKET, and memory for `buffer_frames`",
            }
            .to_owned(),
        ),
        Refusal::Buffer(frames) => (
            Tuning::Buffer,
            format!("the socket's buffer holds {frames} frames, not {buffer_frames}"),
            format!(
                "`sudo sysctl net.core.rmem_max={}`, or give rigd CAP_NET_ADMIN",
                buffer_frames * BUFFER_BYTES_PER_FRAME / 2
            ),
        ),
    };
    let shortfall =
        |(tuning, what, remedy)| Shortfall { resource: context.name.clone(), tuning, what, remedy };
    refusals.iter().map(explain).map(shortfall).collect()
}

/// A kernel with `CONFIG_RT_GROUP_SCHED`, as JetPack 5's, refuses the priority to every cgroup
/// that has no real-time budget, whatever its `limit`.
fn priority_remedy(priority: u8, errno: Errno, limit: libc::rlim_t) -> String {
    if errno == Errno::EPERM && limit >= libc::rlim_t::from(priority) {
        "`sudo sysctl kernel.sched_rt_runtime_us=-1`, and the same in /etc/sysctl.d: rigd may have \
         the priority, but its cgroup has no real-time budget"
            .to_owned()
    } else {
        format!("run rigd as its systemd service, or with `ulimit -r {priority}` or CAP_SYS_NICE")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    // Debian's kernels are built without real-time budgets for cgroups.
    #[test]
    fn a_priority_that_is_refused_within_the_limit_is_blamed_on_the_cgroup() {
        assert!(priority_remedy(40, Errno::EPERM, 99).contains("sched_rt_runtime_us=-1"));
        assert!(priority_remedy(40, Errno::EPERM, 39).contains("ulimit -r 40"));
    }
}
