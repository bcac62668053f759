//! `hilctl send`

use std::collections::{BTreeMap, BTreeSet};

use clap::ValueEnum;
use rigd_api::ops::{CanSend, ListSignals, UartWrite};
use rigd_base::values::Hex;
use rigd_client::resources::Resource;
use rigd_logfiles::candump;
use rigd_rigfile::ResourceKind;
use rigd_signals::SignalValue;

use crate::prelude::*;

const EXAMPLES: &str = "\
Examples:
  hilctl send can0 123#DEADBEEF          A frame with an 11-bit id
  hilctl send can0 18FEF100#01.02.03     Eight digits make a 29-bit id
  hilctl send can0 123##1AABBCC          CAN FD; the flag 1 switches the bitrate
  hilctl send can0 123#R                 A remote frame
  hilctl send Lamp Mode=On Brightness=40 A message of a DBC, on the bus that has it
  hilctl send can0 Lamp Mode=Blink       The same on a given bus
  hilctl send console 'echo hello'       A line of text
  hilctl send console version --wait 1s  A command, and its answer
  hilctl send console --hex 7e01ff       Exactly these bytes";

const FRAME_FORM: &str =
    "write a frame as cansend takes it: 123#DEADBEEF, 18FEF100#01, 123##1AABB or 123#R";
const SIGNAL_FORM: &str = "a message of a DBC is written as: [BUS] Message Signal=value ...";

#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// This is a bus, a port, or a message that only one bus has.
    name: String,

    /// A bus takes a frame as cansend does, or a message and then Signal=value for any of its
    /// signals. A port takes a line of text.
    data: Vec<String>,

    /// Take the data for a port as bytes in hex, and add no line end.
    #[arg(long)]
    hex: bool,

    /// End the text for a port with this line end [default: lf]
    #[arg(long, value_name = "END", conflicts_with = "hex", ignore_case = true)]
    eol: Option<LineEnd>,

    /// Print the port's answer up to this regular expression, and fail if it does not come.
    #[arg(long, value_name = "REGEX")]
    until: Option<String>,

    /// Wait this long for the port's answer, which without --until ends at a pause [default: 5s
    /// with --until]
    #[arg(long, value_name = "DURATION")]
    wait: Option<Span>,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum LineEnd {
    Lf,
    Cr,
    Crlf,
    None,
}

pub async fn run(args: Args, bench: &Bench, json: bool) -> Result<()> {
    let mut connection = bench.connect().await?;
    let reply = match args.resource(&mut connection).await? {
        Some(Resource { name, kind: ResourceKind::Uart, .. }) => {
            let outcome = connection.call_untyped(&args.bytes(name)?).await;
            let answer = match &outcome {
                Ok(reply) => reply.clone().into_json(),
                Err(failure) => (*failure.details).clone().into(),
            };
            output::print_lines(
                answer["text"].as_str().filter(|_| !json).unwrap_or_default().lines(),
            )?;
            outcome?
        }
        _ if args.until.is_some() || args.wait.is_some() => {
            let problem =
                format!("{} is no serial port, so it has no answer to read", printable(&args.name));
            return Err(Error::input(problem, "leave out --until and --wait"));
        }
        Some(Resource { name, .. }) => connection.call_untyped(&args.on_bus(name)?).await?,
        None => {
            let bus = bus_of(&mut connection, &args.name).await?;
            connection.call_untyped(&args.message(bus, &args.name, &args.data)?).await?
        }
    };
    output::print_reply(&reply, json)
}

/// Gives the one bus whose DBC has `message`.
async fn bus_of(connection: &mut Connection, message: &str) -> Result<Name> {
    let name = Some(message.to_owned());
    let limit = Some(limits::RESULT_ITEMS);
    let mut request = ListSignals { message: name, limit, ..ListSignals::default() };
    let mut buses = BTreeSet::new();
    loop {
        let page = connection.call(&request).await.map_err(|failure| match failure.error_type {
            ErrorType::InvalidArgument => failure.or_cause(format!(
                "no bus or port is called {:?} either; `hilctl status` lists them",
                shortened(message, 128)
            )),
            _ => failure,
        })?;
        buses.extend(page.signals.into_iter().map(|signal| signal.bus));
        request.cursor = Some(page.cursor);
        if !page.truncated {
            break;
        }
    }
    let names: Vec<&str> = buses.iter().map(|bus| &**bus).collect();
    let problem = match buses.first() {
        Some(bus) if buses.len() == 1 => return Ok(bus.clone()),
        Some(_) => format!("{message} is a message of {}", names.join(" and ")),
        None => format!("{message} has no signals by which to find its bus"),
    };
    Err(Error::input(problem, format!("name the bus first: hilctl send BUS {message}")))
}

impl Args {
    /// Gives `None` if the first word is to be taken for a message.
    async fn resource(&self, connection: &mut Connection) -> Result<Option<Resource>> {
        let could_be_message = self.data.iter().all(|word| word.contains('='));
        let name = match self.name.parse::<Name>() {
            Ok(name) => name,
            Err(_) if could_be_message => return Ok(None),
            Err(error) => return Err(Error::input(error.to_string(), SIGNAL_FORM)),
        };
        match Resource::find(connection, &name).await {
            Ok(resource) => Ok(Some(resource)),
            Err(failure) if failure.error_type != ErrorType::UnknownResource => Err(failure.into()),
            Err(_) if could_be_message => Ok(None),
            Err(failure) => Err(failure.or_cause(SIGNAL_FORM).into()),
        }
    }

    fn on_bus(&self, bus: Name) -> Result<CanSend> {
        let is_frame = |word: &str| {
            let is_id = word.starts_with(|c: char| c.is_ascii_digit())
                && word.chars().all(|c| c.is_ascii_hexdigit());
            word.contains('#') || is_id
        };
        match self.data.as_slice() {
            [] => Err(Error::input(format!("nothing to send on {bus}"), FRAME_FORM)),
            [word] if is_frame(word) => self.frame(bus, word),
            [word, _, ..] if is_frame(word) => self.frame(bus, &self.data.join(" ")),
            [message, settings @ ..] => self.message(bus, message, settings),
        }
    }

    fn refuse_port_flags(&self) -> Result<()> {
        if self.hex || self.eol.is_some() {
            let problem = "--hex and --eol are for a serial port, and this is a CAN bus";
            return Err(Error::input(problem, FRAME_FORM));
        }
        Ok(())
    }

    fn message(&self, bus: Name, message: &str, settings: &[String]) -> Result<CanSend> {
        self.refuse_port_flags()?;
        let mut signals = BTreeMap::new();
        for setting in settings {
            let refuse = |problem| {
                Error::input(format!("{:?} {problem}", shortened(setting, 160)), SIGNAL_FORM)
            };
            let (name, value) = setting.split_once('=').ok_or_else(|| refuse("has no `=`"))?;
            if signals.insert(name.to_owned(), SignalValue::Text(value.to_owned())).is_some() {
                return Err(refuse("sets a signal for the second time"));
            }
        }
        Ok(CanSend::by_name(bus, message.to_owned(), signals))
    }

    fn frame(&self, bus: Name, text: &str) -> Result<CanSend> {
        self.refuse_port_flags()?;
        let refuse = |problem: &str| {
            Error::input(
                format!("cannot send {:?} on {bus}: {problem}", shortened(text, 160)),
                FRAME_FORM,
            )
        };
        let frame =
            candump::parse_frame(text.trim()).map_err(|error| refuse(&error.to_string()))?;
        let send = CanSend::of(bus.clone(), &frame);
        // The call has no way to say these, and would send another frame in their place.
        if send.frame().ok() != Some(frame) {
            return Err(refuse("rigd sends no error frame, ESI flag or DLC above 8"));
        }
        Ok(send)
    }

    fn bytes(&self, port: Name) -> Result<UartWrite> {
        let [data] = self.data.as_slice() else {
            let problem = format!("{port} takes one argument, not {}", self.data.len());
            return Err(Error::input(problem, "put the text in quotes"));
        };
        let (port, until, wait) = (Some(port), self.until.clone(), self.wait);
        let mut write = UartWrite { port, until, wait, ..UartWrite::default() };
        if self.hex {
            let bytes = data.parse::<Hex>();
            let remedy = "to send it as text, leave out --hex";
            write.hex = Some(bytes.map_err(|error| Error::input(error.to_string(), remedy))?);
        } else {
            let end = match self.eol.unwrap_or(LineEnd::Lf) {
                LineEnd::Lf => "\n",
                LineEnd::Cr => "\r",
                LineEnd::Crlf => "\r\n",
                LineEnd::None => "",
            };
            write.text = Some(format!("{data}{end}"));
        }
        Ok(write)
    }
}
