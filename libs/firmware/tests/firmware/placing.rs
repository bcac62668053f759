#![expect(clippy::single_range_in_vec_init, reason = "these are lists of ranges")]

use rigd_firmware::{Format, Image, Problem};

use crate::elf::application;

#[test]
fn only_a_raw_binary_takes_an_address_and_it_needs_one() {
    assert_eq!(Image::parse(b"ab", Format::Bin, None), Err(Problem::NoAddress));
    assert_eq!(Image::parse(b"ab", Format::Bin, Some(8)).unwrap().segments[0].range(), 8..10);
    assert_eq!(Image::parse(b"", Format::Bin, Some(8)), Err(Problem::Empty));
    assert!(Image::parse(b"ab", Format::Bin, Some(u64::MAX)).is_err());
    assert_eq!(
        Image::parse(&application(), Format::Elf, Some(0)),
        Err(Problem::NeedlessAddress(Format::Elf))
    );
}

#[test]
fn an_image_may_span_banks_but_not_leave_them() {
    let image = Image::parse(&application(), Format::Elf, None).unwrap();
    assert_eq!(image.check_fits(&[0x4004..0x5004, 0..0x4004], &[]), Ok(()));
    assert_eq!(
        image.check_fits(&[0..0x5003], &[]).unwrap_err().to_string(),
        "the data at 0x00005003-0x00005003 (from section .data) lies outside the chip's flash \
         (0x00000000-0x00005002)"
    );
}

#[test]
fn a_protected_range_may_lie_in_a_gap_but_not_under_a_byte() {
    let image = Image::parse(&application(), Format::Elf, None).unwrap();
    let flash = [0..0x8000];
    assert_eq!(image.check_fits(&flash, &[0..0x4000, 0x4008..0x5000]), Ok(()));
    for protected in [0..0x4001, 0x4007..0x5000, 0x5001..0x5002] {
        assert!(matches!(image.check_fits(&flash, &[protected]), Err(Problem::Protected { .. })));
    }
}
