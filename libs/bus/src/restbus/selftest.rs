//! The message that lets `hilctl selftest` try the restbus on a bus with no DBC.

use std::sync::LazyLock;
use std::time::Duration;

use rigd_api::ops::SimStart;
use rigd_signals::Database;
use rigd_signals::protect::{ProtectConfig, Protection};

use super::PlannedMessage;

static DATABASE: LazyLock<Database> = LazyLock::new(|| {
    const EXTENDED_IN_A_DBC: u32 = 1 << 31;
    let (id, name) = (SimStart::SELFTEST_ID | EXTENDED_IN_A_DBC, SimStart::SELFTEST);
    let dbc = format!("BO_ {id} {name}: 8 rigd\n SG_ Number : 0|32@1+ (1,0) [0|0] \"\" rigd\n");
    Database::parse(dbc.as_bytes(), name.as_ref()).expect("it is a valid DBC").0
});

/// Its frames are numbered, so that their loss and their order can be seen.
pub fn planned(period: Duration) -> PlannedMessage<'static> {
    let message = &DATABASE.messages()[0];
    let numbered = ProtectConfig { counter: Some("Number".to_owned()), ..ProtectConfig::default() };
    PlannedMessage {
        message,
        protection: Protection::new(&numbered, message).expect("it has that signal"),
        declared: Default::default(),
        period,
        period_is_given: true,
        offset: Duration::ZERO,
        levels: Vec::new(),
    }
}
