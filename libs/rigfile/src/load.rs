//! Reading a rig file, and saying where it is wrong.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fmt, io};

use rigd_base::file::read_text;
use rigd_base::text::{printable, shortened};
use rigd_base::{limits, suggest, work};
use rigd_diag::UdsConfig;
use rigd_signals::{DbcFile, LoadError};
use toml::Spanned;
use toml::de::{DeString, DeTable, DeValue};

use crate::check::{self, Finding};
use crate::file::RigFile;
use crate::tables::{Program, TargetDriver, UartConfig, UartDriver};

/// The name that stands for the built-in virtual rig wherever a rig file is asked for.
pub const DEMO: &str = "demo";

const DEMO_RIG: &str = include_str!("../../../rigs/demo.toml");
const DEMO_DBC: &[u8] = include_bytes!("../../../rigs/demo.dbc");

#[derive(Debug, PartialEq, Eq)]
pub struct Mistake {
    /// The line, counted from 1.
    pub line: usize,
    pub message: String,
}

#[derive(Debug, thiserror::Error)]
pub enum RigFileError {
    #[error("cannot read the rig file {}: {cause}; give the path of a rig file, or `{DEMO}`", path.display())]
    Unreadable { path: PathBuf, cause: io::Error },
    #[error("{} is larger than {} bytes, the limit for a rig file; is it the right file?", .0.display(), limits::RIG_FILE_BYTES)]
    TooLarge(PathBuf),
    #[error(fmt = list_mistakes)]
    Mistakes { path: PathBuf, mistakes: Vec<Mistake> },
}

fn list_mistakes(path: &Path, mistakes: &[Mistake], f: &mut fmt::Formatter<'_>) -> fmt::Result {
    let shown =
        |Mistake { line, message }: &_| format!("{}: line {line}: {message}", path.display());
    f.write_str(&Vec::from_iter(mistakes.iter().map(shown)).join("\n"))
}

impl RigFile {
    /// Loads and checks the file at `path`, or the demo rig if `path` is just [`DEMO`].
    pub fn load(path: &Path) -> Result<Self, RigFileError> {
        if path.as_os_str() == DEMO {
            return Self::parse_with(DEMO_RIG, path, Some(DEMO_DBC));
        }
        let text = read_text(path, limits::RIG_FILE_BYTES).map_err(|cause| match cause.kind() {
            io::ErrorKind::FileTooLarge => RigFileError::TooLarge(path.to_owned()),
            _ => RigFileError::Unreadable { path: path.to_owned(), cause },
        })?;
        Self::parse(&text, path)
    }

    /// Parses and checks `text`, and loads its DBCs. Paths in it are taken to be relative to the file at `path`.
    pub fn parse(text: &str, path: &Path) -> Result<Self, RigFileError> {
        Self::parse_with(text, path, None)
    }

    /// `built_in` stands in for the DBCs that `text` names.
    fn parse_with(text: &str, path: &Path, built_in: Option<&[u8]>) -> Result<Self, RigFileError> {
        let mistake = |offset: usize, message: &str| Mistake {
            line: 1 + text.bytes().take(offset).filter(|&byte| byte == b'\n').count(),
            message: printable(&shortened(message, 600)),
        };
        let refuse = |mistakes| RigFileError::Mistakes { path: path.to_owned(), mistakes };
        let unparsable = |error: toml::de::Error| {
            let offset = error.span().map_or(0, |span| span.start);
            let message =
                suggest::improve(error.message()) + suggest::lookalike_on_line(text, offset);
            refuse(vec![mistake(offset, &message)])
        };
        let document = DeTable::parse(text).map_err(unparsable)?;
        let mut rig: Self =
            serde::Deserialize::deserialize(toml::Deserializer::from(document.clone()))
                .map_err(unparsable)?;
        rig.resolve(path);
        rig.text.0 = text.into();
        for ((name, bus), bytes) in rig.can.iter_mut().zip(built_in) {
            let files = bus.dbc.drain(..).map(|path| DbcFile { path, bytes: bytes.into() });
            rig.catalog.load(name, files.collect()).expect("it is built in");
        }
        let findings = rig.check_and_compile();
        if findings.is_empty() {
            return Ok(rig);
        }
        let located = |finding: &Finding| {
            mistake(offset_of(document.get_ref(), &finding.keys), &finding.message)
        };
        let mut mistakes = Vec::from_iter(findings.iter().map(located));
        mistakes.sort_by_key(|mistake| mistake.line);
        Err(refuse(mistakes))
    }

    /// Each stage relies on those before it, so the first that finds anything is the last.
    fn check_and_compile(&mut self) -> Vec<Finding> {
        let mut findings = check::findings(self);
        let loading = work::within_budget("reading the DBCs", self.limits.memory, || {
            self.load_databases(&mut findings);
        });
        if let Err(failure) = loading {
            let problem = format!("{failure}; raise this, or use smaller DBCs");
            findings.push(Finding::at(&["limits", "memory"], problem));
        }
        if findings.is_empty() {
            check::triggers::check(self, &mut findings);
        }
        if findings.is_empty() {
            findings = check::protect::findings(self);
        }
        if findings.is_empty() {
            findings = check::restbus::findings(self);
        }
        if findings.is_empty() {
            (self.formulas, findings) = check::instruments::compile(self);
        }
        if findings.is_empty() {
            (self.models, findings) = check::ecus::compile(self);
        }
        if findings.is_empty() {
            (self.routings, findings) = check::gateways::compile(self);
        }
        if findings.is_empty() {
            findings = check::capacity::findings(self);
        }
        findings
    }

    fn load_databases(&mut self, findings: &mut Vec<Finding>) {
        let mut read = BTreeMap::new();
        for (name, bus) in &self.can {
            // The check reports a file that is missing.
            if bus.dbc.is_empty() || !bus.dbc.iter().all(|file| file.is_file()) {
                continue;
            }
            let files = read_once(&bus.dbc, &mut read)
                .map(|files| files.into_iter().chain(bus.j1939.then(DbcFile::j1939)).collect());
            self.catalog.set_sources(name, bus.j1939_sources.clone());
            match files.and_then(|files| self.catalog.load(name, files)) {
                Ok(mut warnings) => {
                    warnings.retain(|warning| !self.warnings.contains(warning));
                    self.warnings.extend(warnings);
                }
                Err(error) => findings.push(Finding::at(&["can", name, "dbc"], error)),
            }
            let messages = self.catalog.messages(Some(name)).map(|found| found.message);
            let names = messages
                .filter(|message| message.j1939)
                .flat_map(|message| message.sender.as_deref().into_iter().chain([&*message.name]));
            for key in bus.j1939_sources.keys().filter(|&key| !names.clone().any(|it| it == key)) {
                let guess = suggest::did_you_mean(key, names.clone());
                let problem = format!("no J1939 message or sender has this name{guess}");
                findings.push(Finding::at(&["can", name, "j1939_sources", key], problem));
            }
        }
    }

    /// Parses only the rails, lines, adapters and instruments of `text`, which stands for the file
    /// at `path`. Each device is a rig of its own, so that a mistake in one costs no other. The
    /// error is that of the devices which had to be left out.
    pub fn parse_outputs(text: &str, path: &Path) -> (Vec<Self>, Option<RigFileError>) {
        let Ok(document) = DeTable::parse(text) else {
            return (Vec::new(), Self::parse(text, path).err());
        };
        let alone = |section: &Spanned<DeString<'_>>, device: DeTable<'_>| {
            let devices = Spanned::new(document.span(), DeValue::Table(device));
            let only = DeTable::from_iter([(section.clone(), devices)]);
            let only = toml::Deserializer::from(Spanned::new(document.span(), only));
            let mut rig: Self = serde::Deserialize::deserialize(only).ok()?;
            // The file's own name would be checked as the rig's.
            "outputs".clone_into(&mut rig.name);
            rig.resolve(path);
            check::findings(&rig).is_empty().then_some(rig)
        };
        let mut devices = Vec::new();
        for (section, table) in document.get_ref() {
            if !["power", "gpio", "adapter", "instrument"].contains(&&**section.get_ref()) {
                continue;
            }
            match table.get_ref().as_table() {
                Some(table) => devices.extend(table.iter().map(|(name, device)| {
                    alone(section, DeTable::from_iter([(name.clone(), device.clone())]))
                })),
                None => devices.push(None),
            }
        }
        let error = devices.contains(&None).then(|| Self::parse(text, path).err()).flatten();
        (devices.into_iter().flatten().collect(), error)
    }

    fn resolve(&mut self, path: &Path) {
        if self.name.is_empty() {
            self.name = path.file_stem().unwrap_or("rig".as_ref()).to_string_lossy().into_owned();
        }
        let folder = path.parent().unwrap_or(Path::new(""));
        let databases = self.can.values_mut().flat_map(|bus| &mut bus.dbc);
        let devices = self.uart.values_mut().filter_map(|port| port.device.as_mut());
        let svds = self.target.values_mut().filter_map(|target| target.svd.as_mut());
        for named in databases.chain(devices).chain(svds) {
            *named = folder.join(&*named);
        }
        let switches = self.power.values_mut().chain(self.gpio.values_mut());
        let programs = switches
            .flat_map(|switch| [&mut switch.on, &mut switch.off, &mut switch.status])
            .chain(self.can.values_mut().map(|bus| &mut bus.command))
            .chain(self.ecu.values_mut().map(|ecu| &mut ecu.command))
            .chain(self.target.values_mut().flat_map(|target| target.commands.all_mut()))
            .flatten()
            .chain(self.adapter.values_mut().map(|adapter| &mut adapter.command));
        programs.for_each(|program| program.resolve(folder));
        for (name, process) in &mut self.process {
            let programs = process.ready_command.iter_mut().chain([&mut process.command]);
            programs.for_each(|program| program.resolve(folder));
            let port = UartConfig { driver: UartDriver::Process, ..UartConfig::default() };
            self.uart.entry(name.clone()).or_insert(port);
        }
        // Too many are reported by the check, and their profiles are not read.
        for instrument in self.instrument.values_mut().take(limits::DEVICES) {
            instrument.resolve(folder);
        }
        let only_bus = self.can.keys().next().filter(|_| self.can.len() == 1);
        for config in
            self.uds.values_mut().filter(|config| config.bus.is_none() && config.doip.is_none())
        {
            config.bus = only_bus.cloned();
        }
        let answering = self.ecu.iter().filter_map(|(name, ecu)| {
            let config = ecu.uds.clone()?;
            let bus = ecu.bus_in(self).filter(|_| config.doip.is_none()).cloned();
            Some((name.clone(), UdsConfig { bus, ..config }))
        });
        // A `[uds.NAME]` of the same name stays, and is reported by the check.
        for (name, config) in Vec::from_iter(answering) {
            self.uds.entry(name).or_insert(config);
        }
        for (ecu, config) in &self.uds {
            if let [name, arguments @ ..] = &config.key_program[..] {
                let (name, arguments) = (name.clone(), arguments.into());
                let mut program = Program { name, arguments, folder: PathBuf::new() };
                program.resolve(folder);
                self.key_programs.insert(ecu.clone(), program);
            }
        }
        let only_ecu = self.uds.keys().next().filter(|_| self.uds.len() == 1);
        for (name, target) in &mut self.target {
            if target.driver == TargetDriver::Uds && target.ecu.is_none() {
                target.ecu = self.uds.get_key_value(name).map(|(ecu, _)| ecu).or(only_ecu).cloned();
            }
        }
        // A name that is too long is left out here, and reported by the check.
        self.channels = self
            .declared_channels()
            .filter_map(|(_, channel)| Some((channel.to_string().parse().ok()?, channel)))
            .collect();
    }
}

/// The files at `paths`, each once and at its last place. `read` has those of other buses.
fn read_once<'a>(
    paths: &'a [PathBuf],
    read: &mut BTreeMap<&'a Path, DbcFile>,
) -> Result<Vec<DbcFile>, LoadError> {
    let mut files = Vec::<DbcFile>::new();
    for path in paths {
        work::checkpoint();
        let file =
            read.get(&**path).map_or_else(|| DbcFile::read(path), |file| Ok(file.clone()))?;
        read.insert(path, file.clone());
        files.retain(|earlier| earlier.path != *path);
        files.push(file);
    }
    Ok(files)
}

/// The offset in the text of the deepest of `keys` that the document has.
fn offset_of(table: &DeTable<'_>, keys: &[String]) -> usize {
    let found =
        keys.split_first().and_then(|(key, rest)| Some((table.get_key_value(key.as_str())?, rest)));
    let Some(((key, value), rest)) = found else { return 0 };
    let deeper = match value.get_ref() {
        DeValue::Table(inner) => offset_of(inner, rest),
        DeValue::Array(items) => offset_in_array(items, rest).unwrap_or(0),
        _ => 0,
    };
    deeper.max(key.span().start)
}

/// The same within an array, into which the first of `keys` is an index.
fn offset_in_array(items: &[Spanned<DeValue<'_>>], keys: &[String]) -> Option<usize> {
    let (index, rest) = keys.split_first()?;
    let item = items.get(index.parse::<usize>().ok()?)?;
    let deeper = item.get_ref().as_table().map_or(0, |inner| offset_of(inner, rest));
    Some(deeper.max(item.span().start))
}
