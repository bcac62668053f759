//! `hilctl console`

mod raw_mode;
mod screen;

use std::io::{self, IsTerminal};

use anstream::{AutoStream, ColorChoice};
use rigd_api::ops::UartWrite;
use rigd_api::stream::{Follow, Start};
use rigd_api::view::GapView;
use rigd_base::values::Hex;
use rigd_client::resources::{self, Resource};
use rigd_frames::{Body, Origin};
use rigd_project::interrupt::Interrupt;
use rigd_rigfile::ResourceKind;
use tokio::io::AsyncReadExt;
use tokio::sync::mpsc;
use tokio::time::{sleep, timeout};

use self::raw_mode::RawMode;
use self::screen::Screen;
use crate::output::Sink;
use crate::prelude::*;
use crate::source::{Events, Source, SpanArgs};

const CTRL_C: u8 = 0x03;
const CTRL_RIGHT_BRACKET: u8 = 0x1d;
/// This is the most input that goes into one write.
const CHUNK_BYTES: usize = 4096;
/// This many chunks of input may wait for a slow port, while Ctrl-] is still heard.
const TYPE_AHEAD: usize = 1024;
/// This is how long leaving waits for the last keys to go out, and for the last output.
const LEAVE_TIMEOUT: Duration = Duration::from_secs(1);

const EXAMPLES: &str = "\
Examples:
  hilctl console                             Type to the only port; Ctrl-] leaves
  hilctl console console --since 1m          First show the last minute
  echo version | hilctl console console      Send a line and show the answer";

#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// This is the serial port's name [default: the only port]
    port: Option<Name>,

    /// Pass on the device's bytes unchanged, which gives it control of your terminal.
    #[arg(long)]
    raw: bool,

    /// Go on showing output for this long once piped input has ended.
    #[arg(long, value_name = "TIME", default_value = "1s")]
    linger: Span,

    #[command(flatten)]
    span: SpanArgs,
}

pub async fn run(args: Args, bench: BenchArgs) -> Result<()> {
    let source = args.span.open(&bench, &[])?;
    let port = match (&args.port, &source) {
        (None, Source::Bench(bench, _)) => {
            resources::only_port(&mut bench.connect().await?).await?
        }
        (None, Source::Log(log)) => log.rig.named_or_only(None, ResourceKind::Uart)?,
        (Some(port), _) => port.clone(),
    };
    if source.buses(std::slice::from_ref(&port)).await.is_ok() {
        let remedy = format!("see its frames with `hilctl capture {port}`");
        return Err(Error::input(format!("{port} is a CAN bus, not a serial port"), remedy));
    }
    let follow = Follow {
        resources: vec![port.clone()],
        start: source.start_or(Start::Now),
        duration: None,
    };
    let stream = source.events(args.span.bounds(), follow, &[], None).await?;
    source.hide_progress();
    let colour = AutoStream::choice(&io::stdout()) != ColorChoice::Never;
    let screen = (!args.raw).then(|| Screen::new(io::stdout().is_terminal(), colour));
    let mut display = Display { screen, sink: Sink::stdout()?, gap_seen: false };
    match &source {
        Source::Bench(bench, _) if args.span.to.is_none() => {
            converse(&args, &port, bench, &mut display, stream).await?
        }
        // Nothing can be typed into the past.
        _ => {
            display.show(stream).await?;
            display.finish().await?;
        }
    }
    if display.gap_seen {
        return Err(Error::Local("there was a gap, so output may be missing".into()));
    }
    Ok(())
}

async fn converse(
    args: &Args,
    port: &Name,
    bench: &Bench,
    display: &mut Display,
    stream: Events<'_>,
) -> Result<()> {
    let mut connection = bench.connect().await?;
    let port = Resource::find(&mut connection, port).await?;
    let stop = Interrupt::on_termination_or_quit()?;
    let interactive = io::stdin().is_terminal();
    let raw_mode = interactive.then(|| RawMode::enter(args.raw)).transpose()?;
    let access = if port.writable { "" } else { ", read-only: the rig file allows no uart_write" };
    if interactive {
        output::remark(&format!("Connected to {}{access}. Ctrl-] leaves.", port.name));
    }
    let input = async {
        if interactive {
            return forward_keys(&mut connection, &port).await;
        }
        forward_pipe(&mut connection, &port).await?;
        sleep(args.linger.0).await;
        Ok(())
    };
    let outcome = tokio::select! {
        outcome = input => outcome,
        outcome = display.show(stream) => outcome,
        () = stop.requested() => Ok(()),
    };
    let _ = timeout(LEAVE_TIMEOUT, display.finish()).await;
    drop(raw_mode);
    outcome
}

struct Display {
    screen: Option<Screen>,
    sink: Sink,
    gap_seen: bool,
}

impl Display {
    async fn show(&mut self, mut stream: Events<'_>) -> Result<()> {
        while let Some(events) = stream.next().await? {
            let mut shown = Vec::new();
            for event in &events {
                match (&event.body, &mut self.screen) {
                    // What was typed shows when the device echoes it.
                    (Body::Uart { origin: Origin::Rig, .. }, _) => {}
                    (Body::Uart { bytes, .. }, Some(screen)) => {
                        shown.extend(screen.show(bytes).bytes())
                    }
                    (Body::Uart { bytes, .. }, None) => shown.extend(bytes),
                    (Body::Gap(gap), _) => {
                        self.sink.write(std::mem::take(&mut shown)).await?;
                        self.gap_seen = true;
                        output::warn(&GapView::new(event, gap).to_string());
                    }
                    _ => {}
                }
            }
            self.sink.write(shown).await?;
        }
        Ok(())
    }

    async fn finish(&mut self) -> Result<()> {
        self.sink.write(self.screen.take().map(Screen::finish).unwrap_or_default().into()).await
    }
}

/// Ends when the user leaves. A port that fails may come back, so that is only told.
async fn forward_keys(connection: &mut Connection, port: &Resource) -> Result<()> {
    let (typed, mut to_send) = mpsc::channel(TYPE_AHEAD);
    let read = async move {
        let leaves = |&key: &u8| key == CTRL_RIGHT_BRACKET || (key == CTRL_C && !port.writable);
        while let Some(mut keys) = read_input().await? {
            let end = keys.iter().position(leaves);
            keys.truncate(end.unwrap_or(keys.len()));
            if port.writable && !keys.is_empty() {
                let _ = typed.send(keys).await;
            }
            if end.is_some() {
                break;
            }
        }
        drop(typed);
        sleep(LEAVE_TIMEOUT).await;
        Ok(())
    };
    let send = async {
        while let Some(keys) = to_send.recv().await {
            if let Err(failure) = connection.call(&write_of(port, keys)).await {
                output::warn(&failure.summary);
            }
        }
        Ok(())
    };
    tokio::select! {
        biased;
        outcome = read => outcome,
        outcome = send => outcome,
    }
}

/// Every byte is data, and one that cannot be sent is an error.
async fn forward_pipe(connection: &mut Connection, port: &Resource) -> Result<()> {
    while let Some(bytes) = read_input().await? {
        connection.call(&write_of(port, bytes)).await?;
    }
    Ok(())
}

async fn read_input() -> Result<Option<Vec<u8>>> {
    let mut bytes = Vec::with_capacity(CHUNK_BYTES);
    let read = tokio::io::stdin().read_buf(&mut bytes).await;
    let count = read.map_err(|cause| Error::io("cannot read standard input", cause))?;
    Ok((count > 0).then_some(bytes))
}

/// Writes text where it can be, so that the audit trail is legible.
fn write_of(port: &Resource, bytes: Vec<u8>) -> UartWrite {
    let (text, hex) = match String::from_utf8(bytes) {
        Ok(text) => (Some(text), None),
        Err(error) => (None, Some(Hex(error.into_bytes()))),
    };
    UartWrite { port: Some(port.name.clone()), text, hex, ..UartWrite::default() }
}
