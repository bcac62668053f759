//! Following the state of every bench, through a tunnel to each.

use std::collections::BTreeMap;
use std::time::Duration;

use rigd_api::ops::GetBenchState;
use rigd_base::Failure;
use rigd_base::text::{printable, shortened};
use rigd_base::values::Span;
use rigd_client::Bench;
use rigd_client::lab::LabClient;
use rigd_frames::Name;
use rigd_lab::Role;
use tokio::sync::mpsc::UnboundedSender;
use tokio::sync::watch;
use tokio::task::{AbortHandle, JoinSet};
use tokio::time::{sleep, timeout};

use crate::folder::Members;
use crate::leader::Presence;

/// A daemon answers at least this often, even if nothing has changed.
const POLL: Duration = Duration::from_secs(10);
/// A daemon whose answer is this late is frozen, although its bench keeps the tunnel open.
const LATE: Duration = Duration::from_secs(10);
const RETRY_PAUSE: Duration = Duration::from_millis(250);

type Reports = UnboundedSender<(Name, Presence)>;

pub async fn follow_all(lab: LabClient, mut members: watch::Receiver<Members>, reports: Reports) {
    let mut tasks = JoinSet::new();
    let mut followed = BTreeMap::<Name, AbortHandle>::new();
    loop {
        let benches = members.borrow_and_update().names(Role::Bench);
        for (name, task) in followed.extract_if(.., |name, _| !benches.contains(name)) {
            task.abort();
            let _ = reports.send((name, Presence::Removed));
        }
        for name in benches {
            followed.entry(name).or_insert_with_key(|name| {
                let _ = reports.send((name.clone(), Presence::Offline("it has not joined".into())));
                tasks.spawn(follow(name.clone(), lab.bench(name.clone()), reports.clone()))
            });
        }
        while tasks.try_join_next().is_some() {}
        if members.changed().await.is_err() {
            return;
        }
    }
}

async fn follow(name: Name, bench: Bench, reports: Reports) {
    let mut latest = None;
    let mut report = |presence: Presence| {
        if latest.as_ref() != Some(&presence) {
            latest = Some(presence.clone());
            let _ = reports.send((name.clone(), presence));
        }
    };
    loop {
        let why = match poll(&bench, &mut report).await {
            Ok(()) => "its rigd has stopped answering".to_owned(),
            Err(failure) => printable(&shortened(&failure.summary, 300)),
        };
        report(Presence::Offline(why));
        sleep(RETRY_PAUSE).await;
    }
}

/// Returns when the connection fails, or the daemon is late.
async fn poll(bench: &Bench, report: &mut impl FnMut(Presence)) -> Result<(), Failure> {
    let mut connection = bench.connect().await?;
    let mut request = GetBenchState { unlike: None, wait: Some(Span(POLL)) };
    while let Ok(answer) = timeout(POLL + LATE, connection.call(&request)).await {
        let state = answer?.state;
        report(Presence::Online(Box::new(state.clone())));
        request.unlike = Some(state);
    }
    Ok(())
}
