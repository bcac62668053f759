//! What HardCI's config allows, as a rig file's permissions and limits.

use rigd_base::limits;
use rigd_base::values::Size;
use rigd_frames::Name;

use super::config::{Backend, Bus, Config, EXTENSIONS, Permissions, Validation};
use super::devices::is_pcan_handle;
use super::{clamped, ignored};
use crate::import::draft::Draft;

impl Permissions {
    /// HardCI writes only in a session, which it opens only for reading.
    pub const fn write_ports(&self) -> bool {
        self.allow_com_write && self.allow_com_read
    }

    pub fn write_bus(&self, bus: &Bus) -> bool {
        self.allow_can_write && !bus.listen_only && !is_pcan_handle(bus)
    }

    const fn interlocked(&self) -> bool {
        self.allow_raw_debugger_commands || self.allow_mass_erase
    }

    const fn flash(&self) -> bool {
        self.allow_flash && !self.interlocked()
    }
}

/// Each grant lists its names, so that hardware which is added later is not granted with them.
pub fn permissions(draft: &mut Draft, config: &Config, target: &Name, by_probe_rs: bool) {
    let allowed = &config.permissions;
    let only = |granted: bool, names| if granted { names } else { Vec::<&Name>::new() };
    let buses = config.can_buses.iter().filter(|(_, bus)| allowed.write_bus(&bus.value));
    let with_channels =
        config.adapters.iter().filter(|(_, adapter)| !adapter.value.channels.is_empty());
    let with_channels = with_channels.map(|(name, _)| name).collect();
    let had_debugging = allowed.allow_probe
        && !allowed.allow_raw_debugger_commands
        && config.debugger.r#type == Backend::Openocd;
    draft.table(&["permissions"]);
    for (key, names) in [
        ("uart_write", only(allowed.write_ports(), config.com_ports.keys().collect())),
        ("can_write", buses.map(|(name, _)| name).collect()),
        ("channel_write", only(allowed.allow_adapter_write, with_channels)),
        ("fault_inject", only(allowed.allow_adapter_write, config.adapters.keys().collect())),
        ("reset", only(allowed.allow_reset, vec![target])),
        ("flash", only(allowed.flash(), vec![target])),
        ("debug", only(had_debugging && by_probe_rs, vec![target])),
    ] {
        if names.is_empty() { draft.set(key, false) } else { draft.set(key, names) }
    }
    if by_probe_rs && config.debugger.r#type != Backend::Openocd {
        draft.comment(
            "HardCI debugs only through OpenOCD. rigd can debug this target if you allow it.",
        );
    }
    let has_ports = !config.com_ports.is_empty();
    if allowed.allow_raw_debugger_commands {
        let what = "HardCI has no such commands, and refuses to flash or debug while it is on, so \
                    `debug_raw`, `flash` and `debug` are all off";
        draft.note("permissions.allow_raw_debugger_commands", what);
    }
    if allowed.allow_mass_erase {
        let what = "HardCI has no tool that erases, and refuses to flash while it is on, so \
                    `mass_erase` and `flash` are both off";
        draft.note("permissions.allow_mass_erase", what);
    }
    if allowed.allow_com_write && !allowed.allow_com_read && has_ports {
        let what = "HardCI writes only to a port that it may read, so `uart_write` is off";
        draft.note("permissions.allow_com_write", what);
    }
    for (key, is_allowed, applies, what) in [
        ("allow_com_read", allowed.allow_com_read, has_ports, "read the ports"),
        ("allow_can_read", allowed.allow_can_read, !config.can_buses.is_empty(), "read the buses"),
        ("allow_adapter_read", allowed.allow_adapter_read, !config.adapters.is_empty(), "measure"),
        ("allow_probe", allowed.allow_probe, by_probe_rs, "probe the target, without halting it"),
    ] {
        if applies && !is_allowed {
            let what = format!("every client may {what}; to prevent that, remove their tables");
            draft.lose(format_args!("permissions.{key}"), what);
        }
    }
}

pub fn artifacts(draft: &mut Draft, config: &Config) {
    let Config { artifacts, validation, permissions, .. } = config;
    draft.table(&["artifacts"]);
    let size = Size(artifacts.max_upload_size_mb.saturating_mul(1 << 20));
    let range = Size(1024)..=Size(limits::ARTIFACT_BYTES);
    let size = clamped(draft, "artifacts.max_upload_size_mb", size, range);
    draft.set("max_size", format!("{}KiB", size.0 >> 10));
    if validation.require_allowed_root {
        draft.lose(
            "artifacts.allowed_roots",
            "a rig file has no roots. They hold only for an agent whose `hilctl mcp` has them as \
             `--root`, or as `allowed_roots` in .hilctl.toml",
        );
    }
    if !artifacts.allow_upload {
        let what = "a client can send firmware as base64, from anywhere";
        draft.lose("artifacts.allow_upload", what);
    }
    let is_listed = |ours: &&str| {
        artifacts.allowed_extensions.iter().any(|theirs| theirs.eq_ignore_ascii_case(ours))
    };
    let unlisted: Vec<&str> = EXTENSIONS.into_iter().filter(|ours| !is_listed(ours)).collect();
    if permissions.flash() && validation.require_allowed_extension && !unlisted.is_empty() {
        let what = format!("{} can be flashed too", unlisted.join(" and "));
        draft.lose("artifacts.allowed_extensions", what);
    }
    if artifacts.allowed_extensions.len() + unlisted.len() > EXTENSIONS.len() {
        let what = "only ELF, Intel HEX and raw binaries that end in .bin are taken";
        draft.note("artifacts.allowed_extensions", what);
    }
    if *validation != Validation::default() {
        draft.note("validation", "rigd's checks of a file cannot be turned off");
    }
    let kept = "rigd keeps uploads in its state folder";
    ignored(draft, "artifacts.upload_directory", &artifacts.upload_directory, kept);
    let latest = "hardci_get_last_report has the latest result";
    ignored(draft, "reports.directory", &config.reports.directory, latest);
    let recorded = "`hilctl capture --since 1h` reads the recording";
    ignored(draft, "logs.directory", &config.logs.directory, recorded);
}
