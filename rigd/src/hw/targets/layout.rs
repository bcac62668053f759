//! Where an image may lie.

use std::ops::Range;

use rigd_base::values::AddressRange;
use rigd_base::{ErrorType, Failure};
use rigd_firmware::{Image, Segment};
use rigd_probe::{Chip, VirtualMcu};
use rigd_rigfile::{TargetConfig, TargetDriver};

use crate::hw::artifacts::Artifact;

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
        let mut flash: Vec<Range<u64>> = chip.as_ref().map_or_else(listed, Chip::flash);
        let one_time = chip.as_ref().map(Chip::one_time).unwrap_or_default();
        for AddressRange(range) in &config.one_time {
            if !one_time.iter().any(|region| region.start <= range.start && range.end <= region.end)
            {
                return Err(Failure::new(
                    ErrorType::OutsideFlash,
                    format!("{} is not one-time memory of this chip", shown([range])),
                    format!("mend `one_time` in the rig file; the chip has {}", shown(&one_time)),
                ));
            }
            flash.push(range.clone());
        }
        let protected = Vec::from_iter(config.protected().map(|range| match &chip {
            Some(chip) => chip.whole_sectors(&chip.without_alias(&non_secure(chip, range))),
            None => range.clone(),
        }));
        let meets_flash = |range: &&Range<u64>| flash.iter().any(|region| meet(range, region));
        if let Some(astray) = protected.iter().find(|range| !meets_flash(range)) {
            let astray = shown([astray]);
            return Err(Failure::new(
                ErrorType::ProtectedRange,
                format!("the protected range {astray} lies in no flash, so it protects nothing"),
                format!("mend it in the rig file; the flash is at {}", shown(&flash)),
            ));
        }
        Ok(Self { chip, flash, protected })
    }

    /// Checks `image`, which `file` loads, and returns it as it goes into the flash.
    pub fn place(&self, mut image: Image, file: &Artifact) -> Result<Image, Failure> {
        let refusal = |problem| file.refusal(&problem);
        if let Some(chip) = &self.chip {
            image.check_architecture(chip.architecture()).map_err(refusal)?;
            image.segments =
                Segment::joined(chip.place(&image, || file.read())?).map_err(refusal)?;
        }
        let beside = self.chip.as_ref().and_then(Chip::customer_registers);
        let mut allowed = Vec::from_iter(self.flash.iter().cloned().chain(beside));
        let mut protected = self.protected.clone();
        if let Some(chip) = &self.chip
            && let Some(offset) = chip.secure_offset()
        {
            allowed.extend(chip.flash().iter().map(|range| raised(range, offset)));
            protected.extend(self.protected.iter().map(|range| raised(range, offset)));
        }
        image.check_fits(&allowed, &protected).map_err(|problem| {
            let failure = file.refusal(&problem);
            let mut one_time = self.chip.as_ref().map(Chip::one_time).unwrap_or_default();
            one_time.retain(|region| image.segments.iter().any(|it| meet(&it.range(), region)));
            if failure.error_type != ErrorType::OutsideFlash || one_time.is_empty() {
                return failure;
            }
            let remedy = format!(
                "{} is one-time memory or locks the chip; take that data out of the image, or list \
                 its range in the target's `one_time`",
                shown(&one_time)
            );
            Failure { likely_causes: vec![remedy], ..failure }
        })?;
        Ok(image)
    }
}

fn meet(one: &Range<u64>, other: &Range<u64>) -> bool {
    one.start < other.end && other.start < one.end
}

const fn raised(range: &Range<u64>, offset: u64) -> Range<u64> {
    range.start.saturating_add(offset)..range.end.saturating_add(offset)
}

/// Moves a range that begins in the secure view of the flash onto the flash itself.
fn non_secure(chip: &Chip, range: &Range<u64>) -> Range<u64> {
    let holds =
        |&offset: &u64| chip.flash().iter().any(|it| raised(it, offset).contains(&range.start));
    let offset = chip.secure_offset().filter(holds).unwrap_or(0);
    range.start - offset..range.end.saturating_sub(offset)
}

fn shown<'a>(ranges: impl IntoIterator<Item = &'a Range<u64>>) -> String {
    let all =
        Vec::from_iter(ranges.into_iter().map(|range| AddressRange(range.clone()).to_string()));
    if all.is_empty() { "none".to_owned() } else { all.join(", ") }
}
