use std::path::Path;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rigd_rigfile::{Permission, RigFile, RigFileError};

const BENCH: &str = r#"name = "door-bench"

[can.body]
interface = "can0"
bitrate = 500_000

[can.chassis]

[uart.console]
device = "ttyS0"

[permissions]
can_write = ["body"]
"#;

fn load(bytes: &[u8]) -> Result<RigFile, RigFileError> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("rig.toml");
    std::fs::write(&path, bytes).unwrap();
    let mut rig = RigFile::load(&path)?;
    for device in rig.uart.values_mut().filter_map(|port| port.device.as_mut()) {
        *device = device.strip_prefix(folder.path()).unwrap().to_owned();
    }
    Ok(rig)
}

fn parse(text: &str) -> Result<RigFile, RigFileError> {
    RigFile::parse(text, Path::new("rig.toml"))
}

#[test]
fn only_what_is_granted_is_allowed() {
    let permissions = parse(BENCH).unwrap().permissions;
    let allow = |permission, name: &str| permissions.allow(permission, &name.parse().unwrap());
    assert!(allow(Permission::CanWrite, "body"));
    assert!(!allow(Permission::CanWrite, "chassis"));
    assert!(!allow(Permission::UartWrite, "console"));
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    let clean = load(BENCH.as_bytes()).unwrap();
    let utf16: Vec<u8> =
        format!("\u{feff}{BENCH}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for saved in [
        BENCH.replace('\n', "\r\n").into_bytes(),
        format!("\u{feff}{BENCH}").into_bytes(),
        BENCH.replace(" = ", "\t=\t").replace('\n', " \n\n").into_bytes(),
        [b"# 25 \xb0C\n", BENCH.as_bytes()].concat(),
        utf16,
    ] {
        assert_eq!(load(&saved).unwrap(), clean);
    }
}

#[test]
fn a_mistake_names_its_line_and_the_way_out() {
    for (right, wrong, expected) in [
        ("bitrate", "bitrat", "line 5: unknown key `bitrat`; did you mean `bitrate`?"),
        (
            "[permissions]",
            "[permission]",
            "line 12: unknown key `permission`; did you mean `permissions`?",
        ),
        ("can_write", "can_wirte", "line 13: unknown name `can_wirte`; did you mean `can_write`?"),
        (
            "[\"body\"]",
            "[\"bodi\"]",
            "line 13: permissions.can_write: the rig has no bus bodi; did you mean `body`?",
        ),
        (
            "[\"body\"]",
            "\"yes\"",
            "line 13: invalid type: string \"yes\", expected true, false, or a list",
        ),
        ("500_000", "500", "line 5: can.body.bitrate: 500 is not from 5000 to 1000000 bit/s"),
        (
            "500_000",
            "500_000\nsample_point = 87.5",
            "line 6: can.body.sample_point: 87.5 is not from 0.5",
        ),
        (
            "500_000",
            "500_000\ndbc = [\"gone.dbc\"]",
            "line 6: can.body.dbc: there is no file gone.dbc",
        ),
        ("[can.chassis]", "[can.can0]", "line 7: can.can0.interface: bus body uses can0 already"),
        (
            "[can.chassis]",
            "[can.chassis]\ndriver = \"virtaul\"",
            "line 8: unknown name `virtaul`; did you mean `virtual`?",
        ),
        ("device = \"ttyS0\"", "", "line 9: uart.console.device: a serial port needs one"),
        ("[uart.console]", "[uart.body]", "line 9: uart.body: a bus has this name too"),
        ("[uart.console]", "[uart.\"my port\"]", "line 9: \"my port\" is not a valid name"),
        ("\"can0\"", "can0", "line 4: "),
    ] {
        let message = parse(&BENCH.replace(right, wrong)).unwrap_err().to_string();
        assert!(message.starts_with(&format!("rig.toml: {expected}")), "{message}");
    }
}

#[test]
fn an_endless_file_is_refused() {
    assert!(matches!(RigFile::load(Path::new("/dev/zero")), Err(RigFileError::TooLarge(_))));
}

#[test]
fn deep_nesting_is_refused() {
    assert!(parse(&format!("name = {}", "[".repeat(100_000))).is_err());
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(2), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_mangled_file_loads_or_names_one_of_its_lines(edits in prop::collection::vec(any::<(prop::sample::Index, u8)>(), 1..5)) {
        let mut bytes = BENCH.as_bytes().to_vec();
        for (at, byte) in edits {
            *at.get_mut(&mut bytes) = byte;
        }
        let text = String::from_utf8_lossy(&bytes);
        if let Err(RigFileError::Mistakes { mistakes, .. }) = parse(&text) {
            prop_assert!(mistakes.iter().all(|mistake| mistake.line <= text.lines().count() + 1));
            prop_assert!(mistakes.iter().all(|mistake| !mistake.message.contains(['\n', '\x1b'])));
        }
    }
}

#[test]
fn characters_that_only_look_right_are_named() {
    for (text, cause) in [("name =\u{a0}'a'", "no-break space"), ("name = “a”", "curly quotes")]
    {
        let message = parse(text).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn a_mistake_in_a_target_or_its_ports_is_named() {
    let flasher = "[target.a]\ndriver = 'command'\nchip = 'x'\n";
    for (text, expected) in [
        ("[target.a]", "name the chip"),
        ("target.a.chip = 'x'\ntarget.b.chip = 'x'", "serial number of its own"),
        ("target.a = { driver = 'virtual', probe = '1' }", "no use for it"),
        (
            "target.a = { chip = 'x', protected = ['0x10-0x20'] }",
            "such as \"0x08000000..0x08004000\"",
        ),
        ("target.a = { chip = 'x', protected = ['0x20..0x10'] }", "is not a range"),
        ("target.a = { chip = 'x', console = 'tty' }", "no port tty"),
        ("uart.a.driver = 'rtt'", "name the target"),
        ("target.mcu.chip = 'x'\nuart.a = { driver = 'rtt', target = 'mc' }", "did you mean `mcu`"),
        (
            "target.a.chip = 'x'\nuart.b = { driver = 'virtual', target = 'a' }",
            "only a virtual target",
        ),
        (flasher, "name the flasher"),
        (&format!("{flasher}commands.flash = ['a', 'program {{hex}}']"), "read RIGD_HEX"),
        (&format!("{flasher}flash = ['0..1']\ncommands.flash = ['a']"), "give one of the two"),
    ] {
        let message = parse(text).unwrap_err().to_string();
        assert!(message.contains(expected), "{text}\n{message}");
    }
}

#[test]
fn the_rig_files_in_the_manual_of_flashing_load() {
    let page = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs/guides/flash.md");
    let page = std::fs::read_to_string(page).unwrap();
    let examples = page.split("```toml").skip(1).map(|rest| rest.split_once("```").unwrap().0);
    let mut examples = Vec::from_iter(examples.map(str::to_owned));
    // The last is only a key, of the target in the one before it.
    let sequence = examples.pop().unwrap();
    let target =
        examples.last().unwrap().replace("[target.app]", &format!("[target.app]{sequence}"));
    examples.push(target);
    assert_eq!(examples.iter().map(|text| parse(text).unwrap().target.len()).sum::<usize>(), 6);
}

#[test]
fn what_a_request_needs_follows_from_its_bytes() {
    use Permission::{UdsProgram, UdsReset, UdsWrite};
    for (requests, needed) in [
        ("22f190 1902ff 3e80 1001 1083 0902", &[][..]),
        ("2e010100 14ffffff 2701 31010203 2f010103 280303 8502 04", &[UdsWrite]),
        ("1101 1181", &[UdsReset]),
        ("1002 1082 3101ff00 3181ff01 3400 3601 37 3d11", &[UdsProgram]),
        ("ba01 1060 10 8400 8605 7f", &[UdsProgram, UdsWrite, UdsReset]),
    ] {
        for request in requests.split(' ') {
            let rigd_base::values::Hex(bytes) = request.parse().unwrap();
            assert_eq!(rigd_rigfile::uds_permissions(&bytes), needed, "{request}");
        }
    }
}
