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

const INCLUDE: Key = optional("include", Texts, "Files whose blocks this file can use.");
const BLOCKS: Key = optional("blocks", Defined("blocks"), "Reusable steps, by name.");

const PRODUCT: Key =
    optional("product", Text, "The specification that `measure` judges by: its id, or its file.");
const PART: Key = optional("part", Text, "The same as `product`.");
const SWEEPS: Key = optional(
    "sweeps",
    Defined("sweeps"),
    "The values to run with, each point with a result. Entries are crossed, and the names \
         within one go in step.",
);

pub(crate) const MANIFEST: &[Key] = &[
    required("suite", Defined("suite"), "The suite's name, or an object with its `name`."),
    optional("hardware", Table(HARDWARE), "What the rig must have."),
    optional("definitions", Table(DEFINITIONS), "The suite's own DBCs."),
    PRODUCT,
    PART,
    optional(
        "defaults",
        Table(DEFAULTS),
        "Settings for each test that does not say otherwise, and `sweeps` for all.",
    ),
    optional(
        "framework",
        Word(FRAMEWORKS),
        "With pytest or robot, `path` is run in place of `tests`. Default: `rigd`.",
    ),
    optional("path", Text, "The place of the tests of pytest or robot."),
    optional(
        "clock",
        Word(CLOCKS),
        "The clock that the suite runs on. Default: simulated, if the rig is fully virtual and \
         the steps allow it.",
    ),
    INCLUDE,
    BLOCKS,
    optional(
        "tests",
        Defined("tests"),
        "They run in this order. The rig is in its safe state before the first, and what one \
         test sets stays for the next.",
    ),
];

pub(crate) const FILE_OF_BLOCKS: &[Key] = &[INCLUDE, BLOCKS];

pub(crate) const SUITE: &[Key] = &[
    required("name", Text, "The name under which the history keeps the suite."),
    optional("version", Text, "The suite's own version. Default: `1.0.0`."),
    optional("description", Text, "What it tests."),
];

pub(crate) const HARDWARE: &[Key] = &[
    optional(
        "required",
        Texts,
        "Names from the rig file. Without one of these, every test is blocked.",
    ),
    optional("optional", Texts, "Without one of these, the tests whose steps name it are skipped."),
];

pub(crate) const DEFINITIONS: &[Key] = &[
    optional("can_dbc", Defined("dbcs"), "A DBC, a list of them, or a map from buses to those."),
    optional("eth_dbc", Text, "Not used: rigd has no automotive Ethernet."),
];

const ENABLED: Key =
    optional("enabled", Flag, "A test that is not enabled is skipped. Default: `true`.");
const HW_VARIANTS: Key = optional(
    "hw_variants",
    Texts,
    "The names of the rigs that the test is for. On another it is skipped. Default: all.",
);
const SUITE_TYPES: Key =
    optional("suite_types", Texts, "What `--suite-type` selects by. Default: `regression`.");
const TIMEOUT: Key =
    optional("timeout", Time, "The time for `faults` and `steps` together. Default: `30s`.");
const SETUP_TIMEOUT: Key = optional(
    "setup_timeout",
    Time,
    "The time for each of `setup`, `on_failure` and `teardown`. Default: `15s`.",
);
const RETRIES: Key = optional(
    "retries",
    Count,
    "Further attempts, if the test does not pass. Before each, the rig undoes what the last one \
     drove and restarts the device. A later pass counts as flaky. Default: `0`.",
);

pub(crate) const DEFAULTS: &[Key] =
    &[ENABLED, HW_VARIANTS, SUITE_TYPES, TIMEOUT, SETUP_TIMEOUT, RETRIES, SWEEPS, PRODUCT, PART];

pub(crate) const TEST: &[Key] = &[
    required("id", Text, "It names the test from one run to the next."),
    optional("name", Text, "The test's title in reports. Default: the id."),
    optional("description", Text, "What it tests."),
    ENABLED,
    optional("skip_reason", Text, "Why it is not enabled."),
    HW_VARIANTS,
    SUITE_TYPES,
    optional(
        "priority",
        Word(PRIORITIES),
        "The test's priority, for the reports. Default: `medium`.",
    ),
    TIMEOUT,
    SETUP_TIMEOUT,
    optional(
        "depends_on",
        Texts,
        "Earlier tests. This one is skipped if one of them goes wrong and is not excused.",
    ),
    optional("repeat", Count, "How often it runs. Each time has a result. Default: `1`."),
    RETRIES,
    SWEEPS,
    PRODUCT,
    PART,
    optional("tags", Texts, "What `--tags` selects by."),
    optional("requirements", Texts, "What it verifies, for the reports."),
    optional("ticket", Text, "A ticket that the reports name."),
    optional(
        "record",
        Defined("record"),
        "Signals to keep traces of, besides those that the test sets or judges.",
    ),
    optional("setup", Defined("steps"), "If one of these fails, the test is blocked."),
    optional(
        "faults",
        Defined("faults"),
        "They are applied after `setup`, and last until the test ends at most.",
    ),
    optional(
        "steps",
        Defined("steps"),
        "The test itself. It ends at the first step that fails, and one step must judge something.",
    ),
    optional(
        "on_failure",
        Defined("steps"),
        "These run before `teardown` if the test did not pass, and their results are kept.",
    ),
    optional("teardown", Defined("steps"), "These always run."),
    optional("module", Text, "The Python module that has `function`."),
    optional(
        "function",
        Text,
        "An async Python function that is the test. It runs after any `steps`.",
    ),
    optional("params", Defined("values"), "Arguments of `function`, and `$name` in the steps."),
];

pub(crate) const RECORD: &[Key] = &[optional("signals", Texts, "Each as `Message.Signal`.")];

pub(crate) const BLOCK: &[Key] = &[
    optional("description", Text, "What it does."),
    optional(
        "params",
        Defined("params"),
        "The names of its parameters, or a map from those to their defaults.",
    ),
    required("steps", Defined("steps"), "In them, `$name` stands for a parameter."),
];

pub(crate) const USE: &[Key] =
    &[required("block", Text, "Its name."), optional("with", Defined("values"), "Its parameters.")];
