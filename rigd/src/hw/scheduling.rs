//! Where and at which priority the threads of a bus or port run.

use rigd_frames::Name;
use rigd_rigfile::RigFile;
use rt_core::Scheduling;

/// Receive threads take the configured CPUs in turn.
pub fn scheduling_of(file: &RigFile, resource: &Name) -> Scheduling {
    let place = file.resources().position(|(name, _)| name == resource).unwrap_or(0);
    let realtime = &file.realtime;
    Scheduling {
        cpu: realtime.cpus.iter().copied().cycle().nth(place),
        priority: (realtime.priority > 0).then_some(realtime.priority),
    }
}
