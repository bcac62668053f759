//! The list of commands, as the program prints it.

use rigd_testkit::{hilctl, run};

use crate::{Words, assert_fails};

/// The names under a heading. A description that is wrapped goes on further to the right.
fn listed_under<'a>(help: &'a str, heading: &str) -> Vec<&'a str> {
    let (_, rest) = help.split_once(&format!("\n\n{heading}:\n")).expect(heading);
    let lines = rest.lines().take_while(|line| !line.is_empty());
    let entries = lines.filter(|line| !line.starts_with("   "));
    entries.filter_map(|line| line.split_whitespace().next()).collect()
}

#[test]
fn every_command_is_listed_once_under_its_heading() {
    let cli = ::hilctl::command();
    let all = Vec::from_iter(cli.get_subcommands().map(|command| command.get_name()));
    let printed = ["--help", "-h", "help"].map(|line| run(hilctl().words(line)).success());
    for help in printed.into_iter().chain([run(&mut hilctl()).stderr]) {
        let groups = ::hilctl::groups();
        let listed = groups.iter().flat_map(|group| listed_under(&help, group.heading));
        assert_eq!(Vec::from_iter(listed), all);
        assert_eq!(listed_under(&help, groups[0].heading)[..2], ["status", "capture"]);
        assert!(help.starts_with("Capture and drive") && help.contains("--ssh <HOST>"), "{help}");
        assert!(!help.contains("Commands:") && !help.contains('\x1b'), "{help}");
    }
}

#[test]
fn a_command_has_its_own_help_and_a_mistyped_one_is_guessed() {
    for line in ["help flash", "flash --help"] {
        let help = run(hilctl().words(line)).success();
        assert!(help.contains("Usage: hilctl flash") && !help.contains("Set up:"), "{help}");
    }
    assert_fails(&run(hilctl().words("captur")), 2, "'capture'");
}
