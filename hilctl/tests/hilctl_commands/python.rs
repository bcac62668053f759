//! The tests of the Python package, which are in `python/tests`, against the programs of this build.

use std::env;
use std::process::Command;

use rigd_testkit::{binary, run, workspace};

fn pytest(file: &str) {
    let programs = binary("hilctl").parent().unwrap().to_owned();
    let others = env::var_os("PATH").unwrap_or_default();
    let path = env::join_paths([programs].into_iter().chain(env::split_paths(&others))).unwrap();
    let mut pytest = Command::new("python3");
    pytest.args(["-m", "pytest", "-q", "--tb=short", "-p", "no:cacheprovider", file]);
    let finished = run(pytest.current_dir(workspace().join("python/tests")).env("PATH", path));
    assert_eq!(finished.code, Some(0), "{}{}", finished.stdout, finished.stderr);
}

macro_rules! files {
    ($($name:ident),*) => {$(
        #[test]
        #[ignore = "needs the Python packages of tools/requirements.txt"]
        fn $name() {
            pytest(concat!("test_", stringify!($name), ".py"));
        }
    )*};
}

files![client, conditions, crucihil, hardci, pytest_plugin, robot, wheel, worker];
