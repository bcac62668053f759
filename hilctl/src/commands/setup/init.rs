//! `hilctl init`

mod project;

use std::process::{Command, Stdio};

use rigd_api::inventory::Inventory;
use rigd_client::rigd_program;
use rigd_project::shell::shell_word;
use rigd_project::{files, rig_file};

use crate::prelude::*;

/// This is the rig file of the systemd service.
pub const SERVICE_RIG: &str = "/etc/rigd/rig.toml";

const EXAMPLES: &str = "\
Examples:
  hilctl init                            Write rig.toml
  hilctl init -                          Only print it
  sudo hilctl init /etc/rigd/rig.toml    Write the service's rig file
  hilctl init --project board            Lay out a test project in the folder `board`";

#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Write this rig file, or stdout if it is `-`. With --project, this is the folder [default:
    /// rig.toml, or the working folder]
    file: Option<PathBuf>,

    /// Lay out a test project that passes on a virtual rig. No file is replaced.
    #[arg(long, conflicts_with = "force")]
    project: bool,

    /// Replace the file if it exists.
    #[arg(long)]
    force: bool,
}

pub fn run(Args { file, project, force }: &Args, bench: &BenchArgs, json: bool) -> Result<()> {
    if *project {
        return project::lay_out(file.as_deref().unwrap_or(Path::new(".")), json);
    }
    let file = file.as_deref().unwrap_or(Path::new("rig.toml"));
    if bench.ssh.is_some() || bench.rig.is_some() || bench.lab.is_some() || bench.bench.is_some() {
        return Err(Error::input(
            "init describes the computer that it runs on, so it takes neither --ssh nor --rig nor --lab",
            "run `hilctl init FILE` on the bench, or `ssh HOST hilctl init - > FILE`",
        ));
    }
    let to_stdout = file.as_os_str() == "-";
    if !to_stdout && !force && file.symlink_metadata().is_ok() {
        return Err(Error::input(
            format!("{} exists already", file.display()),
            "name another file, or add --force to replace it",
        ));
    }
    let found = discover()?;
    let host = nix::unistd::gethostname().unwrap_or_default();
    let text = rig_file::for_hardware(&host.to_string_lossy(), &found);
    let counts = format!(
        "found {}, {} and {}",
        counted(found.can.len(), "CAN interface"),
        counted(found.uart.len(), "serial port"),
        counted(found.probes.len(), "debug probe"),
    );
    if to_stdout {
        let result = json!({"summary": counts, "text": text});
        return output::print_result(&result, text.trim_end().lines(), json);
    }
    files::write_chosen(file, &text, 0o644, "name a file that you may write, or use sudo")?;
    let summary = format!("wrote {}: {counts}", file.display());
    let next = next_steps(file);
    let advice = "Read its comments: driving is off until you allow it. Then put it in force:";
    let steps = next.iter().map(|step| format!("  {step}"));
    let lines = [summary.clone(), advice.to_owned()].into_iter().chain(steps);
    output::print_result(&json!({"summary": summary, "next": next}), lines, json)
}

fn next_steps(file: &Path) -> Vec<String> {
    let install = (file != Path::new(SERVICE_RIG))
        .then(|| format!("sudo install -D -m 644 {} {SERVICE_RIG}", shell_word(file)));
    let rest = ["sudo systemctl reload-or-restart rigd", "hilctl doctor"];
    install.into_iter().chain(rest.map(str::to_owned)).collect()
}

/// Gives the hardware of this computer.
pub fn discover() -> Result<Inventory> {
    let rigd = rigd_program();
    let failed = |cause: String| {
        Error::Local(format!(
            "`{} --discover` failed ({cause}); run this on the bench, with the rigd of this \
             release beside hilctl or on PATH",
            rigd.display()
        ))
    };
    let ran = Command::new(&rigd).arg("--discover").stderr(Stdio::inherit()).output();
    let ran = ran.map_err(|cause| failed(cause.to_string()))?;
    if !ran.status.success() {
        return Err(failed(ran.status.to_string()));
    }
    serde_json::from_slice(&ran.stdout).map_err(|cause| failed(cause.to_string()))
}
