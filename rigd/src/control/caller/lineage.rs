//! Where a process comes from.

#[derive(Clone, Copy)]
pub struct Lineage {
    pub parent: u64,
    pub session: u64,
    /// When it was started, in ticks since the computer booted.
    pub started: u64,
}

impl Lineage {
    pub fn of(pid: impl std::fmt::Display) -> Option<Self> {
        let stat = std::fs::read(format!("/proc/{pid}/stat")).ok()?;
        let stat = String::from_utf8_lossy(&stat);
        // The fields are counted as proc(5) does. The second is the name, which may hold anything.
        let fields = Vec::from_iter(stat.rsplit_once(')')?.1.split_whitespace());
        let field = |number: usize| fields.get(number - 3)?.parse().ok();
        Some(Self { parent: field(4)?, session: field(6)?, started: field(22)? })
    }
}
