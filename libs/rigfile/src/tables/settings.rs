//! The tables that set up the daemon itself.

use std::fmt;

use rigd_base::values::Size;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Something that makes capture more robust, and that the operating system may withhold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Tuning {
    Priority,
    Pinning,
    MemoryLock,
    Buffer,
    PacketRing,
}

impl fmt::Display for Tuning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct RealtimeConfig {
    /// Receive threads are pinned to these CPUs in turn. Empty leaves them unpinned.
    pub cpus: Vec<usize>,
    /// The SCHED_FIFO priority of receive threads. 0 leaves them ordinary threads.
    pub priority: u8,
    /// What the daemon refuses to start without.
    pub require: Vec<Tuning>,
}

impl Default for RealtimeConfig {
    fn default() -> Self {
        // Below the 50 of threaded interrupts, which must run first to deliver the frames.
        Self { cpus: Vec::new(), priority: 40, require: Vec::new() }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct RecorderConfig {
    pub enabled: bool,
    pub max_size: Size,
}

impl Default for RecorderConfig {
    fn default() -> Self {
        Self { enabled: true, max_size: Size::mebibytes(1024) }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct TimelineConfig {
    /// How much recent history is kept in memory.
    pub memory: Size,
}

impl Default for TimelineConfig {
    fn default() -> Self {
        Self { memory: Size::mebibytes(8) }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct ArtifactsConfig {
    /// Of one file.
    pub max_size: Size,
    /// Of all files together.
    pub max_total: Size,
}

impl Default for ArtifactsConfig {
    fn default() -> Self {
        Self { max_size: Size::mebibytes(64), max_total: Size::mebibytes(512) }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct HistoryConfig {
    /// Of the tests' slices of the timeline, together.
    pub max_size: Size,
    /// Of the database of runs and results.
    pub max_database: Size,
}

impl Default for HistoryConfig {
    fn default() -> Self {
        Self { max_size: Size::mebibytes(512), max_database: Size::mebibytes(1024) }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct McpConfig {
    pub toolsets: Vec<Toolset>,
}

impl Default for McpConfig {
    fn default() -> Self {
        Self { toolsets: Toolset::DEFAULT.to_vec() }
    }
}

/// A group of tools that is listed together. It grants nothing: the rig file's permissions do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Toolset {
    Bench,
    Runs,
    Debug,
    Bus,
    Triage,
    Measure,
    Authoring,
}

impl Toolset {
    pub const DEFAULT: &[Self] = &[Self::Bench, Self::Runs];
}
