//! The files that users bring.

use std::fs;
use std::io::Cursor;
use std::path::Path;

use rigd_analysis::{Dbc, Request};
use rigd_base::file::decode_text;
use rigd_firmware::program::Program;
use rigd_firmware::{Format as ImageFormat, Image};
use rigd_frames::stored::{self, Packet, Schema};
use rigd_logfiles::{Format, Item, ReadOptions, Reader, Writer, Zone};
use rigd_peers::import::Options;
use rigd_rigfile::RigFile;
use rigd_signals::Database;
use rigd_signals::protect::{CrcConfig, ProtectConfig, Protection};
use rigd_suite::check;
use rigd_suite::manifest::product::Specification;
use rigd_suite::manifest::{Files, Manifest};
use tempfile::TempDir;

use crate::demo;

const DEMO_DBC: &[u8] = include_bytes!("../../rigs/demo.dbc");

/// Reads a log of any format, and writes what it holds in each text format.
pub fn log(bytes: &[u8]) {
    let options = ReadOptions { absolute_times: bytes.len() % 2 == 1, ..ReadOptions::default() };
    let Ok(reader) = Reader::new(Cursor::new(bytes.to_vec()), options) else { return };
    let records = Vec::from_iter(reader.filter_map(|item| match item {
        Ok(Item::Frame(record)) => Some(record),
        _ => None,
    }));
    for format in [Format::Candump, Format::Asc, Format::Jsonl] {
        let mut out = Vec::new();
        let mut writer = Writer::new(format, Zone::default(), &mut out).expect("it is written");
        if records.iter().all(|record| writer.write(record, &mut out).is_ok()) {
            let _ = writer.finish(&mut out);
        }
    }
}

/// Reads a DBC, and decodes and encodes each of its messages.
pub fn dbc(bytes: &[u8]) {
    let Ok((database, _)) = Database::parse(bytes, Path::new("fuzz.dbc")) else { return };
    for message in database.messages() {
        for payload in [&[][..], &[0; 8], &[0xff; 64]] {
            message.decode(payload, |_, _| {});
        }
        let _ = message.encode(&[]);
        for signal in &message.signals {
            let _ = (signal.extremes(), signal.nearest_value(signal.start_value()));
        }
    }
}

/// Debug information is left out: the daemon reads it in a child process that may be killed.
pub fn firmware(bytes: &[u8]) {
    if let Ok(image) = Image::parse(bytes, ImageFormat::of(bytes), None) {
        assert!(image.size() > 0);
        assert!(image.check_fits(&[], &[]).is_err());
    }
    if let Ok(program) = Program::parse(bytes) {
        let _ = program.symbols_named("main");
    }
}

/// Unpacks the stored form. The first byte chooses the schema.
pub fn packets(bytes: &[u8]) {
    let Some((&choice, payload)) = bytes.split_first() else { return };
    let tag = Schema::ALL[usize::from(choice) % Schema::ALL.len()].tag().to_owned();
    let resource = "can0".parse().expect("it is a name");
    let _ = stored::unpack(&[Packet { tag, resource, payload: payload.to_vec() }]);
}

/// This covers the expressions and templates of virtual ECUs too.
pub fn rig_file(bytes: &[u8]) {
    let path = Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../rigs/fuzz.toml"));
    let text = decode_text(bytes).text;
    let _ = (RigFile::parse(&text, path), RigFile::parse_outputs(&text, path));
}

/// Takes the text for the expression of a checksum, and for a pattern of names.
pub fn checksum(bytes: &[u8]) {
    let text = decode_text(bytes).text.to_string();
    let message = demo::RIG.catalog.message(None, "BrakeDemand").expect("the demo has it").message;
    let _ = rigd_signals::names::matches(&text, &message.name);
    let crc = text.contains("crc").then_some(CrcConfig { poly: 7, ..CrcConfig::default() });
    let config = ProtectConfig { expression: Some(text), crc, ..ProtectConfig::default() };
    let Ok(protection) = Protection::new(&config, message) else { return };
    for len in [0, message.len, 64] {
        let mut data = vec![0xff; len];
        protection.apply(&mut data, 1);
        let _ = protection.verify(&data);
    }
}

/// Reads YAML as a suite for the demo rig, and as a product's specification.
pub fn suite(bytes: &[u8]) {
    let mut files = Files::default();
    files.insert("fuzz.yaml", bytes);
    let _ = check::findings(&[Manifest::parse("fuzz.yaml", &files)], &files, Some(&demo::RIG));
    let _ = Specification::read("fuzz.yaml", &files).into_product();
}

/// Imports a config of HardCI's, a station of Litmus's, or a rig of CruciHiL's.
pub fn peer_config(bytes: &[u8]) {
    let folder = TempDir::new().expect("there is a temporary folder");
    for name in ["config.yaml", "rig.toml"] {
        let path = folder.path().join(name);
        fs::write(&path, bytes).expect("the folder is ours");
        let _ = rigd_peers::import::convert(&path, None, Options::default());
    }
}

/// Runs our preprocessor, and the analysis of what tree-sitter makes of its output.
pub fn c_source(bytes: &[u8]) {
    let folder = TempDir::new().expect("there is a temporary folder");
    let source = folder.path().join("fuzz.cpp");
    fs::write(&source, bytes).expect("the folder is ours");
    let (database, _) = Database::parse(DEMO_DBC, Path::new("demo.dbc")).expect("it is sound");
    let _ = rigd_analysis::analyze(&Request {
        component: "fuzz",
        source: &source,
        dependencies: &[],
        defines: &[],
        dbcs: &[Dbc::new("demo.dbc".into(), "can0", database, DEMO_DBC)],
        may_read: &|path| path.starts_with(folder.path()),
    });
}
