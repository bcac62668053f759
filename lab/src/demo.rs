//! `riglab demo`: a lab of virtual benches in a temporary folder.

use std::path::PathBuf;
use std::time::Duration;

use futures::future::try_join_all;
use rigd_api::ops::GetLabStatus;
use rigd_base::Failure;
use rigd_client::lab::LabClient;
use rigd_client::ssh::Prompts;
use rigd_client::{Bench, Endpoint};
use rigd_lab::{LabFile, Member, Role};
use tokio::time::sleep;

use crate::folder::{Address, Folder, cannot};
use crate::join::join;
use crate::keys::issue_to_file;
use crate::serve::{Options, serve};

const BENCHES: [&str; 3] = ["bench-1", "bench-2", "bench-3"];

pub async fn run(
    listen: Address,
    output: Option<PathBuf>,
    stop: impl Future<Output = ()>,
) -> Result<(), Failure> {
    // What the parts of a lab tell their keeper would only bury the lines for the newcomer.
    log::set_max_level(log::LevelFilter::Error);
    let scratch = tempfile::TempDir::with_prefix("riglab-");
    let scratch = scratch.map_err(cannot("make a folder in", &std::env::temp_dir()))?;
    let folder = Folder::init(&scratch.path().join("lab"), vec![listen])?;
    let issue = |role, name: &str, path: Option<PathBuf>| {
        let member = Member { role, name: name.parse().expect("it is a valid name") };
        let path = path.unwrap_or_else(|| scratch.path().join(format!("{name}.lab")));
        issue_to_file(&folder, member, role == Role::User, &path)?;
        LabFile::load(&path)
    };
    let user = issue(Role::User, "demo", output)?;
    // The daemons are held here, so that they end before their folder is removed.
    let (mut daemons, mut benches) = (Vec::new(), Vec::new());
    for name in BENCHES {
        let file = issue(Role::Bench, name, None)?;
        let daemon = Bench::private("demo".as_ref(), Some(&scratch.path().join(name)))?;
        let socket = daemon.connector().local_socket().expect("a private rig has a socket");
        let bench = Bench::at(Endpoint::Socket(socket.into()), Prompts::Forbidden);
        daemons.push(daemon);
        benches.push(async move { join(&file, bench).await });
    }
    let options = Options::default();
    tokio::select! {
        ended = serve(&folder, &options, stop) => ended,
        Err(failure) = try_join_all(benches) => Err(failure),
        () = greet(user) => Ok(()),
    }
}

/// Says how to use the lab once all its benches are there, and never returns.
async fn greet(user: LabFile) {
    let path = user.path.display().to_string();
    let leader = LabClient::new(user).leader();
    loop {
        let benches = leader.call(&GetLabStatus::default()).await.map(|status| status.benches);
        if benches.iter().flatten().filter(|bench| bench.connected).count() == BENCHES.len() {
            break;
        }
        sleep(Duration::from_millis(50)).await;
    }
    drop(leader);
    println!(
        "A lab of three virtual benches runs until Ctrl-C. In another terminal, try:\n\n\
         export RIGD_LAB={path}\n\
         hilctl rigs list\n\
         hilctl --bench bench-2 capture can0 --count 5"
    );
    std::future::pending().await
}
