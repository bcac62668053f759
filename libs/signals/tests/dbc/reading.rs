//! Files as people save them, and files with flaws.

use std::path::Path;

use rigd_frames::CanId;
use rigd_signals::{Database, LoadError, limits};

use crate::{BODY, clean, decoded, load};

const SIGNAL: &str = "0|8@1+ (1,0) [0|0] \"\" N";

/// As `Message(Signal Signal)`.
fn outline(database: &Database) -> String {
    let messages = database.messages().iter().map(|message| {
        let signals: Vec<&str> =
            message.signals.iter().map(|signal| signal.name.as_str()).collect();
        format!("{}({})", message.name, signals.join(" "))
    });
    messages.collect()
}

#[test]
fn every_way_of_saving_gives_the_same_database() {
    let (before, rest) = BODY.split_once("CM_ SG_").unwrap();
    let (comment, after) = rest.split_once("BA_DEF_ ").unwrap();
    let details = format!("CM_ SG_{comment}BA_DEF_ {after}");
    let laid_out = |from, to| before.replace(from, to) + &details;
    let utf16 = format!("\u{feff}{BODY}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let forms: [Vec<u8>; 13] = [
        BODY.replace('\n', "\r\n").into(),
        BODY.replace('\n', "\r").into(),
        format!("\u{feff}{BODY}\x1a").into(),
        encoding_rs::WINDOWS_1252.encode(BODY).0.into(),
        utf16,
        laid_out(" ", "\t").into(),
        laid_out("\n", " \n\n\t\n").into(),
        laid_out("\n", " // a \"remark\n").into(),
        laid_out("\n SG_", "\nSG_").into(),
        laid_out(" (", "\n  ( ").into(),
        laid_out("Rig,Body", "Rig Body").into(),
        format!("{before}CM_ SG_{comment}BA_DEF_ {}", after.replace(';', "")).into(),
        format!("{details}{before}").into(),
    ];
    for (index, form) in forms.iter().enumerate() {
        assert!(load(form) == (clean(BODY), Vec::new()), "form {index}: {:?}", load(form).1);
    }
}

#[test]
fn a_code_page_other_than_windows_1252_is_read_and_named() {
    let text = "BO_ 1 A: 1 N\n SG_ X : 0|8@1+ (1,0) [0|0] \"℃\" N\nVAL_ 1 X 0 \"关闭\" 1 \"低速\" 2 \"高速\";";
    let (database, warnings) = load(&encoding_rs::GBK.encode(text).0);
    assert!(database == clean(text));
    assert!(format!("{warnings:?}").contains("was read as GBK"), "{warnings:?}");
}

#[test]
fn the_habits_of_other_tools_are_understood() {
    let database = clean(
        "BO_ 1 A:4\nSG_ X:0|32@1+(1.,5.E-1)[0|1.E+3]\"\"\nBO_ 2 B : 8 One,Two\n\
         CM_ \"no semicolon\"\nBO_ 3 C: 8 N;\nSIG_VALTYPE_ 1 X 1; BA_DEF_ \"Flag\" BOOL False True;",
    );
    assert_eq!(outline(&database), "A(X)B()C()");
    assert_eq!(decoded(&database.messages()[0], "0000803f"), "X=1.5");
}

#[test]
fn a_long_id_without_its_flag_is_extended_in_every_statement() {
    let text = format!("BO_ 103596083 A: 8 N\nSG_ X : {SIGNAL}\nVAL_ 103596083 X 1 \"One\";");
    let (database, warnings) = load(text);
    let message = &database.messages()[0];
    assert_eq!(message.id, CanId::new(103_596_083, true).unwrap());
    assert_eq!(message.signals[0].label(&[1]), Some("One"));
    assert_eq!(
        warnings,
        ["a.dbc: line 1: A has id 0x062CC033 without the flag bit 31; taken as extended"]
    );
}

#[test]
fn a_name_that_starts_with_a_digit_is_kept_with_a_warning() {
    let (database, warnings) = load(format!(
        "BO_ 1 2nd: 8 N\nSG_ 4WD M : {SIGNAL}\nSG_ X m0 : 8|8@1+ (1,0) [0|0] \"\"\n\
         BA_ \"GenSigStartValue\" SG_ 1 4WD 3;\nSG_MUL_VAL_ 1 X 4WD 3-3;"
    ));
    let message = &database.messages()[0];
    assert_eq!(decoded(message, &hex::encode(message.encode(&[]).unwrap().data())), "4WD=3 X=0");
    assert_eq!(warnings.len(), 2);
    assert!(warnings[0].contains("line 1: the name 2nd starts with a digit"));
}

#[test]
fn a_bad_statement_costs_only_itself_and_is_named_by_its_line() {
    for (flaw, warning) in [
        ("SG_ Bad : 0|8@1+ (x,0) [0|0] \"\" N", "from column 19, \"x,0)"),
        ("SG_ Bad : 0|8@1+ (1,0) [0|0] \"V N", "a closing quote is missing"),
        ("SG_ Bad : 0|65@1+ (1,0) [0|0] \"\" N", "1 to 64 bits"),
        ("SG_ Bad : 0|0@1+ (1,0) [0|0] \"\" N", "1 to 64 bits"),
        ("SG_ Bad : 4294967296|8@1+ (1,0) [0|0] \"\" N", "first 64 bytes"),
        ("SG_ Bad : 0|8@1+ (1e999,0) [0|0] \"\" N", "factor or offset"),
        ("SG Bad : 0|8@1+ (1,0) [0|0] \"\" N", "no DBC statement"),
        ("<<<<<<< HEAD", "no DBC statement"),
        ("CM_ BO_ 1 \"never closed;", "a closing quote is missing"),
        ("VAL_ 1 Gone 0 \"Off\";", "A has no signal \"Gone\""),
        ("VAL_ 9 X 0 \"Off\";", "no message has the id \"9\""),
        ("BA_ \"GenMsgCycleTime\" BO_ 1 fast;", "cannot be read"),
        ("SIG_VALTYPE_ 1 X : 3;", "must be 0, 1"),
    ] {
        let (database, warnings) = load(format!(
            "BO_ 1 A: 8 N\r\nSG_ X : {SIGNAL}\r\n{flaw}\r\nSG_ Y : {SIGNAL}\r\nBO_ 2 B: 8 N"
        ));
        assert_eq!(outline(&database), "A(X Y)B()", "{flaw}");
        let [only] = &warnings[..] else { panic!("{flaw}: {warnings:?}") };
        assert!(only.starts_with("a.dbc: line 3: ") && only.contains(warning), "{only}");
    }
}

#[test]
fn the_signals_of_a_bad_message_go_to_no_other() {
    for header in ["BO_ 2 B 8 N", "BO_ 0x2 B: 8 N", "B0_ 2 B: 8 N", "BO_ 1610612738 B: 8 N"] {
        let (database, warnings) = load(format!("BO_ 1 A: 8 N\n{header}\nSG_ X : {SIGNAL}"));
        assert_eq!((outline(&database).as_str(), warnings.len()), ("A()", 2), "{warnings:?}");
    }
}

#[test]
fn signals_below_a_broken_multiplexer_are_skipped_and_the_rest_still_select() {
    let (database, warnings) = load(format!(
        "BO_ 1 A: 8 N\nSG_ X m1M : {SIGNAL}\nSG_ Y m1M : {SIGNAL}\nSG_ P M : {SIGNAL}\n\
         SG_ Z m1 : {SIGNAL}\nSG_MUL_VAL_ 1 X Y 1-1;\nSG_MUL_VAL_ 1 Y X 1-1;"
    ));
    assert!(warnings.len() == 2 && warnings[0].contains("circle"), "{warnings:?}");
    assert_eq!(["01", "02"].map(|data| decoded(&database.messages()[0], data)), ["P=1 Z=1", "P=2"]);
}

#[test]
fn of_two_with_one_id_or_name_the_later_is_used() {
    let text =
        format!("BO_ 1 A: 8 N\nBO_ 1 B: 8 N\nSG_ X : {SIGNAL}\nSG_ X : 8|8@1+ (1,0) [0|0] \"\"");
    let (database, warnings) = load(text);
    assert_eq!((outline(&database).as_str(), warnings.len()), ("B(X)", 2));
    assert_eq!(decoded(&database.messages()[0], "0102"), "X=2");
}

#[test]
fn several_files_make_one_database() {
    let cases = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cases");
    let [supply, cell] =
        ["bit_timing_filled_in.dbc", "unlisted_multiplexer_value.dbc"].map(|name| cases.join(name));
    let (database, warnings) = Database::load(&[&supply, &cell, &supply]).unwrap();
    assert_eq!(outline(&database), "Supply(Current)Cell(Page Alive Voltage Heat)");
    assert_eq!(warnings, []);
}

#[test]
fn a_file_of_no_use_is_an_error() {
    for text in ["", "VERSION \"\"", "<?xml version=\"1.0\"?>", "BO_ 1 A 8 N"] {
        let error = Database::parse(text.as_bytes(), Path::new("a.dbc")).unwrap_err();
        assert!(error.to_string().starts_with("a.dbc has no usable message"), "{error}");
    }
    assert!(matches!(Database::load(&["/dev/zero"]), Err(LoadError::TooLarge(_))));
    assert!(Database::load(&["absent.dbc"]).unwrap_err().to_string().contains("absent.dbc"));
}

#[test]
fn what_is_past_a_limit_is_skipped_with_a_warning() {
    let signals = (0..=limits::SIGNALS_PER_MESSAGE).map(|n| format!("SG_ S{n} : {SIGNAL}\n"));
    for (excess, warning) in [
        (signals.collect(), "at most 4096 signals"),
        (format!("SG_ {} : {SIGNAL}", "x".repeat(257)), "1 to 256 bytes"),
        (format!("CM_ \"{}\";", "x".repeat(limits::STATEMENT_BYTES)), "longer than"),
        (format!("SG_ X : {SIGNAL}\nSG_MUL_VAL_ 1 X X {}0-0;", "0-0,".repeat(256)), "256 ranges"),
        ("what\n".repeat(100_000), "99800 more warnings"),
    ] {
        let (_, warnings) = load(format!("BO_ 1 A: 8 N\n{excess}"));
        assert!(warnings.last().unwrap().contains(warning), "{:?}", warnings.last());
    }
}
