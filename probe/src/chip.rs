//! What probe-rs knows of a chip without meeting it.

use std::ops::Range;

use probe_rs::config::{FlashProperties, MemoryRange, MemoryRegion, Registry};
use probe_rs::{CoreType, Target};
use rigd_base::text::{printable, shortened};
use rigd_base::{ErrorType, Failure, suggest};
use rigd_firmware::Architecture;

#[derive(Clone, Debug)]
pub struct Chip(pub(crate) Target);

impl Chip {
    pub fn named(name: &str) -> Result<Self, Failure> {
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

    pub(crate) fn core_type(&self) -> CoreType {
        self.0.default_core().core_type
    }

    /// Whether its memory can be read while it runs, and with no session, whose start halts it.
    pub fn can_be_watched(&self) -> bool {
        self.core_type().is_cortex_m()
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

    /// Aliases are left out: they would be a way round the protected ranges, and probe-rs also
    /// lists most option bytes and one-time memory as such.
    pub fn flash(&self) -> Vec<Range<u64>> {
        let regions = self.0.memory_map.iter().filter_map(MemoryRegion::as_nvm_region);
        regions.filter(|region| !region.is_alias).map(|region| region.range.clone()).collect()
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
    fn a_misspelt_or_short_name_gets_suggestions() {
        for (typed, meant) in [("nRF52480_xxAA", "nRF52840_xxAA"), ("STM32F407", "STM32F407VG")] {
            let failure = Chip::named(typed).unwrap_err();
            assert!(failure.summary.contains(meant), "{}", failure.summary);
        }
    }
}
