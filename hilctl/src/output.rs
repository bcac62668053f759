//! Everything that hilctl prints: results to stdout or a file, and messages to stderr.

mod exit;
mod messages;
mod observer;
mod progress;
mod results;
pub mod runs;
mod sink;
mod style;
pub mod table;
pub mod terms;

pub use self::exit::{FAILED, NO_VERDICT, report};
pub use self::messages::{error, note, remark, warn, warn_each};
pub use self::observer::Terminal;
pub use self::progress::with_progress;
pub use self::results::{
    print, print_json, print_lines, print_reply, print_result, print_table, word,
};
pub use self::sink::Sink;
pub use self::style::{BAD, BOLD, DOUBTFUL, GOOD};
