//! Wrong text and wrong diagnostic answers, each still of the right form.

use rigd_diag::Outcome;
use rigd_diag::uds::{Dtc, Nrc, dtc, service};

const CONDITIONS_NOT_CORRECT: Nrc = Nrc(0x22);
const GENERAL_REJECT: Nrc = Nrc(0x10);
/// P0001 stands for any trouble code.
const SOME_CODE: Dtc = Dtc([0x00, 0x01, 0x00]);

/// A letter stays a letter and a digit a digit, so that a pattern which takes any text is shown up.
/// Lines and a terminal's escape sequences keep their shape.
pub const fn garbled(byte: u8) -> u8 {
    match byte {
        b'9' => b'0',
        b'z' => b'a',
        b'Z' => b'A',
        b'0'..=b'8' | b'a'..=b'y' | b'A'..=b'Y' => byte + 1,
        0..=b' ' | b'[' | b';' => byte,
        b'~' => b'#',
        b'!'..=0x7f => b'~',
        _ => byte ^ 1,
    }
}

/// What a faulty ECU would say to `request` in place of `outcome`. A list of trouble codes gains
/// `added`. Without that it loses all that it has, or gains some code if it has none.
pub fn wrong_answer(request: &[u8], outcome: Outcome, added: Option<Dtc>) -> Outcome {
    let mut answer = match outcome {
        Outcome::Positive(answer) => answer,
        Outcome::Negative(CONDITIONS_NOT_CORRECT) => return Outcome::Negative(GENERAL_REJECT),
        Outcome::Negative(_) => return Outcome::Negative(CONDITIONS_NOT_CORRECT),
        unanswered => return unanswered,
    };
    // Both kinds of answer have three bytes before what was asked for.
    match (request, answer.len()) {
        ([service::READ_DTCS, service::DTCS_BY_STATUS, ..], length @ 3..) => {
            match added.or((length == 3).then_some(SOME_CODE)) {
                Some(Dtc(code)) => answer.extend(code.into_iter().chain([dtc::JUST_FAILED])),
                None => answer.truncate(3),
            }
        }
        ([service::READ_DATA, ..], 4..) => answer[3..].iter_mut().for_each(|byte| *byte ^= 0x11),
        _ => return Outcome::Negative(CONDITIONS_NOT_CORRECT),
    }
    Outcome::Positive(answer)
}
