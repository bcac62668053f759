//! The MCP front end over a real socket, in front of a backend that the tests steer.

mod bad_input;
mod calls;
mod revisions;
mod server;
