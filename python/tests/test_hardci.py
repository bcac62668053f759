def test_the_fixture_calls_hardcis_tools_and_stops_its_sessions(daemon, project):
    project.write(
        "test_console.py",
        """
        PORT = {"port_id": "console"}

        def test_writes(hardci, rig):
            assert hardci.call("hardci_com_session_start", PORT)["ok"]
            assert hardci.call("hardci_com_write", {**PORT, "text": "echo hi\\n"})["ok"]
            assert hardci.call("hardci_com_read", {**PORT, "wait_timeout_s": 5})["bytes_read"]

        def test_finds_no_session(hardci):
            assert hardci.call("hardci_com_read", PORT)["error_type"] == "session_not_active"
        """,
    )
    assert project.pytest(RIGD_SOCKET=daemon.socket)[0] == 0
    assert daemon.latest_run()["passed"] == 2


def test_hardcis_config_is_a_rig_and_a_wrong_one_fails(project):
    project.write(
        "bridge.py",
        """
        import json, sys

        for line in sys.stdin:
            answer = {"id": json.loads(line)["id"], "result": {"ok": True, "value": 21}}
            print(json.dumps(answer), flush=True)
        """,
    )
    project.write(
        "test_adapter.py",
        """
        def test_measures(hardci):
            assert hardci.call("hardci_adapter_session_start", {"adapter_id": "ntc"})["ok"]
            asked = {"adapter_id": "ntc", "channel": "heat"}
            assert hardci.call("hardci_adapter_measure", asked)["value"] == 21
        """,
    )
    project.write(
        ".hardci/config.yaml", "adapters: {ntc: {executable: bridge.py, channels: [heat]}}"
    )
    status, output = project.pytest()
    assert status == 0 and "1 passed" in output
    project.write("wrong.yaml", "adaptors: {}")
    status, output = project.pytest("--hardci-config=wrong.yaml")
    assert status == 1 and "adaptors" in output
