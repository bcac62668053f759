//! `hilctl doctor`

mod access;
mod health;
mod rig_file;

use rigd_api::DEFAULT_SOCKET;
use rigd_api::ops::{RigStatus, Status};

use super::init::{SERVICE_RIG, discover};
use crate::prelude::*;

pub const EXAMPLES: &str = "\
Examples:
  hilctl doctor
  hilctl --json doctor | jq '.checks[] | select(.level != \"ok\")'

Exit status: 1 if there is a fault. Warnings alone leave it 0.";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
enum Check {
    Socket,
    Version,
    RigFile,
    Interface,
    Bitrate,
    Settings,
    Errors,
    Sees,
    Port,
    Target,
    Permissions,
    Recorder,
    Realtime,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
enum Level {
    Ok,
    /// It works, with a risk.
    Warning,
    Fault,
}

#[derive(Debug, Serialize)]
struct Finding {
    check: Check,
    level: Level,
    what: String,
    remedy: Option<String>,
}

impl Check {
    fn ok(self, what: impl Into<String>) -> Finding {
        Finding { check: self, level: Level::Ok, what: what.into(), remedy: None }
    }

    fn warning(self, what: impl Into<String>, remedy: impl Into<String>) -> Finding {
        Finding { level: Level::Warning, remedy: Some(remedy.into()), ..self.ok(what) }
    }

    fn fault(self, what: impl Into<String>, remedy: impl Into<String>) -> Finding {
        Finding { level: Level::Fault, ..self.warning(what, remedy) }
    }

    /// Says how a call would fail on account of a fault here.
    const fn error_type(self) -> ErrorType {
        match self {
            Self::Socket => ErrorType::DaemonUnreachable,
            Self::Version => ErrorType::VersionMismatch,
            Self::RigFile => ErrorType::InvalidArgument,
            Self::Interface | Self::Bitrate | Self::Settings | Self::Errors | Self::Sees => {
                ErrorType::BusUnavailable
            }
            Self::Port => ErrorType::PortUnavailable,
            Self::Target => ErrorType::ProbeUnavailable,
            Self::Permissions => ErrorType::PermissionDenied,
            Self::Recorder => ErrorType::RecorderFailed,
            Self::Realtime => ErrorType::CaptureStalled,
        }
    }
}

pub async fn run(args: BenchArgs, json: bool) -> Result<()> {
    let own_rig = args.rig.clone();
    let findings = examine(&args.open()?, own_rig).await;
    let at = |level| findings.iter().filter(move |finding| finding.level == level);
    let summary = format!(
        "{} and {}",
        counted(at(Level::Fault).count(), "fault"),
        counted(at(Level::Warning).count(), "warning")
    );
    let failure = at(Level::Fault).next().map(|first| Failure {
        likely_causes: at(Level::Fault).map(|fault| fault.what.clone()).collect(),
        ..Failure::new(first.check.error_type(), &summary, "")
    });
    let printed = if json {
        let result = json!({"summary": summary, "checks": findings});
        output::print_json(&match &failure {
            Some(failure) => failure.clone().with_details(&result).into(),
            None => Reply::success(&result),
        })
    } else {
        let last = failure.is_none().then(|| summary.clone());
        output::print(&findings.iter().map(line).chain(last).collect::<Vec<_>>().join("\n"))
    };
    match failure.map(|failure| failure.error_type) {
        None => printed,
        Some(ErrorType::DaemonUnreachable) => {
            output::error(&summary, &[]);
            Err(Error::Exit(output::NO_VERDICT))
        }
        Some(_) => Err(Error::Local(summary)),
    }
}

async fn examine(bench: &Bench, own_rig: Option<PathBuf>) -> Vec<Finding> {
    let socket = bench.connector().local_socket().filter(|_| own_rig.is_none());
    // Any other socket may be forwarded from a bench whose files are not ours to see.
    let is_service = socket == Some(Path::new(DEFAULT_SOCKET));
    let service_user = access::Account::of_service().filter(|_| is_service);
    let status = bench.call(&RigStatus {}).await;

    let mut findings = vec![match &status {
        Ok(Status { name, .. }) => Check::Socket.ok(format!("rigd answers, with the rig {name}")),
        Err(failure) => access::diagnose(socket, failure).await,
    }];
    let status = status.ok();
    findings.extend(status.as_ref().map(|status| health::version(&status.version)));
    let file = own_rig.or_else(|| is_service.then(|| SERVICE_RIG.into()));
    if let Some(file) = &file {
        findings.extend(rig_file::examine(file, service_user.as_ref(), status.as_ref()));
    }
    let Some(status) = status else { return findings };
    if status.buses.is_empty() && status.ports.is_empty() && status.targets.is_empty() {
        let found = is_service.then(discover).and_then(Result::ok);
        findings.push(health::nothing_recorded(&found.unwrap_or_default()));
    }
    findings.extend(status.buses.iter().flat_map(health::bus));
    findings.extend(status.ports.iter().map(|port| health::port(port, service_user.as_ref())));
    findings.extend(health::sight(&status));
    findings.extend(status.targets.iter().map(health::target));
    findings.push(health::permissions(&status));
    findings.push(health::recorder(&status.recorder));
    findings.extend(health::realtime(&status));
    findings
}

fn line(Finding { check, level, what, remedy }: &Finding) -> String {
    let style = match level {
        Level::Ok => GOOD,
        Level::Warning => DOUBTFUL,
        Level::Fault => BAD,
    };
    let level = crate::output::word(level);
    let check = crate::output::word(check);
    let remedy = remedy.as_ref().map(|remedy| format!("\n{:22}Remedy: {}", "", printable(remedy)));
    format!("{style}{level:9}{style:#}{check:13}{}{}", printable(what), remedy.unwrap_or_default())
}
