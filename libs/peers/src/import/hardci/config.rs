//! `.hardci/config.yaml`, with HardCI's defaults.

use std::collections::BTreeMap;

use rigd_base::values::Address;
use rigd_frames::Name;
use serde::Deserialize;
use serde_saphyr::Spanned;

/// A struct whose every key has a default.
macro_rules! section {
    ($name:ident { $($key:ident: $type:ty = $default:expr,)* }) => {
        #[derive(Debug, PartialEq, Deserialize)]
        #[serde(deny_unknown_fields, default)]
        pub struct $name {
            $(pub $key: $type,)*
        }

        impl Default for $name {
            fn default() -> Self {
                Self { $($key: $default,)* }
            }
        }
    };
}

#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Config {
    pub target: Target,
    pub debugger: Debugger,
    pub debug: Debugging,
    pub artifacts: Artifacts,
    pub com_ports: BTreeMap<Name, Spanned<Port>>,
    pub can_buses: BTreeMap<Name, Spanned<Bus>>,
    pub adapters: BTreeMap<Name, Spanned<Adapter>>,
    pub validation: Validation,
    pub permissions: Permissions,
    pub reports: Folder,
    pub logs: Folder,
}

section!(Target {
    name: String = "unknown-target".into(),
    controller: String = "unknown-controller".into(),
});

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Backend {
    Openocd,
    Stlink,
    Pyocd,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum Interface {
    Swd,
    Jtag,
}

section!(Debugger {
    r#type: Backend = Backend::Openocd,
    executable: Option<String> = None,
    probe_id: Option<Word> = None,
    target_type: Option<Word> = None,
    interface: Interface = Interface::Swd,
    interface_cfg: String = "interface/stlink.cfg".into(),
    target_cfg: String = "target/stm32f4x.cfg".into(),
    flash_address: Option<FlashAddress> = None,
    timeout_s: f64 = 60.0,
});

section!(Debugging {
    gdb_executable: Option<String> = None,
    allowed_symbols: Vec<Symbol> = Vec::new(),
    max_dump_size_bytes: u64 = 1 << 20,
});

pub const EXTENSIONS: [&str; 3] = [".elf", ".hex", ".bin"];

section!(Artifacts {
    allowed_roots: Vec<String> = vec!["build".into()],
    upload_directory: Option<String> = None,
    allowed_extensions: Vec<String> = EXTENSIONS.map(String::from).into(),
    max_upload_size_mb: u64 = 64,
    allow_upload: bool = true,
});

section!(Port {
    device: String = String::new(),
    baudrate: u32 = 115_200,
    timeout_s: Option<f64> = None,
    write_timeout_s: Option<f64> = None,
    encoding: String = "utf-8".into(),
    max_buffer_bytes: Option<u64> = None,
    max_write_bytes: usize = 4096,
});

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum BusAdapter {
    Peak,
    Socketcan,
    Process,
}

pub const USUAL_BITRATE: u32 = 500_000;

section!(Bus {
    channel: String = String::new(),
    adapter: BusAdapter = BusAdapter::Peak,
    bitrate: Option<u32> = None,
    fd: bool = false,
    data_bitrate: Option<u32> = None,
    pcanbasic_dll: Option<String> = None,
    executable: Option<String> = None,
    args: Vec<String> = Vec::new(),
    timeout_s: f64 = 10.0,
    poll_interval_ms: Option<u32> = None,
    receive_own_messages: bool = false,
    listen_only: bool = false,
    max_buffer_frames: Option<u64> = None,
    max_frame_data_bytes: Option<u8> = None,
});

section!(Adapter {
    executable: String = String::new(),
    args: Vec<String> = Vec::new(),
    timeout_s: f64 = 10.0,
    channels: Vec<Name> = Vec::new(),
    faults: Vec<Name> = Vec::new(),
});

section!(Validation {
    require_existing_file: bool = true,
    require_allowed_root: bool = true,
    require_allowed_extension: bool = true,
    compute_sha256: bool = true,
    inspect_known_formats: bool = true,
});

// Only HardCI's earlier revisions have `allow_reset`. Later ones always allow it.
section!(Permissions {
    allow_probe: bool = true,
    allow_flash: bool = true,
    allow_reset: bool = true,
    allow_com_read: bool = true,
    allow_com_write: bool = true,
    allow_can_read: bool = true,
    allow_can_write: bool = true,
    allow_adapter_read: bool = true,
    allow_adapter_write: bool = true,
    allow_raw_debugger_commands: bool = false,
    allow_mass_erase: bool = false,
});

section!(Folder {
    directory: Option<String> = None,
});

/// This word ends up in a flasher's script, so it holds nothing that could end a command.
#[derive(Debug, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub struct Word(pub String);

impl TryFrom<String> for Word {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        if made_of(&text, b"_.:-") {
            Ok(Self(text))
        } else {
            Err(format!("{text:?} is not made of letters, digits, '_', '.', ':' and '-'"))
        }
    }
}

/// A `*` matches nothing in HardCI, and would match anything in a rig file.
#[derive(Debug, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub struct Symbol(pub String);

impl TryFrom<String> for Symbol {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        if text.split("::").all(|part| made_of(part, b"_")) {
            Ok(Self(text))
        } else {
            Err(format!("{text:?} is not the name of a symbol"))
        }
    }
}

#[derive(Debug, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub struct FlashAddress(pub Address);

impl TryFrom<String> for FlashAddress {
    type Error = <Address as std::str::FromStr>::Err;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse().map(Self)
    }
}

fn made_of(text: &str, marks: &[u8]) -> bool {
    !text.is_empty()
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || marks.contains(&byte))
}
