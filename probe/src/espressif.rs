//! Espressif's chips, which probe-rs has in a plugin.
//!
//! They do not run an ELF's sections where they are stored. Their flash holds a bootloader, a
//! partition table and the application in ESP-IDF's image format.

use std::io::Cursor;
use std::sync::Once;

use espflash::flasher::{FlashData, FlashSettings};
use espflash::image_format::Metadata;
use espflash::image_format::idf::{IdfBootloaderFormat, check_idf_bootloader};
use probe_rs::Session;
use probe_rs::flashing::FlashLoader;
use probe_rs_espressif::image_format::IdfLoader;
use rigd_base::text::{printable, shortened};
use rigd_base::{ErrorType, Failure};
use rigd_firmware::Segment;

use crate::failure::describe;

/// This must come before probe-rs is asked for its chips or its probes.
pub fn register() {
    static ONCE: Once = Once::new();
    ONCE.call_once(probe_rs_espressif::register_plugin);
}

fn unfit(cause: &str) -> Failure {
    Failure::new(
        ErrorType::ArtifactInvalid,
        printable(&shortened(&format!("the ELF gives no ESP-IDF image: {cause}"), 600)),
        "build it for this chip, with an application descriptor (esp-hal's `esp_app_desc!()`)",
    )
    .or_cause("for a bootloader or partitions of your own, flash a merged binary at address 0")
}

/// What `elf` puts into 4 MB of flash. This needs no chip, so it can be checked before one is
/// touched.
pub fn segments(chip: &str, elf: &[u8]) -> Result<Vec<Segment>, Failure> {
    let family: espflash::target::Chip =
        chip.parse().map_err(|_| unfit(&format!("{chip} has no such format")))?;
    check_idf_bootloader(&elf.to_vec()).map_err(|_| unfit("it has no application descriptor"))?;
    if let Some(other) = Metadata::from_bytes(Some(elf)).chip_name().filter(|name| *name != chip) {
        return Err(unfit(&format!("it was built for {other}, and the chip is {chip}")));
    }
    let crystal = family.default_xtal_frequency();
    let flash = FlashData::new(FlashSettings::default(), 0, None, family, crystal);
    let image = IdfBootloaderFormat::new(elf, &flash, None, None, None, None)
        .map_err(|error| unfit(&describe(&error)))?;
    let parts = image.flash_segments();
    Ok(parts.map(|part| Segment { address: part.addr.into(), data: part.data.into() }).collect())
}

/// Adds the same parts to `loader`, fitted to the revision and the size of flash that the chip
/// reports.
pub fn load(loader: &mut FlashLoader, session: &mut Session, elf: &[u8]) -> Result<(), Failure> {
    let loaded = loader.load_image(session, &mut Cursor::new(elf), IdfLoader::default(), None);
    loaded.map_err(|error| unfit(&describe(&error)))
}
