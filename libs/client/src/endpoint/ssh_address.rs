//! Where a bench is. Both parts end up on ssh's command line, so both are checked here.

use std::fmt;
use std::path::Path;
use std::str::FromStr;

use rigd_api::DEFAULT_SOCKET;
use rigd_base::text::shortened;
use serde::Deserialize;

const HOST_BYTES: usize = 320;
/// This many bytes fit a socket's address on every system.
pub const SOCKET_BYTES: usize = 103;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Address {
    pub host: Host,
    /// rigd's socket on that host.
    pub socket: String,
}

impl Address {
    pub fn new(host: Host, socket: Option<&Path>) -> Result<Self, String> {
        let socket = socket.unwrap_or(Path::new(DEFAULT_SOCKET));
        match plain_path(socket).filter(|path| path.len() <= SOCKET_BYTES) {
            Some(socket) => Ok(Self { host, socket: socket.to_owned() }),
            None => Err(format!(
                "{:?} cannot be a socket on the bench: give an absolute path of at most \
                 {SOCKET_BYTES} letters, digits and `/._-+@`",
                shortened(&socket.to_string_lossy(), 2 * SOCKET_BYTES)
            )),
        }
    }
}

/// Gives `path` if it is absolute and means the same to ssh's `-L`, its `-S` and any shell.
pub fn plain_path(path: &Path) -> Option<&str> {
    path.to_str().filter(|text| text.starts_with('/') && consists_of(text, b"/._-+@"))
}

fn consists_of(text: &str, punctuation: &[u8]) -> bool {
    text.bytes().all(|byte| byte.is_ascii_alphanumeric() || punctuation.contains(&byte))
}

/// A host is `[user@]host` or `ssh://[user@]host[:port]`. ssh hands the user and the host on to the
/// shell of a `ProxyCommand`, so neither may begin like an option or hold what a shell would act
/// on.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub struct Host(String);

impl Host {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl TryFrom<String> for Host {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        // In a URI, ssh would decode `%2d` into a hyphen.
        let (plain, punctuation): (_, &[u8]) = match text.strip_prefix("ssh://") {
            Some(rest) => (rest, b"._-+:[]"),
            None => (&*text, b"._-+:%"),
        };
        let fits = |part: &str| {
            !part.is_empty()
                && !part.trim_start_matches('[').starts_with('-')
                && consists_of(part, punctuation)
        };
        if text.len() <= HOST_BYTES && plain.split('@').all(fits) {
            return Ok(Self(text));
        }
        Err(format!(
            "{:?} is not a host: write HOST, USER@HOST or ssh://USER@HOST:PORT, and put ssh's \
             options in ~/.ssh/config",
            shortened(&text, 64)
        ))
    }
}

impl FromStr for Host {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        text.to_owned().try_into()
    }
}

impl fmt::Display for Host {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hosts_are_taken_as_ssh_takes_them() {
        for host in [
            "bench",
            "pi@Bench-2.local",
            "a@corp.org@10.0.0.2",
            "fe80::1%eth0",
            "ssh://pi@[::1]:22",
        ] {
            assert_eq!(host.parse::<Host>().unwrap().as_str(), host);
        }
    }

    #[test]
    fn no_part_of_a_host_is_an_option_or_shell_syntax() {
        let long = "a".repeat(HOST_BYTES + 1);
        let options = ["-v", "pi@-v", "-l@bench", "ssh://-v", "ssh://[-v]", "ssh://%2dv@bench"];
        let others = ["", "pi@", "bench -v", "a;b", "$(a)", "`a`", "a\nb", &long];
        for host in options.into_iter().chain(others) {
            assert!(host.parse::<Host>().is_err(), "{host}");
        }
    }

    #[test]
    fn a_remote_socket_is_a_plain_absolute_path() {
        let at = |socket: &str| Address::new("bench".parse().unwrap(), Some(Path::new(socket)));
        assert_eq!(at("/run/user/1000/rigd.sock").unwrap().socket, "/run/user/1000/rigd.sock");
        for socket in ["rigd.sock", "~/s", "host:22", "/a:b", "/a b", "/$HOME", &"/a".repeat(60)] {
            assert!(at(socket).is_err(), "{socket}");
        }
    }
}
