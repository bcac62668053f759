use rigd_logfiles::{Error, ReadOptions};

use crate::{in_zone, read, read_with};

#[test]
fn the_screen_form_is_read_with_each_of_its_options() {
    let log = read(
        "  can0  123   [2]  01 02
 (000.250000)  can1  RX - -  00000123   [3]  41 23 43   'A#C'
 (2024-03-05 08:15:00.250000)  can0  TX B E  456  [09]  01 02 03 04 05 06 07 08 09
  can0  456  [02]  01 02
  can0  7FF   {E}  01 02 03 04 05 06 07 08
  can0  20000004   [8]  00 04 00 00 00 00 00 00   ERRORFRAME
\tcontroller-problem{rx-error-warning}
",
    );
    assert_eq!(
        log.clean_lines(),
        [
            "(0.000000) can0 123#0102",
            "(0.250000) can1 00000123#412343",
            "(1709626500.250000) can0 456##3010203040506070809 T",
            "(0.000000) can0 456##00102",
            "(0.000000) can0 7FF#0102030405060708_E",
            "(0.000000) can0 20000004#0004000000000000",
        ]
    );
    let dated = read_with("(2024-03-05 08:15:00.0) can0 123 [0]\n", in_zone("+01:00")).unwrap();
    assert_eq!(dated.clean_lines(), ["(1709622900.000000) can0 123#"]);
}

#[test]
fn every_line_that_is_lost_is_named() {
    let log = read(format!(
        "(1.0) can0 123#01\r\n(2.0) can0 12G#01\r\n\r\n(3.0) can0 123#012\n4.0) can0 123#01\n\
         can0 123 [2] 01\n(5.0) can0 123#01 02\n# a comment\nsome words\n(6.0) can0 {}\n\
         DROPCOUNT: dropped 3 CAN frames on 'can0' socket (total drops 3)\n(7.0) can0\n\
         (8.0) can0 123#02 R\n",
        "0".repeat(100_000)
    ));
    assert_eq!(log.records.len(), 2);
    assert_eq!(log.lost_lines(), [2, 4, 5, 6, 7, 10, 11, 12]);
    log.assert_warns("line 9: skipped text that is no frame: `some words`", false);
    log.assert_warns("longer than 64 KiB", true);
}

#[test]
fn a_torn_last_line_keeps_all_before_it_and_warns() {
    let (first, last) = ("(1.0) can0 123#01\n", "(2.0) can0 123#0102030405060708");
    for len in 1..last.len() {
        let log = read(format!("{first}{}", &last[..len]));
        assert_eq!(log.records[0], read(first).records[0]);
        log.assert_warns("cut short", false);
    }
    assert_eq!(read(format!("{first}{last}")).clean_lines().len(), 2);
}

#[test]
fn a_warning_cannot_steer_a_terminal() {
    read("(1.0) can0 123#\x1b[2J\n").assert_warns("123#\\x1b[2J", true);
}

#[test]
fn what_is_no_log_is_refused() {
    for bytes in [b"hello\nworld\n".to_vec(), vec![0; 200_000], b"{\"id\":1}\n".to_vec()] {
        assert!(matches!(read_with(bytes, ReadOptions::default()), Err(Error::UnknownFormat)));
    }
    assert!(read("").clean_lines().is_empty());
}

#[test]
fn a_title_does_not_pass_for_the_header_of_another_format() {
    for title in ["; door test", "Date 5 March", "Begin of the drive"] {
        assert_eq!(
            read(format!("{title}\n(1.0) can0 123#01\n")).clean_lines(),
            ["(1.000000) can0 123#01"]
        );
    }
    assert_eq!(read("base hex\n1.0 1 1 Rx d 0\n(1.0) can0 123#01\n").lost_lines(), [3]);
}
