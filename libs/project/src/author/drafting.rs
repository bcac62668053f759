//! Suites that the caller or a provider has drafted.

use std::collections::BTreeSet;

use rigd_api::ops::{AiProvider, AuthorComponent, AuthoringStage, Generator, SuiteFormat};
use rigd_authoring::behaviour::Port;
use rigd_authoring::provider::{self, Rejected};
use rigd_authoring::render::{self, File};
use rigd_authoring::transcribe;
use rigd_suite::manifest::{Files, Manifest};

use super::{Accepted, At, Author, Stopped, as_manifest};
use crate::prelude::*;

/// The rest of a request is for the signals.
const SOURCE_BYTES: usize = provider::TASK_BYTES * 3 / 4;

/// This says how a suite came about.
pub struct Origin {
    pub generator: Generator,
    pub repair_attempts: usize,
    pub fallback_reason: Option<String>,
}

impl Stopped {
    /// Says whether another draft could do better.
    fn blames_the_draft(&self) -> bool {
        use ErrorType::{AuthoringFailed, InvalidArgument, PathNotAllowed, SuiteInvalid};
        matches!(
            self.failure.error_type,
            AuthoringFailed | InvalidArgument | PathNotAllowed | SuiteInvalid
        )
    }

    fn in_full(&self) -> String {
        let problems = self.failure.details.get("problems").map(ToString::to_string);
        let causes = self.failure.likely_causes.iter().cloned().chain(problems);
        Vec::from_iter([self.failure.summary.clone()].into_iter().chain(causes)).join("\n")
    }
}

fn describe(port: &Port) -> String {
    let ([least, most], signal) = (port.range(), &port.signal);
    let labels = signal.choices.iter().map(|(raw, label)| format!(", {raw} = {label}"));
    let labels = shortened(&String::from_iter(labels), 400);
    format!(
        "- {}: {least} to {most} {}{labels}. {}\n",
        port.name,
        signal.unit,
        shortened(&signal.comment, 300)
    )
}

impl Author<'_> {
    async fn try_draft(&self, draft: &str, generator: Generator) -> Result<Accepted, Stopped> {
        let stage = AuthoringStage::Generate;
        if generator == Generator::Ai {
            self.refuse_files(draft).at(stage)?;
        }
        let mut work = self.work(draft).at(stage)?;
        let mut files = vec![File { name: format!("{}.yaml", self.name), text: draft.to_owned() }];
        if self.format() != SuiteFormat::Native {
            let suite = transcribe::suite(&self.name, draft).map_err(|why| {
                Failure::new(
                    ErrorType::SuiteInvalid,
                    format!("the draft cannot be written for pytest or Robot: {}", shortened(&why, 400)),
                    "keep to plain tests of `setup`, `faults` and `steps`, or write it as native YAML",
                )
            });
            let suite = suite.at(stage)?;
            // What is tried is what is written.
            work = self.work(&as_manifest(&suite)).at(stage)?;
            files = render::files(&suite, self.format());
        }
        let baseline = self.run(&work).await?;
        let passed = self.check(&work, baseline).await?;
        self.check_subject(&passed).at(AuthoringStage::Verify)?;
        self.accept(files, passed).await
    }

    /// This comes before anything is read, since a mistake would quote the file to the provider.
    fn refuse_files(&self, draft: &str) -> Result<(), Failure> {
        let mut files = Files::default();
        files.insert(&self.manifest_name, draft.as_bytes().to_vec());
        if Manifest::parse_either(&self.manifest_name, &files).files_needed().is_empty() {
            return Ok(());
        }
        let summary = "a provider's draft may name no file";
        Err(Failure::new(ErrorType::SuiteInvalid, summary, "leave out whatever names one"))
    }

    /// Gives the signals, and the files in which the component reads and writes them.
    fn task(&self) -> String {
        let analysis = &self.analysis;
        let device = &self.device;
        let list = |ports: &[Port]| String::from_iter(ports.iter().map(describe));
        let mut task = format!(
            "Write the suite `{}` for the component {}. Keep all input messages going in each test.\n\n\
             Inputs:\n{}\nOutputs:\n{}",
            self.name,
            analysis.component,
            list(&device.inputs),
            list(&device.outputs),
        );
        task.extend(
            device.rail.iter().map(|rail| format!("\nFirst set the channel {rail} to true.\n")),
        );
        let matches = analysis.inputs.iter().chain(&analysis.outputs);
        let mut room = SOURCE_BYTES;
        for name in BTreeSet::from_iter(matches.filter_map(|matched| matched.file.as_deref())) {
            let path = self.project.resolve(Path::new(name));
            let Ok(bytes) = path.and_then(|path| files::read_bytes(&path)) else { continue };
            let text = rigd_base::file::decode_text(&bytes).text;
            let part = &text[..text.floor_char_boundary(room)];
            room -= part.len();
            task.extend((!part.is_empty()).then(|| format!("\n{name}:\n```c\n{part}\n```\n")));
        }
        task
    }

    /// Gives the first draft that passes, of the caller's and then the provider's; or else why
    /// there is none.
    async fn negotiate(
        &self,
        provider: AiProvider,
        given: Option<String>,
        origin: &mut Origin,
    ) -> Result<Option<Accepted>, Stopped> {
        let rounds = self.request.max_repair_rounds.unwrap_or(AuthorComponent::USUAL_REPAIRS);
        let task = self.task();
        let mut answer = match given {
            Some(draft) => Ok(draft),
            None => {
                origin.generator = Generator::Ai;
                self.project
                    .observer
                    .tell(Notice::Remark(&format!("Asking {provider} for a draft")));
                self.rig.unless_stopped(provider::draft(provider, &task, None)).await
            }
        };
        let why = loop {
            let draft = match answer {
                Ok(draft) => draft,
                Err(failure) => break failure.summary,
            };
            let stopped = match self.try_draft(&draft, origin.generator).await {
                Err(stopped) if stopped.blames_the_draft() => stopped,
                outcome => return outcome.map(Some),
            };
            if origin.repair_attempts == rounds {
                break format!("the last draft was refused: {}", stopped.failure.summary);
            }
            (origin.generator, origin.repair_attempts) =
                (Generator::Ai, origin.repair_attempts + 1);
            self.project.observer.tell(Notice::Remark(&format!("Asking {provider} for a repair")));
            let rejected = Rejected { draft: &draft, problems: &stopped.in_full() };
            answer =
                self.rig.unless_stopped(provider::draft(provider, &task, Some(rejected))).await;
        };
        origin.fallback_reason = Some(why);
        Ok(None)
    }

    pub(super) async fn suite_that_passes(&self) -> Result<(Accepted, Origin), Stopped> {
        let mut origin =
            Origin { generator: Generator::Draft, repair_attempts: 0, fallback_reason: None };
        let draft = self.request.draft.as_deref().filter(|draft| !draft.trim().is_empty());
        let draft = draft.map(|draft| provider::unfenced(draft.trim_start_matches('\u{feff}')));
        let accepted = match (self.request.ai_provider, draft) {
            (Some(provider), draft) => self.negotiate(provider, draft, &mut origin).await?,
            (None, Some(draft)) => Some(self.try_draft(&draft, Generator::Draft).await?),
            (None, None) => None,
        };
        Ok(match accepted {
            Some(accepted) => (accepted, origin),
            None => (self.observed().await?, Origin { generator: Generator::Static, ..origin }),
        })
    }
}
