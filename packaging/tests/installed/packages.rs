//! From installation to removal.

use std::fs;
use std::path::Path;

use rigd_testkit::{column, items};
use serde_json::json;

use crate::system::{
    MEMBER, RIG_FILE, SOCKET, WRITABLE_RIG, assert_member_captures, forget_rigd, history, install,
    join_group, record, sh, start_service, unit_property, wait_for_bus_name,
};

with_systemd![
    a_first_install_records_at_once,
    upgrade_and_removal_keep_the_rig_file_and_the_recordings,
    an_upgrade_leaves_a_disabled_service_off,
];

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

    let daemon = format!("/proc/{}", unit_property("MainPID"));
    sh("dpkg --remove rigd");
    for gone in [&daemon, SOCKET, "/usr/bin/rigd"] {
        assert!(!Path::new(gone).exists(), "{gone} is left");
    }
    sh("dpkg --purge rigd");
    assert_eq!(sh("find /etc/systemd -name 'rigd.*'"), "");
    install();
    assert_kept();
}

fn an_upgrade_leaves_a_disabled_service_off() {
    start_service(None);
    sh("systemctl disable --now rigd.socket rigd.service");
    install();
    assert_eq!(unit_property("UnitFileState"), "disabled");
    assert_eq!(unit_property("ActiveState"), "inactive");
    sh("systemctl enable rigd");
}
