//! Asking an uploaded ELF about its symbols and debug information.
//!
//! Each question is answered by a process of its own: rigd, started again. A damaged ELF can make a
//! reader of DWARF panic, loop or overflow its stack, and a large one would fill the daemon's locked
//! memory.

mod answers;

use std::io::{self, Write};
use std::time::Duration;

pub use answers::{Found, Question};
use nix::sys::resource::Resource;
use rigd_base::{ErrorType, Failure};
use rigd_firmware::program::Program;
use serde::de::DeserializeOwned;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::sync::Semaphore;

use crate::hw::artifacts::Artifact;
use crate::hw::child::{Child, Helper};

const TIMEOUT: Duration = Duration::from_secs(30);
const ANSWER_BYTES: u64 = 1 << 20;

pub const INSPECTOR: Helper = Helper {
    flag: "--inspect-elf",
    memory: (Resource::RLIMIT_DATA, 2 << 30),
    work: answer_standard_input,
};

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
    let program = INSPECTOR.program(&elf.path);
    let (mut child, mut input, output) =
        Child::spawn_piped(&program).map_err(|cause| unreadable(cause.to_string()))?;
    let conversation = async {
        input.write_all(&serde_json::to_vec(question)?).await?;
        drop(input);
        let mut answer = Vec::new();
        output.take(ANSWER_BYTES).read_to_end(&mut answer).await?;
        let _ = child.wait().await;
        io::Result::Ok(serde_json::from_slice::<Result<T, Failure>>(&answer)?)
    };
    match tokio::time::timeout(TIMEOUT, conversation).await {
        Ok(Ok(answer)) => answer,
        Ok(Err(_)) => Err(child.explain(unreadable("their reader gave no answer".to_owned()))),
        Err(_) => Err(unreadable(format!("their reader had not finished after {TIMEOUT:?}"))),
    }
}

fn answer_standard_input(elf: &[u8]) -> anyhow::Result<()> {
    let question: Question = serde_json::from_reader(io::stdin().lock())?;
    let answer = question.answer(&Program::parse(elf)?);
    Ok(writeln!(io::stdout(), "{}", serde_json::to_string(&answer)?)?)
}
