//! A request is refused if the component alone is past one of the first three limits. Past the
//! others the result is partial.

pub const FILES: usize = 5000;
pub const TOTAL_BYTES: u64 = 64 << 20;
/// How many entries are looked at in one folder and those below it.
pub const FOLDER_ENTRIES: usize = 200_000;
pub const FILE_BYTES: u64 = 8 << 20;
pub const INCLUDE_DEPTH: usize = 64;
pub const MACRO_DEPTH: usize = 64;
/// How many tokens the macros of one file may make.
pub const MACRO_TOKENS: usize = 1_000_000;
/// How deep statements and expressions may nest.
pub const NESTING: usize = 400;
pub const CALL_DEPTH: usize = 32;
/// Expressions that are visited for the component, and again for the rest.
pub const STEPS: usize = 5_000_000;
/// How many shared variables may lie between the component and a signal.
pub const BRIDGES: usize = 6;
pub const PARSE_SECONDS: u64 = 20;
/// How many problems a result lists. The rest are counted.
pub const PROBLEMS: usize = 50;
