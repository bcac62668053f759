//! A lab and its bench as services, set up as the manual says.

use std::fs;

use rigd_testkit::wait_for;

use crate::system::{WRITABLE_RIG, attempt, sh, start_service};

with_systemd![the_services_of_a_lab_carry_a_call_as_the_manual_says];

fn the_services_of_a_lab_carry_a_call_as_the_manual_says() {
    let manual = fs::read_to_string("../docs/guides/lab.md").unwrap();
    let (_, section) = manual.split_once("## Set up a lab").unwrap();
    let blocks = section.split("```sh\n").skip(1).take(2);
    let commands: String = blocks.map(|block| block.split_once("```").unwrap().0).collect();
    start_service(Some(WRITABLE_RIG));
    // The service sees no home folder, where the tests keep their server.
    sh("cp \"$(command -v nats-server)\" /usr/local/bin/");
    sh(&format!("cd /tmp\n{}", commands.replace("sudo ", "").replace("labhost", "127.0.0.1")));

    let send = "hilctl --lab /tmp/ann.lab --bench bench-1 send vcan0 123#11";
    wait_for("a call through the lab", || attempt(send).code.filter(|code| *code == 0));
    assert!(sh("hilctl call timeline '{\"since\": \"1h\"}'").contains("(riglab)"));
    // What root has changed stays the service's own.
    let removed = attempt("riglab remove /var/lib/riglab user ann");
    assert_eq!((removed.code, &*removed.stderr), (Some(0), ""));
    assert!(attempt(send).stderr.contains("does not accept"));
    sh("systemctl disable --now riglab-join riglab-serve");
}
