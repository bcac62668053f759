//! The commands of the manual, for a system without dpkg.

use std::fs;
use std::path::Path;

use rigd_testkit::wait_until;

use crate::system::{
    MEMBER, assert_member_captures, forget_rigd, join_group, packages, sh, unit_property,
};

with_systemd![the_tarball_installs_as_the_manual_says];

fn the_tarball_installs_as_the_manual_says() {
    let manual = fs::read_to_string("../docs/start/install.md").unwrap();
    let (_, section) = manual.split_once("## From the tarball").unwrap();
    let mut blocks = section.split("```sh\n").skip(1);
    let mut follow_next_block = || {
        let (commands, _) = blocks.next().unwrap().split_once("```").unwrap();
        // Like the manual's readers, it starts where the tarball is.
        sh(&format!("cd {}\n{}", packages(), commands.replace("sudo ", "")));
    };
    forget_rigd();

    follow_next_block();
    join_group();
    let program = fs::read_link(format!("/proc/{}/exe", unit_property("MainPID"))).unwrap();
    assert_eq!(program, Path::new("/usr/local/bin/rigd"));
    assert_member_captures();
    wait_until("the member to be let onto the bus", || {
        MEMBER.run("busctl introspect org.rigd.Rig1 /org/rigd/Rig1").code == Some(0)
    });

    follow_next_block();
    assert_eq!(unit_property("LoadState"), "not-found");
    assert!(!program.exists());
}
