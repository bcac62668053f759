//! A database that the code is matched to.

mod receivers;

use rigd_signals::Database;

pub use self::receivers::NOBODY;
use self::receivers::Receivers;

pub struct Dbc {
    /// The result names the file by this path.
    pub path: String,
    /// The kind of bus, such as `CAN`.
    pub interface: String,
    pub database: Database,
    pub(crate) receivers: Receivers,
}

impl Dbc {
    /// `database` is what was parsed from `bytes`.
    pub fn new(path: String, interface: &str, database: Database, bytes: &[u8]) -> Self {
        let receivers = Receivers::in_dbc(bytes);
        Self { path, interface: interface.to_owned(), database, receivers }
    }
}
