use std::io::Write;

use flate2::Compression;
use flate2::write::ZlibEncoder;
use rigd_logfiles::Format;

use crate::{drive, frames, in_zone, read, read_with, write, write_in};

const HEADER_BYTES: usize = 144;

fn object(header_bytes: u16, kind: u32, rest: &[u8]) -> Vec<u8> {
    let size = 16 + rest.len() as u32;
    [
        b"LOBJ",
        &header_bytes.to_le_bytes()[..],
        &[1, 0],
        &size.to_le_bytes(),
        &kind.to_le_bytes(),
        rest,
    ]
    .concat()
}

fn container(method: u8, content: &[u8]) -> Vec<u8> {
    object(16, 10, &[&[method][..], &[0; 15], content].concat())
}

fn file(containers: &[Vec<u8>]) -> Vec<u8> {
    [write(Format::Blf, &[]), containers.concat()].concat()
}

/// A `CAN_FD_MESSAGE_64` at 1 s that says it has 64 bytes, and stores 48.
fn short_fd_object() -> Vec<u8> {
    let mut rest = vec![0; 16 + 40];
    rest[0] = 1;
    rest[8..12].copy_from_slice(&100_000_u32.to_le_bytes());
    rest[16..22].copy_from_slice(&[1, 15, 64, 0, 0x23, 0x01]);
    rest[16 + 13] = 0x30;
    rest.extend([0xff; 48]);
    object(32, 101, &rest)
}

#[test]
fn objects_span_containers_differ_in_padding_and_are_filled_with_zeros() {
    let frame = short_fd_object();
    let other = object(32, 65, &[7; 21]);
    let objects = [&frame[..], &other, &[0; 3], &frame, &other, &[0], &frame].concat();
    let line = format!("(1.000000) can0 123##1{}{}", "FF".repeat(48), "00".repeat(16));
    for split in 0..objects.len() {
        let (first, second) = objects.split_at(split);
        let blf = file(&[container(0, first), vec![0; split % 4], container(0, second)]);
        assert_eq!(read(blf).clean_lines(), [&*line; 3], "{split}");
    }
}

#[test]
fn the_start_is_utc_unless_a_zone_is_given() {
    let records = drive(1);
    let blf = write_in("+02:00".parse().unwrap(), Format::Blf, &records).unwrap();
    let hours_late = |log: crate::Log| {
        (log.records[0].time.as_micros() - records[0].time.as_micros()) / 3_600_000_000
    };
    assert_eq!(hours_late(read(&blf)), 2);
    assert_eq!(hours_late(read_with(&blf, in_zone("+02:00")).unwrap()), 0);
}

#[test]
fn a_torn_file_keeps_even_the_start_of_its_last_container() {
    let records = drive(6000);
    let blf = write(Format::Blf, &records);
    let log = read(&blf[..blf.len() - 200]);
    assert!(log.records.len() > 5900, "{}", log.records.len());
    assert_eq!(frames(&log.records), frames(&records[..log.records.len()]));
    log.assert_warns("cut short", false);
}

#[test]
fn a_damaged_container_loses_only_itself() {
    let records = drive(6000);
    let mut blf = write(Format::Blf, &records);
    blf[HEADER_BYTES + 500] ^= 0xff;
    let log = read(blf);
    assert_eq!(frames(&log.records), frames(&records[(128_usize << 10).div_ceil(48)..]));
    log.assert_warns("a container is damaged", true);
}

#[test]
fn huge_claims_are_refused() {
    for (size, text) in [(u32::MAX, "16 MiB"), (15 << 20, "takes in the next"), (0, "16 bytes")] {
        let mut blf = write(Format::Blf, &drive(6000));
        blf[HEADER_BYTES + 8..][..4].copy_from_slice(&size.to_le_bytes());
        read(blf).assert_warns(text, true);
    }
    let mut bomb = ZlibEncoder::new(Vec::new(), Compression::fast());
    bomb.write_all(&vec![0; 17 << 20]).unwrap();
    read(file(&[container(2, &bomb.finish().unwrap())])).assert_warns("more than 16 MiB", true);

    let mut objects = short_fd_object().repeat(3);
    objects[8..12].copy_from_slice(&(1_u32 << 20).to_le_bytes());
    read(file(&[container(0, &objects)])).assert_warns("claims more bytes", true);
}
