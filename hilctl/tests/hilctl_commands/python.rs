//! The tests of the Python package, which are in `python/tests`, against the programs of this build.

use std::env;
use std::process::{Command, Output};

use rigd_testkit::{binary, workspace};

pub fn pytest(folder: &str, file: &str) {
    let programs = binary("hilctl").parent().unwrap().to_owned();
    let others = env::var_os("PATH").unwrap_or_default();
    let path = env::join_paths([programs].into_iter().chain(env::split_paths(&others))).unwrap();
    let mut pytest = Command::new("python3");
    pytest.args(["-m", "pytest", "-q", "--tb=short", "-p", "no:cacheprovider", file]);
    pytest.current_dir(workspace().join(folder)).env("PATH", path);
    // A file holds many tests, each with a patience of its own, so testkit's would be too short.
    let Output { status, stdout, stderr } = pytest.output().expect("cannot run python3");
    assert!(status.success(), "{}", String::from_utf8_lossy(&[stdout, stderr].concat()));
}

macro_rules! files {
    ($($name:ident),*) => {$(
        #[test]
        #[ignore = "needs the Python packages of tools/requirements.txt"]
        fn $name() {
            pytest("python/tests", concat!("test_", stringify!($name), ".py"));
        }
    )*};
}

files![
    client,
    conditions,
    crucihil,
    evidence,
    frameworks,
    hardci,
    hidden_failures,
    litmus,
    parity,
    pytest_plugin,
    pytest_results,
    python_can,
    vehicles,
    robot,
    targets,
    token,
    verdicts,
    wheel,
    worker
];
