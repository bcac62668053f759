use rigd_logfiles::ReadOptions;

use crate::{in_zone, read, read_with};

#[test]
fn every_version_gives_the_same_frames() {
    let columns = ";$COLUMNS=N,O,T,B,I,d,R,L,D\n";
    let modern = "1 1.500 DT 1 0123 Rx - 2 01 02\n2 1.700 ST 1 - Rx - 4 00 00 00 08\n\
                  3 1.800 EV 1 a user's words\n4 2.000 RR 1 00000123 Rx - 3\n";
    for (version, rows) in [
        (
            "1.0",
            "1) 1.5 0123 2 01 02\n2) 1.7 FFFFFFFF 4 00 00 00 08 -- BUSHEAVY\n3) 2 00000123 3 RTR\n",
        ),
        (
            "1.1",
            "1) 1.5 Rx 0123 2 01 02\n2) 1.7 Warng FFFFFFFF 4 00 00 00 08 BUSHEAVY\n3) 2.0 Rx 00000123 3 RTR\n",
        ),
        ("1.2", "1) 1.500 1 Rx 0123 2 01 02\n2) 2.000 1 Rx 00000123 3 RTR\n"),
        ("1.3", "1) 1.500 1 Rx 0123 - 2 01 02\n2) 2.000 1 Rx 00000123 - 3 RTR\n"),
        (
            "2.0",
            "1 1.500 DT 0123 Rx 2 01 02\n2 1.700 ST Rx 00 00 00 08\n3 2.000 RR 00000123 Rx 3\n",
        ),
        ("2.1", &format!("{columns}{modern}")),
        ("3.0", &format!("{columns}{modern}")),
        (
            "3.0",
            ";$COLUMNS=N,O,T,B,I,d,R,V,S,A,r,s,L,D\n1 1.500 DT 1 0123 Rx - - - - - - 2 01 02\n2 2.000 RR 1 00000123 Rx - - - - - - 3\n",
        ),
    ] {
        let header =
            if version == "1.0" { String::new() } else { format!(";$FILEVERSION={version}\n") };
        let lines = read(header + rows).clean_lines();
        assert_eq!(lines, ["(0.001500) can1 123#0102", "(0.002000) can1 00000123#R3"], "{version}");
    }
}

#[test]
fn fd_and_error_rows_are_read_in_the_zone_given() {
    let text = ";$FILEVERSION=2.1\n;$STARTTIME=45356.5\n;$COLUMNS=N,O,T,B,I,d,R,L,D\n\
                1 1.0 FB 2 0123 Tx - 9 00 01 02 03 04 05 06 07 08 09 0A 0B\n\
                2 2.0 FE 2 0123 Rx - 1 01\n3 3.0 BI 2 0123 Rx - 0\n4 4.0 ER 2 - Rx - 5 04 00 02 00 00\n";
    assert_eq!(
        read_with(text, in_zone("-02:00")).unwrap().clean_lines(),
        [
            "(1709647200.001000) can2 123##1000102030405060708090A0B T",
            "(1709647200.002000) can2 123##201",
            "(1709647200.003000) can2 123##3",
            "(1709647200.004000) can2 20000080#0000000000000000",
        ]
    );
}

#[test]
fn every_loss_is_named() {
    let log = read(
        ";$FILEVERSION=1.1\n1) 1.0 Rx 012G 1 01\n2) 1.0 Rx 0123 2 01\n3) x Rx 0123 1 01\n\
         4) 1.0 Warng FFFFFFFF 4 00 00 00 40 QOVERRUN\n5) 1.0 Rx 0123 1 01\n6) 1.0 Rx 01",
    );
    assert_eq!((log.records.len(), log.lost_lines()), (1, vec![2, 3, 4, 5]));
    log.assert_warns("line 7: the log is cut short", false);
    assert!(read_with(";$COLUMNS=n,o,t,i,d,l,d\n", ReadOptions::default()).is_err());
    assert!(read_with(";$FILEVERSION=4.0\n", ReadOptions::default()).is_err());
}
