//! Debugging a bench of the lab.

use std::fs;
use std::process::Command;

use rigd_testkit::{Daemon, Lab, Process, run, wait_for, workspace};

use crate::through;

#[test]
#[ignore = "needs nats-server, gdb-multiarch and qemu-system-arm"]
fn gdb_reaches_a_bench_and_a_run_brings_its_core_dump_home() {
    let lab = Lab::start();
    let rig = fs::read_to_string(workspace().join("rigs/virtual-mcu-gdb.toml")).unwrap();
    let (bench, ann) = (lab.bench("b1", Daemon::start(&rig)), lab.user("ann"));
    let elf = workspace().join("rigs/virtual-mcu/buggy.elf");
    let gdb = |commands: &[&str]| {
        let mut gdb = Command::new("gdb-multiarch");
        gdb.current_dir(lab.path("")).args(["-nx", "-batch", "-ex", "set remotetimeout 60"]);
        run(gdb.arg(&elf).args(commands.iter().flat_map(|command| ["-ex", command]))).success()
    };

    let server = Process::spawn(through(&lab, &ann, "gdb --port 0").arg(&elf));
    let address = wait_for("the server to listen", || {
        Some(server.stdout().strip_suffix('\n')?.rsplit(' ').next()?.to_owned())
    });
    let connect = format!("target remote {address}");
    let printed = gdb(&[&connect, "load", "break factorial", "continue", "print settings.limit"]);
    assert!(printed.contains("factorial (n=") && printed.contains("$1 = 900"), "{printed}");
    bench.daemon.wait_for_status("a free bench", |status| status["lease"].is_null());

    let steps = r#"[uart_write: {port: console, text: "v\n"}, expect_crash: {function: main, within: 25s}]"#;
    fs::write(
        lab.path("s.yaml"),
        format!("suite: {{name: s}}\ntests: [{{id: t, steps: {steps}}}]"),
    )
    .unwrap();
    let failed = run(through(&lab, &ann, "run s.yaml --report-dir out").current_dir(lab.path("")));
    let files = fs::read_dir(lab.path("out/captures")).unwrap().map(|file| file.unwrap().path());
    let dumps = Vec::from_iter(files.filter(|file| file.extension().unwrap() == "core"));
    assert_eq!(dumps.len(), 1, "{failed:?}");
    assert!(gdb(&[&format!("core-file {}", dumps[0].display())]).contains("descend ("));
}
