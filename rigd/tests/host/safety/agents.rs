//! An agent's lease ends with the agent, whichever way it comes.

use std::net::Shutdown;

use rigd_testkit::{Daemon, float, text, wait_until};
use serde_json::json;

use super::{agent, on, rail_rig};
use crate::support::rail;

#[test]
fn what_an_agent_drove_through_a_relay_is_undone_when_it_leaves() {
    let daemon = Daemon::start(&rail_rig());
    let (mut agent, mut relay) = agent(&daemon, "relay --as robot");
    assert!(!agent.tools().contains(&"list_rigs".to_owned()));
    agent.fails("list_rigs", json!({}), "unknown_tool");
    agent.ok("channel_set", on());
    assert!(text(&daemon.status()["lease"]["caller"]).starts_with("robot via uid"));
    agent.stream().shutdown(Shutdown::Write).unwrap();
    relay.finish().success();
    assert_eq!(rail(&daemon), "off");
}

#[test]
fn a_long_lease_that_an_agent_took_itself_ends_with_the_agent() {
    let daemon = Daemon::start(&rail_rig());
    for server in ["mcp --lease-ttl 2s", "relay --as robot --lease-ttl 2s"] {
        let (mut agent, mut server) = agent(&daemon, server);
        let granted = agent.ok("lease_acquire", json!({"holder": "agent", "ttl": "24h"}));
        assert_eq!(granted["expires_in"], 86_400.0);
        let renewal = json!({"holder": "agent", "ttl": "24h", "lease": granted["lease"]});
        agent.ok("lease_acquire", renewal);
        agent.ok("channel_set", on());
        let status = daemon
            .wait_for_status("renewals", |status| status["lease"]["held_for"].as_f64() > Some(2.5));
        assert!(float(&status["lease"]["expires_in"]) <= 2.0, "{status}");
        server.kill();
        wait_until("the safe state", || rail(&daemon) == "off");
    }
}

#[test]
fn a_lease_that_an_agent_took_lasts_no_longer_than_it_asked() {
    let daemon = Daemon::start(&rail_rig());
    let (mut agent, _server) = agent(&daemon, "mcp --lease-ttl 1s");
    agent.ok("lease_acquire", json!({"holder": "agent", "ttl": "1500ms"}));
    daemon.wait_for_status("the lease to end", |status| status["lease"].is_null());
    agent.fails("channel_set", on(), "lease_expired");
}
