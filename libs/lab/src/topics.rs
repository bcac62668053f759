//! The requests that members make of each other. Everything else goes through a tunnel.

use rigd_frames::Name;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

pub trait Topic: Serialize + DeserializeOwned {
    /// The last token of its subjects.
    const NAME: &str;
    type Answer: Serialize + DeserializeOwned;
}

/// Asks a bench for a tunnel to its daemon, or the leader for one to itself.
#[derive(Serialize, Deserialize)]
pub struct Open {
    /// The user for whom the leader acts. From anybody else, this counts for nothing.
    pub caller: Option<Name>,
}

impl Topic for Open {
    const NAME: &str = "open";
    /// The tunnel's id.
    type Answer = String;
}

/// Asks the leader for the names of the benches that have keys.
#[derive(Serialize, Deserialize)]
pub struct ListBenches {}

impl Topic for ListBenches {
    const NAME: &str = "benches";
    type Answer = Vec<Name>;
}

/// Asks the leader to add a bench.
#[derive(Serialize, Deserialize)]
pub struct Register {
    pub bench: Name,
}

impl Topic for Register {
    const NAME: &str = "register";
    /// The text of the bench's lab file.
    type Answer = String;
}
