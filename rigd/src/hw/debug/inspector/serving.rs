//! The inspector's own process. It takes questions as lines of JSON, until its input ends.

use std::cell::RefCell;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::SystemTime;

use rigd_base::file::read_text;
use rigd_base::{Failure, limits};
use rigd_firmware::program::Program;
use rigd_firmware::variables::{Peripherals, Read};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::answers::Question;

#[derive(Serialize, Deserialize)]
pub(super) enum Said<T> {
    /// The daemon replies with a `Result<Vec<u8>, Failure>`.
    Read(Read),
    Answer(Result<T, Failure>),
}

fn say(said: &Said<Value>) -> anyhow::Result<()> {
    Ok(writeln!(io::stdout(), "{}", serde_json::to_string(said)?)?)
}

/// Gives `None` once the daemon has gone.
fn hear<T: DeserializeOwned>() -> Option<T> {
    let mut line = String::new();
    io::stdin().read_line(&mut line).ok()?;
    serde_json::from_str(&line).ok()
}

/// A file's path, and the time of its last change.
type Version = (PathBuf, SystemTime);

/// The SVD that was last read.
#[derive(Default)]
struct KeptSvd(RefCell<Option<(Version, Rc<Peripherals>)>>);

impl KeptSvd {
    fn get(&self, path: &Path) -> Result<Rc<Peripherals>, Failure> {
        let unreadable = |cause: String| {
            let summary = format!("the SVD {} cannot be read: {cause}", path.display());
            Failure::invalid_argument(
                summary,
                "vendors' SVDs often have mistakes: mend it at that place, or take a patched copy",
            )
        };
        let changed = path.metadata().and_then(|file| file.modified());
        let version = (path.to_owned(), changed.map_err(|cause| unreadable(cause.to_string()))?);
        if let Some((_, kept)) = self.0.borrow().as_ref().filter(|(kept, _)| *kept == version) {
            return Ok(Rc::clone(kept));
        }
        let text = read_text(path, limits::SVD_BYTES).map_err(|cause| cause.to_string());
        let parsed = Rc::new(text.and_then(|text| Peripherals::parse(&text)).map_err(unreadable)?);
        self.0.replace(Some((version, Rc::clone(&parsed))));
        Ok(parsed)
    }
}

pub(super) fn answer_standard_input(elf: &[u8]) -> anyhow::Result<()> {
    let (program, svd) = (Program::parse(elf)?, KeptSvd::default());
    let chip = |read| {
        let reply = say(&Said::Read(read)).ok().and_then(|()| hear());
        reply.unwrap_or_else(|| std::process::exit(0))
    };
    while let Some(question) = hear::<Question>() {
        say(&Said::Answer(question.answer(&program, &|path| svd.get(path), &chip)))?;
    }
    Ok(())
}
