//! Logs beside the JSON lines that they must give.

use std::fs;
use std::path::{Path, PathBuf};

use rigd_logfiles::{Format, ReadOptions, Reader};
use serde_json::Value;

use crate::{Log, read, write};

fn logs_in(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let is_log =
        |path: &PathBuf| Format::of_extension(path).is_some_and(|format| format != Format::Jsonl);
    paths.filter(|path| is_log(path) && path.with_extension("expected.jsonl").exists()).collect()
}

/// Each line's time in microseconds, and its other fields.
fn rows(jsonl: &[u8]) -> Vec<(i64, Value)> {
    let row = |line| {
        let mut row: Value = serde_json::from_str(line).unwrap();
        ((row["timestamp"].take().as_f64().unwrap() * 1e6).round() as i64, row)
    };
    str::from_utf8(jsonl).unwrap().lines().map(row).collect()
}

/// As other editors and systems save a text file.
fn variants(text: &str) -> Vec<Vec<u8>> {
    let text = text.replace("\r\n", "\n");
    let utf16 = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let texts = [
        text.replace('\n', "\r\n"),
        text.replace('\n', "\r"),
        format!("\u{feff}{text}"),
        text.replace(' ', "\t"),
        format!("\n\n{}", text.replace('\n', " \n\t\n")),
        // The letters of TRC's $COLUMNS differ by their case.
        text.split_inclusive('\n')
            .map(|line| if line.starts_with(";$") { line.into() } else { line.to_lowercase() })
            .collect(),
    ];
    texts.into_iter().map(String::into_bytes).chain([utf16]).collect()
}

fn check(path: &Path) {
    let log = Log::of(Reader::open(path, ReadOptions::default())).unwrap();
    assert_eq!(log.warnings, [], "{path:?}");
    let expected = rows(&fs::read(path.with_extension("expected.jsonl")).unwrap());
    let found = rows(&write(Format::Jsonl, &log.records));
    assert_eq!(found.len(), expected.len(), "{path:?}");
    for (found, expected) in found.iter().zip(&expected) {
        assert!(
            found.1 == expected.1 && (found.0 - expected.0).abs() <= 1,
            "{path:?}: {found:?} is not {expected:?}"
        );
    }
    if !Format::of_extension(path).unwrap().is_binary() {
        for (index, variant) in variants(&fs::read_to_string(path).unwrap()).iter().enumerate() {
            assert!(read(variant) == log, "{path:?}, variant {index}");
        }
    }
    for format in [Format::Candump, Format::Asc, Format::Blf, Format::Pcapng, Format::Mcap] {
        let copy = read(write(format, &log.records));
        assert_eq!(
            (copy.records.len(), copy.warnings),
            (expected.len(), vec![]),
            "{path:?} as {format}"
        );
    }
}

#[test]
fn the_cases_give_their_results_however_they_are_saved() {
    let logs = logs_in(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures"));
    assert_eq!(logs.len(), 3);
    logs.iter().for_each(|path| check(path));
}

#[test]
#[ignore = "needs RIGD_CORPUS"]
fn the_corpus_gives_its_results_however_it_is_saved() {
    let logs = logs_in(&Path::new(&std::env::var_os("RIGD_CORPUS").unwrap()).join("logs"));
    assert!(logs.len() >= 14, "{logs:?}");
    logs.iter().for_each(|path| check(path));
}
