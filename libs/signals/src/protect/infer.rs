//! Finding a message's counter and checksum from its frames.

use std::collections::BTreeSet;

use super::Protection;
use super::algorithm::{ChecksumAlgorithm as Algorithm, DataIdMode, crc};
use super::config::{CHECKSUM_NAMES, COUNTER_NAMES, ProtectConfig};
use crate::field::Field;
use crate::{Message, Signal, names};

/// A checksum counts as confirmed if the frames agree with it in so many more bits than were fitted.
const CONFIRMING_BITS: usize = 32;
/// This many do if nothing was fitted, and the signal is called a checksum.
const CONFIRMING_BITS_IF_NAMED: usize = 16;
/// Up to this width, every data id is tried.
const SEARCHED_BITS: u32 = 16;

#[derive(Debug, Default)]
pub struct Inferred {
    pub config: Option<ProtectConfig>,
    /// Why no checksum is given, although the message seems to have one.
    pub doubt: Option<String>,
}

/// A declaration that fits every frame.
struct Fit {
    config: ProtectConfig,
    protection: Protection,
    fitted_bits: usize,
}

/// `frames` are in their order, and all have the message's length.
pub fn infer(message: &Message, frames: &[&[u8]]) -> Inferred {
    let counting = counter_of(message, frames);
    let distinct = Vec::from_iter(BTreeSet::from_iter(frames.iter().copied()));
    let could_be = |signal: &&Signal| {
        message.always_has(signal)
            && signal.bit_length() >= 4
            && counting.counter.as_ref() != Some(&signal.name)
    };
    let mut suspects = Vec::from_iter(message.signals.iter().filter(could_be));
    let named = suspects.iter().copied().find(|signal| is_called_checksum(signal));
    suspects.retain(|signal| named.is_none() || is_called_checksum(signal));
    let mut fits = Vec::new();
    for signal in suspects {
        fits.extend(fits_for(message, signal, &counting, &distinct));
    }
    // What explains the frames with less freedom is the better explanation.
    let least = fits.iter().map(|fit| fit.fitted_bits).min();
    fits.retain(|fit| Some(fit.fitted_bits) == least);
    let (config, doubt) = match fits.split_first() {
        Some((first, others)) if others.iter().all(|other| agree(first, other, distinct[0])) => {
            (first.config.clone(), None)
        }
        Some(_) => (counting, Some("several checksums fit its frames".to_owned())),
        None => {
            let seen = rigd_base::text::counted(distinct.len(), "different frame");
            let doubt = |it: &Signal| format!("no checksum for {} is confirmed by {seen}", it.name);
            (counting, named.map(doubt))
        }
    };
    let shorter = ProtectConfig { counter_max: None, ..config.clone() };
    let is_same = Protection::new(&shorter, message) == Protection::new(&config, message);
    let config = if is_same { shorter } else { config };
    Inferred { config: (config != ProtectConfig::default()).then_some(config), doubt }
}

fn is_called_checksum(signal: &Signal) -> bool {
    names::matches(CHECKSUM_NAMES, &signal.name)
}

/// The signal that steps by one in nine frames of ten, which allows for frames that were lost.
fn counter_of(message: &Message, frames: &[&[u8]]) -> ProtectConfig {
    let multiplexers = message.multiplexers();
    let signals = message.signals.iter().enumerate();
    let candidates = signals.filter(|(index, signal)| {
        message.always_has(signal) && signal.bit_length() > 1 && !multiplexers.contains(index)
    });
    let counters = candidates.filter_map(|(_, signal)| {
        let values = Vec::from_iter(frames.iter().filter_map(|data| signal.read_bits(data)));
        let last = *values.iter().max().filter(|&&last| last > 1)?;
        let wraps = values.windows(2).filter(|pair| *pair == [last, 0]).count();
        let steps = values.windows(2).filter(|pair| pair[0].checked_add(1) == Some(pair[1]));
        let steps = steps.count() + wraps;
        let is_named = names::matches(COUNTER_NAMES, &signal.name);
        let enough = if is_named {
            3
        } else if wraps > 0 {
            8
        } else {
            30
        };
        let counts = steps >= enough && 10 * steps >= 9 * (values.len() - 1);
        // A sum of constants and the counter steps with it.
        let rank = (!is_named, wraps == 0, signal.bit_length());
        (counts && !is_called_checksum(signal)).then_some((
            rank,
            signal,
            (wraps > 0).then_some(last),
        ))
    });
    let Some((_, signal, counter_max)) = counters.min_by_key(|(rank, ..)| *rank) else {
        return ProtectConfig::default();
    };
    ProtectConfig { counter: Some(signal.name.clone()), counter_max, ..ProtectConfig::default() }
}

/// The ways in which a checksum is known to be made. A data id in them is yet to be found.
fn guesses(base: &ProtectConfig, bits: u32, nibble_is_sent: bool) -> Vec<ProtectConfig> {
    use Algorithm::*;
    let named = |algorithm| ProtectConfig { algorithm: Some(algorithm), ..base.clone() };
    let with_id = |config| ProtectConfig { data_id: Some(0), ..config };
    let written = |text: &str| ProtectConfig { expression: Some(text.into()), ..base.clone() };
    let plain = [Xor, Sum, Crc8SaeJ1850, Crc8H2f, Toyota, Honda, Subaru, Tesla, Vw];
    let mut guesses = Vec::from_iter(plain.into_iter().chain([Hyundai, HyundaiCrc8]).map(named));
    if base.counter.is_some() {
        let mode = nibble_is_sent.then_some(DataIdMode::Nibble);
        for data_id_mode in [mode, Some(DataIdMode::Alt)] {
            guesses.push(with_id(ProtectConfig { data_id_mode, ..named(E2eP01) }));
        }
        guesses.extend([E2eP04, E2eP05, E2eP06, E2eP07].map(named).map(with_id));
        guesses.push(ProtectConfig { data_ids: Some(vec![0; 16]), ..named(E2eP02) });
    }
    let (sums, polys): (&[&str], &[u64]) = match bits {
        4 => (&["data_id - nibbles(data)", "data_id + nibbles(data)"], &[]),
        8 => (
            &["data_id + sum(data)", "data_id - sum(data)", "data_id ^ xor(data)"],
            &[0x1d, 0x2f, 0x07, 0x31, 0x9b, 0xd5],
        ),
        16 => (&[], &[0x1021]),
        _ => (&[], &[]),
    };
    guesses.extend(sums.iter().map(|text| with_id(written(text))));
    // At one length, any start value and final XOR come to a constant.
    let with_poly = |poly| ProtectConfig {
        crc: Some(crc(bits, poly, 0, 0)),
        ..with_id(written("crc(data) ^ data_id"))
    };
    guesses.extend(polys.iter().copied().map(with_poly));
    let vw_like = ProtectConfig { crc: Vw.crc(), ..with_id(written("crc(data, data_id)")) };
    guesses.extend((bits == 8).then_some(vw_like));
    guesses
}

fn fits_for(
    message: &Message,
    signal: &Signal,
    counting: &ProtectConfig,
    frames: &[&[u8]],
) -> Vec<Fit> {
    let Some(first) = frames.first() else { return Vec::new() };
    let values = BTreeSet::from_iter(frames.iter().map(|data| signal.read_bits(data)));
    if values.len() < 4 {
        return Vec::new();
    }
    let is_named = is_called_checksum(signal);
    let others = (0..first.len()).filter(|byte| !signal.bytes().contains(byte));
    let varying = others.filter(|&byte| frames.iter().any(|data| data[byte] != first[byte]));
    // A signal that follows one other byte is its sum too.
    let may_be_sum = is_named || varying.count() > 1;
    let base = ProtectConfig { checksum: Some(signal.name.clone()), ..counting.clone() };
    let bits = signal.bit_length();
    let guesses = guesses(&base, bits, has_nibble_beside_counter(message, counting, first));
    let guesses = guesses.into_iter().filter(|guess| may_be_sum || guess.uses("crc"));
    let is_confirmed = |fit: &Fit| {
        let is_plain = is_named && fit.fitted_bits == 0;
        let needed = if is_plain { CONFIRMING_BITS_IF_NAMED } else { CONFIRMING_BITS };
        frames.len() * bits as usize >= needed + fit.fitted_bits && covers_all(fit, first)
    };
    guesses.filter_map(|guess| fit(guess, message, frames)).filter(is_confirmed).collect()
}

/// Whether the four bits above the counter are in use, and belong to no signal.
fn has_nibble_beside_counter(message: &Message, counting: &ProtectConfig, frame: &[u8]) -> bool {
    let mut rest = frame.to_vec();
    message.signals.iter().for_each(|signal| signal.write_bits(&mut rest, 0));
    let counter = message.signals.iter().find(|it| counting.counter.as_ref() == Some(&it.name));
    counter.is_some_and(|counter| rest[counter.bytes().start] >> 4 != 0)
}

/// Finds the data id or the data ids with which `config` fits all `frames`.
fn fit(mut config: ProtectConfig, message: &Message, frames: &[&[u8]]) -> Option<Fit> {
    let mut protection = Protection::new(&config, message).ok()?;
    let field = protection.checksum.as_ref()?.field;
    let mut fitted_bits = 0;
    if config.data_ids.is_some() {
        let id_of = |count| {
            let own = frames.iter().find(|data| protection.counter_in(data) == Some(count))?;
            let mut trial = protection.clone();
            (0..=u8::MAX).find(|&id| {
                trial.checksum.iter_mut().for_each(|checksum| checksum.data_ids.fill(id));
                trial.verify(own).is_ok()
            })
        };
        config.data_ids = Some((0..16).map(id_of).collect::<Option<_>>()?);
        fitted_bits = 16 * 8;
    } else if config.data_id.is_some() {
        let bits = match config.data_id_mode {
            Some(DataIdMode::Alt) => 16,
            Some(DataIdMode::Nibble) => 12,
            _ => field.bits(),
        };
        let searched = 0..if bits <= SEARCHED_BITS { 1 << bits } else { 0 };
        // Several data ids of profile 1 give the same checksums, and the CAN id is the usual one.
        let likely = sent_data_id(&config, field, frames[0]).or_else(|| {
            Some(message.id.number()).filter(|&id| config.profile().is_some() && id <= 0xfff)
        });
        config.data_id = Some(likely.into_iter().chain(searched).find(|&id| {
            protection.checksum.iter_mut().for_each(|checksum| checksum.data_id = id);
            frames.iter().all(|data| protection.verify(data).is_ok())
        })?);
        // A nibble that is sent is read, and so is no freedom.
        fitted_bits = if bits == 12 { 8 } else { bits as usize };
    }
    let protection = Protection::new(&config, message).ok()?;
    let fits = frames.iter().all(|data| protection.verify(data).is_ok());
    fits.then_some(Fit { config, protection, fitted_bits })
}

fn sent_data_id(config: &ProtectConfig, checksum: Field, frame: &[u8]) -> Option<u32> {
    let profile = config.profile()?;
    let start = checksum.end_byte() - (checksum.bits() / 8 + profile.checksum_at) as usize;
    let bytes = frame.get(start + profile.data_id_at? as usize..)?;
    Some(u32::from_be_bytes(*bytes.first_chunk()?))
}

/// A make's checksum that lies in another place than its own leaves out a byte, which may only
/// happen to be 0.
fn covers_all(fit: &Fit, frame: &[u8]) -> bool {
    (0..frame.len()).all(|byte| {
        let mut changed = frame.to_vec();
        changed[byte] ^= 1;
        fit.protection.verify(&changed).is_err()
    })
}

/// Whether the two would also protect other values alike.
fn agree(one: &Fit, other: &Fit, frame: &[u8]) -> bool {
    (1..=16_u8).all(|round| {
        let scramble =
            |(byte, place): (&u8, u8)| byte ^ place.wrapping_mul(round).wrapping_mul(157);
        let mut data = Vec::from_iter(frame.iter().zip((1..=u8::MAX).cycle()).map(scramble));
        one.protection.write_checksum(&mut data);
        let same_place = one.protection.checksum_signal() == other.protection.checksum_signal();
        same_place && other.protection.verify(&data).is_ok()
    })
}
