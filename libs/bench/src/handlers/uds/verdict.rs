//! Holding a diagnostic answer to the `expect` of its request.

use rigd_api::ops::{UdsAnswer, UdsExpectation};
use rigd_base::{ErrorType, Failure};
use rigd_diag::uds::{DtcPattern, Nrc, dtc, service};

use super::answer::{not_records, without_padding};
use crate::handlers::codes::{self, shown};

pub fn judge(ecu: &str, expected: &UdsExpectation, result: &UdsAnswer) -> Result<(), Failure> {
    let answer = &hex::decode(&result.data).expect("it was encoded a moment ago")[..];
    let missed = |wanted: String, seen: String| {
        Err(Failure::new(
            ErrorType::ExpectationFailed,
            format!("expected {ecu} to {wanted}, but {seen}"),
            "the ECU or the expectation is wrong; the result's `data` is the whole answer",
        ))
    };
    let refusal = match *answer {
        [service::NEGATIVE, _, code] => Some(Nrc(code)),
        _ => None,
    };
    let said = match refusal {
        Some(code) => format!("it refused with {code}"),
        None if answer.is_empty() => "it did not refuse".to_owned(),
        None => format!("it answered {}", shown(&hex::encode(answer))),
    };
    if let Some(code) = expected.nrc.filter(|&code| Some(code) != refusal) {
        return missed(format!("refuse with {code}"), said);
    }
    let value = answer.get(3..).unwrap_or_default();
    if let Some(data) = expected.data.as_ref().filter(|data| !data.matches(answer)) {
        let hint = match data.matches(value) {
            true => "; the pattern must begin with the service's byte and the identifier",
            false => "",
        };
        return missed(format!("answer {}", shown(&data.to_string())), said + hint);
    }
    let number = result.number.unwrap_or(f64::NAN);
    let low = expected.min.filter(|&min| number.is_nan() || number < min).map(|min| ("least", min));
    let high = expected.max.filter(|&max| number.is_nan() || number > max).map(|max| ("most", max));
    if let Some((side, bound)) = low.or(high) {
        return missed(format!("answer at {side} {bound}"), format!("it answered {number}"));
    }
    let read = without_padding(value);
    if let Some(text) =
        expected.text.as_ref().filter(|text| without_padding(text.as_bytes()) != read)
    {
        let read = shown(&String::from_utf8_lossy(read));
        return missed(format!("answer {:?}", shown(text)), format!("it answered {read:?}"));
    }
    if expected.dtcs.is_none() && expected.no_dtcs.is_none() {
        return Ok(());
    }
    let listed = dtc::listed(answer).ok_or_else(|| not_records(ecu))?;
    let stored = Vec::from_iter(listed.into_iter().map(|(code, _)| code));
    let (present, absent) = (expected.dtcs.as_ref(), expected.no_dtcs.as_ref());
    let miss = codes::miss(&stored, present, absent, DtcPattern::matches);
    miss.map_or(Ok(()), |(wanted, seen)| missed(wanted, seen))
}
