//! gdb runs each firmware in QEMU up to `stop_here`, and names all that it sees there.

use std::process::Command;

use rigd_base::ErrorType;
use rigd_firmware::program::{Program, Snapshot};
use rigd_firmware::variables::Scope;
use serde::Deserialize;
use serde_json::Value;

use super::{Board, C, CPP, RUST, fixture};

/// These are in registers that a call has overwritten since. gdb shows what is there now.
const OVERWRITTEN: [(&str, &str); 3] =
    [("c-gcc-5", "dropped"), ("rust-4", "level.Some.0"), ("rust-5", "level.Some.0")];

#[derive(Deserialize)]
struct Seen {
    registers: Vec<u64>,
    memory: Vec<(u64, Vec<u8>)>,
    /// The frame, the path, and the value. That is null if it is optimised out.
    values: Vec<(usize, String, Value)>,
}

fn halted(firmware: &str) -> (Board, Vec<(usize, String, Value)>) {
    let qemu = "qemu-system-arm -M microbit -display none -serial null -monitor none -S -gdb stdio";
    let connect = format!("target remote | {qemu} -kernel {firmware}.elf");
    let output = Command::new("gdb-multiarch")
        .current_dir(fixture(""))
        .args(["-nx", "-batch", &format!("{firmware}.elf"), "-ex", &connect])
        .args(["-ex", "break *stop_here", "-ex", "continue", "-x", "oracle.py", "-ex", "kill"])
        .output()
        .unwrap();
    let stdout = String::from_utf8_lossy(&output.stdout);
    let seen = stdout.lines().find_map(|line| serde_json::from_str::<Seen>(line).ok());
    let Seen { registers, memory, values } = seen.unwrap_or_else(|| panic!("{output:?}"));
    let mut board = Board::with(firmware);
    let (pc, registers) = (registers[15], (0..15).zip(registers).collect());
    board.scope.core =
        Some(Snapshot { pc, registers, memory: memory.clone(), ..Snapshot::default() });
    board.memory = memory;
    (board, values)
}

fn assert_agrees(firmware: &str) -> Board {
    let (board, values) = halted(firmware);
    let program = Program::parse(&board.elf).unwrap();
    assert!(values.len() > 20, "{values:?}");
    let differing = values.into_iter().filter_map(|(frame, path, expected)| {
        let expected =
            if OVERWRITTEN.contains(&(firmware, &path)) { Value::Null } else { expected };
        let scope = Scope { frame: Some(frame), ..board.scope.clone() };
        let found = match board.look(&program, &scope, |inspection| inspection.read(&path, 0)) {
            Ok(read) => read.value,
            Err(failure) if failure.error_type == ErrorType::NoValue => Value::Null,
            Err(failure) => failure.summary.into(),
        };
        (found != expected)
            .then(|| format!("{path} in frame {frame} is {found}, and to gdb {expected}"))
    });
    assert_eq!(Vec::from_iter(differing), [""; 0], "{firmware}");
    board
}

fn locals(board: &Board, frame: usize) -> (Vec<String>, usize) {
    let (program, scope) = (Program::parse(&board.elf).unwrap(), board.scope.clone());
    let scope = Scope { frame: Some(frame), ..scope };
    let all = board.look(&program, &scope, |inspection| inspection.locals()).unwrap();
    let shown = all.variables.iter().map(|local| format!("{} = {}", local.name, local.value));
    (shown.collect(), all.withheld)
}

#[test]
#[ignore = "needs gdb-multiarch and qemu-system-arm"]
fn c_reads_as_gdb_reads_it() {
    for firmware in C {
        let mut board = assert_agrees(firmware);
        let (all, _) = locals(&board, 2);
        assert!(all.iter().any(|local| local == "buffer = [4, 5, 6]"), "{firmware}: {all:?}");
        board.refuses("outer", ErrorType::SymbolNotFound, "a local of frame 3");

        board.scope.frame = Some(2);
        assert_eq!((board.read("place").value, board.read("::place").value), (15.into(), 1.into()));
        let board = board.allowing(&["middle::node", "buffer"]);
        let (allowed, withheld) = locals(&board, 2);
        assert_eq!((allowed.len(), withheld), (2, all.len() - 2), "{firmware}: {allowed:?}");
        for path in ["place", "long_one", "node->value"] {
            board.refuses(path, ErrorType::PermissionDenied, "allowed_symbols");
        }
    }
}

#[test]
#[ignore = "needs gdb-multiarch and qemu-system-arm"]
fn cpp_reads_as_gdb_reads_it() {
    for firmware in CPP {
        let mut board = assert_agrees(firmware);
        board.scope.frame = Some(1);
        assert_eq!(board.read("speed_").value, 2.25, "a method sees the members of `this`");
        assert_eq!(board.read("both->id").value, 7);
    }
}

#[test]
#[ignore = "needs gdb-multiarch and qemu-system-arm"]
fn rust_reads_as_gdb_reads_it() {
    for firmware in RUST {
        let (all, _) = locals(&assert_agrees(firmware), 1);
        assert_eq!(all[..2], ["command = Speed(33)", "text = \"go\""], "{firmware}");
    }
}
