//! The rules of the tables that set up the daemon itself.

use rigd_base::limits;
use rigd_base::values::Size;

use super::{Finding, Table};
use crate::file::RigFile;
use crate::tables::Tuning;

pub(super) fn check(rig: &RigFile, findings: &mut Vec<Finding>) {
    let mut realtime = Table { path: &["realtime"], findings };
    let required = |tuning| rig.realtime.require.contains(&tuning);
    realtime.within("priority", Some(rig.realtime.priority), 0..=99, "");
    realtime.within("cpus", rig.realtime.cpus.iter().copied().max(), 0..=1023, "");
    if required(Tuning::Pinning) && rig.realtime.cpus.is_empty() {
        realtime.report("require", "pinning needs `cpus`");
    }
    if required(Tuning::Priority) && rig.realtime.priority == 0 {
        realtime.report("require", "priority needs a `priority` above 0");
    }

    let mebibytes = |most| Size::mebibytes(1)..=Size::mebibytes(most);
    let on_disk = mebibytes(1 << 24);
    let artifacts = &rig.artifacts;
    for (table, key, size, range) in [
        ("recorder", "max_size", rig.recorder.max_size, on_disk.clone()),
        ("timeline", "memory", rig.timeline.memory, mebibytes(1 << 14)),
        ("limits", "memory", rig.limits.memory, Size::mebibytes(16)..=Size::mebibytes(1 << 16)),
        ("artifacts", "max_size", artifacts.max_size, Size(1024)..=Size(limits::ARTIFACT_BYTES)),
        ("artifacts", "max_total", artifacts.max_total, Size(1024)..=*on_disk.end()),
        ("history", "max_size", rig.history.max_size, on_disk.clone()),
        ("history", "max_database", rig.history.max_database, on_disk.clone()),
    ] {
        Table { path: &[table], findings }.within(key, Some(size), range, "");
    }
}
