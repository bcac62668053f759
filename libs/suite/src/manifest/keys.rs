//! The keys of a manifest. Both the reader and the JSON Schema take them from here.

#[derive(Clone, Copy)]
pub(crate) enum Shape {
    Text,
    /// A list, or one text alone.
    Texts,
    Flag,
    Count,
    /// A number, or text that stands for one.
    Number,
    Time,
    Word(&'static [&'static str]),
    Table(&'static [Key]),
    /// One that the schema defines under this name.
    Defined(&'static str),
}

#[derive(Clone, Copy)]
pub(crate) struct Key {
    pub name: &'static str,
    pub shape: Shape,
    pub required: bool,
    pub about: &'static str,
}

pub(crate) const fn optional(name: &'static str, shape: Shape, about: &'static str) -> Key {
    Key { name, shape, required: false, about }
}

pub(crate) const fn required(name: &'static str, shape: Shape, about: &'static str) -> Key {
    Key { required: true, ..optional(name, shape, about) }
}

use Shape::{Count, Defined, Flag, Table, Text, Texts, Time, Word};

/// A key at the top of a file that begins so is the user's own: a place for YAML anchors.
pub(crate) const FREE_PREFIX: &str = "x-";

pub(crate) const FRAMEWORKS: &[&str] = &["rigd", "crucihil", "pytest", "robot"];
pub(crate) const CLOCKS: &[&str] = &["real", "simulated"];
pub(crate) const PRIORITIES: &[&str] = &["critical", "high", "medium", "low"];

const INCLUDE: Key = optional("include", Texts, "Files of blocks.");
const BLOCKS: Key = optional("blocks", Defined("blocks"), "Reusable steps, by name.");

const PRODUCT: Key =
    optional("product", Text, "The specification that `measure` judges by: its id, or its file.");
const PART: Key = optional("part", Text, "The same as `product`.");
const SWEEPS: Key =
    optional("sweeps", Defined("sweeps"), "Entries are crossed, and names in one go in step.");

pub(crate) const MANIFEST: &[Key] = &[
    required("suite", Defined("suite"), "What the suite is called."),
    optional("hardware", Table(HARDWARE), "What the rig must have."),
    optional("definitions", Table(DEFINITIONS), "The suite's own DBCs."),
    PRODUCT,
    PART,
    optional("defaults", Table(DEFAULTS), "For each test that does not say otherwise."),
    optional("framework", Word(FRAMEWORKS), "pytest and robot run `path` in place of `tests`."),
    optional("path", Text, "The tests of pytest or robot."),
    optional("clock", Word(CLOCKS), "Default: simulated, if the rig is fully virtual."),
    INCLUDE,
    BLOCKS,
    optional("tests", Defined("tests"), "They run in this order."),
];

pub(crate) const FILE_OF_BLOCKS: &[Key] = &[INCLUDE, BLOCKS];

pub(crate) const SUITE: &[Key] = &[
    required("name", Text, "What its history is kept under."),
    optional("version", Text, "Default 1.0.0."),
    optional("description", Text, "What it tests."),
];

pub(crate) const HARDWARE: &[Key] = &[
    optional("required", Texts, "Without one of these, every test is blocked."),
    optional("optional", Texts, "Without one of these, the tests that name it are skipped."),
];

pub(crate) const DEFINITIONS: &[Key] = &[
    optional("can_dbc", Defined("dbcs"), "A DBC, a list of them, or a map from buses to those."),
    optional("eth_dbc", Text, "Not used: rigd has no automotive Ethernet."),
];

const ENABLED: Key = optional("enabled", Flag, "A test that is not is skipped. Default true.");
const HW_VARIANTS: Key = optional("hw_variants", Texts, "The rigs that it is for. Default: all.");
const SUITE_TYPES: Key = optional("suite_types", Texts, "For --suite-type. Default: regression.");
const TIMEOUT: Key = optional("timeout", Time, "For `faults` and `steps`. Default 30s.");
const SETUP_TIMEOUT: Key =
    optional("setup_timeout", Time, "For `setup`, `on_failure` and `teardown`, each. Default 15s.");
const RETRIES: Key = optional("retries", Count, "Further attempts, if it does not pass.");

pub(crate) const DEFAULTS: &[Key] =
    &[ENABLED, HW_VARIANTS, SUITE_TYPES, TIMEOUT, SETUP_TIMEOUT, RETRIES, SWEEPS, PRODUCT, PART];

pub(crate) const TEST: &[Key] = &[
    required("id", Text, "It names the test from one run to the next."),
    optional("name", Text, "Default: the id."),
    optional("description", Text, "What it tests."),
    ENABLED,
    optional("skip_reason", Text, "Why it is not enabled."),
    HW_VARIANTS,
    SUITE_TYPES,
    optional("priority", Word(PRIORITIES), "Default medium."),
    TIMEOUT,
    SETUP_TIMEOUT,
    optional("depends_on", Texts, "Earlier tests. It is skipped if one of them goes wrong."),
    optional("repeat", Count, "How often it runs. Each time has a result."),
    RETRIES,
    SWEEPS,
    PRODUCT,
    PART,
    optional("tags", Texts, "For --tags."),
    optional("requirements", Texts, "What it verifies, for the reports."),
    optional("ticket", Text, "For the reports."),
    optional("record", Defined("record"), "Signals to keep traces of."),
    optional("setup", Defined("steps"), "If one of these fails, the test is blocked."),
    optional("faults", Defined("faults"), "Applied after `setup`, until the test ends at most."),
    optional("steps", Defined("steps"), "The test itself. One of them must judge something."),
    optional("on_failure", Defined("steps"), "Run before `teardown`, if it did not pass."),
    optional("teardown", Defined("steps"), "Always run."),
    optional("module", Text, "The Python module that has `function`."),
    optional("function", Text, "An async Python function that is the test."),
    optional("params", Defined("values"), "Arguments of `function`, and `$name` in the steps."),
];

pub(crate) const RECORD: &[Key] = &[optional("signals", Texts, "Each as `Message.Signal`.")];

pub(crate) const BLOCK: &[Key] = &[
    optional("description", Text, "What it does."),
    optional("params", Defined("params"), "Names, or a map from names to their defaults."),
    required("steps", Defined("steps"), "In them, `$name` stands for a parameter."),
];

pub(crate) const USE: &[Key] =
    &[required("block", Text, "Its name."), optional("with", Defined("values"), "Its parameters.")];
