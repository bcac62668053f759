//! Asking an uploaded ELF about its symbols and debug information.
//!
//! Each question is answered by a process of its own: rigd, started again. A damaged ELF can make a
//! reader of DWARF panic, loop or overflow its stack, and a large one would fill the daemon's locked
//! memory.

mod answers;

use std::ffi::OsString;
use std::io::{self, Write};
use std::process::ExitCode;
use std::time::Duration;

pub use answers::{Found, Question};
use nix::sys::resource::{Resource, setrlimit};
use rigd_api::rig::Program;
use rigd_base::{ErrorType, Failure};
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::sync::Semaphore;

use crate::hw::artifacts::Artifact;
use crate::hw::child::Child;

const FLAG: &str = "--inspect-elf";
const PATIENCE: Duration = Duration::from_secs(30);
const MEMORY_BYTES: u64 = 2 << 30;
const ANSWER_BYTES: u64 = 1 << 20;

static AT_ONCE: Semaphore = Semaphore::const_new(2);

/// `T` is the type that the question's variant names.
pub async fn ask<T: DeserializeOwned>(elf: &Artifact, question: &Question) -> Result<T, Failure> {
    let _turn = AT_ONCE.acquire().await;
    let unreadable = |what: String| {
        Failure::new(
            ErrorType::DebugInfoUnreadable,
            format!("the symbols of {} cannot be read: {what}", elf.name),
            "its debug information is damaged; build it again",
        )
        .or_cause("the bench is short of memory")
    };
    let program = Program {
        name: "/proc/self/exe".to_owned(),
        arguments: vec![FLAG.to_owned(), elf.path.to_string_lossy().into_owned()],
        folder: ".".into(),
    };
    let (mut child, mut input, output) =
        Child::spawn_piped(&program).map_err(|cause| unreadable(cause.to_string()))?;
    let conversation = async {
        input.write_all(&serde_json::to_vec(question)?).await?;
        drop(input);
        let mut answer = Vec::new();
        output.take(ANSWER_BYTES).read_to_end(&mut answer).await?;
        let _ = child.wait().await;
        let answer: Result<Value, Failure> = serde_json::from_slice(&answer)?;
        io::Result::Ok(match answer {
            Ok(value) => Ok(serde_json::from_value(value)?),
            Err(failure) => Err(failure),
        })
    };
    match tokio::time::timeout(PATIENCE, conversation).await {
        Ok(Ok(answer)) => answer,
        Ok(Err(_)) => Err(child.explain(unreadable("their reader gave no answer".to_owned()))),
        Err(_) => Err(unreadable(format!("their reader had not finished after {PATIENCE:?}"))),
    }
}

/// Answers the question on stdin, if that is what this process was started for.
pub fn run_if_asked() -> Option<ExitCode> {
    let arguments: Vec<OsString> = std::env::args_os().skip(1).collect();
    let [flag, path] = arguments.as_slice() else { return None };
    if flag != FLAG {
        return None;
    }
    let _ = setrlimit(Resource::RLIMIT_DATA, MEMORY_BYTES as _, MEMORY_BYTES as _);
    let _ = setrlimit(Resource::RLIMIT_CORE, 0, 0);
    let answer = || -> anyhow::Result<()> {
        let question: Question = serde_json::from_reader(io::stdin().lock())?;
        let bytes = std::fs::read(path)?;
        let answer = question.answer(&rigd_firmware::program::Program::parse(&bytes)?);
        Ok(io::stdout().write_all(format!("{}\n", serde_json::to_string(&answer)?).as_bytes())?)
    };
    Some(
        answer()
            .inspect_err(|error| eprintln!("{error}"))
            .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS),
    )
}
