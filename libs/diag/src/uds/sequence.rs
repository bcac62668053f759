//! The steps by which an ECU is flashed, as the rig file writes them, and what they come to for one
//! image.

use std::time::Duration;

use rigd_base::BytePattern;
use rigd_base::limits;
use rigd_base::values::{Hex, Span};
use schemars::JsonSchema;
use serde::Deserialize;

use super::service::{self, REQUEST_DOWNLOAD};

/// A step has one of `request`, `download`, `unlock` and `wait`.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct FlashStep {
    /// A request in hex. `{address}`, `{size}` and `{crc32}` stand for four bytes, and
    /// `{address:3}` for three. One with an address or a size is sent for each piece of the image.
    pub request: Option<String>,
    /// The RequestDownload for each piece of the image, whose data is then transferred.
    pub download: Option<String>,
    /// The level of security access to unlock, with the ECU's `key_program`.
    pub unlock: Option<u8>,
    /// A pause, as for an ECU that restarts into its bootloader.
    pub wait: Option<Span>,
    /// What the answer to `request` must be. Default: any positive one, but a routine's first
    /// status byte must be 0.
    pub expect: Option<BytePattern>,
    /// The flash goes on if the ECU refuses `request`.
    pub optional: bool,
}

/// A piece of an image: its address and its bytes.
pub type Piece<'a> = (u64, &'a [u8]);

#[derive(Clone, Debug, PartialEq)]
pub enum Action<'a> {
    Request { bytes: Vec<u8>, expect: Option<BytePattern>, optional: bool },
    Download { request: Vec<u8>, data: &'a [u8] },
    Unlock(u8),
    Wait(Duration),
}

/// Whether this is a sub-function of security access that asks for a seed.
pub const fn is_security_level(level: u8) -> bool {
    level % 2 == 1 && level < 0x7f
}

/// The programming of ISO 14229-1, with none of a maker's own routines.
pub fn standard(has_key_program: bool) -> Vec<FlashStep> {
    let request = |text: &str| FlashStep { request: Some(text.to_owned()), ..FlashStep::default() };
    let steps = [
        // An ECU that is still in its bootloader may not have the extended session.
        Some(FlashStep { optional: true, ..request("10 03") }),
        Some(request("10 02")),
        has_key_program.then(|| FlashStep { unlock: Some(1), ..FlashStep::default() }),
        Some(request("31 01 FF 00 44 {address} {size}")),
        Some(FlashStep {
            download: Some("34 00 44 {address} {size}".to_owned()),
            ..FlashStep::default()
        }),
        Some(request("31 01 FF 01")),
    ];
    steps.into_iter().flatten().collect()
}

impl FlashStep {
    /// Whether it has the ECU compare what it holds with the image.
    pub fn verifies(&self) -> bool {
        !self.optional && self.request.as_ref().is_some_and(|request| request.contains("{crc32"))
    }

    /// What it comes to for an image of these `pieces`, or else what is wrong.
    pub fn actions<'a>(&self, pieces: &[Piece<'a>]) -> Result<Vec<Action<'a>>, String> {
        let Self { request, download, unlock, wait, expect, optional } = self;
        if request.is_none() && (expect.is_some() || *optional) {
            return Err("`expect` and `optional` go with `request`".to_owned());
        }
        match (request, download, *unlock, *wait) {
            (Some(template), None, None, None) => {
                let is_for_each = template.contains("{address") || template.contains("{size");
                let groups = pieces.chunks(if is_for_each { 1 } else { pieces.len().max(1) });
                let action = |group| {
                    let bytes = filled(template, group)?;
                    if service::suppresses_response(&bytes) && expect.is_some() {
                        return Err(
                            "the request suppresses the answer that `expect` would judge".into()
                        );
                    }
                    Ok(Action::Request { bytes, expect: expect.clone(), optional: *optional })
                };
                groups.map(action).collect()
            }
            (None, Some(template), None, None) => {
                let action = |&piece: &Piece<'a>| match filled(template, &[piece])? {
                    request if request[0] == REQUEST_DOWNLOAD && template.contains("{address") => {
                        Ok(Action::Download { request, data: piece.1 })
                    }
                    _ => {
                        Err("`download` is a request such as \"34 00 44 {address} {size}\"".into())
                    }
                };
                pieces.iter().map(action).collect()
            }
            (None, None, Some(level), None) if is_security_level(level) => {
                Ok(vec![Action::Unlock(level)])
            }
            (None, None, Some(_), None) => {
                Err("`unlock` is an odd level from 1 to 0x7d".to_owned())
            }
            (None, None, None, Some(Span(pause))) if pause <= limits::WAIT => {
                Ok(vec![Action::Wait(pause)])
            }
            (None, None, None, Some(_)) => Err(format!("`wait` is at most {}", Span(limits::WAIT))),
            _ => {
                Err("a step has just one of `request`, `download`, `unlock` and `wait`".to_owned())
            }
        }
    }
}

fn filled(template: &str, pieces: &[Piece<'_>]) -> Result<Vec<u8>, String> {
    let mut parts = template.split('{');
    let mut digits = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let (placeholder, rest) = part.split_once('}').ok_or("a `{` has no `}`")?;
        let (name, width) = placeholder.split_once(':').unwrap_or((placeholder, "4"));
        let number = match name {
            "address" => pieces.first().map_or(0, |(address, _)| *address),
            "size" => pieces.iter().map(|(_, data)| data.len() as u64).sum(),
            "crc32" => {
                let mut checksum = crc32fast::Hasher::new();
                pieces.iter().for_each(|(_, data)| checksum.update(data));
                checksum.finalize().into()
            }
            _ => return Err(format!("{{{name}}} is none of {{address}}, {{size}} and {{crc32}}")),
        };
        let Ok(width @ 1..=8) = width.parse::<usize>() else {
            return Err(format!("{{{placeholder}}} must have 1 to 8 bytes"));
        };
        let written = format!("{number:0digits$x}", digits = 2 * width);
        if written.len() > 2 * width {
            return Err(format!("the {name} {number:#x} does not fit {{{placeholder}}}"));
        }
        digits += &format!(" {written} {rest}");
    }
    let Hex(bytes) = digits.parse::<Hex>().map_err(|error| error.to_string())?;
    let is_sound = (1..=limits::UDS_BYTES).contains(&bytes.len());
    is_sound
        .then_some(bytes)
        .ok_or_else(|| format!("a request has 1 to {} bytes", limits::UDS_BYTES))
}
