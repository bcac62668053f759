//! `hilctl call`

use std::io::{self, Read};

use rigd_api::ops::{TOOLS, Tool};
use rigd_base::limits::REQUEST_BYTES;
use rigd_client::too_long;
use rigd_project::tools;
use serde_json::Value;

use crate::prelude::*;

#[derive(Debug, clap::Args)]
#[command(after_help = examples())]
pub struct Args {
    /// This is the tool's name, such as can_read.
    tool: String,

    /// These are its arguments, as one JSON object. With `-` they are read from stdin.
    #[arg(value_name = "JSON", default_value = "{}")]
    arguments: String,
}

fn examples() -> String {
    let example = |tool: &Tool| {
        format!("\n  hilctl call {} '{}'", tool.spec.name, tool.spec.example_with_path())
    };
    format!("Examples:{}", TOOLS.iter().map(example).collect::<String>())
}

pub async fn run(args: Args, bench: &Bench) -> Result<()> {
    let arguments = args.parse_arguments()?;
    output::print_json(&tools::call(bench, &project(), &args.tool, arguments).await?)
}

impl Args {
    fn parse_arguments(&self) -> Result<Value> {
        let mut json = Vec::new();
        if self.arguments == "-" {
            let read = io::stdin().take(REQUEST_BYTES as u64 + 1).read_to_end(&mut json);
            read.map_err(|cause| Error::io("cannot read standard input", cause))?;
        } else {
            json.extend(self.arguments.as_bytes());
        }
        if json.len() > REQUEST_BYTES {
            return Err(too_long(&self.tool).into());
        }
        let json = json.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&json);
        serde_json::from_slice(json).map_err(|cause| {
            let example = Tool::named(&self.tool).map_or("{}", |tool| tool.spec.example);
            Error::input(
                format!("the arguments are not JSON: {cause}"),
                format!("give one object in single quotes, such as '{example}'"),
            )
        })
    }
}
