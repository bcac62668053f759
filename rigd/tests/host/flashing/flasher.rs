//! `driver = "command"`, with shell scripts for a flasher and a pseudo-terminal for its console.

use std::fs;

use rigd_testkit::{Daemon, Pty, text, wait_until};
use serde_json::json;

use super::safety::hex_of;
use super::{example, firmware, with_file};

fn rig(commands: &str, console: &Pty) -> Daemon {
    Daemon::start(&format!(
        "uart.console.device = {:?}\n\
         permissions = {{ flash = true, reset = true }}\n\
         [target.mcu]\n\
         driver = 'command'\n\
         chip = 'STM32F407VG'\n\
         protected = ['0x08000000..0x08000100']\n\
         [target.mcu.commands]\n\
         {commands}",
        console.path()
    ))
}

#[test]
fn the_flasher_gets_only_a_checked_image_and_its_own_words() {
    let commands = r#"flash = ["sh", "-c", 'cp "$1" got.hex; cp "$RIGD_FILE" got.bin; echo "$2 $3" >words', "sh", "{hex}", "{address}", "$HOME; *"]"#;
    let console = Pty::open();
    let daemon = rig(commands, &console);
    let mut client = daemon.client();
    let got = |name| fs::read(daemon.bench.path(name));
    let at = |address| json!({"address": address, "reset": false});
    for (name, bytes, arguments, error) in [
        ("a.elf", example("app.elf"), json!({"reset": false}), "outside_flash"),
        ("a.bin", b"app".to_vec(), at("0x08003000"), "protected_range"),
        ("a.bin", b"app".to_vec(), json!({"address": "0x08004000"}), "not_supported"),
    ] {
        let call = with_file(&mut client, name, &bytes, arguments);
        client.fails("flash_firmware", call, error);
    }
    assert!(got("words").is_err());

    let call = with_file(&mut client, "$(a b).bin", b"app", at("0x08004000"));
    assert_eq!(client.ok("flash_firmware", call)["verified"], false);
    assert_eq!(got("words").unwrap(), b"0x08004000 $HOME; *\n");
    assert_eq!(got("got.bin").unwrap(), b"app");
    assert_eq!(got("got.hex").unwrap(), hex_of(&[(0x0800_4000, b"app")]));

    let two = hex_of(&[(0x0800_4000, b"one"), (0x0802_0000, b"two")]);
    let call = with_file(&mut client, "two.hex", &two, json!({"reset": false}));
    client.ok("flash_firmware", call);
    assert_eq!(got("got.hex").unwrap(), two);
}

#[test]
fn what_the_console_says_during_the_flash_does_not_satisfy_until() {
    let commands = "flash = ['sh', '-c', 'touch flashing; until [ -e done ]; do sleep 0.01; done']\n\
                    reset = ['touch', 'reset']";
    let mut console = Pty::open();
    let daemon = rig(commands, &console);
    let mut client = daemon.client();
    let arguments = json!({"address": "0x08004000", "until": "ready", "wait": "50s"});
    let call = with_file(&mut client, "a.bin", b"app", arguments);
    let id = client.begin_call("flash_firmware", call);
    wait_until("the flasher", || daemon.bench.path("flashing").exists());
    console.write(b"old ready");
    fs::write(daemon.bench.path("done"), "").unwrap();
    wait_until("the reset", || daemon.bench.path("reset").exists());
    console.write(b"new ready");
    assert_eq!(client.finish_call(id)["boot"]["text"], "new ready");
}

#[test]
fn a_flasher_that_fails_is_quoted_and_leaves_the_firmware_unknown() {
    let commands = "flash = ['sh', '-c', 'mkdir once || { echo no ST-LINK found >&2; exit 1; }']\n\
                    reset = ['true']\n\
                    probe = ['test', '-e', 'once']";
    let console = Pty::open();
    let mut daemon = rig(commands, &console);
    let mut client = daemon.client();
    client.fails("probe_target", json!({}), "target_not_detected");
    client.fails("reset_target", json!({"mode": "halt"}), "not_supported");
    let call = with_file(&mut client, "a.bin", b"app", json!({"address": "0x08004000"}));
    client.ok("flash_firmware", call.clone());
    assert_eq!(client.ok("probe_target", json!({}))["firmware"]["name"], "a.bin");

    let failure = client.fails("flash_firmware", call, "flash_failed");
    assert!(text(&failure["summary"]).contains("no ST-LINK found"), "{failure}");
    daemon.restart();
    assert!(firmware(&daemon).is_null());
}
