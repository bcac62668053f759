//! `hilctl instruments`

use rigd_api::ops::{DiscoverInstruments, InstrumentStatus, Instruments};

use crate::commands::observe::status::outputs::channel_table;
use crate::prelude::*;

pub async fn run(bench: &Bench, json: bool) -> Result<()> {
    let reply = bench.call_untyped(&DiscoverInstruments {}).await?;
    if json {
        return output::print_reply(&reply, json);
    }
    let Instruments { summary, instruments } = reply.parse()?;
    let headings = ["INSTRUMENT", "STATE", "PROFILE", "ADDRESS", "CALIBRATED", "IDENTITY"];
    let remedies = instruments.iter().filter_map(|instrument| {
        Some(printable(&format!("{}: {}", instrument.name, instrument.problem.as_ref()?.remedy)))
    });
    let mut sections = vec![
        table(headings, instruments.iter().map(row)),
        channel_table(instruments.iter().flat_map(|instrument| &instrument.channels)),
        Vec::from_iter([printable(&summary)].into_iter().chain(remedies)).join("\n"),
    ];
    sections.retain(|section| !section.is_empty());
    output::print(&sections.join("\n\n"))
}

fn row(instrument: &InstrumentStatus) -> [Cell; 6] {
    let state = match instrument {
        InstrumentStatus { connected: false, .. } => Cell::styled("absent", BAD),
        InstrumentStatus { problem: Some(_), .. } => Cell::styled("failed", BAD),
        InstrumentStatus { is_virtual: true, .. } => Cell::plain("virtual"),
        _ => Cell::styled("connected", GOOD),
    };
    [
        Cell::plain(&instrument.name),
        state,
        Cell::or_dash(instrument.profile.as_ref()),
        Cell::or_dash(instrument.address.as_ref()),
        Cell::or_dash(instrument.calibrated.as_ref()),
        Cell::or_dash(instrument.identity.as_ref()),
    ]
}
