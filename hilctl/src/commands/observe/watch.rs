//! `hilctl watch`

mod lines;
mod terminal;
mod text;
mod view;

use std::ops::ControlFlow;
use std::time::Instant;

use rigd_api::stream::{Follow, Start};
use rigd_client::traffic::Traffic;
use rigd_frames::Body;
use rigd_project::interrupt::Interrupt;
use tokio::time::{MissedTickBehavior, interval};

use self::terminal::Screen;
use self::view::View;
use crate::prelude::*;
use crate::source::{Events, SpanArgs};

const REDRAW: Duration = Duration::from_millis(100);

const EXAMPLES: &str = "\
Examples:
  hilctl watch                        Every bus, decoded by the DBCs of the rig
  hilctl watch can0 --dbc body.dbc    One bus, with your own DBC
  hilctl watch --log drive.blf        The table as it was at the end of a log

Keys: q quits, space pauses, / filters, s hides signals, c clears; arrows and page keys scroll.";

#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Watch these buses [default: all]
    #[arg(value_name = "BUS")]
    buses: Vec<Name>,

    /// Decode with this DBC instead of the rig's. Give the option once for each file.
    #[arg(long = "dbc", value_name = "FILE")]
    databases: Vec<PathBuf>,

    #[command(flatten)]
    span: SpanArgs,
}

pub async fn run(args: &Args, bench: BenchArgs) -> Result<()> {
    terminal::check()?;
    let source = args.span.open(&bench, &args.databases)?;
    let buses = source.buses(&args.buses).await?;
    let catalog = source.catalog(&buses, &args.databases).await?;
    let view = View::new(&buses);
    let follow = Follow { resources: buses, start: Start::Now, duration: None };
    let stream = source.events(args.span.bounds(), follow, &[], None).await?;
    source.hide_progress();
    let stop = Interrupt::on_termination_or_quit()?;
    let mut traffic = Traffic::new(&catalog);
    tokio::select! {
        outcome = show(stream, &mut traffic, view) => outcome?,
        () = stop.requested() => {}
    }
    let Some(last) = &traffic.last_gap else { return Ok(()) };
    output::warn(&last.to_string());
    Err(Error::Local(format!("frames may be missing in {}", counted(traffic.gaps, "gap"))))
}

async fn show<'a>(
    mut stream: Events<'_>,
    traffic: &mut Traffic<'a>,
    mut view: View<'a>,
) -> Result<()> {
    let mut screen = Screen::enter()?;
    let mut redraw = interval(REDRAW);
    redraw.set_missed_tick_behavior(MissedTickBehavior::Delay);
    // The bench's clock is known only from its events, and ours carries it on between them.
    let mut latest = (traffic.now, Instant::now());
    // Once a span has ended, the table stays as it was then.
    let mut has_ended = false;
    loop {
        // It counts the daemon's silence, so it must outlast redraws.
        let next = stream.next();
        tokio::pin!(next);
        let events = loop {
            tokio::select! {
                biased;
                key = screen.key() => match key.map(|key| view.press(key, traffic)) {
                    Some(ControlFlow::Continue(())) => {}
                    Some(ControlFlow::Break(())) | None => return Ok(()),
                },
                _ = redraw.tick() => {
                    traffic.now = latest.0 + if has_ended { Duration::ZERO } else { latest.1.elapsed() };
                    screen.draw(|width, height| view.draw(width, height, traffic))?;
                    // However slow the terminal is, frames get their turn.
                    redraw.reset();
                }
                events = &mut next, if !has_ended => break events?,
            }
        };
        has_ended = events.is_none();
        let events = events.unwrap_or_default();
        events.iter().for_each(|event| traffic.add(event));
        if let Some(last) = events.iter().rfind(|event| !matches!(event.body, Body::Gap(_))) {
            latest = (last.time, Instant::now());
        }
    }
}
