//! The file in which the user's benches are named.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::fs::{self, File};
use std::io::{self, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};

use rigd_base::file::{AtomicFile, read_text};
use rigd_base::text::{printable, shortened};
use rigd_base::{Failure, suggest};
use rigd_frames::Name;
use serde::Deserialize;
use toml::de::DeTable;

use crate::Endpoint;
use crate::endpoint::{Address, Host};

/// All benches are asked at once, each with an ssh of its own.
const MOST_BENCHES: usize = 64;
const FILE_BYTES: u64 = 64 << 10;

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "Entry")]
pub struct NamedBench {
    pub endpoint: Endpoint,
    /// When it was added, in seconds since the Unix epoch.
    pub created_at: Option<f64>,
}

/// A bench as the file has it.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table such as [lab] with ssh = \"pi@bench\"")]
struct Entry {
    ssh: Option<Host>,
    socket: Option<PathBuf>,
    created_at: Option<f64>,
}

impl TryFrom<Entry> for NamedBench {
    type Error = String;

    fn try_from(Entry { ssh, socket, created_at }: Entry) -> Result<Self, String> {
        Ok(Self { endpoint: Endpoint::new(ssh, socket)?, created_at })
    }
}

impl NamedBench {
    fn to_toml(&self, name: &Name) -> String {
        // A JSON string is a TOML string too.
        let quoted = |text: &str| serde_json::Value::from(text).to_string();
        let key = if name.contains('.') { quoted(name) } else { name.to_string() };
        let endpoint = match &self.endpoint {
            Endpoint::Ssh(Address { host, socket }) => {
                format!("ssh = {}\nsocket = {}\n", quoted(host.as_str()), quoted(socket))
            }
            Endpoint::Socket(socket) => format!("socket = {}\n", quoted(&socket.to_string_lossy())),
        };
        let created = self.created_at.map(|seconds| format!("created_at = {seconds}\n"));
        format!("[{key}]\n{endpoint}{}", created.unwrap_or_default())
    }
}

/// The file as it was read. Changes are made to its text, so that comments and layout stay.
#[derive(Default)]
pub struct BenchFile {
    text: String,
    pub by_name: BTreeMap<Name, NamedBench>,
}

impl BenchFile {
    /// A file that does not exist names no bench.
    pub(super) fn load(path: &Path) -> Result<Self, Failure> {
        let text = match read_text(path, FILE_BYTES) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => String::new(),
            Err(cause) if cause.kind() == io::ErrorKind::FileTooLarge => {
                return Err(too_large(path));
            }
            read => read.map_err(|cause| unusable(path, cause))?,
        };
        Self::parse(path, text)
    }

    fn parse(path: &Path, text: String) -> Result<Self, Failure> {
        let by_name: BTreeMap<_, _> = toml::from_str(&text).map_err(|error| {
            let offset = error.span().map_or(0, |span| span.start);
            let line = 1 + text.bytes().take(offset).filter(|&byte| byte == b'\n').count();
            let hint = suggest::lookalike_on_line(&text, offset);
            unusable(path, format!("line {line}: {}{hint}", shortened(error.message(), 600)))
        })?;
        if by_name.len() > MOST_BENCHES {
            return Err(unusable(path, format!("the limit is {MOST_BENCHES} benches")));
        }
        Ok(Self { text, by_name })
    }

    pub fn get(&self, name: &Name) -> Result<&NamedBench, Failure> {
        self.by_name.get(name).ok_or_else(|| {
            let guess = suggest::did_you_mean(name, self.by_name.keys().map(|name| &**name));
            Failure::invalid_argument(
                format!("no bench is registered as `{name}`{guess}"),
                "list_rigs shows those that are; the user adds one with \
                 `hilctl rigs add NAME HOST`",
            )
        })
    }

    pub(super) fn add(path: &Path, name: &Name, bench: &NamedBench) -> Result<(), Failure> {
        Self::change(path, |benches| {
            if benches.by_name.insert(name.clone(), bench.clone()).is_some() {
                return Err(Failure::invalid_argument(
                    format!("a bench is registered as `{name}` already"),
                    format!("choose another name, or first run `hilctl rigs remove {name}`"),
                ));
            }
            let end = if benches.text.contains("\r\n") { "\r\n" } else { "\n" };
            let before = benches.text.trim_end();
            let blank_line = end.repeat(if before.is_empty() { 0 } else { 2 });
            Ok(format!("{before}{blank_line}{}", bench.to_toml(name).replace('\n', end)))
        })
    }

    pub(super) fn remove(path: &Path, name: &Name) -> Result<(), Failure> {
        Self::change(path, |benches| {
            benches.get(name)?;
            benches.by_name.remove(name);
            Ok(without_table(&benches.text, name))
        })
    }

    /// `edit` changes the benches, and gives the text that says the same.
    fn change(
        path: &Path,
        edit: impl FnOnce(&mut Self) -> Result<String, Failure>,
    ) -> Result<(), Failure> {
        let _lock = lock_folder_of(path).map_err(|cause| unusable(path, cause))?;
        let mut wanted = Self::load(path)?;
        let text = edit(&mut wanted)?;
        if text.len() as u64 > FILE_BYTES {
            return Err(too_large(path));
        }
        let changed = Self::parse(path, text)?;
        if changed.by_name != wanted.by_name {
            return Err(unusable(path, "hilctl cannot write this change"));
        }
        changed.write(path).map_err(|cause| unusable(path, cause))
    }

    fn write(&self, path: &Path) -> io::Result<()> {
        let file = AtomicFile::create(path)?.with_mode(0o644);
        file.file().write_all(self.text.as_bytes())?;
        file.commit()
    }
}

/// Gives `text` without the lines that hold the table's name or one of its keys.
fn without_table(text: &str, name: &str) -> String {
    let document = DeTable::parse(text).expect("it was parsed before");
    let mut spans: Vec<Range<usize>> = Vec::new();
    if let Some((key, table)) = document.get_ref().get_key_value(name) {
        spans.extend([key.span(), table.span()]);
        let entries = table.get_ref().as_table().into_iter().flatten();
        spans.extend(entries.map(|(key, value)| key.span().start..value.span().end));
    }
    let mut end = 0;
    let kept = |line: &&str| {
        end += line.len();
        !spans.iter().any(|span| span.start < end && end - line.len() < span.end)
    };
    text.split_inclusive('\n').filter(kept).collect::<String>().trim_start().to_owned()
}

/// Keeps another hilctl from changing the file between our reading and our writing.
fn lock_folder_of(path: &Path) -> io::Result<File> {
    let folder = path.parent().expect("the file is in a folder");
    fs::create_dir_all(folder)?;
    let lock = File::open(folder)?;
    lock.lock()?;
    Ok(lock)
}

fn too_large(path: &Path) -> Failure {
    unusable(path, format!("the limit is {FILE_BYTES} bytes"))
}

fn unusable(path: &Path, cause: impl Display) -> Failure {
    Failure::invalid_argument(
        printable(&format!("{}: {cause}", path.display())),
        "this file holds the benches of `hilctl rigs`; mend it, or move it away",
    )
}
