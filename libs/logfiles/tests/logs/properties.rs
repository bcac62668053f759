use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use rigd_frames::{CanFrame, CanId, FrameFormat, WallTime};
use rigd_logfiles::{Channel, Direction, Format, ReadOptions, Record};

use crate::{read_with, write};

const BOTH_WAYS: [Format; 5] =
    [Format::Candump, Format::Asc, Format::Blf, Format::Pcapng, Format::Mcap];
const TRC: &str = ";$FILEVERSION=2.1\n;$STARTTIME=45356.5\n;$COLUMNS=N,O,T,B,I,d,R,L,D\n\
                   1 1.0 FB 2 0123 Tx - 2 00 01\n2 1.7 ST 1 - Rx - 4 00 00 00 08\n3 2.0 RR 1 0123 Rx - 3\n";

fn frame() -> impl Strategy<Value = CanFrame> {
    (any::<(u32, [bool; 3])>(), 0..4, 0..16_u8, vec(any::<u8>(), 64)).prop_map(
        |((number, [extended, brs, esi]), kind, dlc, data)| {
            let id = CanId::as_logged(if extended { number } else { number & 0x7ff }, extended);
            match kind {
                0 => CanFrame::with_dlc(id, FrameFormat::Classic, dlc, &data[..dlc.min(8).into()]),
                1 => CanFrame::with_dlc(id, FrameFormat::Remote, dlc, &[]),
                2 => CanFrame::unpadded_fd(id, brs, esi, &data[..CanFrame::fd_len(dlc).unwrap()]),
                _ => CanFrame::new(
                    CanId::as_logged(number & 0x1ff, false),
                    FrameFormat::Error,
                    &data[..8],
                ),
            }
            .unwrap()
        },
    )
}

/// Their times jump both ways.
fn records() -> impl Strategy<Value = Vec<Record>> {
    let record =
        (0..100_000_000_000_i64, 0..3, frame(), select(&[Direction::Rx, Direction::Tx][..]));
    let record = record.prop_map(|(micros, bus, frame, direction)| {
        let time = WallTime::from_micros(1_700_000_000_000_000 + micros);
        Record::new(time, Channel::Name(format!("can{bus}").parse().unwrap()), frame, direction)
    });
    vec(record, 0..20)
}

/// What the documentation says that `format` keeps of a record.
fn kept(format: Format, mut record: Record) -> Record {
    if matches!(format, Format::Asc | Format::Blf) {
        record.channel = Channel::Number(record.channel.to_string()[3..].parse().unwrap());
        if record.frame.format() == FrameFormat::Error {
            record.direction = Direction::Rx;
            if format == Format::Asc {
                record.frame =
                    CanFrame::new(CanId::as_logged(0, true), FrameFormat::Error, &[]).unwrap();
            }
        }
    }
    record
}

fn dated() -> ReadOptions {
    ReadOptions { absolute_times: true, ..ReadOptions::default() }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(4),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn what_is_written_is_read(format in select(&BOTH_WAYS[..]), records in records()) {
        let log = read_with(write(format, &records), dated()).unwrap();
        let expected: Vec<_> = records.into_iter().map(|record| kept(format, record)).collect();
        prop_assert_eq!((log.records, log.warnings), (expected, vec![]));
    }

    #[test]
    fn a_cut_binary_log_gives_only_true_frames(
        format in select(&BOTH_WAYS[2..]),
        records in records(),
        cut in any::<Index>(),
    ) {
        let bytes = write(format, &records);
        if let Ok(log) = read_with(&bytes[..cut.index(bytes.len())], dated()) {
            let whole = read_with(&bytes, dated()).unwrap();
            prop_assert!(whole.records.starts_with(&log.records));
        }
    }

    #[test]
    fn a_mangled_log_neither_panics_nor_runs_away(
        format in select(&Format::READ[..]),
        records in records(),
        edits in vec((any::<Index>(), prop_oneof![any::<u8>(), select(&b"\0\xff\x7f 9-.\n"[..])], 1..5_usize), 1..6),
    ) {
        let mut bytes = if format == Format::Trc { TRC.into() } else { write(format, &records) };
        for (at, byte, count) in edits {
            let at = at.index(bytes.len() + 1);
            bytes.iter_mut().skip(at).take(count).for_each(|old| *old = byte);
        }
        if let Ok(log) = read_with(&bytes, dated()) {
            prop_assert!(log.records.len() + log.warnings.len() <= bytes.len());
            for format in Format::WRITTEN {
                // A refusal is fine: the times may be anything.
                let _ = crate::write_in(Default::default(), format, &log.records);
            }
        }
    }
}
