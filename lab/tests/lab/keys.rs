//! What a key can do, and what it cannot.

use std::fs;
use std::path::Path;
use std::time::Duration;

use async_nats::{Client, ConnectOptions, Event, ServerError};
use futures::StreamExt;
use rigd_base::ErrorType;
use rigd_lab::topics::{Open, Register};
use rigd_lab::{LabFile, Member};
use rigd_testkit::{Daemon, Lab, PATIENCE, riglab, run};
use serde_json::json;
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};
use tokio::time::timeout;

use crate::{Capture, QUIET_RIG, assert_fails, mcp, through};

/// Connects with a member's key, and gives the server's complaints too.
async fn connect(path: &Path) -> (Client, UnboundedReceiver<String>) {
    let file = LabFile::load(path).unwrap();
    let (complain, complaints) = unbounded_channel();
    let options = ConnectOptions::with_nkey(file.key).event_callback(move |event| {
        if let Event::ServerError(ServerError::Other(text)) = event {
            let _ = complain.send(text);
        }
        async {}
    });
    let options = options.add_root_certificates(file.path);
    (options.tls_server_name("riglab").connect(file.servers).await.unwrap(), complaints)
}

#[tokio::test]
#[ignore = "needs nats-server: run tools/test"]
async fn no_key_speaks_or_listens_as_another_or_reaches_jetstream() {
    let lab = Lab::start();
    let (bench, user) = (lab.add("bench", "b1"), lab.user("ann"));
    let as_others = [
        "lab.user.ann.bench.b2.tunnel.t1",
        "lab.bench.b2.user.bob.open",
        "lab.bench.b2.serve.riglab.open",
        "lab.serve.riglab.user.bob.register",
        "$JS.API.STREAM.NAMES",
        "$KV.election.leader",
        "$SYS.REQ.SERVER.PING",
    ];
    let of_others =
        [">", "lab.bench.b2.*.*.>", "lab.user.bob.*.*.>", "lab.serve.*.*.*.>", "_INBOX.>"];
    for (file, further) in [
        (&bench, ["lab.bench.b2.bench.b1.open", "lab.bench.b2.user.b1.open"]),
        (&user, ["lab.user.bob.user.ann.open", "lab.user.bob.bench.ann.reply.x"]),
    ] {
        let (client, mut complaints) = connect(file).await;
        let mut assert_refused = async |subject: &str| {
            let complaint = timeout(PATIENCE, complaints.recv()).await.expect(subject).unwrap();
            let complaint = complaint.to_lowercase();
            assert!(complaint.contains("permissions violation"), "{complaint}");
            assert!(complaint.contains(&subject.to_lowercase()), "{complaint}");
        };
        for subject in as_others.into_iter().chain(further) {
            client.publish(subject, "".into()).await.unwrap();
            assert_refused(subject).await;
        }
        for subject in of_others {
            let _subscription = client.subscribe(subject).await.unwrap();
            assert_refused(subject).await;
        }
    }
    let file = LabFile::load(&user).unwrap();
    let keyless =
        ConnectOptions::new().add_root_certificates(file.path).connect(file.servers).await;
    assert_eq!(keyless.unwrap_err().kind(), async_nats::ConnectErrorKind::AuthorizationViolation);
}

#[tokio::test]
#[ignore = "needs nats-server: run tools/test"]
async fn the_leader_answers_only_to_the_sender_and_only_what_its_role_may_ask() {
    let lab = Lab::start();
    let (ann, _) = connect(&lab.user("ann")).await;
    let (bob, _) = connect(&lab.user("bob")).await;
    let mut of_ann = ann.subscribe("lab.user.ann.*.*.>").await.unwrap();
    let mut of_bob = bob.subscribe("lab.user.bob.*.*.>").await.unwrap();
    // Bob's subscription is in place once he has had an answer.
    let ask = async |client: &Client, from: &str, topic: &str, body: &str, reply: &str| {
        let subject = format!("lab.serve.{}.user.{from}.{topic}", reply.split('.').nth(4).unwrap());
        client.publish_with_reply(subject, reply.to_owned(), body.to_owned().into()).await.unwrap();
    };
    let next = async |inbox: &mut async_nats::Subscriber| {
        timeout(PATIENCE, inbox.next()).await.unwrap().unwrap()
    };
    ask(&bob, "bob", "benches", "{}", "lab.user.bob.serve.riglab.reply.1").await;
    next(&mut of_bob).await;
    ask(&ann, "ann", "benches", "{}", "lab.user.bob.serve.riglab.reply.astray").await;
    ask(&ann, "ann", "benches", "not JSON", "lab.user.ann.serve.riglab.reply.2").await;
    assert!(String::from_utf8_lossy(&next(&mut of_ann).await.payload).contains("cannot be read"));
    ask(&bob, "bob", "benches", "{}", "lab.user.bob.serve.riglab.reply.3").await;
    assert!(next(&mut of_bob).await.subject.ends_with("reply.3"));

    ask(&ann, "ann", "members", "{}", "lab.user.ann.serve.node-1.reply.4").await;
    assert!(String::from_utf8_lossy(&next(&mut of_ann).await.payload).contains("may not"));

    let file = LabFile::load(&lab.add("bench", "ann-bench")).unwrap();
    let bench = rigd_lab::Lab::connect(&file).await.unwrap();
    let (leader, wait) = (Member::leader(), Duration::ZERO);
    let open = bench.ask(&leader, &Open { caller: None }, wait).await;
    let register = bench.ask(&leader, &Register { bench: "b9".parse().unwrap() }, wait).await;
    assert_eq!(
        [open, register].map(|asked| asked.unwrap_err().error_type),
        [ErrorType::PermissionDenied; 2]
    );
}

#[tokio::test]
#[ignore = "needs nats-server: run tools/test"]
async fn a_user_cannot_take_anothers_name_on_a_bench() {
    let lab = Lab::start();
    let bob = lab.user("bob");
    let joined =
        lab.bench("b1", Daemon::start(&format!("{QUIET_RIG}callers.bob.permissions = {{}}")));
    let (client, name) = (rigd_client::lab::LabClient::new(LabFile::load(&bob).unwrap()), "ann");
    let asked_for = client.bench_as("b1".parse().unwrap(), name.parse().unwrap());
    let introduced = client.bench("b1".parse().unwrap()).introduced_as(name.parse().unwrap());
    for bench in [asked_for, introduced] {
        let frame = json!({"bus": "can0", "id": 1});
        let sent = async { bench.connect().await?.call_by_name("can_send", &frame).await };
        sent.await.unwrap_err();
    }
    assert_eq!(joined.daemon.status()["buses"][0]["frames"], 0);

    fs::write(&bob, fs::read_to_string(&bob).unwrap().replace("\"bob\"", "\"ann\"")).unwrap();
    assert_fails(&run(&mut through(&lab, &bob, "--bench b1 send can0 1#")), 1, "does not accept");
}

#[test]
#[ignore = "needs nats-server: run tools/test"]
fn a_revoked_key_is_cut_off_and_nobody_else_is() {
    let lab = Lab::start();
    let (ann, bob) = (lab.user("ann"), lab.user("bob"));
    let mut bench = lab.bench("b1", Daemon::start(QUIET_RIG));
    let (of_ann, mut of_bob) = (Capture::start(&lab, &ann), Capture::start(&lab, &bob));

    run(lab.riglab("remove").args(["user", "bob"])).success();
    let refused = "does not accept the key of the user bob";
    assert_fails(&run(&mut through(&lab, &bob, "--bench b1 status")), 1, refused);
    assert_fails(&of_bob.process.finish(), 1, refused);
    let old = lab.path("old.lab");
    fs::copy(&bob, &old).unwrap();
    run(&mut through(&lab, &lab.user("bob"), "--bench b1 status")).success();
    assert_fails(&run(&mut through(&lab, &old, "--bench b1 status")), 1, refused);
    assert!(!of_ann.process.stderr().contains("reconnect"), "{}", of_ann.process.stderr());
    of_ann.assert_whole(&bench.daemon);

    run(lab.riglab("remove").args(["bench", "b1"])).success();
    assert_fails(&bench.join.finish(), 1, "does not accept the key of the bench b1");
    assert_fails(&run(&mut through(&lab, &ann, "--bench b1 status")), 2, "no bench b1");
    assert_eq!(run(&mut lab.riglab("list")).success(), "user   ann\nuser   bob\nuser   testkit\n");
}

#[test]
#[ignore = "needs nats-server: run tools/test"]
fn an_admin_gets_a_new_benchs_key_once_and_only_one_computer_joins_with_it() {
    let lab = Lab::start();
    let new = json!({"rig_name": "b1"});
    mcp(&lab, &lab.user("bob"), "").0.fails("register_rig", new.clone(), "permission_denied");
    let (mut admin, _server) = mcp(&lab, &lab.admin("ann"), "");
    let key = admin.ok("register_rig", new.clone())["api_key"].take();
    admin.fails("register_rig", new, "invalid_argument");
    let file = lab.path("b1.lab");
    fs::write(&file, key.as_str().unwrap()).unwrap();

    let bench = lab.join("b1", file, Daemon::start(QUIET_RIG));
    let twin = run(&mut Lab::join_command(&bench.file, &bench.daemon));
    assert_fails(&twin, 1, "has joined the lab already");
    let as_user = run(riglab().args(["join", "--lab"]).arg(lab.path("ann.lab")));
    assert_fails(&as_user, 2, "not a bench's");
}
