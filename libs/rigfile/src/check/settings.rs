//! The rules of the tables that set up the daemon itself.

use std::time::Duration;

use rigd_base::limits;
use rigd_base::values::Size;
use rigd_base::values::Span;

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

    let too_many = format!("a rig has at most {}", limits::LABELS);
    Table { path: &[], findings }.forbid(rig.labels.len() > limits::LABELS, "labels", &too_many);
    let mut labels = Table { path: &["labels"], findings };
    for (key, value) in &rig.labels {
        let is_set_by_lab = key.eq_ignore_ascii_case("bench") || key.eq_ignore_ascii_case("has");
        labels.forbid(is_set_by_lab, key, "this label is set by the lab; choose another name");
        let is_plain = (1..=limits::LABELS).contains(&value.0.trim().chars().count())
            && !value.0.contains(|c: char| c.is_control() || ",|=*".contains(c));
        let rule = format!("use 1 to {} characters, and none of , | = *", limits::LABELS);
        labels.forbid(!is_plain, key, &rule);
    }

    let [second, hour] = [1, 3600].map(|seconds| Span(Duration::from_secs(seconds)));
    let mut recorder = Table { path: &["recorder"], findings };
    recorder.within("max_loss", Some(rig.recorder.max_loss), second..=hour, "");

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
