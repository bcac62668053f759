//! The one connection to an instrument, at which the outputs of a supply take turns.
//!
//! A supply has one selected output for all its clients, and many take only one connection.

use std::ops::{Deref, DerefMut};
use std::sync::{Arc, Weak};

use rigd_rigfile::{InstrumentConfig, UartConfig};
use tokio::sync::{Mutex, OwnedMutexGuard, watch};

use super::link::Link;

/// An address, or a device with its settings.
type Place = (Option<(String, u16)>, UartConfig);

static CONNECTIONS: parking_lot::Mutex<Vec<(Place, Weak<Connection>)>> =
    parking_lot::Mutex::new(Vec::new());

#[derive(Default)]
pub struct Connection {
    state: Arc<Mutex<State>>,
    /// How many turns are being taken or waited for.
    demand: watch::Sender<usize>,
    switching_on: Arc<Mutex<()>>,
}

#[derive(Default)]
pub struct State {
    pub link: Option<Link>,
    /// How often the link has been opened, by which a user can tell that it was lost meanwhile.
    pub openings: u64,
    /// This is false while a reply may be on its way that nobody waits for.
    pub in_step: bool,
    /// Whether an empty error queue answers with a number alone.
    pub has_bare_errors: bool,
    /// Whether the instrument has refused a line for being in local mode.
    pub stays_local: bool,
}

/// The sole use of a connection.
pub struct Turn {
    state: OwnedMutexGuard<State>,
    _demand: Option<Demand>,
}

struct Demand(watch::Sender<usize>);

impl Drop for Demand {
    fn drop(&mut self) {
        self.0.send_modify(|count| *count -= 1);
    }
}

impl Connection {
    /// Finds the connection to the instrument of `config`, or makes one that is not open yet.
    pub fn to(config: &InstrumentConfig) -> Arc<Self> {
        let place = (config.host_and_port(), config.serial_port());
        let mut all = CONNECTIONS.lock();
        all.retain(|(_, connection)| connection.strong_count() > 0);
        let found = all.iter().find(|(other, _)| *other == place);
        found.and_then(|(_, connection)| connection.upgrade()).unwrap_or_else(|| {
            let connection = Arc::default();
            all.push((place, Arc::downgrade(&connection)));
            connection
        })
    }

    pub async fn turn(&self) -> Turn {
        self.demand.send_modify(|count| *count += 1);
        let demand = Demand(self.demand.clone());
        Turn { state: Arc::clone(&self.state).lock_owned().await, _demand: Some(demand) }
    }

    /// Takes a turn while nobody needs one. It is to be given up once the connection is [`Self::wanted`].
    pub async fn idle_turn(&self) -> Turn {
        let _ = self.demand.subscribe().wait_for(|&count| count == 0).await;
        Turn { state: Arc::clone(&self.state).lock_owned().await, _demand: None }
    }

    /// Outputs are switched on one at a time. With a master switch, that switches off the others
    /// that were found off, and none of them may have come on in between.
    pub async fn lock_switching_on(&self) -> OwnedMutexGuard<()> {
        Arc::clone(&self.switching_on).lock_owned().await
    }

    pub async fn wanted(&self) {
        let _ = self.demand.subscribe().wait_for(|&count| count > 0).await;
    }
}

impl Deref for Turn {
    type Target = State;

    fn deref(&self) -> &State {
        &self.state
    }
}

impl DerefMut for Turn {
    fn deref_mut(&mut self) -> &mut State {
        &mut self.state
    }
}
