//! Asking an uploaded ELF about its symbols and debug information.
//!
//! A process of its own answers: rigd, started again. A damaged ELF can make a reader of DWARF panic,
//! loop or overflow its stack, and a large one would fill the daemon's locked memory. The process is
//! kept for the next question, since it takes far longer to index an ELF than to answer.

mod answers;
mod serving;

use std::io;
use std::sync::Once;
use std::time::{Duration, Instant};

pub use answers::{Looking, Question, Wanted};
use async_trait::async_trait;
use nix::sys::resource::Resource;
use parking_lot::Mutex;
use rigd_api::ops::ArtifactId;
use rigd_base::{ErrorType, Failure};
use rigd_firmware::variables::Read;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{ChildStdin, ChildStdout};
use tokio::sync::Semaphore;

use self::serving::Said;
use crate::hw::artifacts::Artifact;
use crate::hw::child::{Child, Helper};

const TIMEOUT: Duration = Duration::from_secs(30);
const ANSWER_BYTES: u64 = 1 << 20;
const MOST_PROCESSES: usize = 2;
/// A process ends once it has had no question for this long, or up to twice that.
const KEPT_FOR: Duration = Duration::from_secs(120);

pub const INSPECTOR: Helper = Helper {
    flag: "--inspect-elf",
    memory: (Resource::RLIMIT_DATA, 2 << 30),
    work: serving::answer_standard_input,
};

static AT_ONCE: Semaphore = Semaphore::const_new(MOST_PROCESSES);
/// The processes that wait for a question and since when, the latest first.
static IDLE: Mutex<Vec<(Process, Instant)>> = Mutex::new(Vec::new());

/// The chip's memory, as the inspector may ask for it.
#[async_trait]
pub trait ChipMemory: Sync {
    async fn read(&self, read: Read) -> Result<Vec<u8>, Failure>;
}

struct NoChip;

#[async_trait]
impl ChipMemory for NoChip {
    async fn read(&self, _: Read) -> Result<Vec<u8>, Failure> {
        Err(Failure::invalid_argument(
            "it has no fixed address, since the way to it depends on another value",
            "only debug_read_symbol follows a pointer or takes an index from a variable",
        ))
    }
}

struct Process {
    elf: ArtifactId,
    child: Child,
    input: ChildStdin,
    output: BufReader<ChildStdout>,
}

impl Process {
    /// One that was kept may have been killed since, for its memory.
    fn kept_for(elf: &Artifact) -> Option<Self> {
        let mut idle = IDLE.lock();
        idle.retain_mut(|(process, _)| !process.child.has_ended());
        let place = idle.iter().position(|(process, _)| process.elf == elf.id)?;
        Some(idle.remove(place).0)
    }

    fn start(elf: &Artifact) -> io::Result<Self> {
        let (child, input, output) = Child::spawn_piped(&INSPECTOR.program(&elf.path))?;
        Ok(Self { elf: elf.id, child, input, output: BufReader::new(output) })
    }

    fn keep(self) {
        static SWEEPING: Once = Once::new();
        SWEEPING.call_once(|| {
            tokio::spawn(async {
                loop {
                    tokio::time::sleep(KEPT_FOR).await;
                    IDLE.lock().retain(|(_, since)| since.elapsed() < KEPT_FOR);
                }
            });
        });
        let mut idle = IDLE.lock();
        idle.insert(0, (self, Instant::now()));
        idle.truncate(MOST_PROCESSES);
    }

    /// Says one line, and returns the next one of the process.
    async fn exchange<T: DeserializeOwned>(&mut self, line: &[u8]) -> Result<Said<T>, String> {
        let exchange = async {
            self.input.write_all(line).await?;
            let mut said = Vec::new();
            (&mut self.output).take(ANSWER_BYTES).read_until(b'\n', &mut said).await?;
            io::Result::Ok(serde_json::from_slice(&said)?)
        };
        match tokio::time::timeout(TIMEOUT, exchange).await {
            Ok(Ok(said)) => return Ok(said),
            Ok(Err(_)) => {}
            Err(_) => return Err(format!("their reader had not finished after {TIMEOUT:?}")),
        }
        // This waits for its last words.
        self.child.terminate().await;
        Err("their reader gave no answer".to_owned())
    }
}

fn line_of(message: &impl Serialize) -> Vec<u8> {
    let mut line = serde_json::to_vec(message).expect("its keys are text or numbers");
    line.push(b'\n');
    line
}

/// `T` is the type that the question's variant names.
pub async fn ask<T: DeserializeOwned>(elf: &Artifact, question: &Question) -> Result<T, Failure> {
    ask_with(elf, question, &NoChip).await
}

/// As [`ask`], for a question that needs the chip.
pub async fn ask_with<T: DeserializeOwned>(
    elf: &Artifact,
    question: &Question,
    chip: &dyn ChipMemory,
) -> Result<T, Failure> {
    let _turn = AT_ONCE.acquire().await;
    let unreadable = |what: String| {
        Failure::new(
            ErrorType::DebugInfoUnreadable,
            format!("the symbols of {} cannot be read: {what}", elf.name),
            "its debug information is damaged; build it again",
        )
        .or_cause("the target's `svd` is damaged, or the bench is short of memory")
    };
    let process = Process::kept_for(elf).map_or_else(|| Process::start(elf), Ok);
    let mut process = process.map_err(|cause| unreadable(cause.to_string()))?;
    let mut line = line_of(question);
    loop {
        let read = match process.exchange(&line).await {
            Ok(Said::Read(read)) => read,
            Ok(Said::Answer(answer)) => {
                process.keep();
                return answer;
            }
            Err(what) => return Err(process.child.explain(unreadable(what))),
        };
        line = line_of(&chip.read(read).await);
    }
}
