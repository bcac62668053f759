//! From installation to removal.

use std::fs;
use std::path::Path;

use rigd_testkit::{column, items, wait_until};
use serde_json::json;

use crate::system::{
    MEMBER, RIG_FILE, SOCKET, WRITABLE_RIG, assert_member_captures, attempt, history, install,
    join_group, packages, record, sh, start_service, unit_property, wait_for_bus_name,
};

with_systemd![
    a_first_install_records_at_once,
    upgrade_and_removal_keep_the_rig_file_and_the_recordings,
    an_upgrade_leaves_a_disabled_service_off,
    the_tarball_installs_as_the_manual_says,
];

/// Leaves a system that has never seen rigd.
fn forget_rigd() {
    sh("dpkg --purge rigd; rm -rf /etc/rigd /var/lib/rigd");
    sh("if id rigd; then userdel rigd; fi; if getent group rigd; then groupdel rigd; fi");
}

fn a_first_install_records_at_once() {
    forget_rigd();
    let said = install();
    assert!(said.contains("usermod -aG rigd"), "{said}");
    assert_eq!(unit_property("ActiveState"), "active");
    assert_eq!(sh("systemctl is-enabled rigd.service rigd.socket"), "enabled\nenabled");
    assert!(Path::new("/etc/systemd/system/multi-user.target.wants/rigd.service").exists());

    join_group();
    assert_member_captures();
    wait_for_bus_name();
    MEMBER.run("busctl introspect org.rigd.Rig1 /org/rigd/Rig1").success();
}

fn upgrade_and_removal_keep_the_rig_file_and_the_recordings() {
    let assert_kept = || {
        assert_eq!(fs::read_to_string(RIG_FILE).unwrap(), WRITABLE_RIG);
        assert_eq!(unit_property("ActiveState"), "active");
        assert_eq!(unit_property("UnitFileState"), "enabled");
        assert_eq!(column(items(&history()["frames"]), "data"), json!(["11"]));
    };
    start_service(Some(WRITABLE_RIG));
    record("123#11");
    let old_daemon = unit_property("MainPID");

    // dpkg takes the same steps for the same version as for a newer one.
    assert!(!install().contains("usermod"));
    assert_ne!(unit_property("MainPID"), old_daemon);
    assert_kept();

    for removal in ["--remove", "--purge"] {
        let daemon = format!("/proc/{}", unit_property("MainPID"));
        sh(&format!("dpkg {removal} rigd"));
        for gone in [&daemon, SOCKET, "/usr/bin/rigd"] {
            assert!(!Path::new(gone).exists(), "{gone} is left after {removal}");
        }
        install();
        assert_kept();
    }
    assert_member_captures();
}

fn an_upgrade_leaves_a_disabled_service_off() {
    start_service(None);
    sh("systemctl disable --now rigd.socket rigd.service");
    install();
    assert_eq!(unit_property("UnitFileState"), "disabled");
    assert_eq!(unit_property("ActiveState"), "inactive");
    sh("systemctl enable rigd");
}

fn the_tarball_installs_as_the_manual_says() {
    let manual = fs::read_to_string("../docs/install.md").unwrap();
    let (_, section) = manual.split_once("## From the tarball").unwrap();
    let mut blocks = section.split("```sh\n").skip(1);
    let mut follow_next_block = || {
        let (commands, _) = blocks.next().unwrap().split_once("```").unwrap();
        // Like the manual's readers, it starts where the tarball is.
        attempt(&format!("cd {}\n{}", packages(), commands.replace("sudo ", ""))).success();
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
