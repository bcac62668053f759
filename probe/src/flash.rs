//! Writing an image with the chip's flash algorithm.

use probe_rs::Session;
use probe_rs::flashing::{
    self, DownloadOptions, FlashError, FlashProgress, ProgressEvent, ProgressOperation,
};
use rigd_base::progress::Progress;
use rigd_base::{ErrorType, Failure};
use rigd_firmware::{Format, Image};

use crate::describe;

#[derive(Clone, Copy, Debug)]
pub struct Flashing {
    pub verify: bool,
    pub mass_erase: bool,
}

/// The image must have been checked against the chip. The core is left in the flash algorithm.
pub fn flash(
    session: &mut Session,
    image: &Image,
    how: Flashing,
    report: impl Fn(Progress),
) -> Result<(), Failure> {
    let mut loader = session.target().flash_loader();
    for segment in &image.segments {
        loader.add_data(segment.address, &segment.data).map_err(failed)?;
    }
    if how.mass_erase {
        report(Progress { stage: "erasing the whole chip".to_owned(), done: 0, total: None });
        flashing::erase_all(session, &mut FlashProgress::empty(), false).map_err(failed)?;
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
