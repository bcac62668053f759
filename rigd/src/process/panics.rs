//! What a panic does to the daemon.

use std::sync::LazyLock;

use rigd_base::Failure;
use rigd_base::work::panics::{failure_of, is_contained};
use tokio::sync::watch;

use crate::control::safe_state;
use crate::ops::Dispatcher;

const WHY: &str = "rigd met a bug of its own";

/// The latest panic that was contained. The hook reports it, because the work that has panicked may
/// have nobody waiting for it any more.
static LATEST: LazyLock<watch::Sender<Option<Failure>>> = LazyLock::new(watch::Sender::default);

/// A panic in a call, a job, a run or a probe fails only that. Any other ends the daemon, which
/// would otherwise go on without one of its threads, and report a dead bus as a silent one.
pub fn set_hook() {
    let report = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        if !is_contained() {
            report(panic);
            log::logger().flush();
            std::process::abort();
        }
        log::error!("{panic}");
        LATEST.send_replace(Some(failure_of(panic.payload())));
    }));
}

/// Makes the rig safe after each contained panic, for ever. Nobody knows what was left half done.
pub async fn follow(Dispatcher { control, runs, .. }: &Dispatcher) {
    let mut panics = LATEST.subscribe();
    while panics.changed().await.is_ok() {
        let Some(failure) = panics.borrow_and_update().clone() else { continue };
        control.last_error.set(&failure, None, control.hw.timeline.end());
        runs.abort_all(WHY);
        // The holder must not go on as if what it has set were still there.
        control.leases.end(&format!("ended because {WHY}"));
        let _ = safe_state::recorded(control, WHY, safe_state::force(control)).await;
    }
}

#[cfg(test)]
mod tests {
    use std::process::Command;
    use std::time::Duration;

    use rigd_api::ops::JobKind;
    use rigd_base::ErrorType;
    use rigd_base::work::elsewhere;
    use rigd_base::work::panics::contain_future;
    use rigd_frames::Name;
    use rigd_rigfile::{Permission, RigFile};
    use serde_json::{Value, json};

    use super::*;
    use crate::control::jobs::Job;
    use crate::gate::Caller;
    use crate::hw::StateFolder;
    use crate::process::parts;

    const RIG: &str = "can.body.driver = 'virtual'\npower.ecu.driver = 'virtual'\n\
                       target.mcu = { chip = 'nRF52840_xxAA', probe = 'absent' }\n\
                       permissions = { can_write = true, channel_write = true }";
    const IN_CHILD: &str = "RIGD_TEST_IN_CHILD";

    fn bug() -> Result<(), Failure> {
        panic!("as the test asked")
    }

    /// The hook is the whole process's, so the test runs in one of its own.
    #[tokio::test]
    async fn a_panic_in_a_call_a_job_or_a_probe_makes_the_rig_safe_and_capture_goes_on() {
        if std::env::var_os(IN_CHILD).is_none() {
            let mut again = Command::new(std::env::current_exe().unwrap());
            let ended = again.args(["a_panic_in_a_call", "--nocapture"]).env(IN_CHILD, "").output();
            let ended = ended.unwrap();
            assert!(String::from_utf8_lossy(&ended.stdout).contains("1 passed"), "{ended:?}");
            return;
        }
        set_hook();
        let folder = tempfile::tempdir().unwrap();
        let file = RigFile::parse(RIG, &folder.path().join("rig.toml")).unwrap();
        let rig = parts::start(file, StateFolder::lock(folder.path()).unwrap(), Vec::new())
            .await
            .unwrap();
        let caller = Caller::on_dbus(0, None);
        let call = async |tool, arguments| rig.call(&caller, tool, arguments).await.into_json();
        let rail =
            async || call("channel_read", json!({"channel": "ecu.on"})).await["value"].take();

        let scenario = async {
            for place in ["call", "job", "probe"] {
                let lease: Value =
                    call("lease_acquire", json!({"holder": "x"})).await["lease"].take();
                call("channel_set", json!({"channel": "ecu.on", "value": true, "lease": lease}))
                    .await;
                assert_eq!(rail().await, true);
                if place == "job" {
                    let job =
                        Job::new(JobKind::Replay, Name::rig(), Permission::CanWrite, "".into());
                    rig.control.jobs.start(job, |_, _| async { bug() }).unwrap();
                } else if place == "probe" {
                    let setup = rig.control.hw.setup();
                    let target = setup.targets.values().next().unwrap();
                    let failure = target.run(|_| bug()).await.unwrap_err();
                    assert_eq!(failure.error_type, ErrorType::InternalError);
                    target.run(|_| Ok(())).await.unwrap();
                } else {
                    let history = rig.history.clone();
                    let handler = elsewhere(async move { history.with(|_| bug()).await });
                    let failure = contain_future(handler).await.unwrap_err();
                    assert_eq!(failure.error_type, ErrorType::InternalError);
                }
                while rail().await != false {
                    tokio::time::sleep(Duration::from_millis(5)).await;
                }
                assert_eq!(call("last_error", json!({})).await["error_type"], "internal_error");
                let send = json!({"bus": "body", "id": 1, "lease": lease});
                assert_eq!(call("can_send", send).await["error_type"], "lease_expired");
            }
            let send = json!({"bus": "body", "id": 1, "timeout": "30s"});
            assert_eq!(call("can_send", send).await["sent"], 1);
        };
        tokio::select! {
            biased;
            () = follow(&rig) => unreachable!("it goes on for ever"),
            () = safe_state::follow_leases(&rig.control) => unreachable!("so does this"),
            ended = tokio::time::timeout(Duration::from_secs(60), scenario) => ended.unwrap(),
        }
    }
}
