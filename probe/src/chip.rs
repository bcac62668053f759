//! What probe-rs knows of a chip without meeting it.

use std::ops::Range;

use probe_rs::config::{FlashProperties, MemoryRange, MemoryRegion, NvmRegion, Registry};
use probe_rs::{CoreType, Target};
use rigd_base::text::{printable, shortened};
use rigd_base::{ErrorType, Failure, suggest};
use rigd_firmware::{Architecture, Format, Image, Segment};

use crate::{espressif, uicr};

/// probe-rs gives these chips more flash than they can address. What lies beyond is the same flash
/// again, which would be a way round the protected ranges.
const FLASH_ENDS: [(&str, u64); 2] = [("RP2040", 0x1100_0000), ("RP235", 0x1200_0000)];
const STM32_FLASH: u64 = 0x0800_0000;
/// Where an STM32F7 shows its flash on the bus for instructions.
const STM32F7_ITCM: u64 = 0x0020_0000;
/// How far above the flash its secure view lies.
const STM32_SECURE_OFFSET: u64 = 0x0400_0000;
const NXP_SECURE_OFFSET: u64 = 0x1000_0000;

#[derive(Clone, Debug)]
pub struct Chip(pub(crate) Target);

impl Chip {
    pub fn named(name: &str) -> Result<Self, Failure> {
        espressif::register();
        let registry = Registry::from_builtin_families();
        registry.get_target_by_name(name).map(Self).map_err(|_| {
            let longer = registry.search_chips(name);
            let variants = registry.families().iter().flat_map(|family| &family.variants);
            let guess = match longer.len() {
                0 => suggest::did_you_mean(name, variants.map(|chip| &*chip.name)),
                _ => format!("; it could be {}", shortened(&longer.join(", "), 200)),
            };
            Failure::new(
                ErrorType::UnknownChip,
                printable(&format!("probe-rs knows no chip {name:?}{guess}")),
                "correct `chip` in the rig file; https://probe.rs/targets lists the names",
            )
        })
    }

    pub fn name(&self) -> &str {
        &self.0.name
    }

    pub fn core_type(&self) -> CoreType {
        self.0.default_core().core_type
    }

    /// Whether its memory can be read while it runs, and with no session, whose start halts it.
    pub fn can_be_watched(&self) -> bool {
        self.core_type().is_cortex_m()
    }

    /// probe-rs's sequences for these switch the debug clocks of sleep on and off, and do not end
    /// the core's halt as Arm's plain one does.
    pub fn is_stm32(&self) -> bool {
        self.name().starts_with("STM32")
    }

    /// Whether probe-rs finds a read protection without changing anything. On the nRF53 it would
    /// also start the network core.
    pub(crate) fn tells_its_lock(&self) -> bool {
        ["nRF52", "nRF54L", "nRF91"].iter().any(|family| self.name().starts_with(family))
    }

    /// Whether `image` has to be turned into ESP-IDF's format.
    pub fn needs_idf_image(&self, image: &Image) -> bool {
        image.format == Format::Elf && self.0.default_format.as_deref() == Some("idf")
    }

    /// What `image` puts into flash, at the addresses of [`Self::flash`]. `file` gives the bytes
    /// that it was read from.
    pub fn place(
        &self,
        image: &Image,
        file: impl FnOnce() -> Result<Vec<u8>, Failure>,
    ) -> Result<Vec<Segment>, Failure> {
        if self.needs_idf_image(image) {
            return espressif::segments(self.name(), &file()?);
        }
        let placed = |segment: &Segment| Segment {
            address: self.without_alias(&segment.range()).start,
            data: segment.data.clone(),
        };
        Ok(image.segments.iter().map(placed).collect())
    }

    /// Moves a range that lies in a second view of the flash, such as a CH32 has at address 0, onto
    /// the flash itself.
    pub fn without_alias(&self, range: &Range<u64>) -> Range<u64> {
        let length = |range: &Range<u64>| range.end - range.start;
        if self.name().starts_with("STM32F7") && range.start >= STM32F7_ITCM {
            let moved = |address: u64| address.saturating_add(STM32_FLASH - STM32F7_ITCM);
            if range.end <= STM32_FLASH
                && self.flash().iter().any(|it| it.contains(&moved(range.start)))
            {
                return moved(range.start)..moved(range.end);
            }
        }
        // probe-rs makes aliases up for option bytes, and marks those as not readable.
        let is_view = |region: &&NvmRegion| region.is_alias && region.is_readable();
        let holds =
            |view: &&NvmRegion| view.range.start <= range.start && range.end <= view.range.end;
        // What an ESP shows in its views is up to its MMU.
        let view =
            self.nvm().filter(is_view).find(holds).filter(|_| self.0.default_format.is_none());
        let Some(view) = view.map(|view| &view.range) else { return range.clone() };
        let mut flash = self.flash();
        flash.retain(|flash| length(flash) == length(view));
        let [flash] = &flash[..] else { return range.clone() };
        let start = flash.start + (range.start - view.start);
        start..start + length(range)
    }

    /// How far above the flash a chip with TrustZone shows it again. Data keeps its address in that
    /// view, because secure pages can be written only through it.
    pub fn secure_offset(&self) -> Option<u64> {
        let mut layouts = self.0.flash_algorithms.iter().map(|it| &it.flash_properties);
        if self.is_stm32()
            && layouts.any(|it| it.address_range.start == STM32_FLASH + STM32_SECURE_OFFSET)
        {
            return Some(STM32_SECURE_OFFSET);
        }
        self.nvm().any(is_secure_view).then_some(NXP_SECURE_OFFSET)
    }

    pub fn architecture(&self) -> Architecture {
        match self.0.architecture() {
            probe_rs::Architecture::Arm if self.core_type() == CoreType::Armv8a => {
                Architecture::Aarch64
            }
            probe_rs::Architecture::Arm => Architecture::Arm,
            probe_rs::Architecture::Riscv => Architecture::Riscv,
            probe_rs::Architecture::Xtensa => Architecture::Xtensa,
        }
    }

    fn nvm(&self) -> impl Iterator<Item = &NvmRegion> {
        self.0.memory_map.iter().filter_map(MemoryRegion::as_nvm_region)
    }

    /// One-time memory is left out. So are aliases: they would be a way round the protected ranges,
    /// and probe-rs also lists most option bytes as such.
    pub fn flash(&self) -> Vec<Range<u64>> {
        let is_flash = |region: &&NvmRegion| {
            !region.is_alias && !is_secure_view(region) && !self.is_one_time(region)
        };
        let end = FLASH_ENDS.iter().find(|(family, _)| self.name().starts_with(family));
        let beyond = end.map(|&(_, end)| end..u64::MAX);
        let flash = Vec::from_iter(self.nvm().filter(is_flash).map(|region| region.range.clone()));
        self.locks().chain(beyond).fold(flash, |flash, hole| {
            let around = |it: &Range<u64>| {
                [it.start..it.end.min(hole.start), it.start.max(hole.end)..it.end]
            };
            flash.iter().flat_map(around).filter(|part| !part.is_empty()).collect()
        })
    }

    fn locks(&self) -> impl Iterator<Item = Range<u64>> {
        let locks = uicr::LOCKS.into_iter().filter(|(family, _)| self.name().starts_with(family));
        locks.map(|(_, range)| range)
    }

    /// The few words beside the flash that an image may set too, and that probe-rs cannot write.
    pub fn customer_registers(&self) -> Option<Range<u64>> {
        self.name().starts_with("nRF51").then_some(uicr::CUSTOMER)
    }

    /// The memory that can be written only once, and the words that lock the chip.
    pub fn one_time(&self) -> Vec<Range<u64>> {
        let regions = self.nvm().filter(|region| self.is_one_time(region));
        regions.map(|region| region.range.clone()).chain(self.locks()).collect()
    }

    /// probe-rs has no mark for that, but names the region or all of its algorithms so.
    fn is_one_time(&self, region: &NvmRegion) -> bool {
        let says_so = |name: &str| name.to_ascii_lowercase().contains("otp");
        let mut algorithms = (self.0.flash_algorithms.iter())
            .filter(|algorithm| {
                algorithm.flash_properties.address_range.intersects_range(&region.range)
            })
            .peekable();
        region.name.as_deref().is_some_and(says_so)
            || (algorithms.peek().is_some() && algorithms.all(|algorithm| says_so(&algorithm.name)))
    }

    pub fn ram(&self) -> Vec<Range<u64>> {
        let regions = self.0.memory_map.iter().filter_map(MemoryRegion::as_ram_region);
        regions.filter(|region| !region.is_alias).map(|region| region.range.clone()).collect()
    }

    /// `range`, widened to the sectors that hold it. Where a chip's flash algorithms differ, as
    /// for one bank or two, the largest sector counts.
    pub fn whole_sectors(&self, range: &Range<u64>) -> Range<u64> {
        let layouts = self.0.flash_algorithms.iter().map(|algorithm| &algorithm.flash_properties);
        let touched = layouts.filter(|layout| layout.address_range.intersects_range(range));
        let ends = touched.flat_map(|layout| {
            [range.start, range.end.saturating_sub(1)].map(|end| sector_at(layout, end))
        });
        ends.flatten()
            .fold(range.clone(), |all, sector| all.start.min(sector.start)..all.end.max(sector.end))
    }
}

/// probe-rs does not mark NXP's secure views as aliases, but names them so.
fn is_secure_view(region: &NvmRegion) -> bool {
    region.name.as_deref().is_some_and(|name| name.contains("_alias") || name.contains("(secure)"))
}

fn sector_at(layout: &FlashProperties, address: u64) -> Option<Range<u64>> {
    let offset =
        layout.address_range.contains(&address).then(|| address - layout.address_range.start)?;
    let run = layout.sectors.iter().rfind(|run| run.address <= offset)?;
    let start = address - (offset - run.address).checked_rem(run.size)?;
    Some(start..start + run.size)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_range_is_widened_to_sectors_of_unequal_size() {
        // Its reference manual has four sectors of 16 KiB, one of 64 KiB, and then 128 KiB each.
        let chip = Chip::named("STM32F407VG").unwrap();
        assert_eq!(chip.whole_sectors(&(0x0800_0000..0x0800_4000)), 0x0800_0000..0x0800_4000);
        assert_eq!(chip.whole_sectors(&(0x0800_c100..0x0801_0001)), 0x0800_c000..0x0802_0000);
        assert_eq!(chip.whole_sectors(&(0x080f_fff0..0x0810_0000)), 0x080e_0000..0x0810_0000);
    }

    #[test]
    fn one_time_memory_is_not_flash() {
        let chip = Chip::named("STM32F407VG").unwrap();
        assert_eq!(chip.flash(), std::slice::from_ref(&(0x0800_0000..0x0810_0000)));
        assert!(chip.one_time().iter().any(|range| range.contains(&0x1fff_7800)));
    }

    #[test]
    fn only_a_view_of_the_flash_is_moved_onto_it() {
        let chip = Chip::named("CH32V003F4P6").unwrap();
        assert_eq!(chip.without_alias(&(0x40..0x80)), 0x0800_0040..0x0800_0080);
        // These are the option bytes, a range that runs past the view, and the flash itself.
        for range in [0x1fff_f800..0x1fff_f810, 0x40..0x10_0000, 0x0800_0000..0x0800_0040] {
            assert_eq!(chip.without_alias(&range), range);
        }
        let mapped = 0x4200_0000..0x4200_0040;
        assert_eq!(Chip::named("esp32c3").unwrap().without_alias(&mapped), mapped);
    }

    #[test]
    fn a_misspelt_or_short_name_gets_suggestions() {
        for (typed, meant) in [("nRF52480_xxAA", "nRF52840_xxAA"), ("STM32F407", "STM32F407VG")] {
            let failure = Chip::named(typed).unwrap_err();
            assert!(failure.summary.contains(meant), "{}", failure.summary);
        }
    }
}
