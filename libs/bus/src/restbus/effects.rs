//! Turns the arguments of `fault_inject` into an effect on one message.

use rigd_api::ops::{FaultInject, MessageFault};
use rigd_base::{ErrorType, Failure};
use rigd_rigfile::RigFile;
use rigd_signals::catalog::FoundMessage;

use super::levels::{bits_of, refuse_filled};
use crate::fault::Effect;

pub fn effect_of(
    rig: &RigFile,
    found: FoundMessage<'_>,
    fault: MessageFault,
    request: &FaultInject,
) -> Result<Effect, Failure> {
    let (name, message) = (fault.name(), &found.message.name);
    let protection = rig.protection(found.bus, found.message);
    let signal = request.signal.as_ref().map(|name| found.signal(name)).transpose()?;
    let needs = |argument: &str, remedy: &str| {
        Failure::invalid_argument(format!("the fault {name} needs a `{argument}`"), remedy)
    };
    let undeclared = |key: &str| {
        Failure::new(
            ErrorType::NotSupported,
            format!("{name} needs a {key}, and the rig file declares none for {message}"),
            format!("its owner can add `{key}` under [can.{}.protect.{message}]", found.bus),
        )
    };
    match fault {
        MessageFault::Dropout => Ok(Effect::Dropout),
        MessageFault::Delay => {
            let delay = request.delay.ok_or_else(|| needs("delay", "give one such as \"30ms\""))?;
            if delay >= request.duration.unwrap_or(FaultInject::DEFAULT_DURATION) {
                return Err(Failure::invalid_argument(
                    format!("the fault would end before a frame that is delayed by {delay} is due"),
                    "give a `duration` longer than the `delay`, or use the fault dropout",
                ));
            }
            Ok(Effect::Delay(delay.0))
        }
        MessageFault::StuckSignal => {
            let signal = signal.ok_or_else(|| needs("signal", "give it as `Message.Signal`"))?;
            refuse_filled(signal, &protection)?;
            let bits =
                request.value.as_ref().map(|value| bits_of(signal.signal, &value.for_signal()));
            Ok(Effect::Stuck { signal: signal.index, bits: bits.transpose()? })
        }
        MessageFault::BitNoise if found.message.len == 0 => Err(Failure::new(
            ErrorType::NotSupported,
            format!("{message} has no data in which to flip a bit"),
            "choose another message",
        )),
        MessageFault::BitNoise => {
            let seed = request.seed.unwrap_or_default();
            match (signal.map(|signal| signal.index), request.bit_error_rate) {
                (signal, None) => Ok(Effect::BitNoise { signal, seed }),
                (None, Some(rate)) => {
                    Ok(Effect::BitErrors { chance: (rate * u64::MAX as f64) as u64, seed })
                }
                (Some(_), Some(_)) => Err(Failure::invalid_argument(
                    "`bit_error_rate` is for the whole message",
                    "leave out `signal`, or the rate",
                )),
            }
        }
        MessageFault::WrongChecksum => {
            let effect = protection.has_checksum().then_some(Effect::WrongChecksum);
            effect.ok_or_else(|| undeclared("checksum"))
        }
        MessageFault::FrozenCounter => {
            let effect = protection.has_counter().then_some(Effect::FrozenCounter);
            effect.ok_or_else(|| undeclared("counter"))
        }
    }
}
