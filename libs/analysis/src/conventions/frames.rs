//! What names say about CAN frames: their ids, their payloads and the calls that send them.

use super::{has_word, is_elsewhere};
use crate::words::{self, is_among};

const CAN: &str = "can canfd fdcan flexcan mcan twai hcan hfdcan canid stdid extid cob pgn";
const FRAME: &str = "msg message frame std ext arb arbitration hdr header";
const ID: &str = "id identifier ident canid stdid extid msgid rxid cobid pgn addr";
const PAYLOAD: &str = "data buf buff buffer payload byte bytes d dat sdu rxdata rxbuf";
/// May stand beside the word for an id or a payload without making it something else.
const BESIDE: &str = "rx tx in out received incoming packet raw get ptr p u ul uint au g s m";
const PLUMBING: &str = "bus dev device handle mailbox len length dlc ide rtr fd sock socket \
    instance h filter";

/// How clearly a name is that of a frame's id.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum IdLikeness {
    #[default]
    None,
    /// A bare `id`.
    Possible,
    Clear,
}

fn is_made_of(name: &str, list: &str) -> bool {
    let all = words::split(name);
    let fits = |word: &String| {
        word.starts_with(char::is_numeric)
            || [list, CAN, FRAME, BESIDE].iter().any(|list| is_among(word, list))
    };
    all.iter().any(|word| is_among(word, list)) && all.iter().all(fits)
}

pub fn speaks_of_frames(name: &str) -> bool {
    (has_word(name, CAN) || has_word(name, FRAME)) && !is_elsewhere(name)
}

/// How much a variable, field or getter looks like a frame's id. `around` gives the names of what
/// it is part of.
pub fn id_likeness(name: &str, around: impl FnOnce() -> String) -> IdLikeness {
    if !may_be_id(name) {
        return IdLikeness::None;
    }
    match speaks_of_frames(&format!("{} {name}", around())) || has_word(name, "rx") {
        true => IdLikeness::Clear,
        false => IdLikeness::Possible,
    }
}

pub fn may_be_id(name: &str) -> bool {
    is_made_of(name, ID)
}

/// Whether a constant names a frame, as `BRAKE_FRAME_ID` does.
pub fn names_a_frame(name: &str) -> bool {
    has_word(name, ID) && speaks_of_frames(name) && !super::speaks_of_signals(name)
}

pub fn is_payload(name: &str) -> bool {
    is_made_of(name, PAYLOAD) || is_made_of(name, "msg message frame rx tx u uint")
}

/// Whether only a driver needs the name, as with `hcan1` or `RxHeader.DLC`, so that it is no
/// signal.
pub fn is_plumbing(name: &str) -> bool {
    [PLUMBING, ID, PAYLOAD, CAN, FRAME].iter().any(|list| is_made_of(name, list))
}

/// The bytes in an element of `data32` or `uint16_t`, or in the result of `get_le16`.
pub fn width_in(name: &str) -> Option<usize> {
    words::split(name).iter().find_map(|word| match &**word {
        "16" | "short" => Some(2),
        "32" | "float" => Some(4),
        "64" | "double" => Some(8),
        _ => None,
    })
}

/// Whether a call may send a frame. The answer is `Clear` if it can hardly send anything else.
pub fn sending(name: &str) -> IdLikeness {
    let sends = has_word(name, "send transmit tx");
    if is_elsewhere(name) || super::speaks_of_signals(name) || name.starts_with("Rte_") {
        IdLikeness::None
    } else if sends || has_word(name, "write put push post queue enqueue publish") {
        if sends || has_word(name, CAN) { IdLikeness::Clear } else { IdLikeness::Possible }
    } else {
        IdLikeness::None
    }
}
