//! An sshd of the test's own on loopback, and an `ssh` that knows no other host.

use std::fs::{self, Permissions};
use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;

use nix::sys::signal::{Signal, kill};
use nix::unistd::{Pid, geteuid};
use rigd_testkit::{Daemon, Process, binary, hilctl, run, wait_for};

/// The account's own key, for the host `owner`, and one with a forced command, for `agent`.
pub const LOGINS: [&str; 2] = ["owner", "agent"];

pub struct Remote {
    _sshd: Process,
    pub daemon: Daemon,
}

impl Remote {
    pub fn start(rig: &str) -> Self {
        Self::with_settings(Daemon::start(rig), "")
    }

    /// `settings` come first in sshd's configuration, so they win.
    pub fn with_settings(daemon: Daemon, settings: &str) -> Self {
        let home = daemon.bench.folder();
        for key in ["host", "owner", "agent"] {
            let mut keygen = Command::new("ssh-keygen");
            run(keygen.args(["-q", "-t", "ed25519", "-N", "", "-f"]).arg(home.join(key))).success();
        }
        let (sshd, port) = listen(home, settings);
        let host_key = fs::read_to_string(home.join("host.pub")).unwrap();
        fs::write(home.join("known_hosts"), format!("[127.0.0.1]:{port} {host_key}")).unwrap();
        write_client(home, port);
        let remote = Self { _sshd: sshd, daemon };
        remote.allow_logins();
        remote
    }

    pub fn home(&self) -> &Path {
        self.daemon.bench.folder()
    }

    pub fn allow_logins(&self) {
        let key = |name: &str| fs::read_to_string(self.home().join(name)).unwrap();
        let socket = self.daemon.bench.socket();
        let forced = format!("hilctl --socket {} relay --as robot", socket.display());
        let keys =
            format!("{}restrict,command=\"{forced}\" {}", key("owner.pub"), key("agent.pub"));
        fs::write(self.home().join("authorized_keys"), keys).unwrap();
    }

    pub fn refuse_logins(&self) {
        fs::write(self.home().join("authorized_keys"), "").unwrap();
    }

    /// hilctl on a laptop, which has said nothing yet of where the bench is.
    pub fn laptop(&self) -> Command {
        let mut command = hilctl();
        let path = format!("{}/bin:{}", self.home().display(), std::env::var("PATH").unwrap());
        command.env("PATH", path).env("TMPDIR", self.home().join("tmp"));
        command.env("XDG_CONFIG_HOME", self.home()).env("XDG_STATE_HOME", self.home());
        command
    }

    /// `hilctl --ssh LOGIN`. The forced command has its own socket, whichever the caller names.
    pub fn hilctl(&self, login: &str) -> Command {
        let socket =
            if login == "agent" { self.home().join("absent") } else { self.daemon.bench.socket() };
        let mut command = self.laptop();
        command.args(["--ssh", login, "--socket"]).arg(socket);
        command
    }

    pub fn ssh(&self) -> Command {
        Command::new(self.home().join("bin/ssh"))
    }

    /// Every ssh that has held a tunnel, oldest first.
    pub fn tunnels(&self) -> Vec<Pid> {
        let ids = fs::read_to_string(self.home().join("tunnels")).unwrap_or_default();
        ids.lines().map(|id| Pid::from_raw(id.parse().unwrap())).collect()
    }

    pub fn signal_tunnel(&self, signal: Signal) {
        kill(*self.tunnels().last().unwrap(), signal).unwrap();
    }

    /// The process that carries the latest login to the host `far`.
    pub fn link(&self) -> Pid {
        Pid::from_raw(fs::read_to_string(self.home().join("link")).unwrap().trim().parse().unwrap())
    }

    pub fn is_clean(&self) -> bool {
        self.tunnels().iter().all(|&ssh| kill(ssh, None).is_err())
            && fs::read_dir(self.home().join("tmp")).unwrap().count() == 0
    }
}

fn listen(home: &Path, settings: &str) -> (Process, u16) {
    if geteuid().is_root() {
        // Root's sshd confines itself to this folder, which only its service would have made.
        fs::create_dir_all("/run/sshd").unwrap();
    }
    let (config, home) = (home.join("sshd_config"), home.display());
    let programs = binary("hilctl").parent().unwrap().display().to_string();
    let text = format!(
        "{settings}
        ListenAddress 127.0.0.1
        HostKey {home}/host
        AuthorizedKeysFile {home}/authorized_keys
        AuthenticationMethods publickey
        PidFile none
        StrictModes no
        PermitUserRC no
        SetEnv HOME={home} PATH={programs}:/usr/bin:/bin
        "
    );
    fs::write(&config, text).unwrap();
    // Another test may take the port between our look and sshd's.
    wait_for("a free port", || {
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let mut sshd = Command::new("/usr/sbin/sshd");
        let mut sshd = Process::spawn(sshd.args(["-Dep", &port.to_string(), "-f"]).arg(&config));
        let listens = wait_for("sshd to start", || {
            let listens = sshd.stderr().contains("Server listening");
            (listens || !sshd.is_running()).then_some(listens)
        });
        assert!(listens || sshd.stderr().contains("Address already in use"));
        listens.then_some((sshd, port))
    })
}

/// ssh does not take its configuration from `$HOME`, so a script on `PATH` hands it ours.
fn write_client(folder: &Path, port: u16) {
    let home = folder.display();
    let config = format!(
        "HostName 127.0.0.1
        Port {port}
        IdentityFile {home}/%n
        IdentityAgent none
        UserKnownHostsFile {home}/known_hosts
        GlobalKnownHostsFile none
        Host far
        IdentityFile {home}/owner
        ProxyCommand sh -c 'echo $$ >{home}/link; exec {home}/bin/ssh -W %h:%p owner'
        "
    );
    fs::write(folder.join("ssh_config"), config).unwrap();
    let script = format!(
        "#!/bin/sh
        case \" $* \" in *' -N '*) echo $$ >>{home}/tunnels ;; esac
        exec /usr/bin/ssh -F {home}/ssh_config \"$@\"
        "
    );
    for inner in ["bin", "tmp"] {
        fs::create_dir(folder.join(inner)).unwrap();
    }
    fs::write(folder.join("bin/ssh"), script).unwrap();
    fs::set_permissions(folder.join("bin/ssh"), Permissions::from_mode(0o755)).unwrap();
}
