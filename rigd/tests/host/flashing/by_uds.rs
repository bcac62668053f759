//! `driver = "uds"`, against a virtual ECU on CAN and on DoIP.

use rigd_testkit::{Daemon, text, wait_until};
use serde_json::json;

use super::safety::hex_of;
use super::with_file;

const LINKS: [&str; 2] =
    ["request_id = 0x7E0\nresponse_id = 0x7E8\nfd = true", "doip = { address = 0x1001, port = 0 }"];

fn rig(link: &str, sequence: &str) -> Daemon {
    Daemon::start(&format!(
        r#"can.can0.driver = 'virtual'
        power.ecu = {{ driver = 'virtual', safe = true }}
        permissions = {{ flash = true, reset = true, uds_read = true, channel_write = true }}
        ecu.engine.power = 'ecu'
        [ecu.engine.uds]
        {link}
        p2 = '30s'
        p2_star = '2500ms'
        key_program = ['sh', '-c', 'test "$0 $1" = "1 1234" && test ! -e broken && echo ab cd']
        security = {{ seed = '1234', key = 'abcd' }}
        flash = {{ range = '0x8000..0x20000', block_size = 34 }}
        answers = [{{ request = '36 02 ee', response = '76 02', delay = '5m' }}]
        [target.app]
        driver = 'uds'
        flash = ['0x0..0x20000']
        protected = ['0x0..0x8000']
        {sequence}"#
    ))
}

fn memory(daemon: &Daemon, address: u32, len: u16) -> String {
    let answer = daemon.ok("uds_request", json!({"data": format!("2324 {address:08x} {len:04x}")}));
    text(&answer["data"])[2..].to_owned()
}

#[test]
fn a_flash_that_is_cut_off_is_an_error_and_the_next_one_works() {
    for link in LINKS {
        let daemon = rig(link, "");
        let mut client = daemon.client();
        let firmware = || daemon.status()["targets"][0]["firmware"]["name"].clone();
        // The counter of its blocks wraps around.
        let image = Vec::from_iter((0..=200).cycle().take(9000));
        let good = with_file(&mut client, "good.bin", &image, json!({"address": "0x8000"}));
        let flashed = client.ok("flash_firmware", good.clone());
        assert_eq!((&flashed["backend"], &flashed["verified"]), (&json!("uds"), &json!(false)));

        let boot = with_file(&mut client, "boot.bin", b"boot", json!({"address": "0x7ffe"}));
        client.fails("flash_firmware", boot, "protected_range");
        assert_eq!(firmware(), "good.bin");

        let stuck = with_file(&mut client, "stuck.bin", &[0xee; 100], json!({"address": "0x8000"}));
        let cursor = daemon.status()["cursor"].clone();
        let call = client.begin_call("flash_firmware", stuck);
        wait_until("the second block", || {
            let events = daemon.ok("timeline", json!({"cursor": cursor, "kinds": ["can", "doip"]}));
            events.to_string().contains("7f3678")
        });
        daemon.ok("channel_set", json!({"channel": "ecu.on", "value": false}));
        let cut = client.finish_call(call);
        assert_eq!(cut["error_type"], "flash_failed", "{cut}");
        assert!(text(&cut["summary"]).contains("after 32 of 100 bytes"), "{cut}");
        assert!(firmware().is_null());

        daemon.ok("channel_set", json!({"channel": "ecu.on", "value": true}));
        daemon.wait_for_status("the boot", |status| status["ecus"][0]["state"] == "running");
        client.ok("flash_firmware", good);
        let expected = String::from_iter(image.iter().map(|byte| format!("{byte:02x}")));
        assert_eq!((memory(&daemon, 0x8000, 9000), firmware()), (expected, json!("good.bin")));
    }
}

#[test]
fn a_sequence_is_followed_and_a_check_that_fails_ends_it() {
    let sequence = |check: &str| {
        format!(
            "sequence = [
                {{ request = '31 01 12 34', optional = true }},
                {{ request = '10 02' }},
                {{ wait = '1ms' }},
                {{ unlock = 1 }},
                {{ download = '34 00 23 {{address:3}} {{size:2}}' }},
                {{ request = '31 01 02 02 {check}' }},
            ]"
        )
    };
    let image = hex_of(&[(0x8000, b"one"), (0x1_0000, b"two")]);
    let daemon = rig(LINKS[0], &sequence("{crc32}"));
    let mut client = daemon.client();
    let call = with_file(&mut client, "two.hex", &image, json!({}));
    assert_eq!(client.ok("flash_firmware", call.clone())["verified"], true);
    assert_eq!([0x8000, 0x1_0000].map(|at| memory(&daemon, at, 4)), ["6f6e65ff", "74776fff"]);
    client.ok("reset_target", json!({}));
    std::fs::write(daemon.bench.path("broken"), "").unwrap();
    client.fails("flash_firmware", call, "command_failed");

    let daemon = rig(LINKS[0], &sequence("00000000"));
    let mut client = daemon.client();
    let call = with_file(&mut client, "two.hex", &image, json!({}));
    let failure = client.fails("flash_firmware", call, "flash_failed");
    assert!(text(&failure["summary"]).contains("the routine's status is not 0"), "{failure}");
}
