//! `hilctl gdb`

mod chip;
mod load;
mod stub;

use std::net::Ipv4Addr;

use rigd_api::ops::{GdbAction, GdbRequest, LeaseAcquire};
use rigd_client::environment;
use rigd_client::lease::USUAL_TTL;
use rigd_project::interrupt::Interrupt;
use tokio::net::{TcpListener, TcpStream};
use tokio::runtime::Handle;

use self::chip::Chip;
use crate::prelude::*;

/// gdb speaks first, and at once.
const FIRST_PACKET_TIMEOUT: Duration = Duration::from_secs(5);

const EXAMPLES: &str = "\
Examples:
  hilctl gdb build/app.elf                  Serve gdb on 127.0.0.1:3333
  gdb-multiarch build/app.elf -ex 'target extended-remote :3333' -ex load
  hilctl --ssh pi@bench gdb --port 4444     The same for a bench elsewhere

The rig file must allow `debug_raw`. The bench is leased while gdb is connected. In gdb,
`monitor reset` resets the chip and halts it.";

#[derive(Clone, Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// This is the ELF that gdb will `load`. With it, the bench keeps the firmware's symbols.
    elf: Option<PathBuf>,

    /// Listen on this port of 127.0.0.1, or with 0 on any that is free.
    #[arg(long, value_name = "N", default_value_t = 3333)]
    port: u16,

    /// Debug this target, if the rig has several.
    #[arg(long, value_name = "NAME")]
    target: Option<Name>,
}

pub async fn run(args: Args, bench: &Bench, json: bool) -> Result<()> {
    let attach = GdbRequest { action: GdbAction::Attach, target: args.target.clone() };
    bench.connect().await?.check_allowed(&attach).await?;
    let listening = async {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, args.port)).await?;
        listener.local_addr().map(|address| (listener, address))
    };
    let (listener, address) = listening.await.map_err(|cause| {
        let summary = format!("cannot listen on 127.0.0.1:{}: {cause}", args.port);
        Error::input(summary, "another GDB server may have that port; choose one with --port")
    })?;
    let interrupt = Interrupt::on_termination()?;
    let summary = format!("Listening for gdb on {address}");
    output::print_result(&json!({"summary": summary, "port": address.port()}), [summary], json)?;
    while !interrupt.has_come() {
        let socket = tokio::select! {
            socket = accept_gdb(&listener) => socket?,
            () = interrupt.requested() => break,
        };
        match serve_under_lease(socket, &args, bench, &interrupt).await {
            Ok(()) => output::note("gdb has gone, and the core runs"),
            Err(error) => drop(output::report(error, false)),
        }
    }
    Ok(())
}

/// What does not begin as gdb does, such as a port check or a web page's request, gets nowhere.
async fn accept_gdb(listener: &TcpListener) -> Result<TcpStream> {
    loop {
        let (socket, _) =
            listener.accept().await.map_err(|cause| Error::io("cannot accept gdb", cause))?;
        let mut first = [0];
        let peeked = tokio::time::timeout(FIRST_PACKET_TIMEOUT, socket.peek(&mut first)).await;
        if matches!((peeked, first), (Ok(Ok(1)), [b'+' | b'$'])) && socket.set_nodelay(true).is_ok()
        {
            return Ok(socket);
        }
    }
}

async fn serve_under_lease(
    socket: TcpStream,
    args: &Args,
    bench: &Bench,
    interrupt: &Interrupt,
) -> Result<()> {
    if bench.lease_source().inherited.is_some() {
        return serve(socket, args, bench.clone(), interrupt.requested()).await;
    }
    // An editor connects by itself, which must not end somebody's stop.
    let holder = LeaseAcquire::by(environment::lease_holder("gdb"));
    let request = LeaseAcquire { ttl: Some(USUAL_TTL), take_over: Some(false), ..holder };
    let lease = bench.acquire_lease(&request, &|_| ()).await?;
    lease.problem.iter().for_each(|problem| output::warn(problem));
    let mut loss = None;
    let end = async {
        tokio::select! {
            lost = lease.keep() => loss = Some(lost),
            () = interrupt.requested() => {}
        }
    };
    let leased = bench.clone().with_inherited_lease(Some(lease.token.clone()));
    let served = serve(socket, args, leased, end).await;
    match loss {
        Some(loss) => Err(loss.into()),
        None => served.and(lease.release().await.map_err(Error::from)),
    }
}

/// Serves gdb until it goes or `end` comes. gdbstub's calls block, so they get a thread.
async fn serve(
    socket: TcpStream,
    args: &Args,
    bench: Bench,
    end: impl Future<Output = ()>,
) -> Result<()> {
    let connection = bench.connect().await?;
    let (Args { elf, target, .. }, runtime) = (args.clone(), Handle::current());
    let (leave, left) = tokio::sync::watch::channel(());
    let mut serving = tokio::task::spawn_blocking(move || {
        let mut chip = Chip::attach(runtime, bench, connection, target, elf)?;
        output::note("gdb has connected, and the core is halted");
        let served = stub::serve(&mut chip, socket, left);
        served.and(chip.request(GdbAction::Detach).map(drop).map_err(Error::from))
    });
    let served = tokio::select! {
        served = &mut serving => served,
        () = end => {
            drop(leave);
            serving.await
        }
    };
    served.unwrap_or_else(|panic| Err(Error::Local(format!("the GDB server has failed: {panic}"))))
}
