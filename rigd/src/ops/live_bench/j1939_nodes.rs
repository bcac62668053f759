//! The jobs that are J1939 nodes. Each has its address for its name.

use std::sync::Arc;

use rigd_api::ops::{JobId, JobKind};
use rigd_api::stream::Start;
use rigd_base::Failure;
use rigd_bench::handlers::j1939::run_node;
use rigd_diag::j1939::{Address, Node};
use rigd_frames::{Name, Seq};
use rigd_rigfile::Permission;

use super::LiveBench;
use crate::control::Control;
use crate::control::jobs::Job;

pub fn on(control: &Control, bus: &Name) -> Vec<(u8, JobId)> {
    let jobs = control.jobs.statuses().into_iter();
    let nodes = jobs.filter(|job| job.kind == JobKind::J1939Node && job.resource == *bus);
    nodes.filter_map(|job| Some((job.name.parse::<Address>().ok()?.0, job.id))).collect()
}

pub fn keep(
    control: &Arc<Control>,
    bus: &Name,
    mut node: Node,
    cursor: Seq,
) -> Result<JobId, Failure> {
    let name = Address(node.address()).to_string();
    let job = Job::new(JobKind::J1939Node, bus.clone(), Permission::CanWrite, name);
    let (shared, bus) = (Arc::clone(control), bus.clone());
    control.jobs.start(job, |_, stop| async move {
        let setup = shared.hw.setup();
        let bench = LiveBench::of_job(&shared, &setup, Permission::CanWrite, &bus);
        let running = run_node(&bench, &bus, &mut node, Start::Cursor(cursor));
        stop.run_until_cancelled(running).await.transpose().map(drop)
    })
}
