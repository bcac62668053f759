//! What the user's environment says. A front end asks here once, and hands the answers on.

use std::env;
use std::path::PathBuf;

use rigd_api::DEFAULT_SOCKET;
use rigd_api::ops::LeaseToken;
use rigd_base::folders;
use rigd_base::text::{printable, shortened};

use crate::registry::Registry;

pub const BENCH_VARIABLE: &str = "RIGD_BENCH";
pub const LAB_VARIABLE: &str = "RIGD_LAB";
pub const LEASE_VARIABLE: &str = "RIGD_LEASE";
pub const SOCKET_VARIABLE: &str = "RIGD_SOCKET";

/// Gives the value of a variable that is set and not empty.
pub fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}

/// Gives the socket of the daemon that is meant when none is named.
pub fn socket() -> PathBuf {
    let named = env::var_os(SOCKET_VARIABLE).filter(|path| !path.is_empty());
    named.map_or_else(|| DEFAULT_SOCKET.into(), PathBuf::from)
}

/// Gives the token that whoever started this process has handed down.
pub fn inherited_lease() -> Option<LeaseToken> {
    variable(LEASE_VARIABLE).map(LeaseToken)
}

pub fn user() -> Option<String> {
    variable("USER").or_else(|| variable("LOGNAME"))
}

/// Says who we are and what we are doing, for the others who want the bench.
pub fn lease_holder(activity: &str) -> String {
    let user = user().map(|user| user + "@").unwrap_or_default();
    let host = nix::unistd::gethostname().unwrap_or_default();
    let holder = format!("{user}{}: {activity} (pid {})", host.display(), std::process::id());
    shortened(&printable(&holder), 150).replace('\t', " ")
}

/// Gives the benches that the user has named.
pub fn registry() -> Registry {
    Registry::new(folders::config(), folders::state())
}
