use rigd_logfiles::{Format, ReadOptions};

use crate::{drive, in_zone, read, read_with, write, write_in};

#[test]
fn relative_times_count_from_any_event_before() {
    let log = read(
        "base hex timestamps relative\n0.5 1 123 Rx d 1 01\n\
         0.25 1 Statistic: D 0 R 0 XD 0 XR 0 E 0 O 0 B 0.00%\n0,125 2 124x Tx r 3\n",
    );
    assert_eq!(log.clean_lines(), ["(0.500000) can0 123#01", "(0.875000) can1 00000124#R3 T"]);
}

#[test]
fn dates_are_english_or_german() {
    let options = ReadOptions { absolute_times: true, ..in_zone("+01:00") };
    for date in [
        &b"Tue Mar 5 01:15:00.250 pm 2024"[..],
        "Die Mär 05 13:15:00.250 2024".as_bytes(),
        b"Die M\xe4r 5 13:15:00.25 2024",
        b"Di Mrz 5 13:15:00.250 2024",
    ] {
        let log = read_with([b"date ", date, b"\n1.0 1 1 Rx d 0\n"].concat(), options.clone());
        assert_eq!(log.unwrap().clean_lines(), ["(1709640901.250000) can0 001#"]);
    }
    let strange = "date mardi 5 mars\n1.0 1 1 Rx d 0\n";
    assert!(read_with(strange, options).unwrap_err().to_string().starts_with("line 1: the date"));
    assert_eq!(read(strange).clean_lines(), ["(1.000000) can0 001#"]);
}

#[test]
fn every_kind_of_frame_line_is_read_and_other_events_are_not() {
    let log = read(
        "base hex timestamps absolute
1.0 CANFD 1 Rx 123 Name 1 1 9 12 00 01 02 03 04 05 06 07 08 09 0a 0b 0 0 7000 0 0 0 0 0
2.0 CANFD 1 Rx 123 0 0 0 0 0 0 1000 0 0 0 0 0
3.0 CANFD 1 Rx 123 0 0 2 2 01 02 0 0 200000 0 0 0 0 0
4.0 1 EngineData Rx d 1 05 Length = 0 BitCount = 0 ID = 291x
5.0 1 123 TxRq d 1 05
5.1 L1 2a Rx 2 01 02 checksum = 11
5.2 SV: 2 0 1 ::Test::Value = 5
6.0 1 123 Name Tx d 1 05
",
    );
    assert_eq!(
        log.clean_lines(),
        [
            "(1.000000) can0 123##3000102030405060708090A0B",
            "(2.000000) can0 123##0",
            "(3.000000) can0 123#0102",
            "(4.000000) can0 00000123#05",
            "(6.000000) can0 123#05 T",
        ]
    );
}

#[test]
fn every_line_that_is_lost_is_named() {
    let log = read(
        "base hex\n1.0 1 12G Rx d 1 01\n1.0 1 123 Rx d 2 01\n1.0 1 123 Rx d 1 zz\n\
         1.x 1 123 Rx d 1 01\n1.0 ? 123 Rx d 1 01\n1.0 1 123 ?? d 1 01\n1.0 1 123 Rx d 1 01 02\n\
         1.0 CANFD 1 Rx 123 1 0 f 64 01\n1.0 CANXL 1 Rx XLFF\n2.0 1 123 Rx d 1 01\n3.0 1 123 Rx d 1 0",
    );
    assert_eq!((log.records.len(), log.lost_lines()), (1, (2..=10).collect()));
    log.assert_warns("line 12: the log is cut short", false);
    read("base dec\n1.0 1 256 Rx d 1 25").assert_warns("may be cut short", false);
}

#[test]
fn the_date_is_written_with_three_decimals() {
    let asc = write(Format::Asc, &read("(1709644500.123456) can0 123#01\n").records);
    let asc = String::from_utf8(asc).unwrap();
    assert!(asc.starts_with("date Tue Mar 05 01:15:00.123 pm 2024\n"), "{asc}");
    assert!(asc.contains("Begin Triggerblock Tue Mar 05 01:15:00.123 pm 2024\n"), "{asc}");
    assert!(asc.contains(" 0.000456 1  123 "), "{asc}");
}

#[test]
fn buses_never_share_a_channel() {
    let log = read("(1.0) can1 123#\n(1.0) vcan1 123#\n(1.0) body 123#\n(1.0) can1 123#\n");
    let copy = read(write(Format::Asc, &log.records));
    let channels: Vec<_> = copy.records.iter().map(|record| record.channel.to_string()).collect();
    assert_eq!(channels, ["1", "0", "2", "1"]);
}

#[test]
fn a_time_before_the_start_is_refused_and_not_rewritten() {
    let mut records = drive(20_000);
    records.extend(read("(1600000000.0) can0 123#\n").records);
    let error = write_in(Default::default(), Format::Asc, &records).unwrap_err();
    assert!(error.to_string().contains("1600000000.000000 lies before the start"), "{error}");
}

#[test]
fn a_name_that_looks_like_an_id_is_not_taken_for_one() {
    let log = read("base hex\n1.0 1 EEC1 Rx d 1 11 Length = 1 BitCount = 2 ID = 217056256x\n");
    assert_eq!(log.clean_lines(), ["(1.000000) can0 0CF00400#11"]);
}

#[test]
fn frames_in_mangled_lines_are_reported() {
    for line in
        ["2.0 1 123 Rx d 1 11 2.1 1 124 Rx d 1 22", "2.0 CAN 1 123 Rx d 1 11", "1 1AB Rx d 1 11"]
    {
        read(format!("base hex\n1.0 1 1 Rx d 0\n{line}\n3.0 1 1 Rx d 0\n"))
            .assert_warns("line 3", true);
    }
}

#[test]
fn a_name_with_no_id_after_it_is_a_lost_frame() {
    let log = read("base hex\n1.0 1 EEC1 Rx d 1 11\n2.0 1 ACC Rx d 1 11\n3.0 1 A0 Rx d 1 11\n");
    assert_eq!((log.records.len(), log.lost_lines()), (1, vec![2, 3]));
}

#[test]
fn a_long_id_without_its_x_is_extended_with_one_warning() {
    let text = "base hex\n1.0 1 18DA10F1x Tx d 1 02\n2.0 1 CF00400x Rx d 0\n\
                3.0 CANFD 1 Rx 800x 1 0 1 1 02\n4.0 1 7E8 Rx d 0\n";
    let log = read(text.replace("1x", "1").replace("0x", "0"));
    assert_eq!(log.records, read(text).records);
    assert_eq!(log.warnings.len(), 1);
    log.assert_warns("line 2: an id above 0x7FF is not marked as extended", false);
}

#[test]
fn an_hour_past_noon_stays_whatever_follows_it() {
    let options = ReadOptions { absolute_times: true, ..ReadOptions::default() };
    for (clock, hour) in [("14 am", 14), ("14 pm", 14), ("2 pm", 14), ("12 am", 0), ("12 pm", 12)] {
        let clock = clock.replace(' ', ":00:00.000 ");
        let log =
            read_with(format!("date Thu Jan 1 {clock} 1970\n0.0 1 1 Rx d 0\n"), options.clone());
        assert_eq!(log.unwrap().records[0].time.as_micros(), hour * 3_600_000_000, "{clock}");
    }
}

#[test]
fn an_fd_frame_in_a_classic_line_keeps_all_its_bytes() {
    let bytes = " AA".repeat(16);
    for size in ["a", "10"] {
        let log = read(format!("base hex\n1.0 1 321 Rx d {size}{bytes} Length = 0\n"));
        assert_eq!(log.clean_lines(), [format!("(1.000000) can0 321##0{}", "AA".repeat(16))]);
    }
    assert_eq!(read(format!("base hex\n1.0 1 321 Rx d b{bytes}\n")).lost_lines(), [2]);
}
