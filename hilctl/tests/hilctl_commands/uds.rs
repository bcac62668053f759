use rigd_testkit::{Bench, Daemon, hilctl, run, wait_until};

use crate::{Words, assert_fails, json};

#[test]
fn what_is_read_is_printed_bare_and_a_refusal_is_named() {
    let daemon = Daemon::demo();
    let uds = |line: &str| run(daemon.hilctl().words("uds brake").words(line));
    assert_eq!(uds("3E 00").success(), "7e00\n");
    assert_eq!(uds("--read F190").success(), "RIGDDEMO000000001\n");
    assert_fails(&uds("--read 0x1234"), 1, "requestOutOfRange (0x31)");
    assert!(uds("--session extended").success().contains("keeps it alive"));
    uds("--write 0100 --value 01 F4").success();
    assert_eq!(json(&uds("--read 0100 --json").success())["value"], "01f4");

    run(daemon.hilctl().words("channel ecu.voltage 8")).success();
    wait_until("a trouble code", || uds("--dtcs").stdout.starts_with("P0562     2f  testFailed, "));
    uds("--dtcs --expect-dtcs P0562 --expect-no-dtcs U0401,P0123").success();
    assert_fails(&uds("--dtcs --expect-no-dtcs"), 1, "no trouble codes, but it has P0562");
    assert_eq!(uds("--read F195 --expect-text 1.0.0 --expect-data 62f1*").success(), "1.0.0\n");
    assert_fails(&uds("--read F195 --expect-text 1.0"), 1, r#"but it answered "1.0.0""#);
    uds("--read 1234 --expect-nrc 31").success();
    assert_eq!(uds("--reset").success(), "brake accepted a hard reset\n");
    assert_fails(&uds("--dtcs --reset"), 2, "cannot be used with");
    assert_fails(&run(daemon.hilctl().words("uds brak 3e00")), 2, "did you mean `brake`?");
}

#[test]
fn mistakes_in_an_ecus_address_are_found_with_their_keys() {
    let address = "request_id = 0x7E0, response_id = 0x7E8";
    for (table, message) in [
        (format!("uds.a = {{ {address}, bus = 'can1' }}"), "uds.a.bus: the rig has no bus can1"),
        (format!("uds.a = {{ {address}, st_min = 5 }}"), "give the unit"),
        (format!("uds.a = {{ {address}, padding = 256 }}"), "padding is a byte"),
        (format!("uds.a = {{ {address}, dids.F190.text = 'x' }}"), "only a virtual ECU"),
        (format!("uds.a = {{ {address} }}\nuds.b = {{ {address} }}"), "ECU a uses this id"),
        (format!("ecu.a.uds = {{ {address}, dids.F190 = {{}} }}"), "ecu.a.uds.dids: give F190"),
        (
            format!("ecu.a.uds = {{ {address} }}\nuds.a = {{ {address}, fd = true }}"),
            "remove [uds.a]",
        ),
        ("uds.a = { request_id = 0x7E0 }".into(), "uds.a.response_id: an ECU needs"),
        ("uds.a.doip.address = 1".into(), "give the ECU's IP address"),
        (
            format!("uds.a = {{ {address}, doip = {{ address = 1, host = '127.0.0.1' }} }}"),
            "for an ECU on CAN",
        ),
        ("target.t = { driver = 'uds', flash = ['0x0..0x10'] }".into(), "target.t.ecu: name the"),
        (
            format!(
                "uds.a = {{ {address} }}\ntarget.t = {{ driver = 'uds', flash = ['0x0..0x10'], sequence = [{{ unlock = 1 }}] }}"
            ),
            "step 1: the ECU has no `key_program`",
        ),
        ("uds.a = { request_id = 0x800, response_id = 1, extended = false }".into(), "11 bits"),
    ] {
        let bench = Bench::new("");
        std::fs::write(bench.path("uds.toml"), format!("can.can0.driver = 'virtual'\n{table}"))
            .unwrap();
        assert_fails(&run(hilctl().arg("check").arg(bench.path("uds.toml"))), 2, message);
    }
}
