//! The benches that the user has named, in a file of their config folder.

pub mod probe;

use std::collections::BTreeMap;
use std::fmt::Display;
use std::fs::{self, File};
use std::io::{self, Read};
use std::ops::Range;
use std::path::{Path, PathBuf};

use rigd_base::text::{printable, shortened};
use rigd_base::{Failure, suggest};
use rigd_frames::Name;
use serde::Deserialize;
use toml::de::DeTable;

use crate::ssh::{Address, Host};
use crate::user_file;

/// All are probed at once, each with an ssh of its own.
const BENCHES: usize = 64;
const FILE_BYTES: u64 = 64 << 10;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Place {
    Ssh(Address),
    /// On this machine: a daemon's own socket, or a forward that the user keeps up.
    Socket(PathBuf),
}

impl Place {
    pub fn new(host: Option<Host>, socket: Option<PathBuf>) -> Result<Self, String> {
        match (host, socket) {
            (Some(host), socket) => Address::new(host, socket.as_deref()).map(Self::Ssh),
            (None, Some(socket)) if socket.is_absolute() => Ok(Self::Socket(socket)),
            (None, _) => Err("a bench needs an ssh host, or the absolute path of a socket".into()),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "Entry")]
pub struct Bench {
    pub place: Place,
    /// Seconds since the Unix epoch.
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

impl TryFrom<Entry> for Bench {
    type Error = String;

    fn try_from(Entry { ssh, socket, created_at }: Entry) -> Result<Self, String> {
        Ok(Self { place: Place::new(ssh, socket)?, created_at })
    }
}

impl Bench {
    fn to_toml(&self, name: &Name) -> String {
        // A JSON string is a TOML string too.
        let quoted = |text: &str| serde_json::Value::from(text).to_string();
        let key = if name.contains('.') { quoted(name) } else { name.to_string() };
        let place = match &self.place {
            Place::Ssh(Address { host, socket }) => {
                format!("ssh = {}\nsocket = {}\n", quoted(host.as_str()), quoted(socket))
            }
            Place::Socket(socket) => format!("socket = {}\n", quoted(&socket.to_string_lossy())),
        };
        let created = self.created_at.map(|seconds| format!("created_at = {seconds}\n"));
        format!("[{key}]\n{place}{}", created.unwrap_or_default())
    }
}

/// The file as it was read. Changes are made to its text, so that comments and layout stay.
pub struct Benches {
    path: PathBuf,
    text: String,
    pub by_name: BTreeMap<Name, Bench>,
}

impl Benches {
    /// There are none if the file is not there.
    pub fn load() -> Result<Self, Failure> {
        let Ok(path) = file() else { return Self::parse(PathBuf::new(), String::new()) };
        let mut bytes = Vec::new();
        let read =
            File::open(&path).and_then(|file| file.take(FILE_BYTES + 1).read_to_end(&mut bytes));
        if let Some(cause) = read.err().filter(|cause| cause.kind() != io::ErrorKind::NotFound) {
            return Err(unusable(&path, cause));
        }
        check_size(&path, bytes.len())?;
        Self::parse(path, encoding_rs::UTF_8.decode(&bytes).0.into_owned())
    }

    fn parse(path: PathBuf, text: String) -> Result<Self, Failure> {
        let by_name: BTreeMap<_, _> = toml::from_str(&text).map_err(|error| {
            let offset = error.span().map_or(0, |span| span.start);
            let line = 1 + text.bytes().take(offset).filter(|&byte| byte == b'\n').count();
            let hint = rigd_base::suggest::lookalike_on_line(&text, offset);
            unusable(&path, format!("line {line}: {}{hint}", shortened(error.message(), 600)))
        })?;
        if by_name.len() > BENCHES {
            return Err(unusable(&path, format!("the limit is {BENCHES} benches")));
        }
        Ok(Self { path, text, by_name })
    }

    pub fn get(&self, name: &Name) -> Result<&Bench, Failure> {
        self.by_name.get(name).ok_or_else(|| {
            let guess = suggest::did_you_mean(name, self.by_name.keys().map(|name| &**name));
            Failure::invalid_argument(
                format!("no bench is registered as `{name}`{guess}"),
                "`hilctl rigs list` and list_rigs show those that are; the user adds one with \
                 `hilctl rigs add NAME HOST`",
            )
        })
    }

    pub fn add(name: &Name, bench: &Bench) -> Result<(), Failure> {
        Self::change(|benches| {
            if benches.by_name.insert(name.clone(), bench.clone()).is_some() {
                return Err(Failure::invalid_argument(
                    format!("a bench is registered as `{name}` already"),
                    format!("choose another name, or first run `hilctl rigs remove {name}`"),
                ));
            }
            let end = if benches.text.contains("\r\n") { "\r\n" } else { "\n" };
            let before = benches.text.trim_end();
            let gap = end.repeat(if before.is_empty() { 0 } else { 2 });
            Ok(format!("{before}{gap}{}", bench.to_toml(name).replace('\n', end)))
        })
    }

    pub fn remove(name: &Name) -> Result<(), Failure> {
        Self::change(|benches| {
            benches.get(name)?;
            benches.by_name.remove(name);
            Ok(without_table(&benches.text, name))
        })
    }

    /// `edit` changes the benches, and gives the text that says the same.
    fn change(edit: impl FnOnce(&mut Self) -> Result<String, Failure>) -> Result<(), Failure> {
        let path = file()?;
        let _lock = lock_folder_of(&path).map_err(|cause| unusable(&path, cause))?;
        let mut wanted = Self::load()?;
        let text = edit(&mut wanted)?;
        check_size(&path, text.len())?;
        let changed = Self::parse(wanted.path, text)?;
        if changed.by_name != wanted.by_name {
            return Err(unusable(&path, "hilctl cannot write this change"));
        }
        user_file::replace(&path, &changed.text, 0o644).map_err(|cause| unusable(&path, cause))
    }
}

/// `text` less the lines that hold the table's name or one of its keys.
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

fn check_size(path: &Path, bytes: usize) -> Result<(), Failure> {
    if bytes as u64 > FILE_BYTES {
        return Err(unusable(path, format!("the limit is {FILE_BYTES} bytes")));
    }
    Ok(())
}

/// Keeps another hilctl from changing the file between our reading and our writing.
fn lock_folder_of(path: &Path) -> io::Result<File> {
    let folder = path.parent().expect("the file is in a folder");
    fs::create_dir_all(folder)?;
    let lock = File::open(folder)?;
    lock.lock()?;
    Ok(lock)
}

fn file() -> Result<PathBuf, Failure> {
    let folder = user_folder("XDG_CONFIG_HOME", ".config").ok_or_else(|| {
        Failure::invalid_argument("you have no config folder", "set HOME or XDG_CONFIG_HOME")
    })?;
    Ok(folder.join("benches.toml"))
}

/// Our folder in the one that an XDG variable names, or else in its usual place in the home folder.
fn user_folder(variable: &str, usual: &str) -> Option<PathBuf> {
    let named = std::env::var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute());
    Some(named.or_else(|| Some(std::env::home_dir()?.join(usual)))?.join("rigd"))
}

fn unusable(path: &Path, cause: impl Display) -> Failure {
    Failure::invalid_argument(
        printable(&format!("{}: {cause}", path.display())),
        "this file holds the benches of `hilctl rigs`; mend it, or move it away",
    )
}
