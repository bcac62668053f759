//! What a diagnostic exchange means to the caller of `uds_request`.

use std::time::Duration;

use rigd_api::ops::{TroubleCode, UdsAnswer, UdsExpectation, UdsRequest};
use rigd_api::view::caveats;
use rigd_base::text::{counted, shortened};
use rigd_base::values::Span;
use rigd_base::{ErrorType, Failure};
use rigd_diag::Outcome;
use rigd_diag::isotp::{ReceiveError, SendError};
use rigd_diag::obd::{Content, Obd};
use rigd_diag::uds::{dtc, service};

use super::conversation::{Ecu, Heard};
use crate::handlers::codes::SHOWN_CHARACTERS;

/// The whole answer to a request for the service `asked`, if one has come.
pub fn bytes_of(outcome: &Outcome, asked: u8) -> Option<Vec<u8>> {
    match outcome {
        Outcome::Positive(data) => Some(data.clone()),
        Outcome::Negative(code) => Some(vec![service::NEGATIVE, asked, code.0]),
        _ => None,
    }
}

pub fn of(
    ecu: &Ecu<'_>,
    request: &UdsRequest,
    limit: Duration,
    Heard { outcome, pending, unrelated, latency, gaps }: Heard,
) -> Result<UdsAnswer, Failure> {
    let (name, asked) = (ecu.name, request.bytes()[0]);
    let cursor = ecu.bench.cursor();
    let what = service::name(asked).map_or_else(|| format!("service {asked:#04x}"), str::to_owned);
    let latency = latency.map(|latency| latency.as_secs_f64());
    let caveats = caveats(&gaps, false);
    let mut answer = UdsAnswer { pending, latency, gaps, cursor, ..UdsAnswer::default() };
    answer.data = hex::encode(bytes_of(&outcome, asked).unwrap_or_default());
    let judged = match outcome {
        Outcome::Positive(data) => describe(ecu, request, &data, &mut answer),
        Outcome::Negative(code) => {
            (answer.nrc, answer.nrc_name) = (Some(code.0), Some(code.name().to_owned()));
            let summary = format!("{name} refused {what}: {code}");
            match request.expect.as_ref().is_some_and(UdsExpectation::wants_refusal) {
                true => Ok(summary),
                false => Err(Failure::new(ErrorType::NegativeResponse, summary, code.advice())),
            }
        }
        // Each of the rest goes by frames that did not come, and those may have been lost.
        _ if !answer.gaps.is_empty() => Err(Failure::new(
            ErrorType::Inconclusive,
            format!("what {name} said to {what} is not known"),
            "the request may have been carried out; see `gaps` and rig_status, then ask again",
        )),
        Outcome::Suppressed => Ok(format!(
            "{name} did not refuse {what} within {}; a positive response was not asked for",
            ecu.config.p2
        )),
        Outcome::Silence if pending > 0 => Err(Failure::new(
            ErrorType::Timeout,
            format!("{name} said response-pending, then nothing for {}", ecu.config.p2_star),
            "the ECU was reset meanwhile, or needs a longer `p2_star` in the rig file",
        )),
        Outcome::Silence => {
            Err(unreached(ecu, format!("{name} did not answer {what} within {}", ecu.config.p2))
                .or_cause("it needs a longer `p2` in the rig file"))
        }
        Outcome::OutOfTime => Err(Failure::new(
            ErrorType::Timeout,
            match pending {
                0 => format!("{what} to {name} had not ended after {}", Span(limit)),
                _ => format!("{name} was still saying response-pending after {}", Span(limit)),
            },
            "give a longer `timeout`; the ECU may still carry the request out",
        )),
        Outcome::Contested => Err(Failure::new(
            ErrorType::Inconclusive,
            format!("another tester sent {what} to {name} too, so its answer could be to either"),
            "stop the other tester; both requests may have been carried out",
        )),
        Outcome::NotSent(error @ SendError::NoFlowControl { .. }) => {
            Err(unreached(ecu, format!("{name} did not take {what}: {error}")))
        }
        Outcome::NotSent(error) => Err(Failure::new(
            ErrorType::IsotpFailed,
            format!("{name} did not take {what}: {error}"),
            "the request is longer than the ECU's buffer, or the ECU is busy",
        )),
        Outcome::NotReceived(error) => Err(Failure::new(
            ErrorType::IsotpFailed,
            format!("the answer of {name} to {what} is incomplete: {error}"),
            match error {
                ReceiveError::TooLong(_) => "ask for less at a time",
                ReceiveError::Stalled { .. } => {
                    "the ECU was reset, or ignores our flow control: check `padding` and `fd`"
                }
                _ => "the ECU drops frames, or two ECUs share `response_id`; try a longer `st_min`",
            },
        )),
    };
    match judged {
        Ok(summary) => Ok(UdsAnswer { summary: summary + &caveats, ..answer }),
        Err(mut failure) => {
            if unrelated > 0 {
                let others = counted(unrelated, "message");
                failure.summary += &format!("; it sent {others} that did not fit the request");
            }
            failure.summary += &caveats;
            Err(failure.with_details(&answer))
        }
    }
}

fn unreached(ecu: &Ecu<'_>, summary: String) -> Failure {
    let [request_id, response_id] = ecu.config.ids();
    let cause = match &ecu.config.bus {
        Some(bus) => format!(
            "it does not listen on {request_id} and answer on {response_id} of {bus}, or wants \
             other `padding`; can_read from `cursor` shows what was said"
        ),
        None => "it has another logical address; timeline from `cursor` shows what was said".into(),
    };
    Failure::new(ErrorType::Timeout, summary, "the ECU is off, asleep or still starting")
        .or_cause(cause)
}

/// Fills in what the helper arguments decode, and gives the summary.
fn describe(
    ecu: &Ecu<'_>,
    request: &UdsRequest,
    data: &[u8],
    answer: &mut UdsAnswer,
) -> Result<String, Failure> {
    let name = ecu.name;
    let mut read = |what: String| {
        let bytes = data.get(3..).unwrap_or_default();
        let (value, text) = (hex::encode(bytes), text_of(bytes));
        let shown = shortened(text.as_ref().unwrap_or(&value), SHOWN_CHARACTERS);
        let shown = if text.is_some() { format!("{shown:?}") } else { shown };
        (answer.value, answer.text) = (Some(value), text);
        format!("{what} of {name} is {shown}")
    };
    Ok(match *request {
        UdsRequest { read_did: Some(did), .. } => read(did.to_string()),
        UdsRequest { obd: Some(obd @ Obd { content: Content::Text, .. }), .. } => {
            read(obd.to_string())
        }
        UdsRequest {
            obd: Some(obd @ Obd { content: Content::Number { unit, .. }, .. }), ..
        } => {
            let number = obd.value_in(data).ok_or_else(|| {
                let summary = format!("the answer of {name} is too short for {obd}");
                Failure::new(
                    ErrorType::Inconclusive,
                    summary,
                    "the ECU does not follow SAE J1979 here",
                )
            })?;
            (answer.number, answer.unit) = (Some(number), Some(unit.to_owned()));
            format!("{obd} of {name} is {number} {unit}").trim_end().to_owned()
        }
        UdsRequest { unlock: Some(level), .. } => format!("level {level} of {name} is unlocked"),
        UdsRequest { read_dtcs: true, .. }
        | UdsRequest { obd: Some(Obd { content: Content::Codes, .. }), .. } => {
            let listed = dtc::listed(data).ok_or_else(|| not_records(name))?;
            let codes = Vec::from_iter(listed.iter().map(|(code, _)| code.to_string())).join(", ");
            let views = listed.iter().map(|&(code, status)| {
                let flags = dtc::status_names(status).map(str::to_owned).collect();
                TroubleCode { code, status, flags }
            });
            answer.dtcs = Some(views.collect());
            match listed.len() {
                0 => format!("{name} has no trouble codes"),
                count => {
                    let codes = shortened(&codes, SHOWN_CHARACTERS);
                    format!("{name} has {}: {codes}", counted(count, "trouble code"))
                }
            }
        }
        UdsRequest { write_did: Some(did), .. } => format!("wrote {did} of {name}"),
        UdsRequest { clear_dtcs: true, .. } | UdsRequest { obd: Some(_), .. } => {
            format!("cleared the trouble codes of {name}")
        }
        UdsRequest { session: Some(session), .. } => format!("{name} is in the {session} session"),
        UdsRequest { reset: Some(kind), .. } => format!("{name} accepted a {kind} reset"),
        _ => format!("{name} answered {}", shortened(&answer.data, SHOWN_CHARACTERS)),
    })
}

pub fn not_records(ecu: &str) -> Failure {
    Failure::new(
        ErrorType::Inconclusive,
        format!("the trouble codes of {ecu} are not whole records"),
        "the ECU does not follow the standard here; its answer is in `data`",
    )
}

/// ECUs fill a text up to its fixed length with spaces, zeros or erased flash.
pub fn without_padding(value: &[u8]) -> &[u8] {
    let last = value.iter().rposition(|byte| ![0, b' ', 0xff].contains(byte));
    &value[..last.map_or(0, |last| last + 1)]
}

fn text_of(value: &[u8]) -> Option<String> {
    let text = without_padding(value);
    // One or two bytes are a number more often than not.
    let is_text = text.len() > 2 && text.iter().all(|byte| (b' '..=b'~').contains(byte));
    is_text.then(|| String::from_utf8_lossy(text).into_owned())
}
