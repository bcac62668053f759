//! Holding J1939 messages to the `expect` of their call.

use std::collections::BTreeSet;

use rigd_api::ops::{J1939Expectation, J1939Message, J1939Messages};
use rigd_base::{ErrorType, Failure};
use rigd_diag::j1939::{Address, Code, CodePattern, Lamp};

use crate::handlers::codes::{self, shown};

/// Gives `result` unless there is a `failure`, or a message is not as `expected`. Only a result
/// that `is_complete` can pass.
pub fn conclude(
    mut result: J1939Messages,
    failure: Option<Failure>,
    expected: Option<&J1939Expectation>,
    is_complete: bool,
) -> Result<J1939Messages, Failure> {
    let mut judged = failure.map_or(Ok(()), Err);
    if let Some(expected) = expected {
        judged =
            result.messages.iter().try_for_each(|message| judge(expected, message)).and(judged);
        if judged.is_ok() && !is_complete {
            let remedy = "see `gaps` and `truncated`: a message that was not seen could differ";
            judged = Err(Failure::new(ErrorType::Inconclusive, result.summary.clone(), remedy));
        }
        result.summary += ", as expected";
    }
    judged.map_err(|failure| failure.with_details(&result)).map(|()| result)
}

fn codes_of(message: &J1939Message) -> Option<Vec<Code>> {
    let listed = message.dtcs.as_ref()?.iter();
    Some(listed.map(|code| Code { spn: code.spn, fmi: code.fmi, count: code.count }).collect())
}

fn lit(lamps: &[Lamp]) -> String {
    if lamps.is_empty() { "no lamp on".to_owned() } else { format!("{} on", codes::joined(lamps)) }
}

/// What a summary says of a message, after its name and its sender.
pub fn content(message: &J1939Message) -> String {
    match (codes_of(message), &message.lamps) {
        (Some(stored), Some(lamps)) => {
            format!("has {}, and {}", codes::joined(&stored), lit(lamps))
        }
        _ if message.data.is_empty() => "was acknowledged".to_owned(),
        _ => format!("is {}", shown(&message.data)),
    }
}

fn judge(expected: &J1939Expectation, message: &J1939Message) -> Result<(), Failure> {
    let node = Address(message.source);
    let missed = |(wanted, seen): (String, String)| {
        Err(Failure::new(
            ErrorType::ExpectationFailed,
            format!("expected node {node} to {wanted}, but {seen}"),
            "the node or the expectation is wrong; the result's `messages` has what it sent",
        ))
    };
    let data = hex::decode(&message.data).expect("it was encoded a moment ago");
    if let Some(wanted) = expected.data.as_ref().filter(|wanted| !wanted.matches(&data)) {
        let wanted = format!("send {}", shown(&wanted.to_string()));
        return missed((wanted, format!("it sent {:?}", shown(&message.data))));
    } else if !expected.judges_report() {
        return Ok(());
    }
    let Some((stored, lamps)) = codes_of(message).zip(message.lamps.as_ref()) else {
        return Err(Failure::new(
            ErrorType::Inconclusive,
            format!("the message of node {node} is not two bytes of lamps and codes of four bytes"),
            "the node does not follow J1939-73 here; its bytes are in `messages`",
        ));
    };
    let differs = |wanted: &&Vec<Lamp>| BTreeSet::from_iter(*wanted) != BTreeSet::from_iter(lamps);
    if let Some(wanted) = expected.lamps.as_ref().filter(differs) {
        return missed((format!("have {}", lit(wanted)), format!("it has {}", lit(lamps))));
    }
    let (present, absent) = (expected.dtcs.as_ref(), expected.no_dtcs.as_ref());
    codes::miss(&stored, present, absent, CodePattern::matches).map_or(Ok(()), missed)
}
