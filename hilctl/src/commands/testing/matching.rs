//! `hilctl match`

use rigd_api::ops::{MatchProduct, Need, NeededAction};
use rigd_peers::litmus::matching::match_product;

use crate::prelude::*;

const EXAMPLES: &str = "\
Examples:
  hilctl match regulator                    Can this rig test products/regulator.yaml?
  hilctl match regulator --fixture board    The same, as fixtures/board.yaml wires it

The exit status is 1 if something is missing.";

#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// This is the specification's id, or its file.
    product: String,

    /// Wire the product's pins to instruments as this file says, or the one with this id in
    /// fixtures/.
    #[arg(long, value_name = "ID")]
    fixture: Option<String>,
}

pub async fn run(Args { product, fixture }: Args, bench: &Bench, json: bool) -> Result<()> {
    let matched = match_product(bench, &project(), &MatchProduct { product, fixture }).await?;
    let row = |need: &Need| {
        let verb = if need.action == NeededAction::Source { "source" } else { "measure" };
        let missing = || format!("missing: {}", need.missing.as_deref().unwrap_or_default());
        let channel = need.channel.as_ref().map_or_else(missing, ToString::to_string);
        [need.characteristic.clone(), format!("{verb} {}", need.function), channel].map(Cell::plain)
    };
    let needs = table(["CHARACTERISTIC", "NEEDS", "CHANNEL"], matched.needs.iter().map(row));
    output::print_table(&Reply::success(&matched), &needs, json)?;
    if matched.compatible { Ok(()) } else { Err(Error::Exit(1)) }
}
