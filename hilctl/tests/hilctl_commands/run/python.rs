use std::process::Command;

use rigd_testkit::{Daemon, run, workspace};

use super::{BRAKE, in_project, project, read};
use crate::assert_fails;

pub const MANIFEST: &str =
    "suite: {name: own}\ntests: [{id: idles, module: checks, function: idles}]";
pub const CHECKS: &str = r#"
async def idles(rig):
    assert await rig.can.expect("BrakeStatus.Pressure", lambda value: value < 5, timeout=5)
"#;
const PYTEST_MANIFEST: &str = "suite: {name: theirs}\nframework: pytest\npath: test_it.py";
const PYTEST: &str = r#"
def test_idles(rig):
    rig.expect(signal="BrakeStatus.Pressure", max=5, within="5s")
"#;

pub fn with_package(command: &mut Command) -> &mut Command {
    command.env("PYTHONPATH", workspace().join("python/src"));
    command.env("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1").env("PYTEST_PLUGINS", "rigd.pytest_plugin")
}

fn is_free(daemon: &Daemon) -> bool {
    daemon.status()["lease"].is_null()
}

#[test]
#[ignore = "needs Python and pytest"]
fn suites_of_three_kinds_make_one_report() {
    let daemon = project(&[
        ("brake.yaml", &BRAKE.replace("min: 99", "max: 100")),
        ("own.yaml", MANIFEST),
        ("checks.py", CHECKS),
        ("theirs.yaml", PYTEST_MANIFEST),
        ("test_it.py", PYTEST),
    ]);
    let shown = run(with_package(&mut in_project(&daemon, "run --junit j.xml"))).success();
    assert!(shown.contains("runs 1, 2: 4 passed") && is_free(&daemon), "{shown}");
    assert!(read(&daemon, "j.xml").contains("test_idles"));
    let shown = run(with_package(&mut in_project(&daemon, "run --test rises"))).success();
    assert!(shown.contains("1 passed"), "{shown}");
}

#[test]
fn a_python_that_is_absent_or_does_nothing_never_passes() {
    let daemon = project(&[
        ("own.yaml", MANIFEST),
        ("checks.py", CHECKS),
        ("theirs.yaml", PYTEST_MANIFEST),
        ("test_it.py", PYTEST),
    ]);
    for python in ["./absent", "true"] {
        let with = |line| run(in_project(&daemon, line).env("RIGD_PYTHON", python));
        assert_fails(&with("run own.yaml"), 1, "Python did not see the run through");
        assert_eq!(with("run theirs.yaml --junit j.xml").code, Some(1));
        assert!(read(&daemon, "j.xml").contains("errors=\"1\"") && is_free(&daemon));
    }
    assert_fails(&run(&mut in_project(&daemon, "run theirs.yaml --repeat 2")), 2, "--repeat");
}
