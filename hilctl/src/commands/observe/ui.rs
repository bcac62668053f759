//! `hilctl ui`

use rigd_client::environment;
use rigd_client::ssh::Prompts;
use rigd_project::interrupt::Interrupt;
use rigd_web::{Server, Site};

use crate::browser;
use crate::prelude::*;

const EXAMPLES: &str = "\
Examples:
  hilctl --rig demo ui                  Try it on a built-in virtual rig
  hilctl ui                             This bench
  hilctl --ssh pi@bench ui              A bench on another machine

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
}

pub async fn run(args: Args, options: BenchArgs) -> Result<()> {
    let port = args.port.unwrap_or(0);
    let server = Server::bind(port).await.map_err(|cause| {
        let remedy = "give another --port, or none for any that is free";
        Error::input(format!("cannot listen on port {port}: {cause}"), remedy)
    })?;
    let own = options.open()?;
    let benches =
        move |name: Option<Name>| name.map_or_else(|| Ok(own.clone()), |name| registered(&name));
    let site = Site::new(project().confined()?, Box::new(benches));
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

/// A page can name only a bench that the user has registered, and never a host.
fn registered(name: &Name) -> Result<Bench, Failure> {
    let bench = environment::registry().load()?.by_name.remove(name).ok_or_else(|| {
        let summary = format!("no bench is registered as `{name}`");
        Failure::new(ErrorType::UnknownResource, summary, "`hilctl rigs list` shows the benches")
    })?;
    Ok(Bench::at(bench.endpoint, Prompts::Forbidden))
}
