use std::fs;
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicU32, Ordering};

use serde_json::Value;
use tempfile::TempDir;

use crate::{Daemon, Process, binary, hilctl, items, run, wait_for, wait_until};

/// A lab in a temporary folder, with real NATS servers on loopback.
pub struct Lab {
    /// Each is a `riglab serve`. Its server ends with it, however it ends.
    pub nodes: Vec<Process>,
    /// Each node listens on one of these.
    pub addresses: Vec<String>,
    folder: TempDir,
}

/// A bench of a lab.
pub struct Joined {
    pub join: Process,
    pub daemon: Daemon,
    pub file: PathBuf,
}

impl Joined {
    /// Ends `riglab join` if it still runs, and starts it again.
    pub fn rejoin(&mut self) {
        if self.join.is_running() {
            self.join.kill();
        }
        self.join = Process::spawn(&mut Lab::join_command(&self.file, &self.daemon));
    }
}

/// `riglab`, with none of the developer's own settings.
pub fn riglab() -> Command {
    let mut command = Command::new(binary("riglab"));
    command.env_remove("RIGD_LAB").env_remove("RIGD_SOCKET");
    command
}

impl Lab {
    /// The user through whom the kit looks at a lab.
    pub const OBSERVER: &str = "testkit";

    #[track_caller]
    pub fn start() -> Self {
        Self::init(1).serve()
    }

    #[track_caller]
    pub fn of_three() -> Self {
        Self::init(3).serve()
    }

    /// Makes a lab that does not run yet.
    #[track_caller]
    pub fn init(nodes: usize) -> Self {
        let folder = TempDir::with_prefix("riglab-test-").unwrap();
        let addresses = (0..nodes).map(|_| own_address()).collect();
        let lab = Self { nodes: Vec::new(), addresses, folder };
        let listen = lab.addresses.iter().flat_map(|address| ["--listen", address]);
        run(lab.riglab("init").args(listen)).success();
        lab.user(Self::OBSERVER);
        lab
    }

    /// Starts every node, and waits for a leader.
    #[track_caller]
    pub fn serve(mut self) -> Self {
        self.nodes = (0..self.addresses.len()).map(|node| self.spawn(node)).collect();
        self.leader();
        self
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// `riglab COMMAND DIR`.
    pub fn riglab(&self, command: &str) -> Command {
        let mut riglab = riglab();
        riglab.arg(command).arg(self.path("lab"));
        riglab
    }

    fn spawn(&self, node: usize) -> Process {
        Process::spawn(self.riglab("serve").args(["--node", &(node + 1).to_string()]))
    }

    /// Kills the node if it still runs, and starts it again.
    pub fn restart(&mut self, node: usize) {
        if self.nodes[node].is_running() {
            self.nodes[node].kill();
        }
        // Its server is killed a moment after it.
        wait_until("the node's port", || TcpListener::bind(&self.addresses[node]).is_ok());
        self.nodes[node] = self.spawn(node);
    }

    /// Waits until a node that runs leads, and gives its index.
    #[track_caller]
    pub fn leader(&mut self) -> usize {
        wait_for("a leader", || {
            self.nodes.iter_mut().position(|node| {
                let log = node.stderr();
                node.is_running() && log.rfind("leads the lab") > log.rfind("has stepped down")
            })
        })
    }

    /// Issues the file of a `bench` or a `user`.
    #[track_caller]
    pub fn add(&self, role: &str, name: &str) -> PathBuf {
        self.issue(&[role, name], name)
    }

    #[track_caller]
    pub fn user(&self, name: &str) -> PathBuf {
        self.add("user", name)
    }

    #[track_caller]
    pub fn admin(&self, name: &str) -> PathBuf {
        self.issue(&["user", name, "--admin"], name)
    }

    #[track_caller]
    fn issue(&self, arguments: &[&str], name: &str) -> PathBuf {
        let file = self.path(&format!("{name}.lab"));
        run(self.riglab("add").args(arguments).arg("-o").arg(&file)).success();
        file
    }

    /// Adds a bench, and waits until the lab lists it as connected.
    #[track_caller]
    pub fn bench(&self, name: &str, daemon: Daemon) -> Joined {
        self.join(name, self.add("bench", name), daemon)
    }

    /// As [`Self::bench`], with a file that has been issued already.
    #[track_caller]
    pub fn join(&self, name: &str, file: PathBuf, daemon: Daemon) -> Joined {
        let join = Process::spawn(&mut Self::join_command(&file, &daemon));
        let joined = Joined { join, daemon, file };
        self.wait_for_bench(name, |rig| rig["connected"] == true);
        joined
    }

    pub fn join_command(file: &Path, daemon: &Daemon) -> Command {
        let mut command = riglab();
        command.args(["join", "--lab"]).arg(file).arg("--socket").arg(daemon.bench.socket());
        command
    }

    /// `hilctl --lab FILE`.
    pub fn hilctl(&self, file: &Path) -> Command {
        let mut command = hilctl();
        command.arg("--lab").arg(file);
        command
    }

    /// The first entry of `list_rigs` for this bench that meets `condition`.
    #[track_caller]
    pub fn wait_for_bench(&self, name: &str, condition: impl Fn(&Value) -> bool) -> Value {
        let observer = self.path(&format!("{}.lab", Self::OBSERVER));
        wait_for(&format!("the state of {name}"), || {
            let listed = run(self.hilctl(&observer).args(["--json", "rigs", "list"]));
            let listing: Value = serde_json::from_str(&listed.stdout).ok()?;
            let mut rigs = items(listing.get("rigs")?).iter();
            rigs.find(|rig| rig["name"] == name && condition(rig)).cloned()
        })
    }

    /// Rewrites a lab file, so that it leads only to these nodes.
    pub fn route(&self, file: &Path, nodes: &[usize]) {
        set_servers(file, &Vec::from_iter(nodes.iter().map(|&node| self.addresses[node].clone())));
    }
}

/// Each node has a loopback address of its own. So nothing else takes its ports while it is down.
fn own_address() -> String {
    static NODES: AtomicU32 = AtomicU32::new(0);
    let [.., high, low] = std::process::id().to_be_bytes();
    let number = NODES.fetch_add(1, Ordering::Relaxed) % 254 + 1;
    let free = TcpListener::bind(format!("127.{}.{low}.{number}:0", high.max(1))).unwrap();
    free.local_addr().unwrap().to_string()
}

fn servers_line(text: &str) -> &str {
    text.lines().find(|line| line.starts_with("servers = ")).expect("a lab file has servers")
}

pub(crate) fn servers_of(text: &str) -> Vec<String> {
    serde_json::from_str(servers_line(text).trim_start_matches("servers = ")).unwrap()
}

pub(crate) fn set_servers(file: &Path, servers: &[String]) {
    let text = fs::read_to_string(file).unwrap();
    fs::write(file, text.replace(servers_line(&text), &format!("servers = {servers:?}"))).unwrap();
}
