//! Registers by the names that an SVD gives them.

use rigd_base::ErrorType::{InvalidArgument, PermissionDenied, SymbolNotFound};
use rigd_firmware::variables::{Peripherals, Read};
use serde_json::json;

use super::{Board, C, SVD};

const UART: u64 = 0x4000_2000;

fn board() -> Board {
    let mut board = Board::with(C[0]);
    let mut registers = vec![0; 0x600];
    registers[0x500..0x502].copy_from_slice(&[4, 9]);
    (registers[0x50c], registers[0x518]) = (25, b'x');
    board.memory.extend([(UART, registers.clone()), (0x4002_8000, registers)]);
    board
}

#[test]
fn a_register_has_its_fields_and_their_labels() {
    let board = board();
    let enable = board.read("UART0.ENABLE");
    assert_eq!(
        (enable.value, enable.fields),
        (json!(0x904), Some(json!({"ENABLE": "Enabled", "SPARE": 9})))
    );
    assert_eq!(enable.text, "0x00000904 {ENABLE = Enabled, SPARE = 9}");
    assert_eq!(board.read("uart0->enable.enable").text, "Enabled (4)");
    assert_eq!(board.read("UART0.PSEL.PIN[1]").value, 25);
    assert_eq!(board.read("UART1.PSEL_PIN1").variable.address, Some(0x4002_850c));
    board.read("UART0.DR");
    let last = Read { address: UART + 0x524, size: 2, is_register: true };
    assert_eq!(board.reads.borrow().last(), Some(&last));
    board.refuses("UART0.ENABEL", SymbolNotFound, "did you mean `ENABLE`?");
    board.refuses("UART0.ENABLE.SPAER", SymbolNotFound, "has no field");
}

#[test]
fn what_a_read_changes_is_left_alone_unless_it_is_forced() {
    let mut board = board();
    for path in ["UART0.RXD", "UART0.RXD.RXD", "UART0.LOW", "UART1.RXD"] {
        board.refuses(path, InvalidArgument, "a read changes the chip");
    }
    board.refuses("UART0.TASKS_STARTRX", InvalidArgument, "can only be written");
    let all = board.read("UART0").value;
    assert_eq!((&all["ENABLE"], &all["TASKS_STARTRX"]), (&json!(0x904), &json!("<write-only>")));
    let read = Vec::from_iter(board.reads.borrow().iter().map(|read| read.address - UART));
    assert_eq!(read, [0x500, 0x508, 0x50c]);
    board.scope.force = true;
    assert_eq!(board.read("UART0.RXD.RXD").value, b'x');
}

#[test]
fn the_list_can_allow_a_peripheral_a_register_or_a_field() {
    for entry in ["UART0", "UART0.*", "UART*", "UART0.ENABLE", "UART0.ENABLE.SPARE"] {
        assert_eq!(board().allowing(&[entry]).read("UART0.ENABLE.SPARE").value, 9, "{entry}");
    }
    let board = board().allowing(&["UART0.ENABLE.SPARE", "UART0.PSEL.PIN[0]", "uart*"]);
    assert!(board.read("UART0.ENABLE.SPARE").bytes.is_empty());
    board.read("UART0.PSEL.PIN[0]");
    for path in ["UART0", "UART0.ENABLE", "UART0.PSEL.PIN[1]", "UART1.ENABLE.SPARE", "UART0.ABSENT"]
    {
        board.refuses(path, PermissionDenied, "allowed_symbols");
    }
}

#[test]
fn a_file_that_is_no_svd_is_refused_with_the_place() {
    assert!(Peripherals::parse(&format!("\u{feff}{}", SVD.replace('\n', "\r\n"))).is_ok());
    assert!(Peripherals::parse("<html></html>").is_err());
    let cause = Peripherals::parse(&SVD.replace("0x500", "five")).err().unwrap();
    assert!(cause.contains("ENABLE"), "{cause}");
}
