//! The real programs on virtual buses and pseudo-terminals. Nothing here needs root or touches a
//! CAN interface. It is one target because every further one costs a link.

mod artifacts;
mod bridges;
mod channel_faults;
mod channels;
mod children;
mod clients;
mod dbus;
mod debug;
mod ecus;
mod examples;
mod expect;
mod export;
mod flashing;
mod gate;
mod instruments;
mod leases;
mod mcp;
mod policy;
mod processes;
mod reading;
mod recording;
mod reload;
mod requests;
mod restbus;
mod runs;
mod safety;
mod signals;
mod startup;
mod status;
mod support;
mod triage;
mod triggers;
mod uart;
mod uds;
mod verdicts;
