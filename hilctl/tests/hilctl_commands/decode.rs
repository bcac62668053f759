use std::fs;
use std::path::PathBuf;
use std::process::Command;

use rigd_testkit::{Finished, hilctl, run};
use serde_json::{Value, json};
use tempfile::TempDir;

const DBC: &str = r#"
BO_ 256 Brake: 4 Ecu
 SG_ Pressure : 0|16@1+ (0.5,0) [0|100] "°C" Rig
 SG_ Mode : 16|8@1- (1,0) [0|0] "=1+1" Rig
BO_ 257 Counter: 8 Ecu
 SG_ Total : 0|64@1+ (1,0) [0|0] "" Rig
VAL_ 256 Mode -1 "@fault, bad" ;
"#;

const LOG: &str = "\
(1.000000) can0 100#9700FF00
(1.500000) can0 100#0200
(2.000000) can0 101#FFFFFFFFFFFFFFFF
(2.500000) can0 7FF#01
";

struct Files(TempDir);

impl Files {
    fn new(log: &str) -> Self {
        let files = Self(TempDir::new().unwrap());
        fs::write(files.path("bus.dbc"), DBC).unwrap();
        fs::write(files.path("bus.log"), log).unwrap();
        files
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn decode(&self, arguments: &[&str]) -> Finished {
        run(hilctl()
            .current_dir(&self.0)
            .args(["decode", "--dbc", "bus.dbc", "bus.log"])
            .args(arguments))
    }
}

fn json_lines(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn text_shows_units_labels_and_wrong_lengths() {
    let expected = r#"(1.000000) can0 100#9700FF00 :: Brake(Pressure: 75.5 °C, Mode: -1 "@fault, bad")
(1.500000) can0 100#0200 :: Brake(Pressure: 1.0 °C) [2 bytes, the DBC says 4]
(2.000000) can0 101#FFFFFFFFFFFFFFFF :: Counter(Total: 18446744073709551615)
(2.500000) can0 7FF#01
"#;
    assert_eq!(Files::new(LOG).decode(&[]).success(), expected);
}

#[test]
fn a_dbc_that_was_pasted_with_no_break_spaces_reads_the_same() {
    let files = Files::new(LOG);
    let clean = files.decode(&[]).success();
    fs::write(files.path("bus.dbc"), DBC.replace(' ', "\u{a0}")).unwrap();
    assert_eq!(files.decode(&[]).success(), clean);
}

#[test]
fn json_adds_the_message_and_exact_numbers() {
    let lines = json_lines(&Files::new(LOG).decode(&["--format", "jsonl"]).success());
    assert_eq!((&lines[0]["message"], &lines[0]["id"]), (&json!("Brake"), &json!(256)));
    assert_eq!(lines[0]["signals"], json!({"Pressure": 75.5, "Mode": -1}));
    assert_eq!(lines[1]["expected_length"], 4);
    assert_eq!(lines[2]["signals"]["Total"], u64::MAX);
    assert_eq!((lines[3].get("message"), &lines[3]["data"]), (None, &json!("01")));
}

#[test]
fn text_from_a_dbc_stays_text_in_a_spreadsheet() {
    let files = Files::new(LOG);
    files.decode(&["-m", "Brake", "-o", "brake.CSV"]).success();
    let csv = fs::read_to_string(files.path("brake.CSV")).unwrap();
    let rows: Vec<&str> = csv.lines().collect();
    assert_eq!(
        rows[..3],
        [
            "timestamp,channel,message,signal,value,unit,label",
            "1.000000,can0,Brake,Pressure,75.5,°C,",
            "1.000000,can0,Brake,Mode,-1,'=1+1,\"'@fault, bad\"",
        ]
    );
    assert_eq!(rows.len(), 4);
}

#[test]
#[ignore = "needs Python's pyarrow"]
fn pyarrow_reads_the_parquet() {
    // More than one row group.
    let files = Files::new(&LOG.repeat(40_000));
    files.decode(&["-o", "bus.parquet"]).success();
    let script = "import json, sys, pyarrow.parquet as p; t = p.read_table(sys.argv[1]); \
                  print(json.dumps([t.num_rows, t.slice(t.num_rows - 4).to_pylist()], default=str))";
    let read = run(Command::new("python3").args(["-c", script]).arg(files.path("bus.parquet")));
    let (count, last): (usize, Vec<Value>) = serde_json::from_str(&read.success()).unwrap();
    assert_eq!(count, 160_000);
    let mode = json!({
        "timestamp": "1970-01-01 00:00:01+00:00", "channel": "can0", "message": "Brake",
        "signal": "Mode", "value": -1.0, "unit": "=1+1", "label": "@fault, bad", "exact": null,
    });
    assert_eq!(last[1], mode);
    assert_eq!(last[3]["exact"], u64::MAX.to_string());
}

#[test]
fn mistakes_are_named_and_destroy_nothing() {
    let files = Files::new(LOG);
    let mistyped = files.decode(&["-m", "Break"]);
    assert_eq!(mistyped.code, Some(2));
    assert!(mistyped.stderr.contains("did you mean `Brake`?"), "{}", mistyped.stderr);
    for input in ["bus.log", "bus.dbc"] {
        assert_eq!(files.decode(&["-o", input]).code, Some(2));
    }
    assert_eq!(fs::read_to_string(files.path("bus.log")).unwrap(), LOG);
}

#[test]
fn a_frame_that_cannot_be_read_is_not_passed_over() {
    let decoded = Files::new(&LOG.replace("100#0200", "100#02zz")).decode(&[]);
    assert_eq!((decoded.code, decoded.stdout.lines().count()), (Some(1), 3));
    assert!(decoded.stderr.contains("line 2"), "{}", decoded.stderr);
}

/// Each case goes through the command as a candump log of its expected frames.
#[test]
#[ignore = "needs RIGD_CORPUS"]
fn every_dbc_of_the_corpus_gives_its_expected_signals() {
    let corpus = PathBuf::from(std::env::var_os("RIGD_CORPUS").unwrap());
    let entries =
        ["dbc", "cases"].into_iter().flat_map(|folder| fs::read_dir(corpus.join(folder)).unwrap());
    let mut databases: Vec<PathBuf> = entries.map(|entry| entry.unwrap().path()).collect();
    databases.retain(|path| path.extension().is_some_and(|extension| extension == "dbc"));
    assert!(databases.len() >= 45);
    for dbc in databases {
        let expected =
            json_lines(&fs::read_to_string(dbc.with_extension("expected.jsonl")).unwrap());
        let line = |case: &Value| {
            let (id, data) = (case["id"].as_u64().unwrap(), case["data"].as_str().unwrap());
            let width = if case["extended"] == true { 8 } else { 3 };
            format!("(0.0) can0 {id:0width$X}#{}{data}\n", if data.len() > 16 { "#0" } else { "" })
        };
        let files = Files::new(&expected.iter().map(line).collect::<String>());
        fs::copy(&dbc, files.path("bus.dbc")).unwrap();
        let found = json_lines(&files.decode(&["--format", "jsonl"]).success());
        assert_eq!(found.len(), expected.len(), "{dbc:?}");
        for (found, expected) in found.iter().zip(&expected) {
            let [ours, theirs] =
                [found, expected].map(|line| line["signals"].as_object().expect("signals"));
            let close = |a: &Value, b: &Value| match (a.as_f64(), b.as_f64()) {
                (Some(x), Some(y)) if a.is_f64() || b.is_f64() => {
                    (x - y).abs() <= 1e-9 * y.abs().max(1.0)
                }
                _ => a == b,
            };
            let same = ours.len() == theirs.len()
                && theirs
                    .iter()
                    .all(|(name, value)| ours.get(name).is_some_and(|our| close(our, value)));
            assert!(
                same && found["message"] == expected["message"],
                "{dbc:?}: {found} is not {expected}"
            );
        }
    }
}
