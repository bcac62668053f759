//! Telling a diagnostic refusal from an answer, by a request's frame and the one that follows it.

const NEGATIVE_RESPONSE: u8 = 0x7f;
const RESPONSE_PENDING: u8 = 0x78;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal {
    /// The ECU asks for more time, and its answer is still to come.
    Pending,
    Final,
}

/// The message in an ISO-TP single frame.
fn single_frame(data: &[u8]) -> Option<&[u8]> {
    match *data {
        [0, len, ref rest @ ..] if data.len() > 8 => rest.get(..len.into()),
        [len @ 1..=7, ref rest @ ..] => rest.get(..len.into()),
        _ => None,
    }
}

/// Whether `response` is a UDS negative response to the service that `request` asks for.
pub fn refusal_of(request: &[u8], response: &[u8]) -> Option<Refusal> {
    // With extended addressing, each frame begins with an address.
    (0..=1).find_map(|address| {
        let service = *single_frame(request.get(address..)?)?.first()?;
        match *single_frame(response.get(address..)?)? {
            [NEGATIVE_RESPONSE, refused, _] if refused != service => None,
            [NEGATIVE_RESPONSE, _, RESPONSE_PENDING] => Some(Refusal::Pending),
            [NEGATIVE_RESPONSE, _, _] => Some(Refusal::Final),
            _ => None,
        }
    })
}
