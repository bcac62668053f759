//! What the names of functions and files say about them.

pub mod frames;
pub mod generators;

use rigd_base::contract::Direction::{self, Input, Output};

use crate::words::{self, is_among};

const READS: &str = "get read receive recv rx fetch poll peek subscribe rd";
const WRITES: &str = "set write send tx transmit put publish emit post update wr";
/// May follow the verb of a function that serves any signal.
const GENERAL: &str = "signal signals sig value val can com bus by id name raw phys physical \
    scaled as u i s f uint int sint float double bool boolean data port db latest last or default \
    checked safe rx tx input output in out field";
/// Functions with these words do not reach a bus.
const ELSEWHERE: &str = "log logger print printf trace debug dbg dem det dtc nv nvm eeprom flash \
    gpio dio adc pwm timer uart serial spi cal calib calibration param config cfg assert std \
    iic usb lcd oled rtc wdg wdt";
/// Modules with these words may measure or drive the thing itself.
const HARDWARE: &str = "sensor sensors hw bsp board pin led relay call";

/// The direction of an RTE call, and the rest of its name.
pub fn port(name: &str) -> Option<(Direction, &str)> {
    let (verb, rest) = name.strip_prefix("Rte_").or(name.strip_prefix("RTE_"))?.split_once('_')?;
    match &*verb.to_lowercase() {
        "read" | "dread" | "iread" | "receive" => Some((Input, rest)),
        "write" | "iwrite" | "iwriteref" | "send" | "invalidate" | "iinvalidate" => {
            Some((Output, rest))
        }
        _ => None,
    }
}

/// The direction of a COM call, whose first argument is a signal's id.
pub fn com(name: &str) -> Option<Direction> {
    match name.strip_prefix("Com_")? {
        "ReceiveSignal" | "ReceiveShadowSignal" | "ReceiveDynSignal" => Some(Input),
        "SendSignal" | "UpdateShadowSignal" | "SendDynSignal" | "InvalidateSignal" => Some(Output),
        _ => None,
    }
}

/// A function or macro whose name has a verb of reading or writing.
pub struct Accessor {
    pub direction: Direction,
    /// The words before the verb and those after it, with underscores between.
    pub module: String,
    pub subject: String,
    /// Whether nothing after the verb says what it reads or writes, as in `can_get_u16`.
    pub is_general: bool,
}

pub fn accessor(name: &str) -> Option<Accessor> {
    if name.starts_with("Rte_") && !name.starts_with("Rte_Call_") || is_elsewhere(name) {
        return None;
    }
    let all = words::split(name);
    let is_verb = |word: &String| is_among(word, READS) || is_among(word, WRITES);
    // In `can_tx_get_speed`, `tx` is part of the module.
    let at = all.iter().position(|word| is_verb(word) && !is_among(word, "rx tx"));
    let at = at
        .or_else(|| all.iter().position(is_verb))
        .or_else(|| all.iter().position(|word| word == "is"))?;
    if all[..at].iter().any(|word| is_among(word, ELSEWHERE)) {
        return None;
    }
    let is_general = |word: &String| is_among(word, GENERAL) || word.starts_with(char::is_numeric);
    Some(Accessor {
        direction: if is_among(&all[at], WRITES) { Output } else { Input },
        module: all[..at].join("_"),
        subject: all[at + 1..].join("_"),
        is_general: all[at + 1..].iter().all(is_general),
    })
}

pub fn is_elsewhere(name: &str) -> bool {
    match &words::split(name)[..] {
        [i, two, ..] if i == "i" && two == "2" => true,
        [layer, module, ..] if is_among(layer, "hal ll bsp drv") => {
            is_among(module, ELSEWHERE) || module == "i"
        }
        all => all.first().is_some_and(|word| is_among(word, ELSEWHERE)),
    }
}

/// Whether the module of a getter or setter may be hardware. `Rte_Call_` is a service, which is
/// seldom the bus.
pub fn may_be_hardware(module: &str) -> bool {
    has_word(module, HARDWARE)
}

pub fn has_word(name: &str, list: &str) -> bool {
    words::split(name).iter().any(|word| is_among(word, list))
}

pub fn speaks_of_signals(name: &str) -> bool {
    has_word(name, "sig signal signals sid")
}

/// The direction that `rx_frame` or `outputs` implies.
pub fn direction_in(name: &str) -> Option<Direction> {
    match (has_word(name, "rx in input inputs received"), has_word(name, "tx out output outputs")) {
        (true, false) => Some(Input),
        (false, true) => Some(Output),
        _ => None,
    }
}

/// Whether a file of this name serves components, even if it lies in the folder of one.
pub fn is_platform_file(stem: &str) -> bool {
    let is_stack = words::split(stem).first().is_some_and(|word| is_among(word, "rte com"));
    is_stack || has_word(stem, "shim shims stub stubs mock mocks")
}

/// Whether a call of `name` is about one signal, unlike one of `read_inputs`.
pub fn names_an_access(name: &str) -> bool {
    let is_one = !has_word(name, "inputs outputs signals all update poll");
    port(name).is_some() || is_one && accessor(name).is_some()
}
