//! DBCs that have an `.expected.jsonl` beside them.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use rigd_frames::{CanFrame, CanId, FrameFormat};
use rigd_signals::Database;
use serde_json::{Value, json};

fn agree(ours: &Value, expected: &Value) -> bool {
    let (a, b) = (ours.as_f64().unwrap(), expected.as_f64().unwrap());
    if expected.is_f64() { (a - b).abs() <= 1e-9 * b.abs().max(1.0) } else { ours == expected }
}

/// Returns how many files it checked.
fn check_folder(folder: &Path) -> usize {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let files: Vec<_> =
        paths.filter(|path| path.extension().is_some_and(|extension| extension == "dbc")).collect();
    for path in &files {
        let (database, warnings) = Database::load(&[path]).unwrap();
        warnings.iter().for_each(|warning| println!("{warning}"));
        for line in fs::read_to_string(path.with_extension("expected.jsonl")).unwrap().lines() {
            let row: Value = serde_json::from_str(line).unwrap();
            let id =
                CanId::new(row["id"].as_u64().unwrap() as u32, row["extended"] == true).unwrap();
            let data = hex::decode(row["data"].as_str().unwrap()).unwrap();
            let frame = CanFrame::new(id, FrameFormat::Classic, &[]).unwrap();
            let message = database
                .message_of(frame.pdu(rigd_frames::Origin::Device).unwrap())
                .unwrap_or_else(|| panic!("{path:?}: {line}"));
            assert_eq!(message.name, row["message"], "{path:?}");
            let mut ours = BTreeMap::new();
            message.decode(&data, |index, value| {
                ours.insert(&message.signals[index].name, json!(value));
            });
            let expected = row["signals"].as_object().unwrap();
            let same = |(name, value)| ours.get(name).is_some_and(|ours| agree(ours, value));
            assert!(
                ours.len() == expected.len() && expected.iter().all(same),
                "{path:?}: {line}: {ours:?}"
            );
        }
    }
    files.len()
}

#[test]
fn the_cases_decode_as_worked_out() {
    assert_eq!(check_folder(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cases")), 5);
}

#[test]
#[ignore = "needs RIGD_CORPUS"]
fn the_corpus_decodes_as_cantools_does() {
    let corpus = PathBuf::from(std::env::var_os("RIGD_CORPUS").expect("RIGD_CORPUS is not set"));
    assert!(check_folder(&corpus.join("dbc")) >= 40);
}
