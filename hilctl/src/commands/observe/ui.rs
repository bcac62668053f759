//! `hilctl ui`

use rigd_project::interrupt::Interrupt;
use rigd_web::{LogFile, Server, Site, Subject};

use crate::browser;
use crate::log_input::InputArgs;
use crate::prelude::*;
use crate::source::OpenLog;

const EXAMPLES: &str = "\
Examples:
  hilctl --rig demo ui                        Try it on a built-in virtual rig
  hilctl ui                                   This bench
  hilctl --ssh pi@bench ui                    A bench on another machine
  hilctl --lab me.lab ui                      A whole lab
  hilctl ui --log drive.blf --dbc body.dbc    A log, with no daemon

The first line of output is the page's address. Whoever has it can drive the bench as you.";

#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Listen on this port of 127.0.0.1, which lets bookmarks outlast the command [default: any]
    #[arg(long, value_name = "N")]
    port: Option<u16>,

    /// Only print the address, and open no browser.
    #[arg(long)]
    no_open: bool,

    /// Show this log in place of a bench.
    #[arg(long, value_name = "FILE")]
    log: Option<PathBuf>,

    /// Decode the log with this DBC. Give the option once for each file.
    #[arg(long = "dbc", value_name = "FILE", requires = "log")]
    databases: Vec<PathBuf>,

    #[command(flatten)]
    input: InputArgs,
}

pub async fn run(args: Args, options: BenchArgs) -> Result<()> {
    let port = args.port.unwrap_or(0);
    let server = Server::bind(port).await.map_err(|cause| {
        let remedy = "give another --port, or none for any that is free";
        Error::input(format!("cannot listen on port {port}: {cause}"), remedy)
    })?;
    let site = Site::new(project().confined()?, subject(&args, &options)?);
    let interrupt = Interrupt::on_termination()?;
    output::print_lines([server.address()])?;
    output::remark("Serving the page until Ctrl-C.");
    let single_use = server.single_use_address();
    let end = async {
        if !args.no_open
            && let Err(error) = browser::open(&single_use).await
        {
            output::warn(&error.to_string());
        }
        interrupt.requested().await;
    };
    server.serve(site, end).await;
    Ok(())
}

fn subject(args: &Args, options: &BenchArgs) -> Result<Subject> {
    if let Some(path) = &args.log {
        let log = OpenLog::open(path, &args.input, options, &args.databases)?;
        log.bar.finish_and_clear();
        return Ok(Subject::Log(LogFile::new(path, log)));
    }
    let bench = options.open()?;
    let names_bench = options.lab_bench()?.is_some() || options.on.is_some();
    Ok(match bench.connector().lab().filter(|_| !names_bench) {
        Some(lab) => Subject::Lab(lab.leader()),
        None => Subject::Bench(bench),
    })
}
