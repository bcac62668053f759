//! The tables that set up the daemon itself.

use std::time::Duration;

use rigd_base::values::{Size, Span};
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

rigd_base::display_as_serialized!(Tuning);

#[derive(Clone, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct RealtimeConfig {
    /// Receive threads are pinned to these CPUs in turn: the buses by name, then the ports. A
    /// reload moves no thread unless this table changes. Default: not pinned.
    pub cpus: Vec<usize>,
    /// The `SCHED_FIFO` priority of receive threads. The default is below the 50 of interrupt
    /// threads, and 0 leaves them ordinary threads.
    pub priority: u8,
    /// What rigd refuses to start or reload without.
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
    /// `false` spares an SD card. The recording is then only what fits in memory.
    pub enabled: bool,
    /// The size of the recording on disk. Those who take the most of it lose their oldest events first.
    pub max_size: Size,
    /// A crash or a power cut loses less than this. A longer time spares an SD card, since it is synced less often.
    pub max_loss: Span,
}

impl Default for RecorderConfig {
    fn default() -> Self {
        Self {
            enabled: true,
            max_size: Size::mebibytes(1024),
            max_loss: Span(Duration::from_secs(1)),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct TimelineConfig {
    /// One MiB holds about 9,000 frames. Up to three times this size is used while the disk lags.
    pub memory: Size,
}

impl Default for TimelineConfig {
    fn default() -> Self {
        Self { memory: Size::mebibytes(8) }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct LimitsConfig {
    /// The memory for requests, results, runs and parsed files. That of `[timeline]` comes on top.
    pub memory: Size,
}

impl Default for LimitsConfig {
    fn default() -> Self {
        Self { memory: Size(rigd_base::limits::MEMORY) }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct ArtifactsConfig {
    /// The size of one file.
    pub max_size: Size,
    /// The size of all files together.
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
    /// The size of all the tests' captures together.
    pub max_size: Size,
    /// The size of the database of runs and results.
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
    /// The toolsets that are listed, as far as the rig has and allows what their tools need. Any tool
    /// can be called.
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
    pub const DEFAULT: &[Self] = &[Self::Bench, Self::Runs, Self::Debug];
}
