//! What is written for chips that no emulator has. A flasher that copies its file shows that.

use std::fs;

use rigd_firmware::{Format, Image, Segment};
use rigd_testkit::{Daemon, run, text};
use serde_json::{Value, json};

use super::safety::hex_of;
use super::{ask, example, rig, with_file};

/// Returns the result of the call, and what the flasher was given.
fn flash(chip: &str, keys: &str, name: &str, bytes: &[u8]) -> (Value, Vec<Segment>) {
    let daemon = Daemon::start(&format!(
        "permissions.flash = true
        [target.mcu]
        driver = 'command'
        chip = '{chip}'
        commands.flash = ['cp', '{{hex}}', 'flashed.hex']
        {keys}"
    ));
    let client = &mut daemon.client();
    let call = with_file(client, name, bytes, json!({"reset": false}));
    let result = client.call("flash_firmware", call);
    let flashed = fs::read(daemon.bench.path("flashed.hex")).ok();
    let image = flashed.map(|hex| Image::parse(&hex, Format::Hex, None).unwrap());
    (result, image.map(|image| image.segments).unwrap_or_default())
}

fn addresses(segments: &[Segment]) -> Vec<u64> {
    segments.iter().map(|segment| segment.address).collect()
}

#[test]
fn one_time_memory_is_burnt_only_where_the_rig_file_lists_it() {
    let hex = hex_of(&[(0x0800_0000, b"code"), (0x1fff_7800, b"for good")]);
    for keys in ["", "one_time = ['0x1fff7900..0x1fff7a00']"] {
        let (refusal, flashed) = flash("STM32F407VG", keys, "a.hex", &hex);
        assert_eq!((text(&refusal["error_type"]), flashed.len()), ("outside_flash", 0));
    }
    let (_, flashed) = flash("STM32F407VG", "one_time = ['0x1fff7800..0x1fff7820']", "a.hex", &hex);
    assert_eq!(addresses(&flashed), [0x0800_0000, 0x1fff_7800]);
}

#[test]
fn firmware_at_an_alias_goes_into_the_flash_and_not_round_its_protection() {
    let hex = hex_of(&[(0, b"code")]);
    assert_eq!(addresses(&flash("CH32V003F4P6", "", "a.hex", &hex).1), [0x0800_0000]);
    for range in ["0x0..0x400", "0x08000000..0x08000400"] {
        let (refusal, _) =
            flash("CH32V003F4P6", &format!("protected = ['{range}']"), "a.hex", &hex);
        assert_eq!(refusal["error_type"], "protected_range", "{refusal}");
    }
}

#[test]
fn no_view_of_the_flash_leads_round_its_protection() {
    for (chip, flash_at, view_at, written_at) in [
        ("LPC55S69JBD100", 0, 0x1000_0000, 0x1000_0000),
        ("STM32U575ZI", 0x0800_0000, 0x0c00_0000, 0x0c00_0000),
        ("STM32F767ZI", 0x0800_0000, 0x0020_0000, 0x0800_0000),
    ] {
        let hex = |address| hex_of(&[(address, b"code")]);
        let protecting = |start: u64| format!("protected = ['{start:#x}..{:#x}']", start + 0x400);
        let (result, flashed) =
            flash(chip, &protecting(flash_at), "a.hex", &hex(view_at + 0x4_0000));
        assert_eq!(addresses(&flashed), [written_at + 0x4_0000], "{result}");
        for (protected, address) in [(flash_at, view_at), (view_at, flash_at)] {
            let (refusal, _) = flash(chip, &protecting(protected), "a.hex", &hex(address));
            assert_eq!(refusal["error_type"], "protected_range", "{chip}: {refusal}");
        }
    }
    let (refusal, _) = flash("RP2040", "", "a.hex", &hex_of(&[(0x1100_0000, b"code")]));
    assert_eq!(refusal["error_type"], "outside_flash", "{refusal}");
}

#[test]
fn a_uicr_is_written_but_for_the_words_that_lock_the_chip() {
    for (chip, open, lock) in
        [("nRF52840_xxAA", 0x1000_1014, 0x1000_1208), ("nRF9160_xxAA", 0xff_801c, 0xff_8030)]
    {
        let hex = |address| hex_of(&[(address, &[0; 4])]);
        assert_eq!(addresses(&flash(chip, "", "a.hex", &hex(open)).1), [open]);
        let (refusal, flashed) = flash(chip, "", "a.hex", &hex(lock));
        assert!(flashed.is_empty() && refusal.to_string().contains("`one_time`"), "{refusal}");
        let listed = format!("one_time = ['{lock:#x}..{:#x}']", lock + 4);
        assert_eq!(addresses(&flash(chip, &listed, "a.hex", &hex(lock)).1), [lock]);
    }
}

#[test]
fn an_esp32s_elf_becomes_a_bootloader_a_partition_table_and_an_application() {
    let elf = include_bytes!("esp32c3.elf");
    let (result, flashed) = flash("esp32c3", "", "app.elf", elf);
    assert_eq!(addresses(&flashed), [0, 0x8000, 0x1_0000], "{result}");
    let magic = Vec::from_iter(flashed.iter().map(|segment| segment.data[0]));
    assert_eq!(magic, [0xe9, 0xaa, 0xe9]);
    assert!(flashed[2].data.windows(8).any(|bytes| bytes == b"the code"));

    let (refusal, _) = flash("esp32c3", "protected = ['0x8000..0x9000']", "app.elf", elf);
    assert_eq!(refusal["error_type"], "protected_range", "{refusal}");
    let mut plain = example("app.elf");
    plain[18] = 243;
    let (refusal, _) = flash("esp32c3", "", "plain.elf", &plain);
    assert!(text(&refusal["summary"]).contains("no application descriptor"), "{refusal}");
}

#[test]
#[ignore = "needs qemu-system-arm and firmware-microbit-micropython"]
fn micropython_is_flashed_with_its_uicr_and_answers() {
    let daemon = Daemon::start(&rig("", ""));
    let client = &mut daemon.client();
    let hex = "/usr/share/firmware-microbit-micropython/firmware.hex";
    run(daemon.hilctl().args(["flash", hex, "--until", ">>> ", "--wait", "50s"])).success();
    ask(client, "console", "import machine; hex(machine.mem32[0x100010c0])\r", "0x17eeb07c");

    for (address, error) in [(0x1000_10c0, "flash_failed"), (0x1000_1004, "outside_flash")] {
        let call = with_file(client, "uicr.hex", &hex_of(&[(address, &[0xff])]), json!({}));
        client.fails("flash_firmware", call, error);
    }
}
