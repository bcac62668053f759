//! Generated files, and the Yocto recipe, are in step with the code.

use std::fs;
use std::process::Command;

use rigd_testkit::{binary, hilctl, run, workspace};
use tempfile::TempDir;
use walkdir::WalkDir;

fn manuals() -> TempDir {
    let share = TempDir::new().unwrap();
    run(Command::new(binary("rigd-manuals")).arg(share.path())).success();
    share
}

#[test]
fn every_generated_file_is_current() {
    let fresh = TempDir::new().unwrap();
    run(Command::new(binary("rigd-manuals")).arg("--update").arg(fresh.path())).success();
    let entries = WalkDir::new(fresh.path()).into_iter().map(Result::unwrap);
    let mut files: Vec<_> = entries.filter(|entry| entry.file_type().is_file()).collect();
    assert!(files.len() >= 8, "{files:?}");
    files.retain(|file| {
        let committed = workspace().join(file.path().strip_prefix(fresh.path()).unwrap());
        fs::read(committed).ok() != Some(fs::read(file.path()).unwrap())
    });
    let stale: Vec<_> = files.iter().map(|file| file.file_name()).collect();
    assert!(stale.is_empty(), "{stale:?} are stale; run: cargo run -p rigd-manuals -- --update .");
}

#[test]
fn every_key_of_the_rig_file_is_described() {
    let page = fs::read_to_string(workspace().join("docs/reference/rig-file.md")).unwrap();
    let rows: Vec<_> = page.lines().filter(|line| line.starts_with("| `")).collect();
    assert!(rows.len() > 100);
    let bare: Vec<_> = rows.iter().filter(|row| row.ends_with("|  |")).collect();
    assert!(bare.is_empty(), "give these keys a doc comment: {bare:#?}");
}

#[test]
fn every_command_has_a_page_with_its_options_and_examples() {
    let share = manuals();
    let page = |name: &str| {
        let path = share.path().join(format!("man/man1/{name}.1"));
        fs::read_to_string(path).unwrap_or_else(|_| panic!("no page {name}")).replace("\\-", "-")
    };
    let help = run(hilctl().arg("--help")).success();
    let listed = help.lines().take_while(|line| *line != "Options:");
    let commands: Vec<&str> = listed
        .filter_map(|line| line.strip_prefix("  ")?.split(' ').next())
        .filter(|name| !["", "help"].contains(name))
        .collect();
    assert!(commands.contains(&"capture") && commands.contains(&"doctor"), "{help}");
    for command in commands {
        assert!(page("hilctl").contains(&format!("hilctl-{command}(1)")), "{command}");
        assert!(page(&format!("hilctl-{command}")).contains(".SH EXAMPLES\n.nf\n"), "{command}");
    }
    for option in ["--since", "--socket"] {
        assert!(page("hilctl-capture").contains(option), "{option}");
    }
    assert!(page("rigd").contains("--state"));
    assert!(page("riglab").contains("riglab-join(1)") && page("riglab-join").contains("--socket"));
    assert!(!page("rigd").contains("--private"), "a hidden option is shown");
}

#[test]
fn bash_completes_commands_and_options() {
    const COMPLETE: &str = r#"
        source "$0/bash-completion/completions/$1"
        COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
        "_$1" "$1" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
        echo "${COMPREPLY[@]}""#;
    let share = manuals();
    for (typed, offered) in
        [("hilctl capt", "capture"), ("hilctl capture --sin", "--since"), ("rigd --sta", "--state")]
    {
        let mut bash = Command::new("bash");
        bash.args(["-c", COMPLETE]).arg(share.path()).args(typed.split(' '));
        assert_eq!(run(&mut bash).success().trim(), offered);
    }
}

#[test]
fn the_yocto_recipe_has_our_version_and_licences() {
    let recipe = workspace().join("yocto-layer/recipes-devtools/rigd/rigd_git.bb");
    let recipe = fs::read_to_string(recipe).unwrap();
    assert!(recipe.contains(concat!("PV = \"", env!("CARGO_PKG_VERSION"), "+git\"")));
    for licence in ["LICENSE-APACHE", "LICENSE-MIT"] {
        let sum = run(Command::new("md5sum").arg(workspace().join(licence))).success();
        assert!(recipe.contains(&format!("file://{licence};md5={}", &sum[..32])), "{sum}");
    }
}
