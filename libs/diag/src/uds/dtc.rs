//! The status byte of a trouble code, and the answer that lists codes.

use crate::uds::Dtc;

pub const TEST_FAILED: u8 = 0x01;
const PENDING: u8 = 0x04;
const CONFIRMED: u8 = 0x08;
/// The test has failed now, in this cycle and since the last clear, and the code is pending and
/// confirmed.
pub const JUST_FAILED: u8 = 0x2f;

/// The names of the status bits, from bit 0 up.
const STATUS_BITS: [&str; 8] = [
    "testFailed",
    "testFailedThisOperationCycle",
    "pendingDTC",
    "confirmedDTC",
    "testNotCompletedSinceLastClear",
    "testFailedSinceLastClear",
    "testNotCompletedThisOperationCycle",
    "warningIndicatorRequested",
];

pub fn status_names(status: u8) -> impl Iterator<Item = &'static str> {
    (0..).zip(STATUS_BITS).filter(move |(bit, _)| status >> bit & 1 != 0).map(|(_, name)| name)
}

/// Each code with its status, or `None` if the answer does not hold whole records.
pub fn listed(answer: &[u8]) -> Option<Vec<(Dtc, u8)>> {
    // OBD gives a count and then two bytes of each code. The service tells their status.
    if let [service @ (0x43 | 0x47 | 0x4a), count, ref codes @ ..] = *answer {
        let status = if service == 0x47 { PENDING } else { CONFIRMED };
        let (codes, padding) = codes.split_at_checked(2 * usize::from(count))?;
        let codes = codes.as_chunks().0.iter().map(|&[high, low]| (Dtc([high, low, 0]), status));
        return padding.iter().all(|&byte| byte == 0).then(|| codes.collect());
    }
    let (records, []) = answer.get(3..)?.as_chunks() else { return None };
    // Some ECUs fill the answer up with zeros.
    let records = records.iter().filter(|&&record| record != [0; 4]);
    Some(records.map(|&[a, b, c, status]| (Dtc([a, b, c]), status)).collect())
}
