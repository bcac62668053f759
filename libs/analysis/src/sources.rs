//! The files of a component and of what surrounds it.

use std::collections::{BTreeSet, HashMap};
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use rigd_base::Failure;
use rigd_base::contract::SourceProblem;
use rigd_base::file::read_text;
use rigd_base::text::printable;
use walkdir::WalkDir;

use crate::{Request, conventions, limits};

const HEADERS: &[&str] = &["h", "hh", "hpp", "hxx", "h++", "inl", "ipp", "tpp"];
const BODIES: &[&str] = &["c", "cc", "cpp", "cxx", "c++", "ino"];
/// Their code drives a component from the wrong side, or stands in for the real thing.
const TEST_FOLDERS: &[&str] = &["test", "tests", "unittest", "unittests", "mock", "mocks"];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct FileId(pub usize);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Site {
    pub file: FileId,
    pub line: u32,
}

pub struct File {
    pub path: PathBuf,
    pub text: String,
    /// Whether it is the component's.
    pub own: bool,
}

pub struct Sources<'a> {
    pub files: Vec<File>,
    pub problems: BTreeSet<SourceProblem>,
    by_real_path: HashMap<PathBuf, FileId>,
    by_name: HashMap<OsString, Vec<FileId>>,
    bytes: u64,
    may_read: &'a dyn Fn(&Path) -> bool,
}

impl File {
    pub fn is_header(&self) -> bool {
        !has_extension(&self.path, BODIES)
    }

    pub fn stem(&self) -> String {
        self.path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
    }
}

impl<'a> Sources<'a> {
    pub fn gather(request: &Request<'a>) -> Result<Self, Failure> {
        let mut sources = Self {
            files: Vec::new(),
            problems: BTreeSet::new(),
            by_real_path: HashMap::new(),
            by_name: HashMap::new(),
            bytes: 0,
            may_read: request.may_read,
        };
        let source = request.source;
        for path in sources.list(source)? {
            if sources.is_full() {
                let (files, megabytes) = (limits::FILES, limits::TOTAL_BYTES >> 20);
                let cause = format!("has over {files} source files or {megabytes} MiB");
                return Err(refusal(source, &cause, "name the folder of one component"));
            }
            sources.add(&path);
        }
        if sources.files.is_empty() {
            let cause = match sources.problems.first() {
                Some(first) => {
                    format!("has no source that can be read ({}: {})", first.file, first.problem)
                }
                None => "has no C or C++ source".to_owned(),
            };
            return Err(refusal(source, &cause, "name a .c, .cpp or .h file, or their folder"));
        }
        let is_platform = |file: &File| conventions::is_platform_file(&file.stem());
        let only_platform = sources.files.iter().all(is_platform);
        for file in &mut sources.files {
            file.own = only_platform || !is_platform(file);
        }
        for dependency in request.dependencies {
            for path in sources.list(dependency)? {
                sources.add(&path);
            }
        }
        Ok(sources)
    }

    pub fn file(&self, id: FileId) -> &File {
        &self.files[id.0]
    }

    pub fn name(&self, id: FileId) -> String {
        self.file(id).path.display().to_string()
    }

    pub fn complain(&mut self, site: Site, problem: impl Into<String>) {
        let (file, problem) = (self.name(site.file), problem.into());
        self.problems.insert(SourceProblem { file, line: site.line, problem });
    }

    /// The header that `from` means by `name`. One that was not among the files brings along the
    /// source file of its name, which has the bodies of its functions.
    pub fn include(&mut self, from: FileId, name: &str) -> Option<FileId> {
        let name = PathBuf::from(name.replace('\\', "/"));
        if !has_extension(&name, HEADERS) {
            return None;
        }
        let includer = self.file(from).path.clone();
        let folder = includer.parent()?;
        let mut near = ["", "include", "inc", "../include", "../inc"]
            .into_iter()
            .map(|place| folder.join(place).join(&name))
            .filter(|path| path.is_file() && (self.may_read)(path));
        let Some(path) = near.next() else {
            let known = self.by_name.get(&name.file_name()?.to_ascii_lowercase())?;
            return known.iter().copied().max_by_key(|&id| {
                let path = &self.file(id).path;
                let shared = path.iter().zip(&includer).take_while(|(one, other)| one == other);
                (path.ends_with(&name), shared.count())
            });
        };
        for body in BODIES.iter().map(|extension| path.with_extension(extension)) {
            if body.is_file() {
                self.add(&body);
            }
        }
        let id = self.add(&path)?;
        let is_its_header = self.file(from).own && path.file_stem() == includer.file_stem();
        self.files[id.0].own |= is_its_header;
        Some(id)
    }

    fn is_full(&self) -> bool {
        self.files.len() >= limits::FILES || self.bytes > limits::TOTAL_BYTES
    }

    fn list(&mut self, path: &Path) -> Result<Vec<PathBuf>, Failure> {
        let remedy = "name a C or C++ file or a folder, relative to the working folder";
        let kind = fs::metadata(path)
            .map_err(|cause| refusal(path, &format!("cannot be read: {cause}"), remedy))?;
        let is_source = |path: &Path| has_extension(path, HEADERS) || has_extension(path, BODIES);
        if !kind.is_dir() {
            return match kind.is_file() && is_source(path) {
                true => Ok(vec![path.to_owned()]),
                false => Err(refusal(path, "is not a C or C++ file", remedy)),
            };
        }
        let wanted = |entry: &walkdir::DirEntry| {
            let name = entry.file_name().to_string_lossy().to_lowercase();
            let is_tests = entry.file_type().is_dir() && TEST_FOLDERS.contains(&&*name);
            entry.depth() == 0 || !(name.starts_with('.') || is_tests)
        };
        let mut found = Vec::new();
        let entries = WalkDir::new(path).sort_by_file_name().into_iter().filter_entry(wanted);
        for (count, entry) in entries.enumerate() {
            if count >= limits::FOLDER_ENTRIES {
                let cause = format!("has over {} files and folders", limits::FOLDER_ENTRIES);
                return Err(refusal(path, &cause, "name the folders that hold the source"));
            }
            match entry {
                Ok(entry) if is_source(entry.path()) => found.push(entry.into_path()),
                Ok(entry) if entry.path_is_symlink() && entry.path().is_dir() => {
                    let cause = "it is a link to a folder; name it as a dependency";
                    self.leave_out(entry.path(), cause);
                }
                Ok(_) => {}
                Err(cause) => self.leave_out(cause.path().unwrap_or(path), "it cannot be listed"),
            }
        }
        Ok(found)
    }

    fn add(&mut self, path: &Path) -> Option<FileId> {
        self.try_to_add(path).map_err(|cause| self.leave_out(path, &cause)).ok()
    }

    fn try_to_add(&mut self, path: &Path) -> Result<FileId, String> {
        if !(self.may_read)(path) {
            return Err("it leads out of the project".to_owned());
        }
        let real = path.canonicalize().map_err(|cause| cause.to_string())?;
        if let Some(&id) = self.by_real_path.get(&real) {
            return Ok(id);
        }
        let kind = fs::metadata(&real).map_err(|cause| cause.to_string())?;
        if !kind.is_file() {
            return Err("it is not a regular file".to_owned());
        } else if kind.len() > limits::FILE_BYTES {
            return Err(format!("it is over {} MiB", limits::FILE_BYTES >> 20));
        } else if self.is_full() {
            let (files, megabytes) = (limits::FILES, limits::TOTAL_BYTES >> 20);
            return Err(format!("{files} files or {megabytes} MiB were read before it"));
        }
        let text = read_text(&real, limits::FILE_BYTES).map_err(|cause| cause.to_string())?;
        if text.contains('\0') {
            return Err("it is not text".to_owned());
        }
        let id = FileId(self.files.len());
        self.bytes += kind.len();
        self.by_real_path.insert(real, id);
        let name = path.file_name().unwrap_or_default().to_ascii_lowercase();
        self.by_name.entry(name).or_default().push(id);
        let path = path.strip_prefix(".").unwrap_or(path).to_owned();
        let text = text.replace("\r\n", "\n").replace('\r', "\n");
        self.files.push(File { path, text, own: false });
        Ok(id)
    }

    fn leave_out(&mut self, path: &Path, cause: &str) {
        let (file, problem) = (path.display().to_string(), format!("left out: {cause}"));
        self.problems.insert(SourceProblem { file, line: 1, problem });
    }
}

fn has_extension(path: &Path, known: &[&str]) -> bool {
    path.extension()
        .is_some_and(|extension| known.iter().any(|known| extension.eq_ignore_ascii_case(known)))
}

fn refusal(path: &Path, cause: &str, remedy: &str) -> Failure {
    Failure::invalid_argument(printable(&format!("{} {cause}", path.display())), remedy)
}
