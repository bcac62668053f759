//! `hilctl send`

use clap::ValueEnum;
use rigd_api::ops::{CanSend, UartWrite};
use rigd_api::rig::ResourceKind;
use rigd_api::text::{printable, shortened};
use rigd_api::values::Hex;
use rigd_frames::Name;
use rigd_logfiles::candump;
use serde::Deserialize;

use crate::error::{Error, Result};
use crate::output;
use crate::resource::Resource;
use crate::target::Target;

const EXAMPLES: &str = "\
Examples:
  hilctl send can0 123#DEADBEEF          A frame with an 11-bit id
  hilctl send can0 18FEF100#01.02.03     Eight digits make a 29-bit id
  hilctl send can0 123##1AABBCC          CAN FD; the flag 1 switches the bitrate
  hilctl send can0 123#R                 A remote frame
  hilctl send console 'echo hello'       A line of text
  hilctl send console --hex 7e01ff       Exactly these bytes";

#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The bus or port
    name: Name,

    /// For a bus, a frame as cansend takes it. For a port, a line of text
    data: String,

    /// For a port: DATA is bytes in hex, and gets no line end
    #[arg(long)]
    hex: bool,

    /// For a port: the line end to add [default: lf]
    #[arg(long, value_name = "END", conflicts_with = "hex", ignore_case = true)]
    eol: Option<LineEnd>,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum LineEnd {
    Lf,
    Cr,
    Crlf,
    None,
}

#[derive(Deserialize)]
struct Sent {
    summary: String,
}

pub async fn run(args: Args, target: &Target, json: bool) -> Result<()> {
    let mut connection = target.connect().await?;
    let reply = match Resource::find(&mut connection, &args.name).await?.kind {
        ResourceKind::Can => connection.call_untyped(&args.frame()?).await?,
        ResourceKind::Uart => connection.call_untyped(&args.bytes()?).await?,
    };
    if json {
        output::print_json(&reply)
    } else {
        output::print(&printable(&reply.parse::<Sent>()?.summary))
    }
}

impl Args {
    fn frame(self) -> Result<CanSend> {
        let refuse = |problem: &str| {
            Error::input(
                format!("cannot send {:?} on {}: {problem}", shortened(&self.data, 160), self.name),
                "write a frame as cansend takes it: 123#DEADBEEF, 18FEF100#01, 123##1AABB or 123#R",
            )
        };
        if self.hex || self.eol.is_some() {
            return Err(refuse("--hex and --eol are for a serial port, and this is a CAN bus"));
        }
        let frame =
            candump::parse_frame(self.data.trim()).map_err(|error| refuse(&error.to_string()))?;
        let send = CanSend::of(self.name.clone(), &frame);
        // The call has no way to say these, and would send another frame in their place.
        if send.frame().ok() != Some(frame) {
            return Err(refuse("rigd sends no error frame, ESI flag or DLC above 8"));
        }
        Ok(send)
    }

    fn bytes(self) -> Result<UartWrite> {
        let mut write = UartWrite { port: self.name, text: None, hex: None, timeout: None };
        if self.hex {
            let bytes = self.data.parse::<Hex>();
            let remedy = "to send it as text, leave out --hex";
            write.hex = Some(bytes.map_err(|error| Error::input(error.to_string(), remedy))?);
        } else {
            let end = match self.eol.unwrap_or(LineEnd::Lf) {
                LineEnd::Lf => "\n",
                LineEnd::Cr => "\r",
                LineEnd::Crlf => "\r\n",
                LineEnd::None => "",
            };
            write.text = Some(self.data + end);
        }
        Ok(write)
    }
}
