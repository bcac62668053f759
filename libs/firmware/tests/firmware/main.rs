mod elf;
mod hex;
mod placing;
mod program;
mod properties;
mod variables;

use rigd_firmware::Image;

fn contents(image: &Image) -> Vec<(u64, &[u8])> {
    image.segments.iter().map(|segment| (segment.address, &segment.data[..])).collect()
}
