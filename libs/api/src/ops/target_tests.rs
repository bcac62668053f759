//! The tests that firmware runs by itself, and reports on a port.

use super::VIRTUAL_MCU;
use super::prelude::*;
use crate::runs::Status;

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ExpectTests {
    /// The target, as rig_status names it. It is needed only if the rig has several.
    pub target: Option<Name>,
    /// The port on which the tests report. By default it is the first of the target's console and
    /// RTT ports on which they do.
    pub port: Option<Name>,
    /// How long all the tests may take. The default is "60s", or in a suite the time that the test
    /// has left.
    pub within: Option<Span>,
    /// Judge what follows this cursor. The default is your latest driving call, such as the flash.
    pub cursor: Option<Seq>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct TargetTests {
    pub summary: String,
    /// `Unity`, `ztest`, `GoogleTest` or `defmt-test`, or null if none has reported.
    pub framework: Option<String>,
    pub cases: Vec<TestCase>,
    /// What went wrong besides the cases that failed, such as a crash or a count that disagrees.
    pub problem: Option<String>,
    /// Spans in which output may be missing.
    pub gaps: Vec<GapView>,
    /// The position after the output that was judged.
    pub cursor: Seq,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct TestCase {
    /// The framework's name for it. One that comes again gets `#2`, `#3` and so on.
    pub name: String,
    pub status: Status,
    /// Why it failed or was skipped.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    /// The source line that the framework names, such as `test/heater.c:12`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub place: Option<String>,
    /// The seconds that it took, as far as the recording shows.
    pub duration: f64,
}

impl ExpectTests {
    pub const DEFAULT_WITHIN: Span = Span(std::time::Duration::from_secs(60));

    /// The target that runs the tests, and the ports to follow. Output on a port that belongs to no
    /// target, such as that of a helper process, has none.
    pub fn sources(&self, rig: &RigFile) -> Result<(Option<Name>, Vec<Name>), Failure> {
        let ports_of = |target: &Name| {
            let own = rig.ports_of(target).map(|(port, _)| port);
            let mut ports = Vec::from_iter(own.chain(rig.console_of(target)).cloned());
            ports.sort();
            ports.dedup();
            ports
        };
        if self.target.is_none() && (self.port.is_some() || rig.target.is_empty()) {
            let port = rig.named_or_only(self.port.as_ref(), ResourceKind::Uart)?;
            let owner = rig.target.keys().find(|target| ports_of(target).contains(&port));
            // The only target is the one that runs the tests, however its console is declared.
            let only = rig.target.keys().next().filter(|_| rig.target.len() == 1);
            return Ok((owner.or(only).cloned(), vec![port]));
        }
        let target = rig.named_or_only(self.target.as_ref(), ResourceKind::Target)?;
        let ports = match &self.port {
            Some(port) => vec![rig.named_or_only(Some(port), ResourceKind::Uart)?],
            None => ports_of(&target),
        };
        refuse_if(
            ports.is_empty(),
            &format!("{target} has no console or RTT port on which its tests could report"),
            &format!("give `port`, or set `console` under [target.{target}] in the rig file"),
        )?;
        Ok((Some(target), ports))
    }
}

impl Operation for ExpectTests {
    const SPEC: Spec = Spec::bench(
        "expect_tests",
        "After a flash or a reset, follow the firmware's own tests (Unity, ztest, GoogleTest or \
         defmt-test) to their end, and return each case.",
        r#"{"within": "20s"}"#,
    )
    .on(ResourceKind::Target)
    .under_lease()
    .shown_on(VIRTUAL_MCU)
    .shorthand("port");
    type Response = TargetTests;

    fn check(&self) -> Result<(), Failure> {
        check_at_most("`within`", self.within.unwrap_or_default(), Span(limits::LONGEST_LEASE))
    }

    fn check_against(&self, rig: &RigFile) -> Result<(), Failure> {
        self.sources(rig).map(drop)
    }

    fn judges(&self) -> bool {
        true
    }
}
