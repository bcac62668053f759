//! The page of `hilctl ui`, and its server.
//!
//! The server holds no bench logic. It keeps strangers out, passes a page's calls to the table of
//! operations, and follows the buses on the page's behalf. The page's own files are in `page/`.

mod call;
mod download;
mod files;
mod guard;
mod log;
mod page;
mod site;
mod trace;

use std::io;
use std::net::Ipv4Addr;
use std::sync::Arc;

use axum::routing::{get, post};
use axum::serve::ListenerExt;
use axum::{Router, middleware};
use tokio::net::TcpListener;

use self::guard::Guard;
pub use self::log::LogFile;
pub use self::site::{Site, Subject};

pub struct Server {
    listener: TcpListener,
    guard: Arc<Guard>,
}

impl Server {
    /// Listens on loopback. Port 0 takes any that is free.
    pub async fn bind(port: u16) -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await?;
        let guard = Arc::new(Guard::new(listener.local_addr()?)?);
        Ok(Self { listener, guard })
    }

    /// Gives the whole address, with its secret.
    pub fn address(&self) -> String {
        self.guard.address()
    }

    /// Gives an address that leads to the page once. It is for a browser's command line, which
    /// other accounts can read.
    pub fn single_use_address(&self) -> String {
        self.guard.single_use_address()
    }

    /// Serves until `end`, and returns once every page has given its lease back.
    pub async fn serve(self, site: Site, end: impl Future<Output = ()>) {
        let site = Arc::new(site);
        let routes = Router::new()
            .route("/{secret}/", get(files::index))
            .route("/{secret}/socket", get(page::connect))
            .route("/{secret}/download", post(download::serve))
            .route("/{secret}/{*file}", get(files::named))
            .fallback(files::not_found)
            .layer(middleware::from_fn_with_state(self.guard, guard::check))
            .with_state(site.clone());
        // A small answer would otherwise wait 40 ms for the one before it to be acknowledged.
        let listener = self.listener.tap_io(|stream| drop(stream.set_nodelay(true)));
        tokio::select! {
            _ = axum::serve(listener, routes).into_future() => {}
            () = end => {}
        }
        site.close().await;
    }
}
