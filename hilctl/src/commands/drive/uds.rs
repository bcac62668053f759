//! `hilctl uds`

use rigd_api::ops::{AbsentCodes, UdsAnswer, UdsExpectation, UdsRequest};
use rigd_base::BytePattern;
use rigd_base::values::{Hex, IdNumber};
use rigd_diag::obd::Obd;
use rigd_diag::uds::{Did, DtcPattern, Nrc, ResetKind, Session};

use crate::parsers::number;
use crate::prelude::*;

const EXAMPLES: &str = "\
Examples:
  hilctl --rig demo uds brake --read F190    Read a data identifier
  hilctl uds brake 22 F1 90                  Send any request, and print the answer in hex
  hilctl uds brake --dtcs                    List the trouble codes
  hilctl uds brake --session extended        Enter a session, and keep it alive
  hilctl uds brake --write 0101 --value 2A
  hilctl uds brake --reset
  hilctl uds engine --obd rpm                Read a value of OBD-II
  hilctl uds brake --read F195 --expect-text 1.0.0    Exit with 1 unless it says so
  hilctl uds brake --dtcs --expect-no-dtcs";

#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
#[command(group = clap::ArgGroup::new("request").required(true))]
pub struct Args {
    /// This is a [uds] or a virtual [ecu] of the rig file.
    ecu: Name,

    /// Send this request, in hex from its service byte on.
    #[arg(group = "request")]
    data: Vec<Hex>,

    /// Read a data identifier.
    #[arg(long, value_name = "DID", group = "request")]
    read: Option<Did>,

    /// Write a data identifier.
    #[arg(long, value_name = "DID", group = "request", requires = "value")]
    write: Option<Did>,

    /// These are the bytes for --write, in hex.
    #[arg(long, value_name = "HEX", num_args = 1..)]
    value: Vec<Hex>,

    /// List the trouble codes.
    #[arg(long = "dtcs", group = "request")]
    read_dtcs: bool,

    /// Have --dtcs look for these status bits, in hex [default: AF]
    #[arg(long, value_name = "BYTE", value_parser = byte)]
    status_mask: Option<u8>,

    /// Clear all trouble codes.
    #[arg(long, group = "request")]
    clear_dtcs: bool,

    /// Enter a session: default, programming, extended, safety, or its number.
    #[arg(long, group = "request")]
    session: Option<Session>,

    /// Let the session time out, with no tester-present.
    #[arg(long)]
    no_keep_alive: bool,

    /// Reset the ECU: hard (the default), key_off_on, soft, or the number of a kind.
    #[arg(long, value_name = "KIND", group = "request")]
    #[arg(num_args = 0..=1, default_missing_value = "hard")]
    reset: Option<ResetKind>,

    /// Unlock a level of security access with the ECU's key program: 1 (the default), 3, 0x11, ...
    #[arg(long, value_name = "LEVEL", group = "request", value_parser = level)]
    #[arg(num_args = 0..=1, default_missing_value = "1")]
    unlock: Option<u8>,

    /// Ask for this of OBD-II, such as rpm, speed, coolant_temp, vin or dtcs.
    #[arg(long, value_name = "NAME", group = "request")]
    obd: Option<Obd>,

    /// Send the request to the ECU's functional address, and print the answer of each ECU there.
    #[arg(long)]
    functional: bool,

    /// Wait at most this long in all, however often the ECU says response-pending [default: 30s]
    #[arg(long, value_name = "DURATION")]
    timeout: Option<Span>,

    #[command(flatten)]
    expected: Expected,
}

#[derive(Debug, clap::Args)]
struct Expected {
    /// Fail unless the whole answer has these bytes. A ? is any digit, and a * any number of bytes.
    #[arg(long, value_name = "PATTERN")]
    expect_data: Option<BytePattern>,

    /// Fail unless the data identifier has this text.
    #[arg(long, value_name = "TEXT")]
    expect_text: Option<String>,

    /// Fail unless at least these trouble codes are listed.
    #[arg(long, value_name = "CODE", num_args = 1.., value_delimiter = ',')]
    expect_dtcs: Option<Vec<DtcPattern>>,

    /// Fail if one of these trouble codes is listed, or with none given if any is.
    #[arg(long, value_name = "CODE", num_args = 0.., value_delimiter = ',')]
    expect_no_dtcs: Option<Vec<DtcPattern>>,

    /// Fail unless the ECU refuses with this code, given in hex or by its name.
    #[arg(long, value_name = "CODE")]
    expect_nrc: Option<Nrc>,

    /// Fail if --obd reads less than this.
    #[arg(long, value_name = "NUMBER", value_parser = number, allow_negative_numbers = true)]
    expect_min: Option<f64>,

    /// Fail if --obd reads more than this.
    #[arg(long, value_name = "NUMBER", value_parser = number, allow_negative_numbers = true)]
    expect_max: Option<f64>,
}

impl Expected {
    fn if_given(self) -> Option<UdsExpectation> {
        let absent = |codes: Vec<DtcPattern>| match codes.is_empty() {
            true => AbsentCodes::All(true),
            false => AbsentCodes::These(codes),
        };
        let expected = UdsExpectation {
            data: self.expect_data,
            text: self.expect_text,
            dtcs: self.expect_dtcs,
            no_dtcs: self.expect_no_dtcs.map(absent),
            nrc: self.expect_nrc,
            min: self.expect_min,
            max: self.expect_max,
        };
        (expected != UdsExpectation::default()).then_some(expected)
    }
}

fn byte(text: &str) -> Result<u8, &'static str> {
    match text.parse() {
        Ok(Hex(bytes)) if bytes.len() == 1 => Ok(bytes[0]),
        _ => Err("give two hex digits, such as 08"),
    }
}

fn level(text: &str) -> Result<u8, &'static str> {
    let number = text.parse().ok().and_then(|IdNumber(number)| number.try_into().ok());
    number.ok_or("give an odd number such as 1 or 0x11")
}

fn joined(words: Vec<Hex>) -> Option<Hex> {
    (!words.is_empty()).then(|| Hex(words.into_iter().flat_map(|Hex(bytes)| bytes).collect()))
}

pub async fn run(args: Args, bench: &Bench, json: bool) -> Result<()> {
    let request = UdsRequest {
        ecu: Some(args.ecu),
        data: joined(args.data),
        read_did: args.read,
        write_did: args.write,
        value: joined(args.value),
        read_dtcs: args.read_dtcs,
        status_mask: args.status_mask,
        clear_dtcs: args.clear_dtcs,
        session: args.session,
        keep_alive: args.no_keep_alive.then_some(false),
        reset: args.reset,
        unlock: args.unlock,
        obd: args.obd,
        functional: args.functional,
        timeout: args.timeout,
        expect: args.expected.if_given(),
    };
    let reply = bench.call_untyped(&request).await?;
    if json {
        return output::print_json(&reply);
    }
    let answer: UdsAnswer = reply.parse()?;
    output::warn_each(&answer.gaps);
    output::print_lines(lines(&request, answer))
}

/// What was read is printed bare and in full, for scripts.
fn lines(request: &UdsRequest, answer: UdsAnswer) -> Vec<String> {
    if answer.answers.len() > 1 {
        return answer.answers.iter().map(|(ecu, data)| format!("{ecu}  {data}")).collect();
    } else if let Some(number) = answer.number {
        return vec![number.to_string()];
    }
    if let Some(dtcs) = answer.dtcs.filter(|dtcs| !dtcs.is_empty()) {
        let lines = dtcs.iter().map(|dtc| {
            format!("{:<8}  {:02x}  {}", dtc.code.to_string(), dtc.status, dtc.flags.join(", "))
        });
        return lines.collect();
    }
    let raw = Some(answer.data).filter(|data| request.data.is_some() && !data.is_empty());
    vec![answer.text.or(answer.value).or(raw).unwrap_or(answer.summary)]
}
