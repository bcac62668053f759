//! Where an image may lie.

use std::ops::Range;

use rigd_base::{ErrorType, Failure};
use rigd_firmware::{Image, Problem};
use rigd_probe::{Chip, VirtualMcu};
use rigd_rigfile::{TargetConfig, TargetDriver};

pub struct Layout {
    /// This is `None` only for a flasher whose rig file lists the flash itself.
    pub chip: Option<Chip>,
    pub flash: Vec<Range<u64>>,
    /// These are whole sectors, since writing to a sector erases all of it.
    pub protected: Vec<Range<u64>>,
}

impl Layout {
    pub fn of(config: &TargetConfig) -> Result<Self, Failure> {
        let name = match config.driver {
            TargetDriver::Virtual => Some(VirtualMcu::CHIP),
            _ => config.chip.as_deref().map(str::trim),
        };
        let chip = name.map(Chip::named).transpose()?;
        let listed = || config.flash.iter().map(|range| range.0.clone()).collect();
        let widened = |range: &Range<u64>| {
            chip.as_ref().map_or_else(|| range.clone(), |chip| chip.whole_sectors(range))
        };
        let flash: Vec<Range<u64>> = chip.as_ref().map_or_else(listed, Chip::flash);
        let meets_flash = |range: &&Range<u64>| {
            flash.iter().any(|region| range.start < region.end && region.start < range.end)
        };
        if let Some(astray) = config.protected().find(|range| !meets_flash(range)) {
            let shown = |range: &Range<u64>| format!("{:#010x}..{:#010x}", range.start, range.end);
            return Err(Failure::new(
                ErrorType::ProtectedRange,
                format!(
                    "the protected range {} lies in no flash, so it protects nothing",
                    shown(astray)
                ),
                format!(
                    "mend it in the rig file; the flash is at {}",
                    Vec::from_iter(flash.iter().map(shown)).join(", ")
                ),
            ));
        }
        Ok(Self { flash, protected: config.protected().map(widened).collect(), chip })
    }

    pub fn check(&self, image: &Image) -> Result<(), Problem> {
        if let Some(chip) = &self.chip {
            image.check_architecture(chip.architecture())?;
        }
        image.check_fits(&self.flash, &self.protected)
    }
}
