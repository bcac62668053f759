mod describing;
mod gate_model;
mod gates;
mod measuring;
mod schedules;
mod storage;
mod triage;

use std::ops::Deref;

use rigd_api::ops::ArtifactId;
use rigd_api::runs::{
    About, Attempt, Evidence, GateMode, Run, RunOrigin, RunStatus, Status, TestResult,
};
use rigd_history::{History, Sources, now};
use serde::de::DeserializeOwned;
use serde_json::Value;
use tempfile::TempDir;

struct Store {
    history: History,
    folder: TempDir,
}

impl Deref for Store {
    type Target = History;

    fn deref(&self) -> &History {
        &self.history
    }
}

impl Store {
    fn new() -> Self {
        Self::in_folder(TempDir::new().unwrap())
    }

    fn in_folder(folder: TempDir) -> Self {
        Self { history: History::at(folder.path().join("history.db"), |_| {}), folder }
    }

    fn path(&self) -> std::path::PathBuf {
        self.folder.path().join("history.db")
    }

    fn restarted(self) -> Self {
        drop(self.history);
        Self::in_folder(self.folder)
    }

    fn begin(&self, origin: RunOrigin, results: impl IntoIterator<Item = TestResult>) -> Run {
        let id = self.create_run(origin, &Sources::default()).unwrap().run_id;
        self.start_run(id).unwrap();
        results.into_iter().for_each(|result| drop(self.add_results(id, vec![result]).unwrap()));
        self.run(id.into()).unwrap()
    }

    fn complete(&self, origin: RunOrigin, results: impl IntoIterator<Item = TestResult>) -> Run {
        self.finish_run(self.begin(origin, results).run_id, RunStatus::Completed, None).unwrap()
    }

    fn verdicts(&self, origin: RunOrigin, tests: &[(&str, Status)]) -> Run {
        self.complete(origin, tests.iter().map(|&(id, status)| result(id, &[status])))
    }
}

fn on(firmware: u8) -> RunOrigin {
    RunOrigin {
        project: "door".into(),
        suite_name: "locks".into(),
        firmware: Some(ArtifactId([firmware; 32])),
        ..RunOrigin::default()
    }
}

fn ratchet() -> RunOrigin {
    RunOrigin { gate_mode: GateMode::Ratchet, ..on(1) }
}

fn result(id: &str, attempts: &[Status]) -> TestResult {
    let reason = |status: Status| (status != Status::Pass).then(|| format!("{id} is {status}"));
    let attempt = |&status: &Status| Attempt {
        status,
        began: now(),
        duration: 1.0,
        errors: Vec::from_iter(reason(status)),
        logs: Vec::new(),
        steps: Vec::new(),
        evidence: Evidence::default(),
    };
    let status = attempts[attempts.len() - 1];
    TestResult {
        test_id: id.into(),
        suite_name: "locks".into(),
        iteration: 1,
        about: About::default(),
        bench: None,
        status,
        reason: reason(status),
        excuse: None,
        outcome: None,
        started_at: now(),
        completed_at: now(),
        duration: 1.0,
        attempts: attempts.iter().filter(|&&status| status != Status::Skip).map(attempt).collect(),
    }
}

fn parsed<T: DeserializeOwned>(json: Value) -> T {
    serde_json::from_value(json).unwrap()
}
