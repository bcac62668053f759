//! `hilctl specs`

use rigd_api::ops::{GetSpecification, ListSpecifications, SaveSpecification};
use rigd_project::{files, products};

use crate::prelude::*;

const EXAMPLES: &str = "\
Examples:
  hilctl specs                       Those in products/ and parts/
  hilctl specs get regulator         With --json, also what it takes from its base
  hilctl specs save draft.yaml       Check it, and save it as products/ID.yaml";

#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(Debug, clap::Subcommand)]
enum Action {
    /// List the project's specifications.
    List,
    /// Print a specification.
    #[command(alias = "show")]
    Get {
        /// This is a product's id, or a file.
        id: String,
    },
    /// Check a file, and save it in the project.
    Save {
        /// This is the specification's file.
        file: PathBuf,
        /// Replace the specification that has the same id.
        #[arg(long)]
        overwrite: bool,
        /// Check the file, and save nothing.
        #[arg(long)]
        dry_run: bool,
    },
}

pub fn run(args: Args, json: bool) -> Result<()> {
    let project = &project();
    match args.action.unwrap_or(Action::List) {
        Action::List => {
            let all = ListSpecifications { offset: None, limit: Some(usize::MAX) };
            let list = products::tools::list(project, &all)?;
            let width =
                list.items.iter().map(|item| item.id.chars().count().min(40)).max().unwrap_or(0);
            let lines = list.items.iter().map(|item| {
                let about = item.problem.clone().unwrap_or_else(|| {
                    let count = counted(item.characteristics.len(), "characteristic");
                    format!("{}: {}, {count}", item.path, item.name.as_deref().unwrap_or_default())
                });
                format!("{:width$}  {about}", item.id)
            });
            output::print_result(&list, lines.chain([list.summary.clone()]), json)
        }
        Action::Get { id } => {
            let read = products::tools::get(project, &GetSpecification { id })?;
            output::print_result(&read, read.content.lines(), json)
        }
        Action::Save { file, overwrite, dry_run } => {
            // This first reading has its mistakes told by its own name.
            products::read(project, &file)?;
            let content = files::read_text(&file)?.into();
            let request = SaveSpecification { content, id: None, path: None, dry_run, overwrite };
            let saved = products::tools::save(project, &request)?;
            output::print_result(&saved, [&saved.summary], json)
        }
    }
}
