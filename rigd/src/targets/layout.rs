//! Where an image may lie.

use std::ops::Range;

use rigd_api::Failure;
use rigd_api::rig::{TargetConfig, TargetDriver};
use rigd_firmware::{Image, Problem};
use rigd_probe::{Chip, VirtualMcu};

pub struct Layout {
    /// `None` only for a flasher whose rig file lists the flash itself.
    pub chip: Option<Chip>,
    pub flash: Vec<Range<u64>>,
    /// In whole sectors, since writing to a sector erases all of it.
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
        Ok(Self {
            flash: chip.as_ref().map_or_else(listed, Chip::flash),
            protected: config.protected().map(widened).collect(),
            chip,
        })
    }

    pub fn check(&self, image: &Image) -> Result<(), Problem> {
        if let Some(chip) = &self.chip {
            image.check_architecture(chip.architecture())?;
        }
        image.check_fits(&self.flash, &self.protected)
    }
}
