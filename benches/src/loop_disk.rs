//! A state folder on an ext4 file system of its own.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, ensure};
use nix::sys::stat::{major, minor};
use rigd_testkit::{Bench, run};

/// It is thawed and unmounted when this is dropped.
pub struct LoopDisk(PathBuf);

impl LoopDisk {
    pub fn under(bench: &Bench) -> anyhow::Result<Self> {
        ensure!(nix::unistd::geteuid().is_root(), "a loop device needs root");
        let image = bench.path("disk.img");
        fs::File::create(&image)?.set_len(1 << 30)?;
        fs::create_dir(bench.state())?;
        // Otherwise the kernel goes on making the file system after it is mounted.
        let at_once = "-Elazy_itable_init=0,lazy_journal_init=0";
        run(Command::new("mkfs.ext4").args(["-q", at_once]).arg(&image)).success();
        run(Command::new("mount").args(["-o", "loop"]).arg(&image).arg(bench.state())).success();
        Ok(Self(bench.state()))
    }

    pub fn fsfreeze(&self, flag: &str) -> bool {
        run(Command::new("fsfreeze").arg(flag).arg(&self.0)).code == Some(0)
    }

    /// The bytes that have reached the device, with those of the file system's journal.
    pub fn bytes_written(&self) -> anyhow::Result<u64> {
        let device = fs::metadata(&self.0)?.dev();
        let counts =
            fs::read_to_string(format!("/sys/dev/block/{}:{}/stat", major(device), minor(device)))?;
        let sectors: u64 = counts.split_whitespace().nth(6).context("it has no count")?.parse()?;
        Ok(sectors * 512)
    }
}

impl Drop for LoopDisk {
    fn drop(&mut self) {
        self.fsfreeze("--unfreeze");
        run(Command::new("umount").arg("--lazy").arg(&self.0));
    }
}
