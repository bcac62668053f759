//! The part of `hilctl status` about what is driven: channels, adapters, jobs, runs, the lease and
//! a stop.

use anstyle::Style;
use rigd_api::ops::{ActiveRun, AdapterStatus, ChannelStatus, JobStatus, Status};
use rigd_frames::ChannelValue;

use super::{UNKNOWN, access, list, word};
use crate::prelude::*;

pub fn sections(status: &Status) -> String {
    let lease = status.lease.as_ref().map(|lease| printable(&format!("Lease: {lease}")));
    let stop = status.stopped.iter().map(|stop| format!("{stop}; `hilctl resume` takes over"));
    let mut sections = vec![
        channel_table(status.channels.iter()),
        table(["ADAPTER", "STATE", "FAULTS"], status.adapters.iter().map(adapter)),
        list("Jobs", DOUBTFUL, status.jobs.iter().map(job).collect()),
        list("Runs", DOUBTFUL, status.runs.iter().map(run).collect()),
        lease.unwrap_or_default(),
        list("Stop", BAD, stop.map(|stop| printable(&stop)).collect()),
    ];
    sections.retain(|section| !section.is_empty());
    sections.join("\n\n")
}

pub fn channel_table<'a>(channels: impl Iterator<Item = &'a ChannelStatus>) -> String {
    table(["CHANNEL", "VALUE", "ACCESS", "BOUNDS", "SAFE"], channels.map(channel))
}

fn channel(channel: &ChannelStatus) -> [Cell; 5] {
    let unit = channel.unit.as_ref().map(|unit| format!(" {unit}")).unwrap_or_default();
    let shown = |value: Option<ChannelValue>| {
        value.map_or(UNKNOWN.into(), |value| format!("{value}{unit}"))
    };
    let end = |end: Option<f64>| end.map(|end| end.to_string()).unwrap_or_default();
    let bounds = match (channel.min, channel.max) {
        (None, None) => UNKNOWN.to_owned(),
        (min, max) => format!("{}..{}", end(min), end(max)),
    };
    [
        Cell::plain(&channel.name),
        Cell::styled(
            shown(channel.value),
            if channel.problem.is_some() { BAD } else { Style::new() },
        ),
        Cell::plain(access(channel.writable)),
        Cell::plain(bounds),
        Cell::plain(shown(channel.safe)),
    ]
}

fn adapter(adapter: &AdapterStatus) -> [Cell; 3] {
    let (state, style) = if adapter.problem.is_some() { ("failed", BAD) } else { ("open", GOOD) };
    let faults = Vec::from_iter(adapter.faults.iter().map(|fault| &**fault)).join(", ");
    let faults = match (faults.as_str(), adapter.injectable) {
        ("", _) => UNKNOWN.to_owned(),
        (_, true) => faults,
        (_, false) => faults + " (not allowed)",
    };
    [Cell::plain(&adapter.name), Cell::styled(state, style), Cell::plain(faults)]
}

fn run(ActiveRun { run_id, suite_name, current, .. }: &ActiveRun) -> String {
    printable(&format!("{run_id}  {suite_name}: {current}"))
}

fn job(JobStatus { id, kind, resource, name, channel, ends_in }: &JobStatus) -> String {
    let channel = channel.as_ref().map(|channel| format!(".{channel}")).unwrap_or_default();
    let left = ends_in.map(|seconds| format!(", {seconds:.1} s left")).unwrap_or_default();
    format!("{}: {} {name} on {resource}{channel}{left}", id.0, word(kind))
}
