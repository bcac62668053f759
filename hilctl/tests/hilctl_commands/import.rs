use std::fs;
use std::path::Path;
use std::process::Command;

use rigd_rigfile::{Permission, RigFile, TargetDriver};
use rigd_testkit::{Bench, Finished, hilctl, items, run, text};
use serde_json::Value;

use crate::{Words, assert_fails, json};

const HARDWARE: &str = "
target: {name: door-node, controller: stm32f446re}
com_ports:
  console: {device: /dev/ttyUSB9, baudrate: 921600}
can_buses:
  body: {adapter: socketcan, channel: can7}
  spy: {adapter: socketcan, channel: can8, listen_only: true}
  pcan: {channel: PCAN_USBBUS1}
adapters:
  latch: {executable: latch, channels: [x, y], faults: [jammed]}
";

/// A folder with `.hardci/config.yaml`.
pub struct Project(pub Bench);

impl Project {
    pub fn new(config: impl AsRef<[u8]>) -> Self {
        let project = Self(Bench::without_rig());
        project.write(".hardci/config.yaml", config);
        project
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        let path = self.0.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }

    pub fn hilctl(&self, line: &str) -> Command {
        let mut command = hilctl();
        command.current_dir(self.0.folder()).words(line);
        command
    }

    pub fn import(&self, options: &str) -> Finished {
        run(self.hilctl("import .hardci/config.yaml").words(options))
    }
}

fn imported(config: &str) -> (RigFile, Value) {
    let result = json(&Project::new(config).import("--json").success());
    (RigFile::parse(text(&result["text"]), Path::new("rig.toml")).unwrap(), result)
}

/// Each permission with each name that it is granted on.
fn grants(rig: &RigFile) -> Vec<String> {
    use Permission::*;
    let all = [
        CanWrite,
        UartWrite,
        ChannelWrite,
        FaultInject,
        Reset,
        Flash,
        MassErase,
        Debug,
        LeaseBreak,
    ];
    let granted = |permission: Permission| {
        let names =
            rig.names_of(permission.covers()).filter(move |name| rig.allows(permission, name));
        names.map(move |name| format!("{permission} {name}"))
    };
    all.into_iter().flat_map(granted).collect()
}

fn fields(remarks: &Value) -> Vec<&str> {
    items(remarks).iter().map(|remark| text(remark).split(':').next().unwrap()).collect()
}

#[test]
fn a_config_with_nothing_in_it_has_the_defaults() {
    for config in ["", "{}", "# nothing\n"] {
        let (rig, _) = imported(config);
        assert_eq!(rig.name, "unknown-target");
        assert_eq!(grants(&rig), ["reset mcu", "flash mcu"]);
        let flasher = rig.target["mcu"].commands.flash.as_ref().unwrap().to_string();
        assert!(flasher.starts_with("openocd -f interface/stlink.cfg -f target/stm32f4x.cfg"));
    }
}

#[test]
fn each_switch_takes_its_grants_away_and_none_adds_one() {
    let usual = grants(&imported(HARDWARE).0);
    let adapter = ["channel_write latch.x", "channel_write latch.y", "fault_inject latch"];
    let target = ["reset mcu", "flash mcu", "debug mcu"];
    assert_eq!(usual, [&["can_write body", "uart_write console"][..], &adapter, &target].concat());
    for (switch, gone) in [
        ("allow_can_write: false", &["can_write body"][..]),
        ("allow_com_write: false", &["uart_write console"]),
        ("allow_com_read: false", &["uart_write console"]),
        ("allow_adapter_write: false", &adapter),
        ("allow_flash: false", &["flash mcu"]),
        ("allow_reset: false", &["reset mcu"]),
        ("allow_probe: false", &["debug mcu"]),
        ("allow_mass_erase: true", &["flash mcu"]),
        ("allow_raw_debugger_commands: true", &["flash mcu", "debug mcu"]),
    ] {
        let left: Vec<_> =
            usual.iter().filter(|grant| !gone.contains(&grant.as_str())).cloned().collect();
        assert_eq!(
            grants(&imported(&format!("{HARDWARE}permissions: {{{switch}}}")).0),
            left,
            "{switch}"
        );
    }
}

#[test]
fn every_lost_restriction_is_told_on_stderr_and_in_the_file() {
    let project = Project::new(format!(
        "{}artifacts: {{allow_upload: false, allowed_extensions: [.elf]}}\n\
         permissions: {{allow_can_read: false, allow_adapter_read: false, allow_probe: false}}",
        HARDWARE.replace("channel: can7", "channel: can7, max_frame_data_bytes: 2")
    ));
    let finished = project.import("--json -o rig.toml");
    let (result, file) =
        (json(&finished.stdout), fs::read_to_string(project.0.path("rig.toml")).unwrap());
    let lost = [
        "com_ports.console.max_write_bytes",
        "can_buses.body.max_frame_data_bytes",
        "permissions.allow_can_read",
        "permissions.allow_adapter_read",
        "permissions.allow_probe",
        "artifacts.allowed_roots",
        "artifacts.allow_upload",
        "artifacts.allowed_extensions",
    ];
    assert_eq!(fields(&result["lost_restrictions"]), lost);
    for field in lost {
        assert!(finished.stderr.contains(&format!("restriction lost: {field}:")), "{finished:?}");
        assert!(file.contains(&format!("# RESTRICTION LOST: {field}:")), "{file}");
    }
    for field in ["can_buses.pcan.channel", "adapters.latch.channels", "adapters.latch.executable"]
    {
        assert!(fields(&result["notes"]).contains(&field), "{result}");
    }
    assert!(!file.contains("unbounded = true"), "{file}");
    assert!(file.contains("[adapter.latch.channels.x]\n# min = 0\n# max = 100"), "{file}");
    run(&mut project.hilctl("check rig.toml")).success();
}

#[test]
fn settings_are_carried_over() {
    let (rig, result) = imported(&format!(
        "{HARDWARE}debugger: {{probe_id: 0669FF, flash_address: '0x08008000', timeout_s: 2.5}}\n\
         debug: {{allowed_symbols: [counter, 'app::state'], max_dump_size_bytes: 64}}\n\
         artifacts: {{allowed_roots: [out, my build], max_upload_size_mb: 2}}"
    ));
    let mcu = &rig.target["mcu"];
    assert_eq!((mcu.driver, mcu.chip.as_deref()), (TargetDriver::ProbeRs, Some("STM32F446RE")));
    assert_eq!((mcu.probe.as_deref(), mcu.timeout().0.as_millis()), (Some("0669FF"), 2500));
    assert_eq!(mcu.allowed_symbols.as_deref().unwrap(), ["counter", "app::state"]);
    assert_eq!((mcu.max_symbol_size().0, rig.artifacts.max_size.0), (64, 2 << 20));
    assert_eq!((rig.uart["console"].baud, rig.can["spy"].listen_only), (921_600, Some(true)));
    // Neither a default nor a guess may set a live bus up.
    assert_eq!((rig.can["body"].bitrate, rig.can["pcan"].bitrate), (None, None));
    assert_eq!(rig.adapter["latch"].command.name, "./latch");
    let serve = text(&result["next"][1]);
    assert!(serve.ends_with("--root=out --root='my build' --flash-address 0x08008000"), "{serve}");
    assert_eq!(imported(HARDWARE).0.target["mcu"].allowed_symbols, None);
}

#[test]
fn a_flasher_stays_where_probe_rs_cannot_stand_in() {
    for (config, flasher) in [
        (
            "debugger: {type: pyocd, target_type: acme9, probe_id: A1}",
            "pyocd load --erase sector --no-reset {hex} --uid A1 --target acme9",
        ),
        (
            "debugger: {type: stlink, interface: JTAG, probe_id: A1}",
            "STM32_Programmer_CLI -q -c port=JTAG sn=A1 -w {hex} -v",
        ),
        (
            "target: {controller: stm32f446re}\ndebugger: {target_cfg: own.cfg}",
            "openocd -f interface/stlink.cfg -f own.cfg",
        ),
    ] {
        let line = imported(config).0.target["mcu"].commands.flash.as_ref().unwrap().to_string();
        assert!(line.starts_with(flasher), "{line}");
    }
}

#[test]
fn a_mistake_is_refused_with_its_line_and_nothing_is_written() {
    let long = "a".repeat(33);
    let bomb = format!("adapters:\n  a: {{args: [&x y{}]}}", ", *x".repeat(2000));
    for (config, message) in [
        (
            "\npermissions:\n  allow_flsh: false",
            "line 3: unknown key `allow_flsh`; did you mean `allow_flash`?",
        ),
        ("permissions:\n  allow_flash: no", "line 2: expected true or false"),
        ("permissions:\n  allow_flash:\n", "line 2: "),
        ("permissions:\n  allow_flash: false\n  allow_flash: true", "line 3: "),
        ("com_ports:\n  a: {device: /x, baudrate: fast}", "line 2: expected a whole number"),
        ("com_ports:\n  a: {baudrate: 9600}", "line 2: com_ports.a needs `device`"),
        (
            "can_buses:\n  a: {adapter: process, channel: x}",
            "line 2: can_buses.a needs `executable`",
        ),
        ("can_buses:\n  a: {adapter: peek, channel: x}", "did you mean `peak`?"),
        ("can_buses:\n  a: {channel: can0, bitrate: 7}", "can.a.bitrate: 7 is not from"),
        ("com_ports:\n  rig: {device: /x}", "line 2: com_ports.rig has the name that stands for"),
        (
            "com_ports: {a: {device: /x}}\ncan_buses: {a: {channel: can0}}",
            "line 2: can_buses.a has the name of com_ports.a",
        ),
        (&format!("com_ports:\n  {long}: {{device: /x}}"), "use 1 to 32 letters"),
        (
            &format!("adapters:\n  abc: {{executable: x, channels: [{}]}}", &long[3..]),
            "is over 32 characters",
        ),
        ("debugger:\n  probe_id: '1; shutdown'", "is not made of letters"),
        ("debug:\n  allowed_symbols: ['*']", "is not the name of a symbol"),
        ("{}\n---\npermissions: {allow_flash: false}", "line "),
        (&bomb, "line 2: "),
        (&"#".repeat(2 << 20), "it is larger than 1"),
    ] {
        let project = Project::new(config);
        assert_fails(&project.import("-o rig.toml"), 2, message);
        assert!(!project.0.path("rig.toml").exists());
    }
}

#[test]
fn text_stays_text_and_windows_files_read_the_same() {
    let config = "target: {name: \"a\\\"\\n[permissions]\"}\n\
                  adapters: {a.b: {executable: \"x\\nlease_break = true\", args: [\"\\e[2J\\x7f\"]}}\n";
    let (rig, _) = imported(config);
    assert_eq!(rig.adapter["a.b"].command.arguments, ["\x1b[2J\x7f"]);
    assert_eq!(grants(&rig), ["fault_inject a.b", "reset mcu", "flash mcu"]);
    assert_eq!(imported(&format!("\u{feff}{}", config.replace('\n', "\r\n"))).0, rig);
}

#[test]
fn no_file_is_replaced_unasked() {
    let project = Project::new("{}");
    project.write("rig.toml", "mine");
    assert_fails(&project.import("-o rig.toml"), 2, "exists already");
    assert_eq!(fs::read_to_string(project.0.path("rig.toml")).unwrap(), "mine");
    assert_fails(&project.import("-o .hardci/config.yaml --force"), 2, "is the file to import");
    project.import("-o rig.toml --force").success();
    run(&mut project.hilctl("check rig.toml")).success();
}
