//! Which CAN interfaces there are, and the kernel's announcements of changes to links.

use std::fs;
use std::os::fd::{AsRawFd, OwnedFd};

use nix::errno::Errno;
use nix::sys::socket::{
    self, AddressFamily, MsgFlags, NetlinkAddr, SockFlag, SockProtocol, SockType,
};

const INTERFACES: &str = "/sys/class/net";

fn attribute(interface: &str, name: &str) -> Option<String> {
    Some(fs::read_to_string(format!("{INTERFACES}/{interface}/{name}")).ok()?.trim().to_owned())
}

/// Returns `None` if sysfs does not say.
pub fn is_can(interface: &str) -> Option<bool> {
    Some(attribute(interface, "type")? == libc::ARPHRD_CAN.to_string())
}

pub fn has_flag(interface: &str, flag: i32) -> bool {
    let flags = || i32::from_str_radix(attribute(interface, "flags")?.strip_prefix("0x")?, 16).ok();
    flags().is_some_and(|flags| flags & flag != 0)
}

/// The name of every CAN interface, in order, and whether it is up.
pub fn can_interfaces() -> Vec<(String, bool)> {
    let entries = fs::read_dir(INTERFACES).into_iter().flatten().flatten();
    let mut found: Vec<_> = entries
        .filter_map(|entry| entry.file_name().into_string().ok())
        .filter(|name| is_can(name) == Some(true))
        .map(|name| (name.clone(), has_flag(&name, libc::IFF_UP)))
        .collect();
    found.sort();
    found
}

#[derive(Default)]
pub struct News {
    /// Whether a CAN interface changed.
    pub any: bool,
    /// Whether the one that was asked about was down at some point.
    pub went_down: bool,
    /// Whether it was removed. Its sockets are dead then, even if it is back under the same index.
    pub went_away: bool,
}

/// Without a socket, which a sandbox may forbid, there is never any news.
#[derive(Default)]
pub struct LinkMonitor(Option<OwnedFd>);

impl LinkMonitor {
    pub fn open() -> Self {
        let open = || {
            let flags = SockFlag::SOCK_CLOEXEC | SockFlag::SOCK_NONBLOCK;
            let route = SockProtocol::NetlinkRoute;
            let socket = socket::socket(AddressFamily::Netlink, SockType::Raw, flags, route)?;
            socket::bind(socket.as_raw_fd(), &NetlinkAddr::new(0, libc::RTMGRP_LINK as u32))?;
            nix::Result::Ok(socket)
        };
        let warn = |errno: &Errno| {
            log::warn!("cannot watch links, so a short outage may go unseen: {errno}")
        };
        Self(open().inspect_err(warn).ok())
    }

    /// What was announced since the last call.
    pub fn news(&self, interface: Option<u32>) -> News {
        let mut news = News::default();
        let Some(socket) = &self.0 else { return news };
        // A datagram is one announcement: a 16-byte header, `struct ifinfomsg`, and more that is cut.
        let mut message = [0; 32];
        loop {
            match socket::recv(socket.as_raw_fd(), &mut message, MsgFlags::empty()) {
                Ok(_) => {
                    let word =
                        |at: usize| u32::from_ne_bytes(std::array::from_fn(|i| message[at + i]));
                    let half = |at: usize| u16::from_ne_bytes([message[at], message[at + 1]]);
                    let ours = Some(word(20)) == interface;
                    news.any |= half(18) == libc::ARPHRD_CAN;
                    news.went_down |= ours && word(24) & libc::IFF_UP as u32 == 0;
                    news.went_away |= ours && half(4) == libc::RTM_DELLINK;
                }
                // Announcements were dropped, so anything may have happened.
                Err(Errno::ENOBUFS) => (news.any, news.went_away) = (true, true),
                Err(_) => return news,
            }
        }
    }
}
