//! Variables and registers, on firmware from GCC, Clang and rustc.

mod against_gdb;
mod limits;
mod registers;

use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use object::{Object, ObjectSection};
use rigd_base::{ErrorType, Failure};
use rigd_firmware::program::Program;
use rigd_firmware::variables::{Inspection, Peripherals, Read, Reading, Scope};
use serde_json::{Value, json};

const C: [&str; 4] = ["c-gcc-4", "c-gcc-5", "c-clang-4", "c-clang-5"];
const CPP: [&str; 2] = ["cpp-gcc-4", "cpp-clang-5"];
const RUST: [&str; 2] = ["rust-4", "rust-5"];
const SVD: &str = include_str!("../fixtures/typed/chip.svd");

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/typed").join(name)
}

/// A firmware, with its memory as its start-up code leaves it.
pub struct Board {
    pub elf: Vec<u8>,
    scope: Scope,
    memory: Vec<(u64, Vec<u8>)>,
    reads: RefCell<Vec<Read>>,
}

impl Board {
    pub fn with(firmware: &str) -> Self {
        let elf = std::fs::read(fixture(&format!("{firmware}.elf"))).unwrap();
        let file = object::File::parse(&*elf).unwrap();
        let memory = [".text", ".data"].map(|name| {
            let section = file.section_by_name(name).unwrap();
            (section.address(), [section.data().unwrap(), &[0; 2048]].concat())
        });
        let scope = Scope {
            max_size: 1 << 20,
            memory: vec![0..0x4_0000, 0x2000_0000..0x2000_4000],
            ..Scope::default()
        };
        Self { elf, scope, memory: memory.into(), reads: RefCell::default() }
    }

    fn allowing(mut self, entries: &[&str]) -> Self {
        self.scope.allowed = Some(entries.iter().map(|&entry| entry.to_owned()).collect());
        self
    }

    fn look<T>(
        &self,
        program: &Program<'_>,
        scope: &Scope,
        look: impl FnOnce(&Inspection<'_, '_>) -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        let chip = |read: Read| {
            self.reads.borrow_mut().push(read);
            let found = self.memory.iter().find_map(|(start, bytes)| {
                bytes.get(read.address.checked_sub(*start)? as usize..)?.get(..read.size as usize)
            });
            found
                .map(Vec::from)
                .ok_or_else(|| Failure::new(ErrorType::MemoryReadFailed, "no", "no"))
        };
        let svd = || Ok(Some(Rc::new(Peripherals::parse(SVD).unwrap())));
        look(&Inspection::new(program, scope, &svd, &chip)?)
    }

    pub fn try_read(&self, path: &str) -> Result<Reading, Failure> {
        let program = Program::parse(&self.elf);
        let program = program.map_err(|_| Failure::invalid_argument("no ELF", "build it"))?;
        self.look(&program, &self.scope, |inspection| inspection.read(path, 0))
    }

    #[track_caller]
    fn read(&self, path: &str) -> Reading {
        self.try_read(path).unwrap()
    }

    #[track_caller]
    fn refuses(&self, path: &str, error_type: ErrorType, words: &str) {
        let failure = self.try_read(path).unwrap_err();
        let said = format!("{}; {}", failure.summary, failure.likely_causes.join("; "));
        assert!(failure.error_type == error_type && said.contains(words), "{path}: {failure:?}");
    }
}

#[test]
fn a_structure_of_c_reads_as_the_source_gives_it() {
    for firmware in C {
        let board = Board::with(firmware);
        let whole = board.read("cfg");
        let expected = json!({
            "setpoint": 215, "gain": 0.1, "mode": "HEATING", "name": "oven", "greeting": "hello",
            "limits": [{"low": 1, "high": 2}, {"low": 3, "high": 4}],
            "word": 0x1122_3344, "bytes": [0x44, 0x33, 0x22, 0x11],
            "enabled": 1, "trim": -7, "fallback": "REVERSE", "serial": 0xfe_dcba_9876_u64,
            "on_tick": "wait_for_tick",
        });
        assert_eq!(whole.value, expected, "{firmware}");
        assert_eq!(board.reads.borrow()[0].size, whole.variable.size, "it is read at once");
        assert!(
            whole.text.starts_with("{setpoint = 215, gain = 0.1, mode = HEATING, name = \"oven\"")
        );
        for (path, text, type_name) in [
            ("cfg.mode", "HEATING (200)", "mode_t"),
            ("wide", "HIGH (2147483648)", "wide"),
            (" cfg . limits[ 0x1 ].high ", "4", "uint8_t"),
            ("cfg.limits[place]", "{low = 3, high = 4}", ""),
            ("matrix", "[[1, -2, 3], [4, 5, -6]]", "int16_t[2][3]"),
            ("matrix[1][1..3]", "[5, -6]", "int16_t[2]"),
            ("first.next->value", "2", "int"),
            ("*first.next", "{value = 2, next = 0x00000000}", "node"),
            ("message", "{length = 3, data = <unknown length>}", "message"),
            ("message.data[0..message.length]", "[7, 8, 9]", "uint8_t[3]"),
            ("leak[1..3]", "\"un\"", "char[2]"),
        ] {
            let read = board.read(path);
            let found = read.variable.type_name.unwrap_or_default();
            assert_eq!((&*read.text, &*found), (text, type_name), "{firmware}: {path}");
        }
        assert_eq!(board.read("cfg.greeting").label.as_deref(), Some("hello"));
        assert_eq!(board.read("answer").value, 42, "{firmware}");
        assert_eq!(board.read("middle::calls").value, 0, "{firmware}");
    }
}

#[test]
fn a_class_has_the_members_of_its_bases() {
    for firmware in CPP {
        let board = Board::with(firmware);
        let expected = json!({
            "id": 7, "Device.hidden": 1, "name": "pump", "state": "Failed", "hidden": 2,
            "history": {"items": [-1, 300]}, "speed_": 2.25,
        });
        for path in ["pump", "plant::pump", "alias"] {
            assert_eq!(board.read(path).value, expected, "{firmware}: {path}");
        }
        for (path, value) in
            [("pump.id", 7), ("Pump::count", 3), ("runs", 10), ("Pump::run::runs", 10)]
        {
            assert_eq!(board.read(path).value, value, "{firmware}: {path}");
        }
    }
}

#[test]
fn rust_shows_its_variants_and_looks_through_its_wrappers() {
    for firmware in RUST {
        let board = Board::with(firmware);
        let expected = json!({
            "name": "größe", "steps": [1, -2, 3], "gear": "Reverse", "limit": {"Some": 90},
            "none": "None", "niche": {"Some": 4}, "nested": {"Some": "None"}, "linked": {"Some": 77},
            "outcome": {"Err": "Drive"},
            "commands": ["Stop", {"Speed": 500}, {"Move": {"x": -1, "y": 70_000}}],
            "pair": [8, 0.5], "timeout": 250, "huge": -5, "cell": 6,
            "checked": {"borrow": 0, "value": 12},
        });
        assert_eq!(board.read("SETTINGS").value, expected, "{firmware}");
        assert_eq!(board.read("state::COUNT").value, -9);
        assert_eq!(board.read("READY").value, true);
        assert_eq!(
            board.read("SETTINGS.commands").text,
            "[Stop, Speed(500), Move {x = -1, y = 70000}]"
        );
        assert_eq!(board.read("SETTINGS.limit.0").value, 90);
        assert_eq!(board.read("SETTINGS.none").label.as_deref(), Some("None"));
        board.refuses("SETTINGS.none.Some.0", ErrorType::SymbolNotFound, "it is `None`");
        board.refuses("SETTINGS.steps[3]", ErrorType::InvalidArgument, "3 elements");
        for (path, number) in [("COUNT", -9.0), ("SETTINGS.timeout", 250.0), ("READY", 1.0)] {
            let Reading { variable, bytes, .. } = board.read(path);
            assert_eq!(variable.scalar.unwrap().number(&bytes), number, "{path}");
        }
    }
}

#[test]
fn a_mistake_in_a_path_is_named() {
    use ErrorType::{InvalidArgument, MemoryReadFailed, SymbolNotFound};
    let board = Board::with(C[0]);
    let deep = "(".repeat(2000) + "cfg";
    for (path, error_type, words) in [
        ("cfg.setpiont", SymbolNotFound, "did you mean `setpoint`?"),
        ("frist.value", SymbolNotFound, "did you mean `first`?"),
        ("outer", SymbolNotFound, "only while the core is halted"),
        ("cfg.limits[2]", InvalidArgument, "beyond the end of 2 elements"),
        ("matrix[0][3]", InvalidArgument, "beyond the end"),
        ("cfg.limits[1..1]", InvalidArgument, "empty"),
        ("cfg.limits[cfg.trim]", InvalidArgument, "negative"),
        ("cfg.limits[ratio]", InvalidArgument, "no integer"),
        ("cfg.limits[-1]", InvalidArgument, "at `-1]`"),
        ("cfg.limits[99999999999999999999]", InvalidArgument, "cannot be read as a variable"),
        ("cfg.", InvalidArgument, "at its end"),
        ("", InvalidArgument, "at its end"),
        ("cfg + 1", InvalidArgument, "no arithmetic"),
        (&deep, InvalidArgument, "cannot be read as a variable"),
        ("ratio[0]", InvalidArgument, "has no elements"),
        ("*ratio", InvalidArgument, "is no pointer"),
        ("last.next->value", MemoryReadFailed, "is null"),
        ("stack_top", InvalidArgument, "no size"),
    ] {
        board.refuses(path, error_type, words);
    }
}

#[test]
fn a_tag_that_no_variant_has_is_not_taken_for_one() {
    let mut board = Board::with(RUST[0]);
    let at = board.read("SETTINGS.commands[0]").variable.address.unwrap() - board.memory[1].0;
    board.memory[1].1[at as usize..][..8].fill(0x77);
    let read = board.read("SETTINGS.commands[0]");
    assert_eq!((&read.value, &*read.text), (&Value::Null, "<no valid variant>"));
}
