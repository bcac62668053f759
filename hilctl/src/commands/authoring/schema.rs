//! `hilctl schema`

use rigd_peers::import::Station;
use rigd_peers::litmus::{Fixture, ProjectFile, Sidecar};
use rigd_rigfile::RigFile;
use schemars::schema_for;

use crate::prelude::*;

const EXAMPLES: &str = "\
Examples:
  hilctl schema suite > suite.schema.json    For `# yaml-language-server: $schema=FILE`
  hilctl schema rig > rig.schema.json        For `#:schema FILE` in a rig file";

#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// This is the kind of file to describe.
    kind: Kind,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum Kind {
    /// Describe a suite's manifest, or a file of blocks.
    Suite,
    /// Describe a rig file.
    Rig,
    /// Describe a product's specification.
    #[value(aliases = ["part", "specification"])]
    Product,
    /// Describe the YAML beside a pytest file, with its limits and sweeps.
    Sidecar,
    /// Describe the file that wires a product's pins to instruments.
    Fixture,
    /// Describe Litmus's list of instruments, which `hilctl import` takes.
    Station,
    /// Describe litmus.yaml.
    Project,
}

pub fn run(args: &Args) -> Result<()> {
    let schema = match args.kind {
        Kind::Suite => rigd_suite::schema::suite(),
        Kind::Product => rigd_suite::manifest::product::schema(),
        Kind::Sidecar => schema_for!(Sidecar).to_value(),
        Kind::Fixture => schema_for!(Fixture).to_value(),
        Kind::Station => schema_for!(Station).to_value(),
        Kind::Project => schema_for!(ProjectFile).to_value(),
        Kind::Rig => RigFile::schema(),
    };
    output::print(&format!("{schema:#}"))
}
