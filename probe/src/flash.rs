//! Writing an image with the chip's flash algorithm.

use std::ops::Range;

use probe_rs::Session;
use probe_rs::flashing::{
    self, DownloadOptions, FlashError, FlashProgress, ProgressEvent, ProgressOperation,
};
use rigd_base::progress::Progress;
use rigd_base::{ErrorType, Failure};
use rigd_firmware::{Format, Image, Segment};

use crate::{Chip, describe, espressif, not_answering, uicr};

#[derive(Clone, Copy, Debug)]
pub struct Flashing {
    pub verify: bool,
    pub mass_erase: bool,
}

/// An ELF for an Espressif chip, whose image is made anew once the chip has told the size of its
/// flash.
pub struct IdfSource<'a> {
    pub elf: &'a [u8],
    pub protected: &'a [Range<u64>],
}

/// The image must have been checked against the chip. The core is left in the flash algorithm.
pub fn flash(
    session: &mut Session,
    chip: &Chip,
    image: &Image,
    idf: Option<IdfSource<'_>>,
    how: Flashing,
    report: impl Fn(Progress),
) -> Result<(), Failure> {
    let is_in_uicr = |segment: &&Segment| {
        chip.customer_registers().is_some_and(|registers| registers.contains(&segment.address))
    };
    let (in_uicr, in_flash): (Vec<_>, Vec<_>) = image.segments.iter().partition(is_in_uicr);
    let mut loader = session.target().flash_loader();
    if let Some(IdfSource { elf, protected }) = idf {
        espressif::load(&mut loader, session, elf)?;
        let is_protected = |(start, data): (u64, &[u8])| {
            protected
                .iter()
                .any(|range| range.start < start + data.len() as u64 && start < range.end)
        };
        if loader.data().any(is_protected) {
            return Err(Failure::new(
                ErrorType::ProtectedRange,
                "the bootloader for this revision of the chip reaches into a protected range",
                "flash the application alone, as a binary at its partition's address",
            ));
        }
    } else {
        for segment in in_flash {
            loader.add_data(segment.address, &segment.data).map_err(failed)?;
        }
    }
    if how.mass_erase {
        report(Progress { stage: "erasing the whole chip".to_owned(), done: 0, total: None });
        flashing::erase_all(session, &mut FlashProgress::empty(), false).map_err(failed)?;
    }
    if !in_uicr.is_empty() {
        let core = &mut session.core(0).map_err(not_answering)?;
        let changes = uicr::changes(core, &in_uicr)?;
        uicr::write(core, &changes).map_err(not_answering)?;
        if !uicr::changes(core, &in_uicr)?.is_empty() {
            return Err(failed(FlashError::Verify));
        }
    }
    let (mut done, mut total) = (0, 0);
    let mut options = DownloadOptions::new();
    options.verify = how.verify;
    // A HEX is often one of several for a chip. For the others, writing the rest of a sector back
    // would keep firmware from programming it later, on flash with ECC.
    options.keep_unwritten_bytes = image.format == Format::Hex && !how.mass_erase;
    options.progress = FlashProgress::new(|event| match event {
        ProgressEvent::AddProgressBar { total: bytes, .. } => total += bytes.unwrap_or(0),
        ProgressEvent::Progress { operation, size, .. } => {
            done += size;
            let stage = match operation {
                ProgressOperation::Fill => "reading",
                ProgressOperation::Erase => "erasing",
                ProgressOperation::Program => "programming",
                ProgressOperation::Verify => "verifying",
            };
            report(Progress { stage: stage.to_owned(), done, total: Some(total.max(done)) });
        }
        _ => {}
    });
    loader.commit(session, options).map_err(failed)
}

fn failed(error: FlashError) -> Failure {
    let (error_type, summary) = match error {
        FlashError::Verify => {
            (ErrorType::VerifyFailed, "the flash does not hold what was written to it".to_owned())
        }
        _ => (ErrorType::FlashFailed, format!("flashing failed: {}", describe(&error))),
    };
    Failure::new(error_type, summary, "the sectors are write-protected, or `chip` is not this chip")
        .or_cause("the supply sagged, or a watchdog reset the chip")
        .or_cause("`speed_khz` is too high for the cable")
}
