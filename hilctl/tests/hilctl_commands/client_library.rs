//! The client library against real daemons, as a program other than hilctl uses it.

use std::path::PathBuf;
use std::time::Duration;

use futures::future::BoxFuture;
use rigd_api::ops::{CanSend, Json, RigStatus};
use rigd_api::stream::{Follow, Start};
use rigd_base::values::Span;
use rigd_base::{ErrorType, Failure};
use rigd_client::feed::Feed;
use rigd_client::lease::{KeeperOptions, USUAL_TTL};
use rigd_client::ssh::Prompts;
use rigd_client::{Bench, Connector, Endpoint, Link, upload};
use rigd_frames::Body;
use rigd_testkit::{Daemon, workspace};
use serde_json::json;
use tokio::io::{copy_bidirectional, duplex};
use tokio::net::UnixStream;

use crate::QUIET_RIG;

fn bench_at(daemon: &Daemon) -> Bench {
    Bench::at(Endpoint::Socket(daemon.bench.socket()), Prompts::Forbidden)
}

fn keeper_options(holder: &str) -> KeeperOptions {
    KeeperOptions { holder: holder.to_owned(), ttl: USUAL_TTL, idle: Span(Duration::from_secs(60)) }
}

fn frame(id: u32) -> CanSend {
    CanSend::parse(json!({"bus": "can0", "id": id, "data": "01"})).unwrap()
}

async fn holder_of(bench: &Bench) -> Option<String> {
    Some(bench.call(&RigStatus {}).await.unwrap().lease?.holder)
}

#[tokio::test]
async fn two_benches_in_one_process_each_have_their_own_lease() {
    let daemons = [Daemon::start(QUIET_RIG), Daemon::start(QUIET_RIG)];
    let [mut first, mut second] = daemons.each_ref().map(bench_at);
    let first_keeper = first.keep_lease(keeper_options("first"));
    let _second_keeper = second.keep_lease(keeper_options("second"));

    // Only a future that is `Send` can be spawned.
    let sends = [first.clone(), second.clone()]
        .map(|bench| tokio::spawn(async move { bench.call(&frame(0x123)).await.map(drop) }));
    for send in sends {
        send.await.unwrap().unwrap();
    }
    assert_eq!(holder_of(&first).await.as_deref(), Some("first"));
    assert_eq!(holder_of(&second).await.as_deref(), Some("second"));
    let refused = bench_at(&daemons[0]).call_untyped(&frame(0x124)).await.unwrap_err();
    assert_eq!(refused.error_type, ErrorType::RigLeased);

    first_keeper.give_back().await;
    assert_eq!(holder_of(&first).await, None);
    assert_eq!(holder_of(&second).await.as_deref(), Some("second"));
}

#[tokio::test]
async fn a_lease_is_lent_to_one_borrower_at_a_time() {
    let daemon = Daemon::start(QUIET_RIG);
    let mut bench = bench_at(&daemon);
    let keeper = bench.keep_lease(keeper_options("agent"));
    assert!(keeper.lend().is_none());
    bench.call(&frame(0x123)).await.unwrap();

    let loan = keeper.lend().unwrap();
    assert!(keeper.lend().is_none());
    let refused = bench.call_untyped(&frame(0x123)).await.unwrap_err();
    assert_eq!(refused.error_type, ErrorType::RigLeased);
    drop(loan);
    bench.call(&frame(0x123)).await.unwrap();
}

/// Hands out one end of an in-memory pipe, whose other end a task relays to this socket.
struct Relayed(PathBuf);

impl Connector for Relayed {
    fn open(&self) -> BoxFuture<'_, Result<Link, Failure>> {
        Box::pin(async {
            // The pipe is smaller than most messages, so they arrive in pieces.
            let (near, mut far) = duplex(16);
            let mut socket = UnixStream::connect(&self.0).await.unwrap();
            tokio::spawn(async move { copy_bidirectional(&mut far, &mut socket).await });
            Ok(Link::new(near))
        })
    }
}

#[tokio::test]
async fn calls_uploads_and_feeds_work_over_any_byte_stream() {
    let mut daemon = Daemon::start(QUIET_RIG);
    let bench = Bench::new(Relayed(daemon.bench.socket()));
    let mut connection = bench.connect().await.unwrap();
    assert_eq!(connection.call(&RigStatus {}).await.unwrap().name, "quiet");
    let firmware = workspace().join("rigs/virtual-mcu/app.elf");
    let uploaded = upload::file(&mut connection, &firmware).await.unwrap();
    assert_eq!(uploaded.artifact, upload::id_of(&firmware).unwrap());

    let follow = Follow { resources: Vec::new(), start: Start::Now, duration: None };
    let mut feed = Feed::start(&bench, follow, None).await.unwrap();
    connection.call(&frame(0x123)).await.unwrap();
    assert_eq!(next_id(&mut feed).await.unwrap(), 0x123);

    daemon.restart();
    bench.call(&frame(0x124)).await.unwrap();
    let lost = next_id(&mut feed).await.unwrap_err();
    let resumed = tokio::spawn(async move {
        feed.reconnect(lost, rigd_testkit::PATIENCE).await?;
        next_id(&mut feed).await
    });
    assert_eq!(resumed.await.unwrap().unwrap(), 0x124);
}

async fn next_id(feed: &mut Feed) -> Result<u32, Failure> {
    loop {
        for event in feed.next().await?.expect("the feed has no end") {
            if let Body::Can { frame, .. } = event.body {
                return Ok(frame.id().number());
            }
        }
    }
}
