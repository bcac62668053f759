use rigd_logfiles::Format;

use crate::{drive, read, write};

/// A classic little-endian capture whose packets are all at 1.5 s.
fn capture(link: u32, packets: &[&[u8]]) -> Vec<u8> {
    let mut file = [0xa1b2_c3d4, 0x0004_0002, 0, 0, 65535, link].map(u32::to_le_bytes).concat();
    for packet in packets {
        let len = packet.len() as u32;
        file.extend([1, 500_000, len, len].map(u32::to_le_bytes).concat());
        file.extend(*packet);
    }
    file
}

#[test]
fn the_id_is_written_big_endian() {
    let file = write(Format::Pcapng, &read("(1.0) can0 12345678#AB\n").records);
    assert!(file.windows(9).any(|bytes| bytes == [0x92, 0x34, 0x56, 0x78, 1, 0, 0, 0, 0xab]));
}

#[test]
fn the_link_type_decides_the_order_of_the_id() {
    let little = [0x23, 0x01, 0, 0, 1, 0, 0, 0, 0xab, 0, 0, 0, 0, 0, 0, 0];
    let cooked = [&[0, 1, 1, 0x18][..], &[0; 10], &[0, 0x0c], &little].concat();
    let cooked2 = [&[0, 0x0c][..], &[0; 18], &little].concat();
    for (link, packet) in
        [(227, &[0, 0, 0x01, 0x23, 1, 0, 0, 0, 0xab][..]), (113, &cooked), (276, &cooked2)]
    {
        assert_eq!(
            read(capture(link, &[packet])).clean_lines(),
            ["(1.500000) can0 123#AB"],
            "{link}"
        );
    }
}

#[test]
fn packets_that_are_left_out_are_told_of() {
    read(capture(1, &[&[0; 60]])).assert_warns("not CAN frames", false);
    let log =
        read(capture(227, &[&[0, 0, 1, 0x23, 4, 0, 0, 0, 1], &[0, 0, 1, 0x23, 0x80, 0, 1, 0]]));
    log.assert_warns("packet 1: it does not hold the 4 bytes", true);
    log.assert_warns("packet 2: CAN XL", true);
}

#[test]
fn a_tear_is_told_from_a_damaged_size() {
    let records = drive(100);
    let mut file = write(Format::Pcapng, &records);
    let log = read(&file[..file.len() - 5]);
    assert_eq!(log.records, records[..99]);
    log.assert_warns("cut short", false);

    let block = (file.len() - write(Format::Pcapng, &records[..99]).len()) * 50;
    let at = file.len() - block + 4;
    file[at..at + 4].copy_from_slice(&0x7000_0000_u32.to_ne_bytes());
    let log = read(file);
    assert_eq!(log.records, records[..50]);
    log.assert_warns("the rest cannot be read", true);
}
