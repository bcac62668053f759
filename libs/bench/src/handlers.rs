//! The handlers of the operations that the table lists under `bench`.

mod can;
mod channels;
mod codes;
mod condition;
mod expect;
mod faults;
pub mod j1939;
mod jobs;
mod measure;
mod restbus;
mod uart;
pub mod uds;

use rigd_api::ops::Request;

use crate::handler::AnyHandler;

/// Returns `None` for an operation that only the daemon serves.
pub fn of(request: &Request) -> Option<&dyn AnyHandler> {
    macro_rules! handler {
        (live: [$($live:ident),*], bench: [$($bench:ident),*], client: [$($client:ident),*]) => {
            match request {
                $(Request::$bench(operation) => Some(operation),)*
                _ => None,
            }
        };
    }
    rigd_api::operation_table!(handler)
}
