//! HardCI's `.hardci/config.yaml` as a rig file.

mod config;
mod debugger;
mod devices;
mod paths;
mod policy;

use std::collections::BTreeMap;
use std::fmt::Display;
use std::ops::RangeInclusive;
use std::path::Path;
use std::time::Duration;

use rigd_base::values::Span;
use rigd_base::{Failure, limits};
use rigd_frames::Name;
use rigd_project::shell::shell_word;
use serde_saphyr::Spanned;

use self::config::{BusAdapter, Config};
use self::paths::Paths;
use super::draft::Draft;
use super::mistakes;

/// `text` is that of the file `source`, and `rig` is where the result will go.
pub fn convert(
    text: &str,
    source: &Path,
    rig: Option<&Path>,
    unbounded: bool,
) -> Result<Draft, Failure> {
    let parsed = mistakes::parse_yaml::<Option<Config>>(text, source)?;
    let is_empty = parsed.is_none();
    let config = parsed.unwrap_or_default();
    let refuse = |(line, problem): Mistake| mistakes::mistake(source, line, &problem);
    check_required(&config).map_err(refuse)?;
    let target = name_for_target(&config).map_err(refuse)?;
    let paths = Paths::of(source, rig)?;

    let mut draft = Draft::default();
    introduce(&mut draft, &config, &paths, source, rig);
    if is_empty {
        let what = "it is empty, so HardCI's defaults apply, which allow flashing";
        draft.note(source.display(), what);
    }
    let name = config.target.name.chars().filter(|letter| !letter.is_control()).take(64);
    draft.set("name", name.collect::<String>());
    let by_probe_rs = debugger::target(&mut draft, &paths, &config, &target);
    for (name, port) in &config.com_ports {
        devices::port(&mut draft, &paths, name, &port.value, config.permissions.write_ports());
    }
    for (name, bus) in &config.can_buses {
        devices::bus(&mut draft, &paths, &config, name, config.permissions.write_bus(&bus.value));
    }
    for (name, adapter) in &config.adapters {
        devices::adapter(&mut draft, &paths, name, &adapter.value, unbounded);
    }
    policy::permissions(&mut draft, &config, &target, by_probe_rs);
    policy::artifacts(&mut draft, &config);
    Ok(draft)
}

fn introduce(draft: &mut Draft, config: &Config, paths: &Paths, source: &Path, rig: Option<&Path>) {
    let path = shell_word(rig.unwrap_or(Path::new("rig.toml")));
    let is_here = std::env::current_dir().is_ok_and(|here| here == paths.folder);
    let absolute = rig.filter(|_| !is_here).and_then(|rig| std::path::absolute(rig).ok());
    let from_project = absolute.map_or(path.clone(), shell_word);
    let mut serve = format!("hilctl --rig {from_project} mcp --dialect hardci");
    let roots = &config.artifacts.allowed_roots;
    for root in roots.iter().filter(|_| config.validation.require_allowed_root) {
        serve += &format!(" --root={}", shell_word(root));
    }
    if let Some(address) = &config.debugger.flash_address {
        serve += &format!(" --flash-address {}", address.0);
    }
    draft.comment(format_args!(
        "Imported from {}. In the project's folder, this serves HardCI's tools:",
        source.display()
    ));
    draft.command(&serve);
    if rig.is_none() {
        draft.comment("Its paths hold if it is saved in that folder. For another, import with -o.");
    }
    if !paths.is_certain {
        let what =
            format!("it is not in a .hardci folder, so paths start at {}", paths.folder.display());
        draft.note(source.display(), what);
    }
    if roots.is_empty() && config.validation.require_allowed_root {
        let what = "to allow no folder, put `allowed_roots = []` in .hilctl.toml";
        draft.note("artifacts.allowed_roots", what);
    }
    if config.debugger.flash_address.is_some() {
        let what = "a rig file has none; `hilctl mcp` takes it as `--flash-address`";
        draft.note("debugger.flash_address", what);
    }
    draft.next = vec![format!("hilctl --rig {path} status")];
    draft.next.extend((!is_here).then(|| format!("cd {}", shell_word(&paths.folder))));
    draft.next.push(serve);
}

/// A line, and what is wrong there.
type Mistake = (u64, String);

/// The field, name, line and value of each entry of a section.
fn entries<'a, T>(
    section: &'static str,
    table: &'a BTreeMap<Name, Spanned<T>>,
) -> impl Iterator<Item = (String, &'a Name, u64, &'a T)> {
    let entry = move |(name, entry): (&'a Name, &'a Spanned<T>)| {
        (format!("{section}.{name}"), name, entry.referenced.line(), &entry.value)
    };
    table.iter().map(entry)
}

fn check_required(config: &Config) -> Result<(), Mistake> {
    let require = |field: &str, line, key, value: &str| match value {
        "" => Err((line, format!("{field} needs `{key}`"))),
        _ => Ok(()),
    };
    for (field, _, line, port) in entries("com_ports", &config.com_ports) {
        require(&field, line, "device", &port.device)?;
    }
    for (field, _, line, bus) in entries("can_buses", &config.can_buses) {
        require(&field, line, "channel", &bus.channel)?;
        if bus.adapter == BusAdapter::Process {
            require(&field, line, "executable", bus.executable.as_deref().unwrap_or_default())?;
        }
    }
    entries("adapters", &config.adapters).try_for_each(|(field, _, line, adapter)| {
        require(&field, line, "executable", &adapter.executable)
    })
}

/// A name that nothing else has, once those have been found fit for a rig. None is changed for the
/// user, whose tests and prompts hold them.
fn name_for_target(config: &Config) -> Result<Name, Mistake> {
    let ports = entries("com_ports", &config.com_ports)
        .map(|(field, name, line, _)| (field, name.to_string(), line));
    let buses = entries("can_buses", &config.can_buses)
        .map(|(field, name, line, _)| (field, name.to_string(), line));
    let adapters =
        entries("adapters", &config.adapters).flat_map(|(field, name, line, adapter)| {
            let whole = (field.clone(), name.to_string(), line);
            let channel =
                move |part| (format!("channel {part} of {field}"), format!("{name}.{part}"), line);
            [whole].into_iter().chain(adapter.channels.iter().map(channel))
        });
    let mut taken = BTreeMap::new();
    for (field, name, line) in ports.chain(buses).chain(adapters) {
        let problem = match (name.parse::<Name>(), taken.insert(name.clone(), field.clone())) {
            (Err(_), _) => format!("would be {name}, which is over {} characters", Name::MAX_LEN),
            (Ok(name), _) if name.is_rig() => {
                "has the name that stands for the whole rig".to_owned()
            }
            (_, Some(other)) if other != field => {
                format!("has the name of {other}, and a rig has each name once")
            }
            _ => continue,
        };
        return Err((line, format!("{field} {problem}; rename it, also where it is used")));
    }
    let mut names = ["mcu".to_owned()].into_iter().chain((2..).map(|count| format!("mcu{count}")));
    let free = names.find(|name| !taken.contains_key(name)).and_then(|name| name.parse().ok());
    Ok(free.expect("there is no end of them"))
}

fn clamped<T: Ord + Copy + Display>(
    draft: &mut Draft,
    field: impl Display,
    theirs: T,
    range: RangeInclusive<T>,
) -> T {
    let ours = theirs.clamp(*range.start(), *range.end());
    if ours != theirs {
        draft.note(field, format_args!("the nearest that rigd takes is {ours}"));
    }
    ours
}

fn timeout(draft: &mut Draft, field: impl Display, seconds: f64) {
    let theirs = Span(Duration::from_millis((seconds * 1000.0) as u64));
    let ours = clamped(draft, field, theirs, Span(Duration::from_millis(10))..=Span(limits::WAIT));
    draft.set("timeout", ours.to_string());
}

/// Says so if the config has a setting for which rigd has no use.
fn ignored<T>(draft: &mut Draft, field: impl Display, setting: &Option<T>, why: &str) {
    if setting.is_some() {
        draft.note(field, format_args!("not used: {why}"));
    }
}
