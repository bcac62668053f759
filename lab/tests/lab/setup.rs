//! Making a lab, and the demo.

use std::fs;
use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use rigd_testkit::{Lab, Process, hilctl, riglab, run, wait_for};

use crate::{assert_fails, through};

#[test]
fn a_new_lab_is_on_loopback_and_its_secrets_are_the_owners() {
    let lab = Lab::init(1);
    let folder = lab.path("plain");
    assert!(run(riglab().arg("init").arg(&folder)).success().contains("127.0.0.1:4222"));
    fs::write(lab.path("ann.lab"), "an old file").unwrap();
    for secret in [folder.join("serve.lab"), folder.join("node.key"), folder, lab.user("ann")] {
        assert_eq!(fs::metadata(&secret).unwrap().permissions().mode() & 0o077, 0, "{secret:?}");
    }
}

#[test]
fn mistakes_are_refused_and_change_nothing() {
    let lab = Lab::init(1);
    let ann = lab.user("ann");
    let before = fs::read(lab.path("lab/members.json")).unwrap();
    for (line, code, message) in [
        ("init lab", 2, "not empty"),
        ("init new --listen 4222", 2, "HOST:PORT"),
        ("init new --listen a:1 --listen b:1", 2, "one node or three"),
        ("init new --listen a:1 --listen a:2001 --listen c:1", 2, "two nodes would listen"),
        ("init new --listen 0.0.0.0:1 --listen b:1 --listen c:1", 2, "could not reach"),
        ("add nowhere user bob -o bob.lab", 2, "riglab init"),
        ("add lab user ann -o again.lab", 2, "has a key already"),
        ("add lab user riglab -o bob.lab", 2, "the lab's own name"),
        ("add lab user b*b -o bob.lab", 2, "not a valid name"),
        ("add lab bench b1 --admin -o b1.lab", 2, "for users"),
        ("add lab user bob -o ann.lab", 2, "in use"),
        ("add lab user bob -o lab/serve.lab", 2, "in use"),
        ("add lab user bob -o nowhere/bob.lab", 1, "cannot write"),
        ("remove lab user anne", 2, "did you mean `ann`"),
        ("remove lab bench ann", 2, "has no key"),
        ("serve lab --node 2", 2, "no node fits"),
        ("join --lab lab/members.json", 2, "as a lab file"),
    ] {
        assert_fails(&run(riglab().args(line.split(' ')).current_dir(lab.path(""))), code, message);
    }
    assert_fails(&run(lab.riglab("serve").env("PATH", "")), 1, "install 2.10 or later");
    assert_eq!(fs::read(lab.path("lab/members.json")).unwrap(), before);
    assert!(!lab.path("new").exists());

    let text = fs::read_to_string(&ann).unwrap();
    let key = text.lines().find_map(|line| line.strip_prefix("key = ")).unwrap();
    fs::write(&ann, text.replace(key, &key[..40])).unwrap();
    let refused = run(&mut through(&lab, &ann, "status"));
    assert_fails(&refused, 2, "as a lab file");
    assert!(!refused.stderr.contains(&key[1..20]), "{refused:?}");
}

#[test]
#[ignore = "needs nats-server: run tools/test"]
fn a_port_that_is_taken_ends_serve_with_the_servers_reason() {
    let lab = Lab::init(1);
    let _taken = TcpListener::bind(&lab.addresses[0]).unwrap();
    assert_fails(&run(&mut lab.riglab("serve")), 1, "address already in use");
}

#[test]
#[ignore = "needs nats-server: run tools/test"]
fn a_file_works_however_it_was_saved_and_only_with_its_own_lab() {
    let (lab, other) = (Lab::start(), Lab::init(1));
    let ann = lab.user("ann");
    let text = fs::read_to_string(&ann).unwrap();
    let utf16 = "\u{feff}".encode_utf16().chain(text.encode_utf16()).flat_map(u16::to_le_bytes);
    for saved in [format!("\u{feff}{}", text.replace('\n', "\r\n")).into_bytes(), utf16.collect()] {
        fs::write(&ann, saved).unwrap();
        run(&mut through(&lab, &ann, "rigs list")).success();
    }
    let stranger = other.user("ann");
    lab.route(&stranger, &[0]);
    assert_fails(&run(&mut through(&lab, &stranger, "rigs list")), 3, "certificate");
}

#[test]
#[ignore = "needs nats-server: run tools/test"]
fn the_demo_says_what_to_type_and_leaves_nothing_behind() {
    let mut demo = Process::spawn(riglab().arg("demo"));
    let said = wait_for("the demo", || Some(demo.stdout()).filter(|said| said.contains("capture")));
    let file = said.lines().find_map(|line| line.strip_prefix("export RIGD_LAB=")).unwrap();
    let typed = said.lines().filter_map(|line| line.strip_prefix("hilctl "));
    let shown =
        typed.map(|line| run(hilctl().env("RIGD_LAB", file).args(line.split(' '))).success());
    let shown: Vec<_> = shown.collect();
    assert_eq!((shown[0].matches("free").count(), shown[1].lines().count()), (3, 5), "{shown:?}");
    demo.interrupt().success();
    assert!(!Path::new(file).parent().unwrap().exists());
}
