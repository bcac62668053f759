//! An ELF with tests in it as a suite, and what its firmware prints while that runs.

use std::collections::BTreeMap;

use rigd_api::ops::{ArtifactId, ExpectTests, FlashFirmware, Json, Operation, RigStatus};
use rigd_api::stream::{Follow, Start};
use rigd_base::values::Span;
use rigd_client::feed::Feed;
use rigd_frames::{Body, Event, Name, Origin, Outcome};
use rigd_suite::on_target::Lines;

use crate::files::{name_in_project, read_start};
use crate::prelude::*;
use crate::suites::Gathered;

const ELF_MAGIC: &[u8] = b"\x7fELF";
/// Cargo ends the name of a test program with a dash and so many hex digits, which change.
const CARGO_HASH_DIGITS: usize = 16;

/// Cargo's test programs have no ending, so the content counts too.
pub fn is_firmware(project: &Project, typed: &Path) -> bool {
    let start = project.resolve(typed).ok().and_then(|path| read_start(&path, 4).ok());
    let is_named_so = typed.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("elf"));
    start.is_some_and(|start| is_named_so || start.starts_with(ELF_MAGIC))
}

/// Adds a suite that flashes `elf` and follows its tests as `tests` says. Returns the file's id.
pub fn add_suite(
    gathered: &mut Gathered,
    project: &Project,
    elf: &Path,
    tests: &ExpectTests,
) -> Result<Option<ArtifactId>, Failure> {
    let path = name_in_project(elf);
    let mut name = suite_name(elf);
    if gathered.manifests.iter().any(|manifest| manifest.name == name) {
        name.clone_from(&path);
    }
    let within = tests.within.unwrap_or(ExpectTests::DEFAULT_WITHIN);
    let mut flash = json!({"path": path});
    tests.target.iter().for_each(|target| flash["target"] = json!(target));
    let follow = ExpectTests { within: Some(within), ..tests.clone() }.to_arguments();
    let steps = json!([{FlashFirmware::SPEC.name: flash}, {ExpectTests::SPEC.name: follow}]);
    // The flash does not count against the time of the tests.
    let timeout = Span(within.0.saturating_add(limits::WAIT).min(limits::LONGEST_LEASE));
    let test = json!({"id": name, "timeout": timeout, "steps": steps});
    let manifest = json!({"suite": {"name": name}, "tests": [test]});
    gathered.add(project, &format!("<{}>", name.replace('/', " ")), manifest.to_string().into())?;
    Ok(gathered.files.artifact(&path))
}

fn suite_name(elf: &Path) -> String {
    let stem = printable(&elf.file_stem().unwrap_or_default().to_string_lossy());
    let is_hash = |end: &str| {
        end.len() == CARGO_HASH_DIGITS && end.bytes().all(|digit| digit.is_ascii_hexdigit())
    };
    let without_hash = stem.rsplit_once('-').filter(|(_, end)| is_hash(end));
    without_hash.map_or(&*stem, |(name, _)| name).to_owned()
}

/// The lines that the bench's ports get while a target carries one of the run's ELFs.
pub struct Console {
    feed: Feed,
    firmware: Vec<ArtifactId>,
    /// Each port's unfinished line. This is `None` while the output is not that of our firmware.
    lines: Option<BTreeMap<Name, Lines>>,
}

impl Console {
    /// Call this before the run is queued, so that it misses nothing.
    pub async fn open(
        bench: &Bench,
        firmware: Vec<ArtifactId>,
        port: Option<&Name>,
    ) -> Result<Self, Failure> {
        let status = bench.call(&RigStatus {}).await?;
        let ports = status.ports.into_iter().map(|port| port.name);
        let ports = ports.filter(|name| port.is_none_or(|port| port == name));
        let resources = ports.chain(status.targets.into_iter().map(|target| target.name)).collect();
        let follow = Follow { resources, start: Start::Now, duration: None };
        Ok(Self { feed: Feed::start(bench, follow, None).await?, firmware, lines: None })
    }

    /// Shows each line as it comes, until the feed ends. It is safe to cancel.
    pub async fn show(&mut self, show: &(dyn Fn(&str) + Sync)) -> Result<(), Failure> {
        while let Some(events) = self.feed.next().await? {
            events.iter().for_each(|event| self.observe(event, show));
        }
        Ok(())
    }

    /// Shows the rest, up to the present.
    pub async fn finish(mut self, show: &(dyn Fn(&str) + Sync)) -> Result<(), Failure> {
        self.feed.catch_up().await?;
        self.show(show).await?;
        let ports = self.lines.into_iter().flat_map(BTreeMap::into_values);
        ports.flat_map(|mut lines| lines.add(b"\n")).for_each(|line| show(&line));
        Ok(())
    }

    fn observe(&mut self, event: &Event, show: &(dyn Fn(&str) + Sync)) {
        match (&event.body, &mut self.lines) {
            (Body::Action(action), lines)
                if action.tool == FlashFirmware::SPEC.name
                    && action.outcome == Outcome::Allowed =>
            {
                let is_ours = |id: &ArtifactId| action.arguments.contains(&id.to_string());
                *lines = self.firmware.iter().any(is_ours).then(BTreeMap::new);
            }
            (Body::Uart { bytes, origin: Origin::Device }, Some(ports)) => {
                let lines = ports.entry(event.resource.clone()).or_default().add(bytes);
                lines.iter().for_each(|line| show(line));
            }
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_suite_is_named_after_its_file_without_the_hash_that_cargo_adds() {
        let names = ["build/unit.elf", "deps/heater-3fa9c0e1d2b4a5f6", "unit-abc.elf"];
        assert_eq!(names.map(|path| suite_name(Path::new(path))), ["unit", "heater", "unit-abc"]);
    }
}
