//! Where a node listens.

use std::fmt;
use std::net::{IpAddr, TcpListener};
use std::str::FromStr;

use rigd_base::Failure;

/// This gives NATS's usual port for routes, 6222, to its usual port for clients.
const ROUTE_PORT_OFFSET: u16 = 2000;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Address {
    /// An IPv6 address has no brackets here.
    pub host: String,
    port: u16,
}

impl Address {
    /// Checks the addresses of a lab's nodes, and chooses a free port for each that is 0.
    pub fn of_nodes(mut addresses: Vec<Self>) -> Result<Vec<Self>, Failure> {
        let refuse = |problem: String| {
            let remedy = "give --listen once, or three times with the address of each node";
            Failure::invalid_argument(problem, remedy)
        };
        for address in addresses.iter_mut().filter(|address| address.port == 0) {
            let bound = TcpListener::bind((&*address.host, 0)).and_then(|free| free.local_addr());
            let bound =
                bound.map_err(|cause| refuse(format!("cannot listen on {address}: {cause}")));
            address.port = bound?.port();
        }
        match addresses.len() {
            1 => return Ok(addresses),
            3 => {}
            count => return Err(refuse(format!("a lab has one node or three, and not {count}"))),
        }
        let mut taken = Vec::new();
        for address in &addresses {
            if address.is_wildcard() || address.port > u16::MAX - ROUTE_PORT_OFFSET {
                return Err(refuse(format!("the other nodes could not reach one at {address}")));
            }
            for needed in [address.clone(), address.for_routes()] {
                if taken.contains(&needed) {
                    return Err(refuse(format!("two nodes would listen on {needed}")));
                }
                taken.push(needed);
            }
        }
        Ok(addresses)
    }

    fn is_wildcard(&self) -> bool {
        self.host.parse::<IpAddr>().is_ok_and(|address| address.is_unspecified())
    }

    pub fn is_of_this_computer(&self) -> bool {
        TcpListener::bind((&*self.host, 0)).is_ok()
    }

    pub fn for_routes(&self) -> Self {
        Self { host: self.host.clone(), port: self.port + ROUTE_PORT_OFFSET }
    }

    /// Says what benches and users dial.
    pub fn for_members(&self) -> String {
        self.wildcard_as(&nix::unistd::gethostname().unwrap_or_default().to_string_lossy())
    }

    /// Says what is dialled from a node's computer.
    pub fn for_nodes(&self) -> String {
        self.wildcard_as("127.0.0.1")
    }

    fn wildcard_as(&self, host: &str) -> String {
        if self.is_wildcard() { format!("{host}:{}", self.port) } else { self.to_string() }
    }
}

impl FromStr for Address {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let parsed = text.rsplit_once(':').and_then(|(host, port)| {
            let host = host.trim_matches(['[', ']']);
            let is_allowed =
                |letter: char| letter.is_ascii_alphanumeric() || "-._".contains(letter);
            let is_name = (1..=253).contains(&host.len()) && host.chars().all(is_allowed);
            let port = port.parse().ok()?;
            (is_name || host.parse::<IpAddr>().is_ok()).then(|| Self { host: host.into(), port })
        });
        parsed.ok_or_else(|| format!("{text:?} is not HOST:PORT, such as labhost:4222"))
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { host, port } = self;
        if host.contains(':') { write!(f, "[{host}]:{port}") } else { write!(f, "{host}:{port}") }
    }
}
