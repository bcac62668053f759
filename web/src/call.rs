//! A page's call of a tool.

use rigd_api::ops::Tool;
use rigd_base::{Failure, Reply};
use rigd_client::Bench;
use rigd_project::{Project, tools};
use serde::Deserialize;
use serde_json::{Map, Value};

#[derive(Deserialize)]
pub struct Call {
    pub tool: String,
    pub arguments: Map<String, Value>,
    /// Whether runs are those of the bench's lab. The bench's own have other ids.
    #[serde(default)]
    lab_history: bool,
}

impl Call {
    pub async fn on(self, bench: &Bench, project: &Project) -> Result<Reply, Failure> {
        let is_for_lab = self.lab_history && Tool::named(&self.tool)?.spec.of_lab;
        let bench = if is_for_lab { &bench.leader()? } else { bench };
        tools::call(bench, project, &self.tool, self.arguments.into()).await
    }
}
