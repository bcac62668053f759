//! Every tool that drives, on every front end. This walks the table of operations, so a new tool is
//! covered with its example, on the rig that the example names.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::symlink;

use rigd_api::ops::{Spec, TOOLS};
use rigd_rigfile::DEMO;
use rigd_testkit::{Bench, items, run, workspace};
use serde_json::{Value, json};

use crate::dbus::OnBus;
use crate::support::lease;

/// The example rig, with every one of `granted` and no other permission.
fn start(rig: &str, granted: &[Spec]) -> OnBus {
    let path = workspace().join(if rig == DEMO { "rigs/demo.toml" } else { rig });
    let text = fs::read_to_string(&path).unwrap();
    let mut file: toml_edit::DocumentMut = text.parse().unwrap();
    file["permissions"] = toml_edit::table();
    for permission in granted.iter().filter_map(|spec| spec.permission) {
        file["permissions"][&permission.to_string()] = toml_edit::value(true);
    }
    let bench = Bench::new(&file.to_string());
    for beside in fs::read_dir(path.parent().unwrap()).unwrap().map(Result::unwrap) {
        symlink(beside.path(), bench.folder().join(beside.file_name())).unwrap();
    }
    OnBus::on(bench)
}

fn assert_all_refused(bus: &OnBus, tools: &[Spec], error_type: &str) {
    let driven = |status: &Value| {
        json!([status["channels"], status["jobs"], status["targets"], status["lease"]["holder"]])
    };
    let before = bus.daemon.status();
    for Spec { name, example, .. } in tools {
        let by_hilctl = run(bus.daemon.hilctl().args(["call", name, example])).stdout;
        for refusal in [
            bus.daemon.client().call(name, serde_json::from_str(example).unwrap()),
            bus.call(name, example),
            serde_json::from_str(&by_hilctl).unwrap(),
        ] {
            assert_eq!(refusal["error_type"], error_type, "{name}: {refusal}");
        }
    }
    assert_eq!(driven(&bus.daemon.status()), driven(&before));
    let since = bus.daemon.ok("timeline", json!({"cursor": before["cursor"], "limit": 10_000}));
    let of_the_rig = |event: &&Value| event["direction"] != "rx" && event["kind"] != "gap";
    let recorded: Vec<&Value> = items(&since["events"]).iter().filter(of_the_rig).collect();
    assert!(recorded.iter().all(|event| event["outcome"] == "refused"), "{recorded:?}");
    assert_eq!(recorded.len(), 3 * tools.len());
}

#[test]
#[ignore = "needs dbus-daemon, busctl, Python and QEMU"]
fn no_tool_drives_without_its_permission_or_under_another_holders_lease() {
    let mut by_rig = BTreeMap::<&str, Vec<Spec>>::new();
    for tool in TOOLS.iter().filter(|tool| tool.spec.permission.is_some() || tool.spec.drives()) {
        by_rig.entry(tool.spec.example_rig).or_default().push(tool.spec);
    }
    assert!(by_rig[DEMO].iter().any(|spec| spec.name == "can_send"));
    for (rig, mut tools) in by_rig {
        let guarded =
            Vec::from_iter(tools.iter().copied().filter(|spec| spec.permission.is_some()));
        assert_all_refused(&start(rig, &[]), &guarded, "permission_denied");

        let bus = start(rig, &tools);
        lease(&bus.daemon, "somebody else", "1h");
        tools.retain(Spec::drives);
        assert_all_refused(&bus, &tools, "rig_leased");
    }
}
