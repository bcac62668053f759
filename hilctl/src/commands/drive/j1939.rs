//! `hilctl j1939`

use rigd_api::ops::{J1939Claim, J1939Message, J1939Messages, J1939Read, J1939Request, J1939Send};
use rigd_base::values::Hex;
use rigd_diag::j1939::{Address, Code, Lamp, NodeName, Pgn};

use crate::prelude::*;

const EXAMPLES: &str = "\
Examples:
  hilctl j1939 read can0 DM1                            Show the next list of active trouble codes
  hilctl j1939 request can0 DM2 --to 0x00               Ask the engine for its earlier ones
  hilctl j1939 request can0 address_claimed             List the nodes of the bus
  hilctl j1939 send can0 DM1 --from 0 --dtcs 110-3,190-2 --lamps amber_warning
  hilctl j1939 send can0 0xEF00 0102030405060708090a --to 0x31
  hilctl j1939 claim can0 0x80                          Be a node that takes long messages";

#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(Debug, clap::Subcommand)]
enum Action {
    /// Send a message of up to 1,785 bytes
    Send(Send),
    /// Ask one node or all of them for a PGN
    Request(Request),
    /// Show whole messages of a PGN, and send nothing
    Read(Read),
    /// Claim an address, and keep it as a job
    Claim(Claim),
}

#[derive(Debug, clap::Args, Serialize)]
struct Subject {
    /// This is the bus.
    bus: Name,

    /// This is the PGN, such as 65226, 0xFECA or DM1.
    pgn: Pgn,
}

#[derive(Debug, clap::Args, Serialize)]
struct Route {
    /// Send from this address [default: 0xF9]
    #[arg(long = "from", value_name = "ADDRESS")]
    source: Option<Address>,

    /// Send to this node [default: all nodes]
    #[arg(long = "to", value_name = "ADDRESS")]
    destination: Option<Address>,
}

#[derive(Debug, clap::Args, Serialize)]
struct Send {
    #[command(flatten)]
    #[serde(flatten)]
    subject: Subject,

    /// These are the message's bytes, in hex.
    data: Option<Hex>,

    /// List these trouble codes in a DM1 or DM2, each as SPN-FMI. Give none for an empty list.
    #[arg(long, value_name = "CODE", num_args = 0.., value_delimiter = ',')]
    dtcs: Option<Vec<Code>>,

    /// Have these lamps on: malfunction, red_stop, amber_warning or protect.
    #[arg(long, value_name = "LAMP", value_delimiter = ',', value_parser = named::<Lamp>)]
    lamps: Vec<Lamp>,

    #[command(flatten)]
    #[serde(flatten)]
    route: Route,

    /// Send with this priority, from 0 to 7 [default: 6]
    #[arg(long)]
    priority: Option<u8>,
}

#[derive(Debug, clap::Args, Serialize)]
struct Request {
    #[command(flatten)]
    #[serde(flatten)]
    subject: Subject,

    #[command(flatten)]
    #[serde(flatten)]
    route: Route,

    /// Wait this long for an answer to begin [default: 1250ms]
    #[arg(long, value_name = "DURATION")]
    timeout: Option<Span>,
}

#[derive(Debug, clap::Args, Serialize)]
struct Read {
    #[command(flatten)]
    #[serde(flatten)]
    subject: Subject,

    /// Take only the messages of this node.
    #[arg(long = "from", value_name = "ADDRESS")]
    source: Option<Address>,

    /// Look back this far, instead of waiting for the next message.
    #[arg(long, value_name = "DURATION")]
    since: Option<Span>,

    /// Wait this long for a first message [default: 3s, unless --since is given]
    #[arg(long, value_name = "DURATION")]
    wait: Option<Span>,

    /// Show the rig's own messages too.
    #[arg(long)]
    own: bool,
}

#[derive(Debug, clap::Args, Serialize)]
struct Claim {
    /// This is the bus.
    bus: Name,

    /// This is the address to claim [default: 0xF9]
    address: Option<Address>,

    /// Claim it with this name of 64 bits. The lower name wins [default: that of a service tool]
    #[arg(long)]
    name: Option<NodeName>,
}

pub async fn run(args: Args, bench: &Bench, json: bool) -> Result<()> {
    let reply = match &args.action {
        Action::Send(options) => bench.call_untyped(&request::<J1939Send>(options)?).await?,
        Action::Request(options) => bench.call_untyped(&request::<J1939Request>(options)?).await?,
        Action::Read(options) => bench.call_untyped(&request::<J1939Read>(options)?).await?,
        Action::Claim(options) => bench.call_untyped(&request::<J1939Claim>(options)?).await?,
    };
    if json || matches!(args.action, Action::Send(_) | Action::Claim(_)) {
        return output::print_reply(&reply, json);
    }
    let read: J1939Messages = reply.parse()?;
    output::warn_each(&read.gaps);
    if read.messages.is_empty() || read.truncated {
        output::warn(&read.summary);
    }
    output::print_lines(read.messages.iter().map(line))
}

fn line(message: &J1939Message) -> String {
    let content = match (&message.dtcs, message.name) {
        (Some(listed), _) => {
            let codes = listed
                .iter()
                .map(|code| format!("SPN {} FMI {} x{}", code.spn, code.fmi, code.count));
            let none = listed.is_empty().then(|| "no trouble codes".to_owned());
            let lamps = message.lamps.iter().flatten().map(|lamp| format!("{lamp} on"));
            Vec::from_iter(codes.chain(none).chain(lamps)).join(", ")
        }
        (None, Some(name)) => name.to_string(),
        (None, None) if message.data.is_empty() => "acknowledged".to_owned(),
        (None, None) => message.data.clone(),
    };
    format!("{}  {content}", Address(message.source))
}
