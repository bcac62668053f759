use std::fs;
use std::io;
use std::net::{Shutdown, TcpListener, TcpStream};
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::thread;

use crate::lab::{servers_of, set_servers};

/// A TCP proxy on loopback between one member and a lab, whose link can be cut.
pub struct Proxy {
    /// These are both sockets of each connection. There is no list while the link is cut.
    sockets: Arc<Mutex<Option<Vec<TcpStream>>>>,
}

impl Proxy {
    /// Rewrites a lab file, so that whoever loads it from now on reaches its first server through
    /// the proxy.
    pub fn before(file: &Path) -> Self {
        let server = servers_of(&fs::read_to_string(file).unwrap()).remove(0);
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        set_servers(file, &[listener.local_addr().unwrap().to_string()]);
        let sockets = Arc::new(Mutex::new(Some(Vec::new())));
        let shared = sockets.clone();
        thread::spawn(move || {
            for near in listener.incoming().flatten() {
                if let Some(sockets) = &mut *shared.lock().unwrap()
                    && let Ok(far) = TcpStream::connect(&server)
                {
                    forward(&near, &far);
                    forward(&far, &near);
                    sockets.extend([near, far]);
                }
            }
        });
        Self { sockets }
    }

    /// Ends every connection, with whatever was on its way, and turns new ones away.
    pub fn cut(&self) {
        for socket in self.sockets.lock().unwrap().take().into_iter().flatten() {
            let _ = socket.shutdown(Shutdown::Both);
        }
    }

    pub fn mend(&self) {
        self.sockets.lock().unwrap().get_or_insert_default();
    }
}

fn forward(from: &TcpStream, to: &TcpStream) {
    let [mut from, mut to] = [from, to].map(|socket| socket.try_clone().unwrap());
    let _ = to.set_nodelay(true);
    thread::spawn(move || {
        let _ = io::copy(&mut from, &mut to);
        let _ = to.shutdown(Shutdown::Both);
    });
}
