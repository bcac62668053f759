//! What is refused, and what a flash must leave alone.

use rigd_firmware::hex;
use rigd_testkit::{Daemon, text};
use serde_json::json;

use super::{
    assert_runs, example, file, firmware, flash_contents, flash_example, rig, running_app,
    with_file,
};

/// An Intel HEX file of these pieces.
pub fn hex_of(pieces: &[(u64, &[u8])]) -> Vec<u8> {
    let end = ":00000001FF\n";
    let records = pieces.iter().map(|(address, data)| hex::write(*address, data).unwrap());
    (records.map(|records| records.replace(end, "")).collect::<String>() + end).into_bytes()
}

#[test]
#[ignore = "needs qemu-system-arm"]
fn a_bad_image_or_call_is_refused_with_the_old_firmware_still_running() {
    let (daemon, mut client) = running_app(&rig("protected = ['0x3f100..0x3f104']", ""));
    let (cursor, before) = (daemon.status()["cursor"].take(), flash_contents(&daemon));
    let elf = example("app-v2.elf");
    let bad_checksum = b":04000000DEADBEEFC5\n:00000001FF\n";
    for (name, bytes) in [("cut.elf", &elf[..elf.len() / 2]), ("sum.hex", bad_checksum)] {
        client.fails("artifact_upload", file(name, bytes), "artifact_invalid");
    }
    let mut risc_v = elf.clone();
    risc_v[18] = 243;
    for (name, bytes, arguments, error) in [
        ("a.elf", risc_v, json!({}), "wrong_architecture"),
        ("a.hex", hex_of(&[(0, b"in"), (0x0800_0000, b"out")]), json!({}), "outside_flash"),
        ("a.hex", hex_of(&[(0x2000_0000, b"ram")]), json!({}), "outside_flash"),
        ("a.bin", vec![1; 8], json!({"address": "0x3fffc"}), "outside_flash"),
        ("a.bin", vec![1; 8], json!({"address": "0x3f0fc"}), "protected_range"),
        // Not a protected byte, but in their sector.
        ("a.bin", vec![1; 8], json!({"address": "0x3f3f8"}), "protected_range"),
        ("a.bin", vec![1; 8], json!({}), "invalid_argument"),
        ("a.elf", elf.clone(), json!({"address": 0}), "invalid_argument"),
        ("a.elf", elf.clone(), json!({"until": "("}), "invalid_argument"),
        ("a.elf", elf.clone(), json!({"until": "a", "port": "consol"}), "unknown_resource"),
        ("a.elf", elf.clone(), json!({"mass_erase": true}), "permission_denied"),
    ] {
        let call = with_file(&mut client, name, &bytes, arguments);
        client.fails("flash_firmware", call, error);
    }
    client.fails("flash_firmware", json!({"artifact": "ab".repeat(32)}), "artifact_not_found");

    assert_runs(&mut client, "1.0");
    let since = client.ok("uart_read", json!({"port": "console", "cursor": cursor}));
    assert!(!text(&since["text"]).contains("ready"), "it was reset: {since}");
    assert_eq!((firmware(&daemon), flash_contents(&daemon)), (json!("app.elf"), before));
}

#[test]
#[ignore = "needs qemu-system-arm"]
fn gaps_in_a_hex_keep_their_contents_and_a_binary_is_padded_as_erased() {
    let daemon = Daemon::start(&rig("", ""));
    let mut client = daemon.client();
    let mut flash = |name, bytes: &[u8], arguments| {
        let call = with_file(&mut client, name, bytes, arguments);
        client.ok("flash_firmware", call);
        flash_contents(&daemon).split_off(0x1000)
    };
    let mut expected = vec![0x55; 0xc00];
    assert_eq!(flash("old.bin", &expected, json!({"address": 0x1000})), expected);

    let pieces: [(u64, &[u8]); 4] =
        [(0x1001, b"one"), (0x1200, b"two"), (0x1800, b"three"), (0x1c04, b"four")];
    expected.resize(0xc08, 0xff);
    for (address, data) in pieces {
        expected[address as usize - 0x1000..][..data.len()].copy_from_slice(data);
    }
    assert_eq!(flash("gaps.hex", &hex_of(&pieces), json!({})), expected);

    expected[0x400..0x800].fill(0xff);
    expected[0x400] = 1;
    assert_eq!(flash("short.bin", &[1], json!({"address": 0x1400})), expected);
}

#[test]
#[ignore = "needs qemu-system-arm"]
fn an_elfs_header_is_not_flashed_over_a_bootloader() {
    let (daemon, mut client) = running_app(&rig("", ""));
    let bootloader = flash_contents(&daemon);
    // As linkers do, make the first segment take in the headers, which so fall below the code.
    let mut elf = example("fault.elf");
    let word = |elf: &[u8], at: usize| u32::from_le_bytes(*elf[at..].first_chunk().unwrap());
    let segment = word(&elf, 28) as usize;
    let (headers, length) = (word(&elf, segment + 4), word(&elf, segment + 16));
    let code = elf[headers as usize..][..length as usize].to_vec();
    let (start, size) = (0x400 - headers, headers + length);
    let fields = [0, start, start, size, size].map(u32::to_le_bytes);
    elf[segment + 4..][..20].copy_from_slice(fields.as_flattened());
    let text_address = word(&elf, 32) as usize + 40 + 12;
    elf[text_address..][..4].copy_from_slice(&0x400_u32.to_le_bytes());

    let call = with_file(&mut client, "above.elf", &elf, json!({}));
    client.ok("flash_firmware", call);
    let flash = flash_contents(&daemon);
    assert_eq!((&flash[..bootloader.len()], &flash[0x400..]), (&*bootloader, &*code));
    assert_runs(&mut client, "1.0");
}

#[test]
#[ignore = "needs qemu-system-arm"]
fn while_mass_erase_is_allowed_only_a_mass_erase_flashes() {
    let (mut daemon, mut client) = running_app(&rig("", ""));
    let far = with_file(&mut client, "far.bin", b"calibration", json!({"address": "0x3_0000"}));
    client.ok("flash_firmware", far);
    flash_example(&mut client, "app.elf");
    assert!(flash_contents(&daemon).ends_with(b"calibration"));
    let mut call = with_file(&mut client, "b.elf", &example("app-v2.elf"), json!({}));
    let mut restart_with = |target| {
        std::fs::write(daemon.bench.path("rig.toml"), rig(target, "mass_erase = true")).unwrap();
        daemon.restart();
        daemon.client()
    };

    client = restart_with("protected = ['0x30000..0x30400']");
    let refusal = client.fails("flash_firmware", call.clone(), "permission_denied");
    assert!(text(&refusal["summary"]).contains("allows mass_erase"), "{refusal}");
    call["mass_erase"] = true.into();
    client.fails("flash_firmware", call.clone(), "protected_range");
    assert_runs(&mut client, "1.0");

    client = restart_with("");
    client.ok("flash_firmware", call);
    assert_runs(&mut client, "2.0");
    assert!(flash_contents(&daemon).len() < 0x1000);
}
