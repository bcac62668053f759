//! What the rig file keeps from being read.

use rigd_base::ErrorType::{MemoryReadFailed, PermissionDenied};

use super::{Board, C, RUST};

#[test]
fn no_pointer_or_index_leads_out_of_the_list() {
    let board = Board::with(C[0]).allowing(&["leak", "first", "message", "matrix"]);
    let secret = Board::with(C[0]).read("secret").variable.address.unwrap();
    let message = board.read("message").variable.address.unwrap();
    let through_an_open_array = format!("message.data[{}]", secret - message - 1);
    for path in [
        "secret",
        "::secret",
        "absent.member",
        "*leak",
        "leak[0..4]",
        "first.next->value",
        "*first.next",
        "message.data[0..4]",
        &through_an_open_array,
        "matrix[place]",
        "answer",
        "middle::calls",
        "UART0.ENABLE",
    ] {
        board.refuses(path, PermissionDenied, "allowed_symbols");
    }
    assert_eq!(board.read("leak").label, None);
    assert_eq!(board.read("message.data[2]").value, 9);
    let reads = board.reads.borrow();
    assert!(
        reads.iter().all(|read| read.address + read.size <= secret || read.address >= secret + 8)
    );

    let wider = Board::with(C[0]).allowing(&["leak", "secret", "first", "la*"]);
    assert_eq!(wider.read("leak").label.as_deref(), Some("hunter2"));
    assert_eq!(wider.read("first.next->value").value, 2);
}

#[test]
fn the_text_and_the_slices_of_rust_are_pointers_too() {
    let board = Board::with(RUST[0]).allowing(&["SETTINGS"]);
    let settings = board.read("SETTINGS").value;
    assert_eq!([&settings["name"], &settings["steps"]], ["<not allowed>"; 2]);
    for path in ["SETTINGS.name", "SETTINGS.steps[0]", "*SETTINGS.linked.0"] {
        board.refuses(path, PermissionDenied, "leads out");
    }
}

#[test]
fn an_entry_can_allow_one_member() {
    let board = Board::with(C[0]).allowing(&["cfg.setpoint", "cfg.limits[1]", "first.next->value"]);
    assert_eq!(board.read("cfg.setpoint").value, 215);
    assert_eq!(board.read("cfg.limits[1].low").value, 3);
    for path in ["cfg", "cfg.gain", "cfg.limits", "cfg.limits[0]", "first.next->value"] {
        board.refuses(path, PermissionDenied, "allowed_symbols");
    }
    assert_eq!(Board::with(C[0]).allowing(&["cfg.*"]).read("cfg.trim").value, -7);
}

#[test]
fn a_symbol_that_is_too_large_is_not_read_in_parts_either() {
    let mut board = Board::with(C[0]);
    board.scope.max_size = 4;
    for path in ["secret", "secret[0]", "*leak", "cfg.setpoint"] {
        board.refuses(path, PermissionDenied, "max_symbol_size");
    }
    assert_eq!(board.read("leak").label, None);
}

#[test]
fn a_pointer_is_followed_to_a_peripheral_only_by_force() {
    let mut board = Board::with(C[0]);
    board.memory.push((0x4000_2500, vec![4, 0, 0, 0]));
    board.refuses("*uart", MemoryReadFailed, "may change the chip");
    assert!(board.reads.borrow().iter().all(|read| read.address < 0x4000_0000));
    board.scope.force = true;
    assert_eq!(board.read("*uart").value, 4);
}
