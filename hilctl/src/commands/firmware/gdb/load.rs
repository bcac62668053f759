//! The file that is flashed for gdb's `load`.

use std::fs;

use rigd_firmware::{Format, Image, Segment, hex};

use crate::prelude::*;

/// What gdb has written to the flash since its `load` began.
#[derive(Default)]
pub struct Written {
    pieces: Vec<Segment>,
    bytes: u64,
}

impl Written {
    pub fn add(&mut self, address: u64, data: &[u8]) -> Result<(), Failure> {
        self.bytes += data.len() as u64;
        if self.bytes > limits::ARTIFACT_BYTES {
            *self = Self::default();
            return Err(refusal(&"it is larger than any rig takes"));
        }
        self.pieces.push(Segment { address, data: data.to_vec() });
        Ok(())
    }

    /// The name and the bytes of `elf` if that loads the very same, and else of an Intel HEX file.
    pub fn into_file(self, elf: Option<&Path>) -> Result<(String, Vec<u8>), Failure> {
        if self.pieces.is_empty() {
            return Err(refusal(&"it has nothing for the flash"));
        }
        let segments = Segment::joined(self.pieces).map_err(|problem| refusal(&problem))?;
        if let Some(path) = elf {
            let is_same = |bytes: &Vec<u8>| {
                Image::parse(bytes, Format::Elf, None).is_ok_and(|image| image.segments == segments)
            };
            match fs::read(path).ok().filter(is_same) {
                Some(bytes) => return Ok((path.to_string_lossy().into_owned(), bytes)),
                None => output::warn(&format!(
                    "{} is not what gdb loads, so the bench gets no symbols",
                    path.display()
                )),
            }
        }
        let text = hex::write_all(&segments).map_err(|problem| refusal(&problem))?;
        Ok(("gdb-load.hex".to_owned(), text.into_bytes()))
    }
}

fn refusal(cause: &dyn std::fmt::Display) -> Failure {
    let summary = format!("gdb's image is not flashed: {cause}");
    Failure::new(ErrorType::ArtifactInvalid, summary, "`load` the ELF that the linker wrote")
}
