//! Helper programs that clients may start and stop by name.

use std::collections::BTreeMap;

use rigd_base::values::Span;
use rigd_frames::Name;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Program, RigFile};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Restart {
    #[default]
    OnFailure,
    Always,
    Never,
}

#[derive(Clone, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ProcessConfig {
    pub command: Program,
    #[serde(default)]
    pub env: BTreeMap<String, String>,
    /// What has to be ready before it starts, and goes on until it has stopped.
    #[serde(default)]
    pub after: Vec<Name>,
    /// A regular expression that its output matches once it is ready.
    pub ready: Option<String>,
    /// A program that exits with 0 once it is ready.
    pub ready_command: Option<Program>,
    /// How long it may take to be ready.
    pub timeout: Option<Span>,
    #[serde(default)]
    pub restart: Restart,
}

impl RigFile {
    /// `process`, after all that it needs. `None` if that goes round in a circle.
    pub fn start_order<'a>(&'a self, process: &'a Name) -> Option<Vec<&'a Name>> {
        let mut order = Vec::new();
        self.add_in_order(process, 0, &mut order).map(|()| order)
    }

    fn add_in_order<'a>(
        &'a self,
        name: &'a Name,
        depth: usize,
        order: &mut Vec<&'a Name>,
    ) -> Option<()> {
        if depth > self.process.len() {
            return None;
        } else if !order.contains(&name) {
            for earlier in self.process.get(name).into_iter().flat_map(|config| &config.after) {
                self.add_in_order(earlier, depth + 1, order)?;
            }
            order.push(name);
        }
        Some(())
    }
}
