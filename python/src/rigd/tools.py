"""A method for each tool, and the types of what they take and return."""

# Generated from the table of operations. To update it: cargo run -p rigd-manuals -- --update .
# fmt: off
# ruff: noqa
# mypy: disable-error-code="no-any-return"
from __future__ import annotations

from collections.abc import Mapping, Sequence
from os import PathLike
from typing import Any, Literal, TypedDict

DRIVING = frozenset(["process_start", "process_stop", "reset_target", "flash_firmware", "debug_start", "debug_set_breakpoint", "debug_set_watchpoint", "debug_continue", "debug_halt", "debug_step", "debug_read_symbol", "debug_locals", "debug_dump_symbol", "debug_clear_breakpoints", "debug_stop", "gdb_request", "can_replay", "can_load", "can_send", "uart_write", "sim_start", "signal_set", "channel_set", "fault_inject", "fault_clear", "job_stop", "uds_request", "j1939_send", "j1939_request", "j1939_claim"])
CLIENT_SIDE = frozenset(["list_rigs", "get_rig_config", "register_rig", "list_tests", "lab_status", "drain_bench", "pick_bench", "save_suite", "list_specifications", "get_specification", "save_specification", "match_product", "read_litmus", "verify_suite", "get_strength_report", "export_measurements", "author_component", "generate_test_suite", "detect_coverage_gaps", "analyze_component"])

_RigStatusBusesSees = TypedDict("_RigStatusBusesSees", {"sends": 'Literal["wire", "adapter", "queue"]', "errors": 'Literal["all", "states", "none"]', "overruns": 'bool', "timestamps": 'Literal["exact", "controller", "kernel", "rigd"]'}, total=False)
_RigStatusBusesWarnings = TypedDict("_RigStatusBusesWarnings", {"what": 'str', "remedy": 'str'}, total=False)
_RigStatusBuses = TypedDict("_RigStatusBuses", {"name": 'str', "driver": 'Literal["socketcan", "virtual", "bridge"]', "writable": 'bool', "state": 'Literal["absent", "down", "error_active", "error_warning", "error_passive", "bus_off", "up"]', "interface": 'str | None', "kernel_driver": 'str | None', "sees": '_RigStatusBusesSees', "receive": 'Literal["packet_ring", "recvmmsg"] | None', "buffer_frames": 'int | None', "bitrate": 'int | None', "data_bitrate": 'int | None', "sample_point": 'float | None', "data_sample_point": 'float | None', "sjw": 'int | None', "data_sjw": 'int | None', "termination": 'int | None', "berr_reporting": 'bool | None', "fd": 'bool', "listen_only": 'bool', "restart_ms": 'int | None', "tx_errors": 'int | None', "rx_errors": 'int | None', "controller_overflows": 'int | None', "unacknowledged": 'bool', "merged_error_frames": 'int', "warnings": 'list[_RigStatusBusesWarnings]', "problem": '_RigStatusBusesWarnings | None', "frame_rate": 'float', "bus_load_percent": 'float | None', "frames": 'int', "error_frames": 'int', "gaps": 'int', "lost": 'int'}, total=False)
_RigStatusPortsSees = TypedDict("_RigStatusPortsSees", {"errors": 'bool', "overruns": 'bool', "timestamps": 'Literal["exact", "controller", "kernel", "rigd"]'}, total=False)
_RigStatusPorts = TypedDict("_RigStatusPorts", {"name": 'str', "driver": 'Literal["serial", "virtual", "rtt", "process"]', "writable": 'bool', "state": 'Literal["open", "unavailable"]', "device": 'str | None', "kernel_driver": 'str | None', "sees": '_RigStatusPortsSees', "baud": 'int', "problem": '_RigStatusBusesWarnings | None', "byte_rate": 'float', "bytes": 'int', "gaps": 'int', "lost": 'int'}, total=False)
_RigStatusChannels = TypedDict("_RigStatusChannels", {"name": 'str', "rail": 'bool', "writable": 'bool', "read_only": 'bool', "value": 'float | bool | str | None', "unit": 'str | None', "min": 'float | None', "max": 'float | None', "safe": 'float | bool | str | None', "problem": '_RigStatusBusesWarnings | None'}, total=False)
_RigStatusAdapters = TypedDict("_RigStatusAdapters", {"name": 'str', "injectable": 'bool', "faults": 'list[str]', "channels": 'list[str]', "problem": '_RigStatusBusesWarnings | None'}, total=False)
_RigStatusTargetsFirmware = TypedDict("_RigStatusTargetsFirmware", {"artifact": 'str', "name": 'str', "flashed_at": 'float'}, total=False)
_RigStatusTargets = TypedDict("_RigStatusTargets", {"name": 'str', "driver": 'Literal["probe-rs", "virtual", "command", "uds"]', "chip": 'str | None', "allowed": 'list[str]', "console": 'str | None', "firmware": '_RigStatusTargetsFirmware | None', "problem": '_RigStatusBusesWarnings | None'}, total=False)
_RigStatusEcus = TypedDict("_RigStatusEcus", {"name": 'str', "state": 'Literal["booting", "running", "off", "asleep", "failed"]', "bus": 'str | None', "port": 'str | None', "power": 'str | None', "sends": 'list[str]', "problem": '_RigStatusBusesWarnings | None'}, total=False)
_RigStatusGateways = TypedDict("_RigStatusGateways", {"name": 'str', "buses": 'list[str]', "passed": 'int', "dropped": 'int', "lost": 'int', "problem": '_RigStatusBusesWarnings | None'}, total=False)
_RigStatusLease = TypedDict("_RigStatusLease", {"holder": 'str', "caller": 'str', "held_for": 'float', "idle": 'float', "expires_in": 'float', "free_in": 'float', "queue": 'list[str]'}, total=False)
_RigStatusStopped = TypedDict("_RigStatusStopped", {"caller": 'str', "stopped_for": 'float'}, total=False)
_RigStatusRuns = TypedDict("_RigStatusRuns", {"run_id": 'str', "suite_name": 'str', "status": 'Literal["queued", "running", "cancelled", "completed", "aborted", "interrupted"]', "current": 'str'}, total=False)
_RigStatusJobs = TypedDict("_RigStatusJobs", {"id": 'int', "kind": 'Literal["fault", "restbus", "replay", "tester_present", "process", "j1939_node", "unknown"]', "resource": 'str', "name": 'str', "channel": 'str | None', "ends_in": 'float | None'}, total=False)
_RigStatusRestbus = TypedDict("_RigStatusRestbus", {"job": 'int', "bus": 'str', "messages": 'list[str]', "sent": 'int', "missed": 'int', "refused": 'int', "real_time": 'bool', "problem": '_RigStatusBusesWarnings | None'}, total=False)
_RigStatusRecorder = TypedDict("_RigStatusRecorder", {"state": 'Literal["recording", "off", "failed", "stalled"]', "bytes": 'int', "max_bytes": 'int', "segments": 'int', "synced": 'int | None', "losses": 'int', "problem": '_RigStatusBusesWarnings | None'}, total=False)
_RigStatusTriggers = TypedDict("_RigStatusTriggers", {"name": 'str', "when": 'str', "fired": 'int', "held_off": 'int', "gaps": 'int', "captures": 'int', "bytes": 'int', "max_bytes": 'int', "latest": 'str | None', "problem": '_RigStatusBusesWarnings | None'}, total=False)
_RigStatusGaps = TypedDict("_RigStatusGaps", {"resource": 'str', "cause": 'str', "from": 'float', "to": 'float | None', "lost": 'int | None'}, total=False)
_RigStatusShortfalls = TypedDict("_RigStatusShortfalls", {"resource": 'str', "tuning": 'Literal["priority", "pinning", "memory_lock", "buffer", "packet_ring"]', "what": 'str', "remedy": 'str'}, total=False)
_RigStatusResult = TypedDict("_RigStatusResult", {"ok": 'bool', "summary": 'str', "name": 'str', "version": 'str', "uptime": 'float', "buses": 'list[_RigStatusBuses]', "ports": 'list[_RigStatusPorts]', "channels": 'list[_RigStatusChannels]', "adapters": 'list[_RigStatusAdapters]', "targets": 'list[_RigStatusTargets]', "ecus": 'list[_RigStatusEcus]', "gateways": 'list[_RigStatusGateways]', "lease": '_RigStatusLease | None', "stopped": '_RigStatusStopped | None', "runs": 'list[_RigStatusRuns]', "jobs": 'list[_RigStatusJobs]', "restbus": 'list[_RigStatusRestbus]', "recorder": '_RigStatusRecorder', "triggers": 'list[_RigStatusTriggers]', "gaps": 'list[_RigStatusGaps]', "shortfalls": 'list[_RigStatusShortfalls]', "cursor": 'int'}, total=False)
_TimelineResult = TypedDict("_TimelineResult", {"ok": 'bool', "summary": 'str', "events": 'list[dict[str, Any]]', "gaps": 'list[_RigStatusGaps]', "truncated": 'bool', "cursor": 'int'}, total=False)
_LastErrorResult = TypedDict("_LastErrorResult", {"ok": 'bool', "summary": 'str', "error_type": 'str | None', "likely_causes": 'list[str]', "tool": 'str | None', "caller": 'str | None', "timestamp": 'float | None', "cursor": 'int | None'}, total=False)
_DescribeToolResult = TypedDict("_DescribeToolResult", {"ok": 'bool', "summary": 'str', "arguments": 'dict[str, Any]', "example": 'str'}, total=False)
_LeaseAcquireResult = TypedDict("_LeaseAcquireResult", {"ok": 'bool', "summary": 'str', "lease": 'str', "holder": 'str', "expires_in": 'float', "renewed": 'bool', "problem": '_RigStatusBusesWarnings | None', "took_over": '_RigStatusStopped | None', "cursor": 'int'}, total=False)
_LeaseReleaseResult = TypedDict("_LeaseReleaseResult", {"ok": 'bool', "summary": 'str', "cursor": 'int'}, total=False)
_RigResumeResult = TypedDict("_RigResumeResult", {"ok": 'bool', "summary": 'str', "took_over": '_RigStatusStopped | None', "cursor": 'int'}, total=False)
_CanReadFrames = TypedDict("_CanReadFrames", {"timestamp": 'float', "channel": 'str', "id": 'int', "extended": 'bool', "remote": 'bool', "error": 'bool', "fd": 'bool', "brs": 'bool', "direction": 'Literal["rx", "tx"]', "data": 'str', "dlc": 'int', "esi": 'bool', "origin": 'Literal["device", "local", "rig"]', "seq": 'int', "message": 'str | None', "signals": 'dict[str, Any] | None', "labels": 'dict[str, Any] | None', "expected_length": 'int | None'}, total=False)
_CanReadResult = TypedDict("_CanReadResult", {"ok": 'bool', "summary": 'str', "frames": 'list[_CanReadFrames]', "gaps": 'list[_RigStatusGaps]', "truncated": 'bool', "cursor": 'int'}, total=False)
_UartReadResult = TypedDict("_UartReadResult", {"ok": 'bool', "summary": 'str', "text": 'str', "hex": 'str | None', "matched_at": 'float | None', "gaps": 'list[_RigStatusGaps]', "truncated": 'bool', "cursor": 'int'}, total=False)
_ListSignalsSignals = TypedDict("_ListSignalsSignals", {"signal_name": 'str', "message_name": 'str', "message_id": 'str', "extended": 'bool', "bit_length": 'int', "factor": 'float', "offset": 'float', "min_val": 'float | None', "max_val": 'float | None', "unit": 'str', "interface": 'str', "choices": 'dict[str, Any] | None', "bus": 'str', "start_value": 'float | None', "cycle_time": 'float | None', "multiplexer": 'str | None', "comment": 'str'}, total=False)
_ListSignalsResult = TypedDict("_ListSignalsResult", {"ok": 'bool', "summary": 'str', "message_count": 'int', "signal_count": 'int', "signals": 'list[_ListSignalsSignals]', "truncated": 'bool', "cursor": 'int'}, total=False)
_SignalReadPoints = TypedDict("_SignalReadPoints", {"timestamp": 'float', "value": 'float | None'}, total=False)
_SignalReadResult = TypedDict("_SignalReadResult", {"ok": 'bool', "summary": 'str', "signal": 'str', "bus": 'str', "unit": 'str', "value": 'float | None', "unusable": 'str | None', "own": 'bool', "label": 'str | None', "timestamp": 'float | None', "age": 'float | None', "count": 'int', "invalid_count": 'int', "min": 'float | None', "max": 'float | None', "points": 'list[_SignalReadPoints]', "thinned": 'bool', "gaps": 'list[_RigStatusGaps]', "truncated": 'bool', "cursor": 'int'}, total=False)
_FindMatches = TypedDict("_FindMatches", {"from": 'float', "to": 'float', "duration": 'float', "cursor": 'int', "on": 'str', "begins_unseen": 'bool', "ends_unseen": 'bool', "events": 'list[dict[str, Any]]'}, total=False)
_FindUnknown = TypedDict("_FindUnknown", {"from": 'float', "to": 'float', "why": 'str'}, total=False)
_FindResult = TypedDict("_FindResult", {"ok": 'bool', "summary": 'str', "from": 'float', "to": 'float', "count": 'int', "held_for": 'float', "matches": 'list[_FindMatches]', "unknown_for": 'float', "unknown": 'list[_FindUnknown]', "gaps": 'list[_RigStatusGaps]', "truncated": 'bool', "next": 'str | float | None'}, total=False)
_StatsBusesLoad = TypedDict("_StatsBusesLoad", {"from": 'float', "frames": 'int', "percent": 'float | None', "gap": 'bool'}, total=False)
_StatsBuses = TypedDict("_StatsBuses", {"bus": 'str', "frames": 'int', "error_frames": 'int', "load_percent": 'float | None', "peak_percent": 'float | None', "load": 'list[_StatsBusesLoad]'}, total=False)
_StatsIds = TypedDict("_StatsIds", {"bus": 'str', "id": 'int', "extended": 'bool', "message": 'str | None', "count": 'int', "first": 'float', "last": 'float', "period": 'float | None', "jitter": 'float | None', "min_interval": 'float | None', "max_interval": 'float | None', "lengths": 'list[int]', "changing": 'str', "constant": 'str', "flips": 'list[int]'}, total=False)
_StatsSignals = TypedDict("_StatsSignals", {"bus": 'str', "name": 'str', "unit": 'str', "count": 'int', "invalid": 'int', "min": 'float | None', "max": 'float | None', "mean": 'float | None'}, total=False)
_StatsDifferences = TypedDict("_StatsDifferences", {"kind": 'Literal["id", "bit", "signal", "length", "period"]', "bus": 'str', "id": 'int', "extended": 'bool', "byte": 'int | None', "bit": 'int | None', "signal": 'str | None', "here": 'str', "there": 'str'}, total=False)
_StatsResult = TypedDict("_StatsResult", {"ok": 'bool', "summary": 'str', "from": 'float', "to": 'float', "buses": 'list[_StatsBuses]', "ids": 'list[_StatsIds]', "signals": 'list[_StatsSignals]', "differences": 'list[_StatsDifferences]', "gaps": 'list[_RigStatusGaps]', "truncated": 'bool'}, total=False)
_StatsAgainst = TypedDict("_StatsAgainst", {"from": 'str | float | None', "to": 'str | float | None'}, total=False)
_LocateSpanResult = TypedDict("_LocateSpanResult", {"ok": 'bool', "summary": 'str', "from": 'float', "to": 'float', "cursor": 'int', "end_cursor": 'int'}, total=False)
_GetOverviewSignalsTracesSamples = TypedDict("_GetOverviewSignalsTracesSamples", {"t": 'float', "value": 'float | None'}, total=False)
_GetOverviewSignalsTracesLabels = TypedDict("_GetOverviewSignalsTracesLabels", {"value": 'float', "label": 'str'}, total=False)
_GetOverviewSignalsTracesHoles = TypedDict("_GetOverviewSignalsTracesHoles", {"t": 'float', "until": 'float | None'}, total=False)
_GetOverviewSignalsTraces = TypedDict("_GetOverviewSignalsTraces", {"signal": 'str', "bus": 'str', "unit": 'str', "samples": 'list[_GetOverviewSignalsTracesSamples]', "total_samples": 'int', "labels": 'list[_GetOverviewSignalsTracesLabels]', "is_state": 'bool', "holes": 'list[_GetOverviewSignalsTracesHoles]'}, total=False)
_GetOverviewSignals = TypedDict("_GetOverviewSignals", {"traces": 'list[_GetOverviewSignalsTraces]', "factor": 'float', "problem": 'str | None'}, total=False)
_GetOverviewLines = TypedDict("_GetOverviewLines", {"t": 'float', "port": 'str', "own": 'bool', "text": 'str'}, total=False)
_GetOverviewFaults = TypedDict("_GetOverviewFaults", {"t": 'float', "until": 'float | None', "what": 'str'}, total=False)
_GetOverviewResult = TypedDict("_GetOverviewResult", {"ok": 'bool', "summary": 'str', "first": 'float', "last": 'float', "signals": 'list[_GetOverviewSignals]', "lines": 'list[_GetOverviewLines]', "events": 'list[dict[str, Any]]', "left_out": 'dict[str, int]', "faults": 'list[_GetOverviewFaults]', "gaps": 'list[_RigStatusGaps]'}, total=False)
_SignalSamplesSamples = TypedDict("_SignalSamplesSamples", {"time": 'float', "timestamp": 'float', "value": 'float | None', "own": 'bool', "cursor": 'int'}, total=False)
_SignalSamplesResult = TypedDict("_SignalSamplesResult", {"ok": 'bool', "summary": 'str', "signal": 'str', "bus": 'str', "from": 'float', "until": 'float', "samples": 'list[_SignalSamplesSamples]', "gaps": 'list[_RigStatusGaps]', "cursor": 'int'}, total=False)
_ProcessStartResult = TypedDict("_ProcessStartResult", {"ok": 'bool', "summary": 'str', "job": 'int', "started": 'list[str]', "cursor": 'int'}, total=False)
_ProcessStopResult = TypedDict("_ProcessStopResult", {"ok": 'bool', "summary": 'str', "stopped": 'list[int]', "cursor": 'int'}, total=False)
_ProbeTargetProbe = TypedDict("_ProbeTargetProbe", {"name": 'str', "serial": 'str | None', "protocol": 'Literal["swd", "jtag"] | None', "speed_khz": 'int', "voltage": 'float | None'}, total=False)
_ProbeTargetResult = TypedDict("_ProbeTargetResult", {"ok": 'bool', "summary": 'str', "target": 'str', "backend": 'str', "probe": '_ProbeTargetProbe | None', "chip": 'str | None', "core": 'Literal["running", "halted", "locked_up", "unknown"]', "flash": 'list[str]', "protected": 'list[str]', "firmware": '_RigStatusTargetsFirmware | None', "elapsed": 'float'}, total=False)
_ResetTargetBoot = TypedDict("_ResetTargetBoot", {"port": 'str', "text": 'str', "elapsed": 'float | None', "gaps": 'list[_RigStatusGaps]'}, total=False)
_ResetTargetResult = TypedDict("_ResetTargetResult", {"ok": 'bool', "summary": 'str', "target": 'str', "backend": 'str', "mode": 'Literal["run", "halt"]', "elapsed": 'float', "boot": '_ResetTargetBoot | None', "cursor": 'int'}, total=False)
_ArtifactUploadSegments = TypedDict("_ArtifactUploadSegments", {"address": 'str', "size": 'int'}, total=False)
_ArtifactUploadResult = TypedDict("_ArtifactUploadResult", {"ok": 'bool', "summary": 'str', "artifact": 'str', "complete": 'bool', "received": 'int', "name": 'str', "format": 'str | None', "architecture": 'str | None', "load_size": 'int | None', "segments": 'list[_ArtifactUploadSegments]'}, total=False)
_FlashFirmwareResult = TypedDict("_FlashFirmwareResult", {"ok": 'bool', "summary": 'str', "target": 'str', "backend": 'str', "firmware": '_RigStatusTargetsFirmware', "bytes": 'int', "verified": 'bool', "reset": 'bool', "elapsed": 'float', "boot": '_ResetTargetBoot | None', "cursor": 'int'}, total=False)
_ExpectTestsCases = TypedDict("_ExpectTestsCases", {"name": 'str', "status": 'Literal["pass", "skip", "fail", "blocked", "error"]', "message": 'str | None', "place": 'str | None', "duration": 'float'}, total=False)
_ExpectTestsResult = TypedDict("_ExpectTestsResult", {"ok": 'bool', "summary": 'str', "framework": 'str | None', "cases": 'list[_ExpectTestsCases]', "problem": 'str | None', "gaps": 'list[_RigStatusGaps]', "cursor": 'int'}, total=False)
_CaptureExportResult = TypedDict("_CaptureExportResult", {"ok": 'bool', "summary": 'str', "format": 'Literal["candump", "jsonl", "asc", "blf", "pcapng", "mcap"]', "path": 'str | None', "content": 'str | None', "content_base64": 'str | None', "bytes": 'int', "frames": 'int', "serial_bytes": 'int', "gaps": 'list[_RigStatusGaps]', "truncated": 'bool', "cursor": 'int', "end_cursor": 'int | None', "capture": 'str | None'}, total=False)
_ListCapturesCaptures = TypedDict("_ListCapturesCaptures", {"id": 'str', "trigger": 'str', "when": 'str', "fired_on": 'str', "timestamp": 'float', "seq": 'int', "from": 'float', "to": 'float', "resources": 'list[str]', "state": 'Literal["open", "complete", "cut"]', "bytes": 'int', "gaps": 'int'}, total=False)
_ListCapturesResult = TypedDict("_ListCapturesResult", {"ok": 'bool', "summary": 'str', "captures": 'list[_ListCapturesCaptures]', "truncated": 'bool', "cursor": 'int | None'}, total=False)
_RunTestSuiteFiles = TypedDict("_RunTestSuiteFiles", {"path": 'str', "text": 'str | None', "artifact": 'str | None'}, total=False)
_GetRunSummaryDbcs = TypedDict("_GetRunSummaryDbcs", {"bus": 'str', "file": 'str', "sha256": 'str'}, total=False)
_GetRunSummaryGate = TypedDict("_GetRunSummaryGate", {"passed": 'bool', "reason": 'str', "no_verdict": 'bool'}, total=False)
_GetRunSummaryResult = TypedDict("_GetRunSummaryResult", {"ok": 'bool', "summary": 'str', "run_id": 'str', "status": 'Literal["queued", "running", "cancelled", "completed", "aborted", "interrupted"]', "project": 'str', "suite_name": 'str', "rig_id": 'str', "framework": 'str', "triggered_by": 'str', "firmware": 'str | None', "git_revision": 'str | None', "rigd_version": 'str', "clock": 'Literal["real", "simulated"]', "gate_mode": 'Literal["strict", "ratchet"]', "dbcs": 'list[_GetRunSummaryDbcs]', "serial": 'str | None', "product": 'str | None', "phase": 'str | None', "operator": 'str | None', "virtual_parts": 'list[str]', "measures_virtually": 'bool', "firmware_refused": 'bool', "assignment": 'str | None', "moved": 'list[str]', "queued_at": 'float', "started_at": 'float | None', "completed_at": 'float | None', "duration_s": 'float | None', "total": 'int', "passed": 'int', "failed": 'int', "blocked": 'int', "errored": 'int', "skipped": 'int', "flaky": 'int', "excused": 'int', "pass_rate": 'float | None', "gate": '_GetRunSummaryGate | None', "problem": 'str | None', "outcome": 'Literal["skipped", "passed", "failed", "errored", "done", "terminated", "aborted"] | None', "virtual": 'bool', "planned": 'int | None', "current": 'str | None'}, total=False)
_BenchStateStateHealth = TypedDict("_BenchStateStateHealth", {"passed": 'bool', "reason": 'str'}, total=False)
_BenchStateStateBusOffs = TypedDict("_BenchStateStateBusOffs", {"since": 'float', "cursor": 'int'}, total=False)
_BenchStateState = TypedDict("_BenchStateState", {"labels": 'dict[str, list[str]]', "holder": 'str | None', "stopped": 'str | None', "health": '_BenchStateStateHealth | None', "firmware": 'str | None', "latest_run": 'str | None', "gaps": 'int', "bus_offs": 'dict[str, _BenchStateStateBusOffs]', "without_triage": 'list[str]'}, total=False)
_BenchStateResult = TypedDict("_BenchStateResult", {"ok": 'bool', "summary": 'str', "state": '_BenchStateState'}, total=False)
_CancelRunResult = TypedDict("_CancelRunResult", {"ok": 'bool', "summary": 'str', "detail": 'str', "run_id": 'str'}, total=False)
_ListRunsRuns = TypedDict("_ListRunsRuns", {"run_id": 'str', "status": 'Literal["queued", "running", "cancelled", "completed", "aborted", "interrupted"]', "project": 'str', "suite_name": 'str', "rig_id": 'str', "framework": 'str', "triggered_by": 'str', "firmware": 'str | None', "git_revision": 'str | None', "rigd_version": 'str', "clock": 'Literal["real", "simulated"]', "gate_mode": 'Literal["strict", "ratchet"]', "dbcs": 'list[_GetRunSummaryDbcs]', "serial": 'str | None', "product": 'str | None', "phase": 'str | None', "operator": 'str | None', "virtual_parts": 'list[str]', "measures_virtually": 'bool', "firmware_refused": 'bool', "assignment": 'str | None', "moved": 'list[str]', "queued_at": 'float', "started_at": 'float | None', "completed_at": 'float | None', "duration_s": 'float | None', "total": 'int', "passed": 'int', "failed": 'int', "blocked": 'int', "errored": 'int', "skipped": 'int', "flaky": 'int', "excused": 'int', "pass_rate": 'float | None', "gate": '_GetRunSummaryGate | None', "problem": 'str | None', "outcome": 'Literal["skipped", "passed", "failed", "errored", "done", "terminated", "aborted"] | None', "virtual": 'bool'}, total=False)
_ListRunsResult = TypedDict("_ListRunsResult", {"ok": 'bool', "summary": 'str', "runs": 'list[_ListRunsRuns]', "truncated": 'bool', "cursor": 'str | None'}, total=False)
_GetResultsResults = TypedDict("_GetResultsResults", {"test_id": 'str', "run_id": 'str', "suite_name": 'str', "iteration": 'int', "bench": 'str | None', "status": 'Literal["pass", "skip", "fail", "blocked", "error"]', "outcome": 'Literal["skipped", "passed", "failed", "errored", "done", "terminated", "aborted"] | None', "reason": 'str | None', "excuse": 'Literal["quarantined", "never_passed"] | None', "flaky": 'bool', "attempts": 'int', "duration": 'float', "started_at": 'float', "completed_at": 'float', "capture": 'str | None', "details": 'dict[str, Any] | None'}, total=False)
_GetResultsResult = TypedDict("_GetResultsResult", {"ok": 'bool', "summary": 'str', "run_id": 'str', "run_status": 'Literal["queued", "running", "cancelled", "completed", "aborted", "interrupted"]', "results": 'list[_GetResultsResults]', "truncated": 'bool', "cursor": 'int'}, total=False)
_DescribeFailureFailedStep = TypedDict("_DescribeFailureFailedStep", {"phase": 'Literal["setup", "faults", "steps", "on_failure", "teardown"]', "tool": 'str', "arguments": 'Any', "place": 'str | None', "t": 'float', "duration": 'float', "error_type": 'str | None', "expected": 'str | None', "seen": 'str | None', "own": 'bool | None', "resource": 'str | None', "measurement": 'dict[str, Any] | None'}, total=False)
_DescribeFailureStepsBefore = TypedDict("_DescribeFailureStepsBefore", {"t": 'float', "tool": 'str', "summary": 'str'}, total=False)
_DescribeFailureCapture = TypedDict("_DescribeFailureCapture", {"id": 'str', "from": 'int', "to": 'int', "events": 'int', "core_dump": 'str | None'}, total=False)
_DescribeFailureResult = TypedDict("_DescribeFailureResult", {"ok": 'bool', "summary": 'str', "run_id": 'str', "test_id": 'str', "suite_name": 'str', "iteration": 'int', "bench": 'str | None', "status": 'Literal["pass", "skip", "fail", "blocked", "error"]', "excuse": 'Literal["quarantined", "never_passed"] | None', "attempt": 'int', "attempts": 'int', "errors": 'list[str]', "error_count": 'int', "failed_step": '_DescribeFailureFailedStep | None', "steps_before": 'list[_DescribeFailureStepsBefore]', "on_failure": 'list[_DescribeFailureStepsBefore]', "captured_signals": 'list[str]', "signal_traces": 'dict[str, list[_GetOverviewSignalsTracesSamples]]', "signal_note": 'str | None', "console": 'list[_GetOverviewLines]', "console_count": 'int', "faults": 'list[_GetOverviewFaults]', "fault_count": 'int', "gaps": 'list[_RigStatusGaps]', "gap_count": 'int', "logs": 'list[str]', "log_count": 'int', "capture": '_DescribeFailureCapture | None', "more": 'list[str]', "started_at": 'float', "completed_at": 'float', "duration_s": 'float', "rig_id": 'str', "triggered_by": 'str', "firmware": 'str | None', "clock": 'Literal["real", "simulated"]', "run_started_at": 'float | None', "run_status": 'Literal["queued", "running", "cancelled", "completed", "aborted", "interrupted"]', "pass_rate_in_run": 'float | None', "total_failures_in_run": 'int'}, total=False)
_GetSignalTraceTests = TypedDict("_GetSignalTraceTests", {"test_id": 'str', "suite_name": 'str', "iteration": 'int', "status": 'Literal["pass", "skip", "fail", "blocked", "error"]', "unit": 'str', "samples": 'list[_GetOverviewSignalsTracesSamples]', "total_samples": 'int', "truncated": 'bool', "gaps": 'list[_RigStatusGaps]'}, total=False)
_GetSignalTraceResult = TypedDict("_GetSignalTraceResult", {"ok": 'bool', "summary": 'str', "run_id": 'str', "signal_name": 'str', "found": 'bool', "tests": 'list[_GetSignalTraceTests]', "note": 'str | None'}, total=False)
_GetRunReportResult = TypedDict("_GetRunReportResult", {"ok": 'bool', "summary": 'str', "run_id": 'str', "format": 'Literal["junit", "ctrf", "json", "html"]', "gate": '_GetRunSummaryGate | None', "path": 'str | None', "content": 'str | None', "bytes": 'int', "truncated": 'bool'}, total=False)
_BeginTestAbout = TypedDict("_BeginTestAbout", {"name": 'str', "description": 'str | None', "priority": 'Literal["critical", "high", "medium", "low"]', "tags": 'Sequence[str]', "requirements": 'Sequence[str]', "suite_version": 'str | None', "ticket": 'str | None', "place": 'str | None', "part_of": 'str | None'}, total=False)
_NextTestTestCall = TypedDict("_NextTestTestCall", {"module": 'str', "function": 'str', "params": 'dict[str, Any]'}, total=False)
_NextTestTest = TypedDict("_NextTestTest", {"test_id": 'str', "suite_path": 'str', "call": '_NextTestTestCall', "timeout": 'float', "cursor": 'int'}, total=False)
_NextTestResult = TypedDict("_NextTestResult", {"ok": 'bool', "summary": 'str', "test": '_NextTestTest | None', "over": 'bool'}, total=False)
_KeepSetupResult = TypedDict("_KeepSetupResult", {"ok": 'bool', "summary": 'str'}, total=False)
_ReviewTestResult = TypedDict("_ReviewTestResult", {"ok": 'bool', "summary": 'str', "assertions": 'int', "problem": 'str | None', "crashes": 'list[str]'}, total=False)
_EndTestResult = TypedDict("_EndTestResult", {"ok": 'bool', "summary": 'str', "excuse": 'Literal["quarantined", "never_passed"] | None', "status": 'Literal["pass", "skip", "fail", "blocked", "error"] | None', "reason": 'str | None'}, total=False)
_DebugStartSession = TypedDict("_DebugStartSession", {"id": 'int', "mode": 'Literal["attach", "reset_halt", "load"]', "started_at": 'float', "artifact": 'str', "name": 'str', "firmware_matches": 'bool'}, total=False)
_DebugStartBreakpointsPlaces = TypedDict("_DebugStartBreakpointsPlaces", {"function": 'str | None', "file": 'str | None', "line": 'int | None', "address": 'str'}, total=False)
_DebugStartBreakpointsWatches = TypedDict("_DebugStartBreakpointsWatches", {"range": 'str', "access": 'Literal["write", "read", "any"]'}, total=False)
_DebugStartBreakpoints = TypedDict("_DebugStartBreakpoints", {"id": 'int', "location": 'str', "places": 'list[_DebugStartBreakpointsPlaces]', "watches": '_DebugStartBreakpointsWatches | None'}, total=False)
_DebugStartStopChanged = TypedDict("_DebugStartStopChanged", {"name": 'str', "from": 'str | None', "to": 'str'}, total=False)
_DebugStartStopFault = TypedDict("_DebugStartStopFault", {"kind": 'Literal["hard_fault", "mem_manage", "bus_fault", "usage_fault", "secure_fault", "lockup"]', "stack_overflow": 'bool', "causes": 'list[str]', "address": 'str | None', "status": 'dict[str, str]'}, total=False)
_DebugStartStopBacktrace = TypedDict("_DebugStartStopBacktrace", {"function": 'str | None', "file": 'str | None', "line": 'int | None', "address": 'str', "inlined": 'bool', "interrupted_by": 'str | None'}, total=False)
_DebugStartStop = TypedDict("_DebugStartStop", {"reason": 'Literal["breakpoint", "watchpoint", "breakpoint_instruction", "fault", "step", "halted", "reset", "exit"]', "function": 'str | None', "file": 'str | None', "line": 'int | None', "address": 'str', "breakpoint": 'int | None', "changed": 'list[_DebugStartStopChanged]', "fault": '_DebugStartStopFault | None', "exit_code": 'int | None', "registers": 'dict[str, str]', "backtrace": 'list[_DebugStartStopBacktrace]', "backtrace_problem": 'str | None'}, total=False)
_DebugStartResult = TypedDict("_DebugStartResult", {"ok": 'bool', "summary": 'str', "target": 'str', "state": 'Literal["no_session", "running", "halted"]', "session": '_DebugStartSession | None', "breakpoints": 'list[_DebugStartBreakpoints]', "stop": '_DebugStartStop | None', "cursor": 'int'}, total=False)
_DebugSetBreakpointResult = TypedDict("_DebugSetBreakpointResult", {"ok": 'bool', "summary": 'str', "breakpoint": '_DebugStartBreakpoints', "cursor": 'int'}, total=False)
_DebugListBreakpointsResult = TypedDict("_DebugListBreakpointsResult", {"ok": 'bool', "summary": 'str', "breakpoints": 'list[_DebugStartBreakpoints]', "free": 'int | None'}, total=False)
_DebugContinueResult = TypedDict("_DebugContinueResult", {"ok": 'bool', "summary": 'str', "target": 'str', "state": 'Literal["no_session", "running", "halted"]', "breakpoints": 'list[_DebugStartBreakpoints]', "stop": '_DebugStartStop | None', "cursor": 'int'}, total=False)
_DebugSymbolInfoResult = TypedDict("_DebugSymbolInfoResult", {"ok": 'bool', "summary": 'str', "symbol": 'str', "address": 'str | None', "size": 'int', "type": 'str | None', "kind": 'str', "file": 'str | None', "line": 'int | None'}, total=False)
_DebugReadSymbolResult = TypedDict("_DebugReadSymbolResult", {"ok": 'bool', "summary": 'str', "symbol": 'str', "address": 'str | None', "size": 'int', "type": 'str | None', "value": 'float | bool | str | dict[str, Any] | list[Any] | None', "label": 'str | None', "fields": 'dict[str, Any]', "hex": 'str', "next_offset": 'int | None', "cursor": 'int'}, total=False)
_DebugLocalsVariables = TypedDict("_DebugLocalsVariables", {"name": 'str', "type": 'str | None', "value": 'str', "argument": 'bool'}, total=False)
_DebugLocalsResult = TypedDict("_DebugLocalsResult", {"ok": 'bool', "summary": 'str', "frame": 'int', "variables": 'list[_DebugLocalsVariables]', "cursor": 'int'}, total=False)
_DebugDumpSymbolResult = TypedDict("_DebugDumpSymbolResult", {"ok": 'bool', "summary": 'str', "symbol": 'str', "address": 'str | None', "size": 'int', "type": 'str | None', "ihex": 'str | None', "path": 'str | None', "cursor": 'int'}, total=False)
_DebugClearBreakpointsResult = TypedDict("_DebugClearBreakpointsResult", {"ok": 'bool', "summary": 'str', "cleared": 'int', "cursor": 'int'}, total=False)
_ExpectCrashResult = TypedDict("_ExpectCrashResult", {"ok": 'bool', "summary": 'str', "target": 'str', "kind": 'Literal["hard_fault", "mem_manage", "bus_fault", "usage_fault", "secure_fault", "lockup"]', "stop": '_DebugStartStop | None'}, total=False)
_GetCoreDumpResult = TypedDict("_GetCoreDumpResult", {"ok": 'bool', "summary": 'str', "data": 'str'}, total=False)
_GdbRequestChip = TypedDict("_GdbRequestChip", {"description": 'str', "flash": 'list[str]'}, total=False)
_GdbRequestStop = TypedDict("_GdbRequestStop", {"registers": 'list[int]', "has_faulted": 'bool', "at_breakpoint": 'bool', "watchpoint": '_DebugStartBreakpointsWatches | None'}, total=False)
_GdbRequestResult = TypedDict("_GdbRequestResult", {"ok": 'bool', "summary": 'str', "chip": '_GdbRequestChip | None', "stop": '_GdbRequestStop | None', "data": 'str'}, total=False)
_CanReplaySkipped = TypedDict("_CanReplaySkipped", {"other_channels": 'int', "filtered": 'int', "error_frames": 'int', "fd_frames": 'int', "invalid_frames": 'int', "unreadable": 'int'}, total=False)
_CanReplayResult = TypedDict("_CanReplayResult", {"ok": 'bool', "summary": 'str', "job": 'int', "state": 'Literal["playing", "finished", "stopped", "failed"]', "frames": 'int', "duration": 'float', "skipped": '_CanReplaySkipped', "sent": 'int', "dropped": 'int', "unconfirmed": 'int', "late_mean": 'float', "late_max": 'float', "cursor": 'int'}, total=False)
_CanLoadResponsesLatency = TypedDict("_CanLoadResponsesLatency", {"min": 'float', "p50": 'float', "p95": 'float', "p99": 'float', "max": 'float'}, total=False)
_CanLoadResponses = TypedDict("_CanLoadResponses", {"answered": 'int', "unanswered": 'int', "wrong": 'int', "unsolicited": 'int', "latency": '_CanLoadResponsesLatency | None'}, total=False)
_CanLoadResult = TypedDict("_CanLoadResult", {"ok": 'bool', "summary": 'str', "planned": 'int', "sent": 'int', "target_rate": 'float', "rate": 'float', "percent": 'float | None', "bus_percent": 'float | None', "late_max": 'float', "responses": '_CanLoadResponses | None', "gaps": 'list[_RigStatusGaps]', "cursor": 'int'}, total=False)
_BusAuditFindingsExamples = TypedDict("_BusAuditFindingsExamples", {"timestamp": 'float', "what": 'str', "data": 'str | None'}, total=False)
_BusAuditFindings = TypedDict("_BusAuditFindings", {"kind": 'Literal["error_frame", "checksum", "counter", "wrong_length", "out_of_range", "missing", "late", "unknown_id"]', "id": 'int | None', "extended": 'bool', "message": 'str | None', "signal": 'str | None', "count": 'int', "examples": 'list[_BusAuditFindingsExamples]'}, total=False)
_BusAuditResult = TypedDict("_BusAuditResult", {"ok": 'bool', "summary": 'str', "frames": 'int', "duration": 'float', "messages": 'int', "protected": 'int', "findings": 'list[_BusAuditFindings]', "silent_nodes": 'list[str]', "gaps": 'int', "cursor": 'int | None'}, total=False)
_DiscoverInstrumentsInstruments = TypedDict("_DiscoverInstrumentsInstruments", {"name": 'str', "profile": 'str | None', "address": 'str | None', "virtual": 'bool', "connected": 'bool', "identity": 'str | None', "calibrated": 'str | None', "channels": 'list[_RigStatusChannels]', "problem": '_RigStatusBusesWarnings | None'}, total=False)
_DiscoverInstrumentsResult = TypedDict("_DiscoverInstrumentsResult", {"ok": 'bool', "summary": 'str', "instruments": 'list[_DiscoverInstrumentsInstruments]'}, total=False)
_SetTrialMutationParams = TypedDict("_SetTrialMutationParams", {"bus": 'str | None', "message": 'str | None', "signal": 'str | None', "channel": 'str | None', "value": 'float | None', "delay_s": 'float | None', "period_s": 'float | None', "length_s": 'float | None', "fault_type": 'str | None', "request": 'str | Sequence[int] | None', "dtc": 'str | None', "own": 'bool', "relevant_tests": 'Sequence[str]'}, total=False)
_SetTrialMutation = TypedDict("_SetTrialMutation", {"mutation_type": 'str', "label": 'str', "params": '_SetTrialMutationParams'}, total=False)
_QueryStepsStepsCalls = TypedDict("_QueryStepsStepsCalls", {"phase": 'Literal["setup", "faults", "steps", "on_failure", "teardown"]', "tool": 'str', "t": 'float', "ok": 'bool', "summary": 'str'}, total=False)
_QueryStepsSteps = TypedDict("_QueryStepsSteps", {"step_path": 'str', "step_name": 'str', "suite_name": 'str', "test_id": 'str', "iteration": 'int', "outcome": 'Literal["skipped", "passed", "failed", "errored", "done", "terminated", "aborted"]', "status": 'Literal["pass", "skip", "fail", "blocked", "error"]', "reason": 'str | None', "started_at": 'float', "duration_s": 'float', "attempts": 'int', "measurement_count": 'int', "calls": 'list[_QueryStepsStepsCalls]'}, total=False)
_QueryStepsTreeChildren = TypedDict("_QueryStepsTreeChildren", {"name": 'str', "outcome": 'Literal["skipped", "passed", "failed", "errored", "done", "terminated", "aborted"]', "results": 'int', "duration_s": 'float'}, total=False)
_QueryStepsTree = TypedDict("_QueryStepsTree", {"name": 'str', "outcome": 'Literal["skipped", "passed", "failed", "errored", "done", "terminated", "aborted"]', "children": 'list[_QueryStepsTreeChildren]'}, total=False)
_QueryStepsResult = TypedDict("_QueryStepsResult", {"ok": 'bool', "summary": 'str', "run_id": 'str', "run_outcome": 'Literal["skipped", "passed", "failed", "errored", "done", "terminated", "aborted"] | None', "steps": 'list[_QueryStepsSteps] | None', "tree": 'list[_QueryStepsTree] | None', "truncated": 'bool', "cursor": 'int | None'}, total=False)
_QueryMeasurementsMeasurementsInstrument = TypedDict("_QueryMeasurementsMeasurementsInstrument", {"name": 'str', "identity": 'str | None', "calibrated": 'str | None', "virtual": 'bool'}, total=False)
_QueryMeasurementsMeasurements = TypedDict("_QueryMeasurementsMeasurements", {"run_id": 'str', "project": 'str', "station": 'str', "serial": 'str | None', "run_product": 'str | None', "phase": 'str | None', "operator": 'str | None', "virtual": 'bool', "run_outcome": 'Literal["skipped", "passed", "failed", "errored", "done", "terminated", "aborted"] | None', "run_started_at": 'float | None', "run_duration_s": 'float | None', "suite_name": 'str', "test_id": 'str', "step_name": 'str', "step_path": 'str', "iteration": 'int', "summary": 'str', "name": 'str', "outcome": 'Literal["skipped", "passed", "failed", "errored", "done", "terminated", "aborted"]', "value": 'float | None', "unit": 'str | None', "limit_low": 'float | None', "limit_high": 'float | None', "limit_nominal": 'float | None', "limit_comparator": 'str | None', "conditions": 'dict[str, Any]', "product": 'str | None', "characteristic_id": 'str | None', "spec_ref": 'str | None', "dut_pin": 'str | None', "source": 'str | None', "instrument": '_QueryMeasurementsMeasurementsInstrument | None', "own": 'bool', "timestamp": 'float', "warnings": 'list[str]'}, total=False)
_QueryMeasurementsResult = TypedDict("_QueryMeasurementsResult", {"ok": 'bool', "summary": 'str', "measurements": 'list[_QueryMeasurementsMeasurements]', "truncated": 'bool', "cursor": 'int | None'}, total=False)
_ChannelHistoryData = TypedDict("_ChannelHistoryData", {"timestamp": 'float', "value": 'float | None', "unit": 'str | None', "run_id": 'str | None', "outcome": 'Literal["skipped", "passed", "failed", "errored", "done", "terminated", "aborted"] | None'}, total=False)
_ChannelHistoryResult = TypedDict("_ChannelHistoryResult", {"ok": 'bool', "summary": 'str', "channel_id": 'str', "data": 'list[_ChannelHistoryData]', "total_points": 'int', "gaps": 'list[_RigStatusGaps]', "truncated": 'bool', "cursor": 'int | None'}, total=False)
_MetricsOverall = TypedDict("_MetricsOverall", {"total_runs": 'int', "passed": 'int', "failed": 'int', "errored": 'int', "unique_serials": 'int', "first_pass_total": 'int', "first_pass_passed": 'int', "final_total": 'int', "final_passed": 'int', "first_pass_yield": 'float | None', "final_yield": 'float | None', "rty": 'float | None', "dpmo": 'float | None', "dppm": 'float | None', "avg_duration_s": 'float', "p95_duration_s": 'float', "min_duration_s": 'float', "max_duration_s": 'float'}, total=False)
_MetricsResult = TypedDict("_MetricsResult", {"ok": 'bool', "summary": 'str', "action": 'Literal["summary", "pareto", "cpk", "ppk", "trend", "retest", "time_loss"]', "data": 'list[dict[str, Any]]', "overall": '_MetricsOverall | None', "runs_counted": 'int', "virtual_runs_left_out": 'int', "development_runs_left_out": 'int', "truncated": 'bool'}, total=False)
_CreateProjectProject = TypedDict("_CreateProjectProject", {"key": 'str', "name": 'str | None', "description": 'str | None', "owner": 'str | None', "gate": 'Literal["strict", "ratchet"]', "suites": 'int', "quarantined": 'int', "last_run_id": 'str | None', "last_gate": '_GetRunSummaryGate | None'}, total=False)
_CreateProjectResult = TypedDict("_CreateProjectResult", {"ok": 'bool', "summary": 'str', "project": '_CreateProjectProject'}, total=False)
_ListProjectsResult = TypedDict("_ListProjectsResult", {"ok": 'bool', "summary": 'str', "projects": 'list[_CreateProjectProject]', "cursor": 'str | None'}, total=False)
_CreateBlockResult = TypedDict("_CreateBlockResult", {"ok": 'bool', "summary": 'str', "name": 'str', "path": 'str', "params": 'Any', "steps": 'list[Any]'}, total=False)
_ListBlocksBlocks = TypedDict("_ListBlocksBlocks", {"name": 'str', "path": 'str', "params": 'Any', "step_count": 'int'}, total=False)
_ListBlocksResult = TypedDict("_ListBlocksResult", {"ok": 'bool', "summary": 'str', "blocks": 'list[_ListBlocksBlocks]', "cursor": 'int | None'}, total=False)
_CreateSuiteResult = TypedDict("_CreateSuiteResult", {"ok": 'bool', "summary": 'str', "suite_name": 'str', "test_count": 'int'}, total=False)
_ListSuitesSuites = TypedDict("_ListSuitesSuites", {"suite_name": 'str', "path": 'str', "sha256": 'str | None', "pinned": 'bool', "updated_at": 'float', "test_count": 'int', "tests": 'list[str]'}, total=False)
_ListSuitesResult = TypedDict("_ListSuitesResult", {"ok": 'bool', "summary": 'str', "suites": 'list[_ListSuitesSuites]', "cursor": 'str | None'}, total=False)
_CreateScheduleResult = TypedDict("_CreateScheduleResult", {"ok": 'bool', "summary": 'str', "schedule_id": 'str', "next_at": 'float'}, total=False)
_ListSchedulesSchedulesSettings = TypedDict("_ListSchedulesSchedulesSettings", {"cron": 'str', "timezone": 'str | None', "catch_up": 'str | float | None', "project": 'str | None', "suites": 'list[str]', "tags": 'list[str]', "suite_type": 'str | None', "firmware": 'str | None', "target": 'str | None', "address": 'str | None', "clock": 'Literal["real", "simulated"] | None', "gate": 'Literal["strict", "ratchet"] | None', "on": 'str | None', "shards": 'int | None', "files": 'list[_RunTestSuiteFiles]'}, total=False)
_ListSchedulesSchedules = TypedDict("_ListSchedulesSchedules", {"schedule_id": 'str', "settings": '_ListSchedulesSchedulesSettings', "created_by": 'str', "next_at": 'float | None', "planned_at": 'float', "last_due_at": 'float | None', "last_run_id": 'str | None', "problem": 'str | None'}, total=False)
_ListSchedulesResult = TypedDict("_ListSchedulesResult", {"ok": 'bool', "summary": 'str', "schedules": 'list[_ListSchedulesSchedules]'}, total=False)
_QuarantineCaseResult = TypedDict("_QuarantineCaseResult", {"ok": 'bool', "summary": 'str', "project": 'str', "suite_name": 'str', "test_id": 'str', "quarantined": 'bool'}, total=False)
_ListQuarantineTests = TypedDict("_ListQuarantineTests", {"project": 'str', "suite_name": 'str', "test_id": 'str', "reason": 'str | None', "by": 'str', "since": 'float'}, total=False)
_ListQuarantineResult = TypedDict("_ListQuarantineResult", {"ok": 'bool', "summary": 'str', "tests": 'list[_ListQuarantineTests]', "cursor": 'int | None'}, total=False)
_RecordBaselineTests = TypedDict("_RecordBaselineTests", {"suite_name": 'str', "test_id": 'str', "run_id": 'str'}, total=False)
_RecordBaselineResult = TypedDict("_RecordBaselineResult", {"ok": 'bool', "summary": 'str', "project": 'str', "test_count": 'int', "tests": 'list[_RecordBaselineTests]'}, total=False)
_GetFlakeStatsTests = TypedDict("_GetFlakeStatsTests", {"project": 'str', "suite_name": 'str', "test_id": 'str', "score": 'float', "flips": 'int', "chances": 'int', "passed": 'int', "failed": 'int', "run_id": 'str | None', "quarantined": 'bool', "bad_benches": 'list[str]'}, total=False)
_GetFlakeStatsResult = TypedDict("_GetFlakeStatsResult", {"ok": 'bool', "summary": 'str', "tests": 'list[_GetFlakeStatsTests]', "scored": 'int', "truncated": 'bool'}, total=False)
_CompareRunsBase = TypedDict("_CompareRunsBase", {"run_ids": 'list[str]', "firmware": 'str | None'}, total=False)
_CompareRunsTestsBase = TypedDict("_CompareRunsTestsBase", {"status": 'Literal["pass", "skip", "fail", "blocked", "error"]', "results": 'int', "passed": 'int', "duration": 'float', "reason": 'str | None'}, total=False)
_CompareRunsTestsTimings = TypedDict("_CompareRunsTestsTimings", {"expected": 'str', "base": 'float | None', "head": 'float | None', "delta": 'float | None'}, total=False)
_CompareRunsTests = TypedDict("_CompareRunsTests", {"suite_name": 'str', "test_id": 'str', "change": 'Literal["fixed", "still_failing", "added", "same", "regressed", "removed", "skipped"]', "base": '_CompareRunsTestsBase | None', "head": '_CompareRunsTestsBase | None', "duration_delta": 'float | None', "timings": 'list[_CompareRunsTestsTimings]'}, total=False)
_CompareRunsResult = TypedDict("_CompareRunsResult", {"ok": 'bool', "summary": 'str', "base": '_CompareRunsBase', "head": '_CompareRunsBase', "regressed": 'int', "fixed": 'int', "tests": 'list[_CompareRunsTests]', "cursor": 'int | None'}, total=False)
_SearchHistoryCounts = TypedDict("_SearchHistoryCounts", {"key": 'str', "count": 'int'}, total=False)
_SearchHistoryMatches = TypedDict("_SearchHistoryMatches", {"run_id": 'str', "suite_name": 'str', "test_id": 'str', "iteration": 'int', "status": 'Literal["pass", "skip", "fail", "blocked", "error"]', "completed_at": 'float', "found_in": 'Literal["error", "console", "log", "step", "test_id"] | None', "text": 'str | None'}, total=False)
_SearchHistoryResult = TypedDict("_SearchHistoryResult", {"ok": 'bool', "summary": 'str', "count": 'int', "searched": 'int', "counts": 'list[_SearchHistoryCounts]', "matches": 'list[_SearchHistoryMatches]', "truncated": 'bool', "cursor": 'int | None'}, total=False)
_SearchConsoleMatches = TypedDict("_SearchConsoleMatches", {"timestamp": 'float', "cursor": 'int', "text": 'str'}, total=False)
_SearchConsoleResult = TypedDict("_SearchConsoleResult", {"ok": 'bool', "summary": 'str', "port": 'str', "count": 'int', "searched": 'int', "counts": 'list[_SearchHistoryCounts]', "matches": 'list[_SearchConsoleMatches]', "gaps": 'list[_RigStatusGaps]', "truncated": 'bool', "cursor": 'int'}, total=False)
_PollEventsEvents = TypedDict("_PollEventsEvents", {"event_id": 'str', "kind": 'Literal["run_finished", "gate_failed", "flake_spike", "bus_off"]', "state": 'Literal["claimed", "resolved", "open"]', "created_at": 'float', "message": 'str', "project": 'str | None', "run_id": 'str | None', "suite_name": 'str | None', "test_id": 'str | None', "bus": 'str | None', "bench": 'str | None', "cursor": 'int | None', "count": 'int', "claimed_by": 'str | None', "claimed_at": 'float | None', "expires_at": 'float | None', "resolved_at": 'float | None', "notes": 'str | None'}, total=False)
_PollEventsResult = TypedDict("_PollEventsResult", {"ok": 'bool', "summary": 'str', "events": 'list[_PollEventsEvents]', "truncated": 'bool', "cursor": 'str | None'}, total=False)
_ClaimEventResult = TypedDict("_ClaimEventResult", {"ok": 'bool', "summary": 'str', "claim": 'str', "event": '_PollEventsEvents'}, total=False)
_ResolveEventResult = TypedDict("_ResolveEventResult", {"ok": 'bool', "summary": 'str', "event": '_PollEventsEvents'}, total=False)
_CanSendResult = TypedDict("_CanSendResult", {"ok": 'bool', "summary": 'str', "sent": 'int', "confirmed": 'Literal["wire", "adapter", "queue"]', "data": 'str | None', "cursor": 'int'}, total=False)
_UartWriteResult = TypedDict("_UartWriteResult", {"ok": 'bool', "summary": 'str', "written": 'int', "text": 'str | None', "gaps": 'list[_RigStatusGaps]', "cursor": 'int'}, total=False)
_ExpectCycle = TypedDict("_ExpectCycle", {"mean_ms": 'float', "min_ms": 'float', "max_ms": 'float', "jitter_ms": 'float'}, total=False)
_ExpectResult = TypedDict("_ExpectResult", {"ok": 'bool', "summary": 'str', "verdict": 'Literal["pass", "fail", "error"]', "kind": 'Literal["reaches", "holds", "never", "silence", "cycle"]', "resource": 'str', "message": 'str | None', "signal": 'str | None', "expected": 'str', "seen": 'str', "min": 'float | None', "max": 'float | None', "value": 'float | None', "unit": 'str | None', "from": 'float', "until": 'float', "elapsed": 'float | None', "deadline_missed": 'bool', "came_after": 'float | None', "count": 'int', "invalid_count": 'int', "own": 'bool', "own_count": 'int', "cycle": '_ExpectCycle | None', "gaps": 'list[_RigStatusGaps]', "cursor": 'int'}, total=False)
_ExpectArgumentsAfter = TypedDict("_ExpectArgumentsAfter", {"signal": 'str | None', "channel": 'str | None', "equals": 'float | str | None', "tolerance": 'float | None', "not_equals": 'float | str | None', "min": 'float | None', "max": 'float | None', "message": 'str | None', "id": 'str | int | None', "data": 'str | Sequence[int] | None', "bus": 'str | None', "port": 'str | None', "pattern": 'str | None', "own": 'bool | None', "invalid": 'bool | None', "within": 'str | float | None'}, total=False)
_ExpectArguments = TypedDict("_ExpectArguments", {"channel": 'str | None', "equals": 'float | str | None', "tolerance": 'float | None', "not_equals": 'float | str | None', "min": 'float | None', "max": 'float | None', "message": 'str | None', "id": 'str | int | None', "data": 'str | Sequence[int] | None', "bus": 'str | None', "port": 'str | None', "pattern": 'str | None', "own": 'bool | None', "invalid": 'bool | None', "within": 'str | float | None', "not_before": 'str | float | None', "holds": 'str | float | None', "never": 'str | float | bool | None', "silence": 'str | float | None', "cycle_time": 'str | float | bool | None', "tolerance_pct": 'float | None', "jitter": 'str | float | None', "over": 'str | float | None', "max_interval": 'str | float | None', "after": '_ExpectArgumentsAfter | None', "cursor": 'int | None', "since": 'str | float | None', "from": 'str | float | None'}, total=False)
_ExpectConditionExpect = TypedDict("_ExpectConditionExpect", {"signal": 'str | None', "channel": 'str | None', "equals": 'float | str | None', "tolerance": 'float | None', "not_equals": 'float | str | None', "min": 'float | None', "max": 'float | None', "message": 'str | None', "id": 'str | int | None', "data": 'str | Sequence[int] | None', "bus": 'str | None', "port": 'str | None', "pattern": 'str | None', "own": 'bool | None', "invalid": 'bool | None', "within": 'str | float | None', "not_before": 'str | float | None', "holds": 'str | float | None', "never": 'str | float | bool | None', "silence": 'str | float | None', "cycle_time": 'str | float | bool | None', "tolerance_pct": 'float | None', "jitter": 'str | float | None', "over": 'str | float | None', "max_interval": 'str | float | None', "after": '_ExpectArgumentsAfter | None', "cursor": 'int | None', "since": 'str | float | None', "from": 'str | float | None'}, total=False)
_ExpectConditionStart = TypedDict("_ExpectConditionStart", {"cursor": 'int', "time": 'int', "counts_from": 'int', "asked": 'int'}, total=False)
_SimStartResult = TypedDict("_SimStartResult", {"ok": 'bool', "summary": 'str', "job": 'int', "messages": 'list[str]', "skipped": 'dict[str, str]', "cursor": 'int'}, total=False)
_SignalSetResult = TypedDict("_SignalSetResult", {"ok": 'bool', "summary": 'str', "job": 'int', "cursor": 'int'}, total=False)
_ChannelSetResult = TypedDict("_ChannelSetResult", {"ok": 'bool', "summary": 'str', "channel": 'str', "value": 'float | bool | str', "unit": 'str | None', "cursor": 'int'}, total=False)
_FaultClearResult = TypedDict("_FaultClearResult", {"ok": 'bool', "summary": 'str', "cleared": 'list[int]', "cursor": 'int'}, total=False)
_UdsRequestDtcs = TypedDict("_UdsRequestDtcs", {"code": 'str', "status": 'int', "flags": 'list[str]'}, total=False)
_UdsRequestResult = TypedDict("_UdsRequestResult", {"ok": 'bool', "summary": 'str', "data": 'str', "value": 'str | None', "text": 'str | None', "number": 'float | None', "unit": 'str | None', "answers": 'dict[str, str]', "dtcs": 'list[_UdsRequestDtcs] | None', "job": 'int | None', "nrc": 'int | None', "nrc_name": 'str | None', "pending": 'int', "latency": 'float | None', "gaps": 'list[_RigStatusGaps]', "cursor": 'int'}, total=False)
_UdsRequestExpect = TypedDict("_UdsRequestExpect", {"data": 'str | Sequence[int] | None', "text": 'str | None', "dtcs": 'Sequence[str] | None', "no_dtcs": 'bool | Sequence[str] | None', "nrc": 'str | int | None', "min": 'float | None', "max": 'float | None'}, total=False)
_J1939SendResult = TypedDict("_J1939SendResult", {"ok": 'bool', "summary": 'str', "data": 'str', "cursor": 'int'}, total=False)
_J1939RequestMessagesDtcs = TypedDict("_J1939RequestMessagesDtcs", {"spn": 'int', "fmi": 'int', "count": 'int'}, total=False)
_J1939RequestMessages = TypedDict("_J1939RequestMessages", {"timestamp": 'float', "pgn": 'int', "source": 'int', "destination": 'int', "data": 'str', "message": 'str | None', "signals": 'dict[str, Any] | None', "dtcs": 'list[_J1939RequestMessagesDtcs] | None', "lamps": 'list[Literal["malfunction", "red_stop", "amber_warning", "protect"]] | None', "name": 'str | None'}, total=False)
_J1939RequestResult = TypedDict("_J1939RequestResult", {"ok": 'bool', "summary": 'str', "messages": 'list[_J1939RequestMessages]', "gaps": 'list[_RigStatusGaps]', "truncated": 'bool', "cursor": 'int'}, total=False)
_J1939RequestExpect = TypedDict("_J1939RequestExpect", {"data": 'str | Sequence[int] | None', "dtcs": 'Sequence[str | int] | None', "no_dtcs": 'bool | Sequence[str | int] | None', "lamps": 'Sequence[Literal["malfunction", "red_stop", "amber_warning", "protect"]] | None'}, total=False)
_J1939ClaimMessages = TypedDict("_J1939ClaimMessages", {"period": 'str | float | None', "pgn": 'str | int | None', "data": 'str | Sequence[int] | None', "dtcs": 'Sequence[str] | None', "lamps": 'Sequence[Literal["malfunction", "red_stop", "amber_warning", "protect"]]', "message": 'str | None', "signals": 'Mapping[str, float | str]', "destination": 'str | int | None', "priority": 'int | None'}, total=False)
_MeasureResult = TypedDict("_MeasureResult", {"ok": 'bool', "summary": 'str', "name": 'str', "outcome": 'Literal["skipped", "passed", "failed", "errored", "done", "terminated", "aborted"]', "value": 'float | None', "unit": 'str | None', "limit_low": 'float | None', "limit_high": 'float | None', "limit_nominal": 'float | None', "limit_comparator": 'str | None', "conditions": 'dict[str, Any]', "product": 'str | None', "characteristic_id": 'str | None', "spec_ref": 'str | None', "dut_pin": 'str | None', "source": 'str | None', "instrument": '_QueryMeasurementsMeasurementsInstrument | None', "own": 'bool', "timestamp": 'float', "warnings": 'list[str]'}, total=False)
_MeasureLimit = TypedDict("_MeasureLimit", {"low": 'float | None', "high": 'float | None', "nominal": 'float | None', "unit": 'str | None', "comparator": 'str | None', "characteristic": 'str | None', "tolerance_pct": 'float | None', "tolerance_abs": 'float | None', "guardband_pct": 'float | None', "bands": 'Sequence[Mapping[str, Any]]', "when": 'Mapping[str, Any]', "characteristic_id": 'str | None', "spec_ref": 'str | None'}, total=False)
_ListRigsRigsProblem = TypedDict("_ListRigsRigsProblem", {"error_type": 'str', "what": 'str', "likely_causes": 'list[str]'}, total=False)
_ListRigsRigsExtraMeta = TypedDict("_ListRigsRigsExtraMeta", {"platform": 'str | None', "can_interfaces": 'list[str]', "uart_ports": 'list[str]', "eth_interfaces": 'list[str]'}, total=False)
_ListRigsRigs = TypedDict("_ListRigsRigs", {"name": 'str', "id": 'str', "connected": 'bool', "current": 'bool', "last_seen_at": 'float | None', "version": 'str | None', "created_at": 'float | None', "problem": '_ListRigsRigsProblem | None', "labels": 'dict[str, list[str]]', "health": '_BenchStateStateHealth | None', "holder": 'str | None', "queue": 'int', "firmware": 'str | None', "unavailable": 'str | None', "extra_meta": '_ListRigsRigsExtraMeta | None'}, total=False)
_ListRigsResult = TypedDict("_ListRigsResult", {"ok": 'bool', "summary": 'str', "rigs": 'list[_ListRigsRigs]'}, total=False)
_GetRigConfigResult = TypedDict("_GetRigConfigResult", {"ok": 'bool', "summary": 'str', "rig_name": 'str', "rig_id": 'str | None', "connected": 'bool', "current": 'bool', "last_seen_at": 'float | None', "version": 'str | None', "created_at": 'float | None', "problem": '_ListRigsRigsProblem | None', "labels": 'dict[str, list[str]]', "health": '_BenchStateStateHealth | None', "holder": 'str | None', "queue": 'int', "firmware": 'str | None', "unavailable": 'str | None', "hardware_summary": '_ListRigsRigsExtraMeta | None'}, total=False)
_RegisterRigResult = TypedDict("_RegisterRigResult", {"ok": 'bool', "summary": 'str', "rig_name": 'str', "rig_id": 'str', "api_key": 'str', "next_steps": 'list[str]'}, total=False)
_ListTestsSuites = TypedDict("_ListTestsSuites", {"suite_name": 'str', "suite_path": 'str', "framework": 'str', "test_count": 'int', "blocks": 'list[str]', "has_mistakes": 'bool'}, total=False)
_ListTestsTests = TypedDict("_ListTestsTests", {"id": 'str', "name": 'str', "suite_name": 'str', "enabled": 'bool', "skip_reason": 'str | None', "priority": 'Literal["critical", "high", "medium", "low"]', "tags": 'list[str]', "suite_types": 'list[str]', "hw_variants": 'list[str]', "timeout": 'float', "depends_on": 'list[str]', "points": 'int | None', "requirements": 'list[str]', "ticket": 'str | None', "place": 'str'}, total=False)
_ListTestsResult = TypedDict("_ListTestsResult", {"ok": 'bool', "summary": 'str', "suite_name": 'str | None', "description": 'str | None', "version": 'str | None', "suite_path": 'str', "suites": 'list[_ListTestsSuites]', "test_count": 'int', "enabled_count": 'int', "tests": 'list[_ListTestsTests]', "next_offset": 'int | None'}, total=False)
_LabStatusBenches = TypedDict("_LabStatusBenches", {"name": 'str', "connected": 'bool', "labels": 'dict[str, list[str]]', "holder": 'str | None', "stopped": 'str | None', "health": '_BenchStateStateHealth | None', "firmware": 'str | None', "latest_run": 'str | None', "gaps": 'int', "bus_offs": 'dict[str, _BenchStateStateBusOffs]', "without_triage": 'list[str]', "unavailable": 'str | None', "run_id": 'str | None', "queued": 'int'}, total=False)
_LabStatusQueue = TypedDict("_LabStatusQueue", {"run_id": 'str | None', "user": 'str', "suite_name": 'str', "on": 'str', "priority": 'Literal["critical", "high", "medium", "low"]', "waited": 'float', "why": 'str'}, total=False)
_LabStatusResult = TypedDict("_LabStatusResult", {"ok": 'bool', "summary": 'str', "benches": 'list[_LabStatusBenches]', "queued": 'int', "queue": 'list[_LabStatusQueue]'}, total=False)
_DrainBenchResult = TypedDict("_DrainBenchResult", {"ok": 'bool', "summary": 'str', "bench": 'str'}, total=False)
_SaveSuiteResult = TypedDict("_SaveSuiteResult", {"ok": 'bool', "summary": 'str', "suite_path": 'str', "test_count": 'int', "written": 'bool', "replaces": 'bool', "checked_against_rig": 'bool', "warnings": 'list[str]'}, total=False)
_ListSpecificationsItems = TypedDict("_ListSpecificationsItems", {"id": 'str', "path": 'str', "name": 'str | None', "revision": 'str | None', "characteristics": 'list[str]', "problem": 'str | None'}, total=False)
_ListSpecificationsResult = TypedDict("_ListSpecificationsResult", {"ok": 'bool', "summary": 'str', "count": 'int', "items": 'list[_ListSpecificationsItems]', "next_offset": 'int | None'}, total=False)
_GetSpecificationResult = TypedDict("_GetSpecificationResult", {"ok": 'bool', "summary": 'str', "id": 'str', "path": 'str', "data": 'dict[str, Any]', "content": 'str'}, total=False)
_SaveSpecificationResult = TypedDict("_SaveSpecificationResult", {"ok": 'bool', "summary": 'str', "id": 'str', "path": 'str', "written": 'bool', "replaces": 'bool'}, total=False)
_MatchProductNeeds = TypedDict("_MatchProductNeeds", {"characteristic": 'str', "function": 'str', "action": 'Literal["measure", "source"]', "unit": 'str | None', "min": 'float | None', "max": 'float | None', "connection": 'str | None', "channel": 'str | None', "missing": 'str | None'}, total=False)
_MatchProductResult = TypedDict("_MatchProductResult", {"ok": 'bool', "summary": 'str', "product_id": 'str', "fixture_id": 'str | None', "compatible": 'bool', "needs": 'list[_MatchProductNeeds]', "missing": 'list[str]'}, total=False)
_ReadLitmusResult = TypedDict("_ReadLitmusResult", {"ok": 'bool', "summary": 'str', "sidecar": 'Any', "project": 'Any', "settings": 'Any', "product": 'Any', "fixture": 'Any', "sweeps": 'list[dict[str, Any]] | None'}, total=False)
_VerifySuitePerTest = TypedDict("_VerifySuitePerTest", {"caught": 'int', "missed": 'int', "wrong_reason": 'int', "planned": 'int', "score": 'float'}, total=False)
_VerifySuiteResultsMutationParams = TypedDict("_VerifySuiteResultsMutationParams", {"bus": 'str | None', "message": 'str | None', "signal": 'str | None', "channel": 'str | None', "value": 'float | None', "delay_s": 'float | None', "period_s": 'float | None', "length_s": 'float | None', "fault_type": 'str | None', "request": 'str | list[int] | None', "dtc": 'str | None', "own": 'bool', "relevant_tests": 'list[str]'}, total=False)
_VerifySuiteResultsMutation = TypedDict("_VerifySuiteResultsMutation", {"mutation_type": 'str', "label": 'str', "params": '_VerifySuiteResultsMutationParams'}, total=False)
_VerifySuiteResults = TypedDict("_VerifySuiteResults", {"test_id": 'str', "mutation": '_VerifySuiteResultsMutation', "outcome": 'Literal["caught", "missed", "wrong_reason"]', "evidence": 'str', "advice": 'str | None', "baseline_status": 'Literal["pass", "skip", "fail", "blocked", "error"]', "mutated_status": 'Literal["pass", "skip", "fail", "blocked", "error"]'}, total=False)
_VerifySuiteResult = TypedDict("_VerifySuiteResult", {"ok": 'bool', "summary": 'str', "suite_name": 'str', "rig": 'str', "generated_at": 'str', "clock": 'Literal["real", "simulated"]', "suite_score": 'float', "weak": 'bool', "vacuous": 'list[str]', "per_test": 'dict[str, _VerifySuitePerTest]', "results": 'list[_VerifySuiteResults]', "unverifiable": 'dict[str, Literal["pass", "skip", "fail", "blocked", "error"]]', "planned_mutations": 'list[_VerifySuiteResultsMutation]', "mutations_left_out": 'int', "warnings": 'list[str]', "report_path": 'str | None'}, total=False)
_ExportMeasurementsResult = TypedDict("_ExportMeasurementsResult", {"ok": 'bool', "summary": 'str', "path": 'str', "rows": 'int'}, total=False)
_AuthorComponentBaseline = TypedDict("_AuthorComponentBaseline", {"total": 'int', "passed": 'int'}, total=False)
_AuthorComponentResult = TypedDict("_AuthorComponentResult", {"ok": 'bool', "summary": 'str', "suite_name": 'str', "framework": 'Literal["native", "pytest", "robot"]', "yaml_path": 'str', "py_path": 'str | None', "robot_path": 'str | None', "contract_path": 'str', "generator": 'Literal["static", "ai", "draft"]', "fallback_reason": 'str | None', "test_functions": 'list[str]', "review_tests": 'list[str]', "baseline": '_AuthorComponentBaseline', "repair_attempts": 'int', "suite_score": 'float', "mutations": 'int', "clock": 'Literal["real", "simulated"]', "warnings": 'list[str]'}, total=False)
_GenerateTestSuiteResult = TypedDict("_GenerateTestSuiteResult", {"ok": 'bool', "summary": 'str', "suite_name": 'str', "yaml_path": 'str', "py_path": 'str | None', "module_path": 'str | None', "files": 'list[str]', "generator": 'str', "fallback_reason": 'str | None', "tests": 'list[str]', "review_tests": 'list[str]', "auto_context_count": 'int', "context_items_used": 'list[str]', "warnings": 'list[str]', "next_steps": 'list[str]'}, total=False)
_DetectCoverageGapsSignals = TypedDict("_DetectCoverageGapsSignals", {"dbc_min": 'float | None', "dbc_max": 'float | None', "observed_min": 'float | None', "observed_max": 'float | None', "tested_by": 'list[str]'}, total=False)
_DetectCoverageGapsGaps = TypedDict("_DetectCoverageGapsGaps", {"signal": 'str', "kind": 'Literal["untested", "upper_range", "lower_range", "unseen_value"]', "detail": 'str', "threshold": 'float | None', "label": 'str | None'}, total=False)
_DetectCoverageGapsProposedTestsGenerateTestSuiteArgs = TypedDict("_DetectCoverageGapsProposedTestsGenerateTestSuiteArgs", {"suite_name": 'str', "description": 'str', "dbc_path": 'str | None'}, total=False)
_DetectCoverageGapsProposedTests = TypedDict("_DetectCoverageGapsProposedTests", {"signal": 'str', "value": 'float', "description": 'str', "generate_test_suite_args": '_DetectCoverageGapsProposedTestsGenerateTestSuiteArgs'}, total=False)
_DetectCoverageGapsResult = TypedDict("_DetectCoverageGapsResult", {"ok": 'bool', "summary": 'str', "component": 'str', "run_id": 'str', "contract_signals": 'int', "traced_tests": 'list[str]', "signals": 'dict[str, _DetectCoverageGapsSignals]', "gaps": 'list[_DetectCoverageGapsGaps]', "proposed_tests": 'list[_DetectCoverageGapsProposedTests]', "warnings": 'list[str]'}, total=False)
_AnalyzeComponentInputsVia = TypedDict("_AnalyzeComponentInputsVia", {"component": 'str', "call": 'str', "file": 'str', "line": 'int', "kind": 'Literal["origin", "bridge", "terminal"]', "confidence": 'float'}, total=False)
_AnalyzeComponentInputs = TypedDict("_AnalyzeComponentInputs", {"signal": 'str', "dbc": 'str | None', "interface": 'str', "matched_identifier": 'str | None', "confidence": 'float', "ai_confidence": 'float | None', "review_required": 'bool', "file": 'str | None', "line": 'int | None', "via": 'list[_AnalyzeComponentInputsVia]'}, total=False)
_AnalyzeComponentUnmatched = TypedDict("_AnalyzeComponentUnmatched", {"identifier": 'str', "direction": 'Literal["input", "output"] | None', "file": 'str', "line": 'int', "reason": 'str', "candidates": 'list[str]'}, total=False)
_AnalyzeComponentConfidenceSummary = TypedDict("_AnalyzeComponentConfidenceSummary", {"high": 'int', "medium": 'int', "low": 'int'}, total=False)
_AnalyzeComponentParseErrors = TypedDict("_AnalyzeComponentParseErrors", {"file": 'str', "line": 'int', "problem": 'str'}, total=False)
_AnalyzeComponentResult = TypedDict("_AnalyzeComponentResult", {"ok": 'bool', "summary": 'str', "component": 'str', "source_path": 'str', "files_analyzed": 'int', "identifiers_extracted": 'int', "signal_corpus_size": 'int', "inputs": 'list[_AnalyzeComponentInputs]', "outputs": 'list[_AnalyzeComponentInputs]', "unmatched_identifiers": 'list[str]', "unmatched": 'list[_AnalyzeComponentUnmatched]', "confidence_summary": '_AnalyzeComponentConfidenceSummary', "review_required_count": 'int', "partial": 'bool', "parse_errors": 'list[_AnalyzeComponentParseErrors]', "warnings": 'list[str]', "contract_path": 'str | None'}, total=False)

RigStatusResult = _RigStatusResult
TimelineResult = _TimelineResult
LastErrorResult = _LastErrorResult
DescribeToolResult = _DescribeToolResult
LeaseAcquireResult = _LeaseAcquireResult
LeaseReleaseResult = _LeaseReleaseResult
LeaseBreakResult = _LeaseReleaseResult
RigStopResult = _LeaseReleaseResult
RigResumeResult = _RigResumeResult
CanReadResult = _CanReadResult
UartReadResult = _UartReadResult
ListSignalsResult = _ListSignalsResult
SignalReadResult = _SignalReadResult
FindResult = _FindResult
StatsResult = _StatsResult
LocateSpanResult = _LocateSpanResult
GetOverviewResult = _GetOverviewResult
SignalSamplesResult = _SignalSamplesResult
SleepResult = _LeaseReleaseResult
ProcessStartResult = _ProcessStartResult
ProcessStopResult = _ProcessStopResult
ProbeTargetResult = _ProbeTargetResult
ResetTargetResult = _ResetTargetResult
ArtifactUploadResult = _ArtifactUploadResult
FlashFirmwareResult = _FlashFirmwareResult
ExpectTestsResult = _ExpectTestsResult
CaptureExportResult = _CaptureExportResult
ListCapturesResult = _ListCapturesResult
RunTestSuiteResult = dict[str, Any]
GetRunSummaryResult = _GetRunSummaryResult
BenchStateResult = _BenchStateResult
CancelRunResult = _CancelRunResult
ListRunsResult = _ListRunsResult
GetResultsResult = _GetResultsResult
DescribeFailureResult = _DescribeFailureResult
GetSignalTraceResult = _GetSignalTraceResult
GetRunReportResult = _GetRunReportResult
OpenRunResult = _GetRunSummaryResult
BeginTestResult = _LeaseReleaseResult
NextTestResult = _NextTestResult
KeepSetupResult = _KeepSetupResult
ReviewTestResult = _ReviewTestResult
EndTestResult = _EndTestResult
CloseRunResult = _GetRunSummaryResult
DebugStartResult = _DebugStartResult
DebugSetBreakpointResult = _DebugSetBreakpointResult
DebugSetWatchpointResult = _DebugSetBreakpointResult
DebugListBreakpointsResult = _DebugListBreakpointsResult
DebugContinueResult = _DebugContinueResult
DebugStatusResult = _DebugStartResult
DebugHaltResult = _DebugStartResult
DebugStepResult = _DebugContinueResult
DebugSymbolInfoResult = _DebugSymbolInfoResult
DebugReadSymbolResult = _DebugReadSymbolResult
DebugLocalsResult = _DebugLocalsResult
DebugDumpSymbolResult = _DebugDumpSymbolResult
DebugClearBreakpointsResult = _DebugClearBreakpointsResult
DebugStopResult = _DebugStartResult
ExpectCrashResult = _ExpectCrashResult
GetCoreDumpResult = _GetCoreDumpResult
GdbRequestResult = _GdbRequestResult
GdbWaitResult = _GdbRequestResult
CanReplayResult = _CanReplayResult
CanLoadResult = _CanLoadResult
BusAuditResult = _BusAuditResult
DiscoverInstrumentsResult = _DiscoverInstrumentsResult
SetTrialResult = _KeepSetupResult
QueryStepsResult = _QueryStepsResult
QueryMeasurementsResult = _QueryMeasurementsResult
ChannelHistoryResult = _ChannelHistoryResult
MetricsResult = _MetricsResult
CreateProjectResult = _CreateProjectResult
ListProjectsResult = _ListProjectsResult
CreateBlockResult = _CreateBlockResult
ListBlocksResult = _ListBlocksResult
GetBlockResult = _CreateBlockResult
CreateSuiteResult = _CreateSuiteResult
ListSuitesResult = _ListSuitesResult
TriggerRunResult = dict[str, Any]
CreateScheduleResult = _CreateScheduleResult
ListSchedulesResult = _ListSchedulesResult
DeleteScheduleResult = _KeepSetupResult
DeleteSuiteResult = _KeepSetupResult
QuarantineCaseResult = _QuarantineCaseResult
ListQuarantineResult = _ListQuarantineResult
RecordBaselineResult = _RecordBaselineResult
GetFlakeStatsResult = _GetFlakeStatsResult
CompareRunsResult = _CompareRunsResult
SearchHistoryResult = _SearchHistoryResult
SearchConsoleResult = _SearchConsoleResult
PollEventsResult = _PollEventsResult
ClaimEventResult = _ClaimEventResult
ResolveEventResult = _ResolveEventResult
CanSendResult = _CanSendResult
UartWriteResult = _UartWriteResult
ExpectResult = _ExpectResult
ExpectArguments = _ExpectArguments
ExpectConditionResult = dict[str, Any]
SimStartResult = _SimStartResult
SignalSetResult = _SignalSetResult
ChannelSetResult = _ChannelSetResult
ChannelReadResult = _ChannelSetResult
FaultInjectResult = _SignalSetResult
FaultClearResult = _FaultClearResult
JobStopResult = _ProcessStopResult
UdsRequestResult = _UdsRequestResult
J1939SendResult = _J1939SendResult
J1939RequestResult = _J1939RequestResult
J1939ReadResult = _J1939RequestResult
J1939ClaimResult = _SignalSetResult
MeasureResult = _MeasureResult
ListRigsResult = _ListRigsResult
GetRigConfigResult = _GetRigConfigResult
RegisterRigResult = _RegisterRigResult
ListTestsResult = _ListTestsResult
LabStatusResult = _LabStatusResult
DrainBenchResult = _DrainBenchResult
PickBenchResult = _DrainBenchResult
SaveSuiteResult = _SaveSuiteResult
ListSpecificationsResult = _ListSpecificationsResult
GetSpecificationResult = _GetSpecificationResult
SaveSpecificationResult = _SaveSpecificationResult
MatchProductResult = _MatchProductResult
ReadLitmusResult = _ReadLitmusResult
VerifySuiteResult = _VerifySuiteResult
GetStrengthReportResult = _VerifySuiteResult
ExportMeasurementsResult = _ExportMeasurementsResult
AuthorComponentResult = _AuthorComponentResult
GenerateTestSuiteResult = _GenerateTestSuiteResult
DetectCoverageGapsResult = _DetectCoverageGapsResult
AnalyzeComponentResult = _AnalyzeComponentResult


class Tools:
    def _invoke(self, tool: str, arguments: dict[str, Any]) -> Any:
        raise NotImplementedError

    def rig_status(self) -> RigStatusResult:
        "Start here. It lists the rig's buses, ports, channels and targets, what may be driven, the lease, jobs, and any problem with its remedy."
        return self._invoke("rig_status", locals())

    def timeline(self, *, since: str | float | None = None, from_: str | float | None = None, to: str | float | None = None, cursor: int | None = None, wait: str | float | None = None, limit: int | None = None, resources: Sequence[str] | None = None, kinds: Sequence[Literal["can", "uart", "action", "gap", "clock", "channel", "target", "doip"]] | None = None, ids: Sequence[str | int] | None = None) -> TimelineResult:
        "Show CAN frames, serial lines, channel values, crashes, driving actions and gaps in order on one clock: what happened around a failure, and who did what."
        return self._invoke("timeline", locals())

    def last_error(self) -> LastErrorResult:
        "Show the latest failure of any client's call, the recorder or the safe state."
        return self._invoke("last_error", locals())

    def describe_tool(self, tool: str) -> DescribeToolResult:
        "Explain every argument of a tool, with its default."
        return self._invoke("describe_tool", locals())

    def lease_acquire(self, holder: str, *, ttl: str | float | None = None, wait: str | float | None = None, take_over: bool | None = None, renews_for: str | float | None = None, lease: str | None = None) -> LeaseAcquireResult:
        "Reserve the rig, so that only calls with the returned `lease` can drive it, or renew that. `wait` queues for it. Its end brings the safe state. `hilctl mcp` does this by itself."
        return self._invoke("lease_acquire", locals())

    def lease_release(self, *, lease: str | None = None) -> LeaseReleaseResult:
        "Give the lease back, which brings the safe state."
        return self._invoke("lease_release", locals())

    def lease_break(self, *, reason: str | None = None, lease: str | None = None) -> LeaseBreakResult:
        "End somebody else's lease, and apply the safe state. It is for people, so it is not listed."
        return self._invoke("lease_break", locals())

    def rig_stop(self, *, lease: str | None = None) -> RigStopResult:
        "Force the safe state now, whoever holds the lease. Nobody else can drive until a person or a new lease takes over."
        return self._invoke("rig_stop", locals())

    def rig_resume(self, *, lease: str | None = None) -> RigResumeResult:
        "End a stop, so that clients can drive again. Outputs keep their safe values. It is for people, so it is not listed."
        return self._invoke("rig_resume", locals())

    def can_read(self, bus: str, *, since: str | float | None = None, from_: str | float | None = None, to: str | float | None = None, cursor: int | None = None, wait: str | float | None = None, limit: int | None = None, ids: Sequence[str | int] | None = None) -> CanReadResult:
        "Read CAN frames from the recording, which is always on, decoded if the bus has a DBC."
        return self._invoke("can_read", locals())

    def uart_read(self, port: str | None = None, *, since: str | float | None = None, cursor: int | None = None, until: str | None = None, wait: str | float | None = None, limit: int | None = None) -> UartReadResult:
        "Read what a serial port received, from the recording, or wait `until` a regular expression matches."
        return self._invoke("uart_read", locals())

    def list_signals(self, *, search: str | None = None, message: str | None = None, bus: str | None = None, cursor: int | None = None, limit: int | None = None) -> ListSignalsResult:
        "Search the signals in the DBCs of the rig's buses: names, units, ranges and value tables. A DBC can have thousands, so give `search` or `message`."
        return self._invoke("list_signals", locals())

    def signal_read(self, signal: str, *, bus: str | None = None, since: str | float | None = None, from_: str | float | None = None, to: str | float | None = None, cursor: int | None = None, wait: str | float | None = None, max_interval: str | float | None = None, own: bool | None = None, invalid: bool | None = None, limit: int | None = None) -> SignalReadResult:
        "Read a signal from the recording: its present value if that is valid and fresh, or with `since` or `cursor` a window, thinned so that peaks survive."
        return self._invoke("signal_read", locals())

    def find(self, condition: str, *, from_: str | float | None = None, to: str | float | None = None, around: str | float | None = None, limit: int | None = None) -> FindResult:
        "Find every time that a condition held in the recording, however long that is. A gap, or a signal that stayed away, is `unknown`."
        return self._invoke("find", locals())

    def stats(self, *, from_: str | float | None = None, to: str | float | None = None, buses: Sequence[str] | None = None, ids: Sequence[str | int] | None = None, against: _StatsAgainst | None = None, limit: int | None = None) -> StatsResult:
        "For each id its count, period, jitter and changing bits; each signal's range and mean; bus load over time. Or what differs between two spans, down to the bit."
        return self._invoke("stats", locals())

    def locate_span(self, *, from_: str | float | None = None, to: str | float | None = None) -> LocateSpanResult:
        "Turn times into cursors, and cursors into times."
        return self._invoke("locate_span", locals())

    def get_overview(self, from_: float, to: float, *, signals: Sequence[str] | None = None, limit: int | None = None, frames: bool | None = None) -> GetOverviewResult:
        "Give a span of any length in a size that can be drawn: thinned signals, console lines, actions, faults and gaps. The timeline of `hilctl ui` is made from it."
        return self._invoke("get_overview", locals())

    def signal_samples(self, signal: str, *, bus: str | None = None, cursor: int | None = None, resume: bool | None = None, wait: str | float | None = None, own: bool | None = None, limit: int | None = None) -> SignalSamplesResult:
        "Read every sample of a signal, with the gaps among them, for a client that judges by a condition of its own."
        return self._invoke("signal_samples", locals())

    def sleep(self, duration: str | float) -> SleepResult:
        "Let time pass unjudged, as the step `sleep` does. Deadlines and rules on signals then count from its end, and `never` on text or a message still covers it."
        return self._invoke("sleep", locals())

    def process_start(self, process: str | None = None, *, lease: str | None = None) -> ProcessStartResult:
        "Start a helper program that the rig file names, after those that it needs, and wait until it is ready. uart_read shows its output, on the port of its name."
        return self._invoke("process_start", locals())

    def process_stop(self, process: str | None = None, *, lease: str | None = None) -> ProcessStopResult:
        "Stop a helper program with all that it has started, after the helpers that need it."
        return self._invoke("process_stop", locals())

    def probe_target(self, target: str | None = None) -> ProbeTargetResult:
        "Check that the debug probe and the chip answer, without halting or resetting it. It returns the probe, the state of the core, the flash map and the firmware last flashed."
        return self._invoke("probe_target", locals())

    def reset_target(self, target: str | None = None, *, mode: Literal["run", "halt"] | None = None, until: str | None = None, wait: str | float | None = None, port: str | None = None, lease: str | None = None) -> ResetTargetResult:
        "Reset the chip through its debug probe, and optionally wait `until` its console matches a regular expression. It ends a debug session."
        return self._invoke("reset_target", locals())

    def artifact_upload(self, *, path: str | PathLike[str] | None = None, name: str | None = None, data: str | bytes | None = None, offset: int | None = None, size: int | None = None, sha256: str | None = None) -> ArtifactUploadResult:
        "Give the rig a firmware file (ELF, Intel HEX or raw binary), a CAN log, or a suite's .yaml or .dbc. It is kept under its SHA-256, which other tools take as `artifact`. Nothing is flashed."
        return self._invoke("artifact_upload", locals())

    def flash_firmware(self, *, path: str | PathLike[str] | None = None, artifact: str | None = None, target: str | None = None, address: str | int | None = None, verify: bool | None = None, reset: bool | None = None, until: str | None = None, wait: str | float | None = None, port: str | None = None, mass_erase: bool | None = None, lease: str | None = None) -> FlashFirmwareResult:
        "Check, flash, verify and start a firmware file, and optionally wait `until` its console matches a regular expression. A file that is refused leaves the old firmware running. It ends a debug session."
        return self._invoke("flash_firmware", locals())

    def expect_tests(self, port: str | None = None, *, target: str | None = None, within: str | float | None = None, cursor: int | None = None) -> ExpectTestsResult:
        "After a flash or a reset, follow the firmware's own tests (Unity, ztest, GoogleTest or defmt-test) to their end, and return each case."
        return self._invoke("expect_tests", locals())

    def capture_export(self, *, capture: str | None = None, since: str | float | None = None, from_: str | float | None = None, to: str | float | None = None, cursor: int | None = None, end: str | float | None = None, end_cursor: int | None = None, resources: Sequence[str] | None = None, ids: Sequence[str | int] | None = None, format: Literal["candump", "jsonl", "asc", "blf", "pcapng", "mcap"] | None = None, path: str | None = None, limit: int | None = None) -> CaptureExportResult:
        "Export the recording, or a `capture` that a trigger or a test kept, as a log: to the file `path` through hilctl, or else in parts."
        return self._invoke("capture_export", locals())

    def list_captures(self, *, trigger: str | None = None, cursor: int | None = None, limit: int | None = None) -> ListCapturesResult:
        "List the captures that the rig file's triggers have kept, with when and on what each fired. capture_export fetches one."
        return self._invoke("list_captures", locals())

    def run_test_suite(self, *, suite_path: str | None = None, steps: Sequence[Any] | None = None, suites: Sequence[str] | None = None, files: Sequence[_RunTestSuiteFiles] | None = None, tags: Sequence[str] | None = None, suite_type: str | None = None, tests: Sequence[str] | None = None, firmware: str | None = None, target: str | None = None, address: str | int | None = None, repeat: int | None = None, until_fail: bool | None = None, clock: Literal["real", "simulated"] | None = None, gate: Literal["strict", "ratchet"] | None = None, project: str | None = None, git_revision: str | None = None, triggered_by: str | None = None, serial: str | None = None, product: str | None = None, phase: str | None = None, operator: str | None = None, rig_name: str | None = None, on: str | None = None, shards: int | None = None, priority: Literal["critical", "high", "medium", "low"] | None = None, queue: str | float | None = None, wait: str | float | None = None, dry_run: bool | None = None, python: bool | None = None, lease: str | None = None) -> RunTestSuiteResult:
        "Queue a run of a suite, or of inline steps. It takes the lease, or borrows yours, starts from the safe state and always tears down. `gate.passed` is its verdict."
        return self._invoke("run_test_suite", locals())

    def get_run_summary(self, run_id: str | int, *, wait: str | float | None = None) -> GetRunSummaryResult:
        "Show a run's state and totals, or wait for its end. `gate.passed` is its verdict."
        return self._invoke("get_run_summary", locals())

    def bench_state(self, *, unlike: Mapping[str, Any] | None = None, wait: str | float | None = None) -> BenchStateResult:
        "Give the rig's labels, holder and health, or wait until they change. `riglab join` tells them to the lab."
        return self._invoke("bench_state", locals())

    def cancel_run(self, run_id: str | int, *, lease: str | None = None) -> CancelRunResult:
        "Cancel a run that is queued or running. The test under way still tears down."
        return self._invoke("cancel_run", locals())

    def list_runs(self, *, rig_name: str | None = None, project: str | None = None, suite_name: str | None = None, status: Literal["queued", "running", "cancelled", "completed", "aborted", "interrupted"] | None = None, firmware: str | None = None, limit: int | None = None, cursor: str | int | None = None) -> ListRunsResult:
        "List runs with their totals and verdicts, the latest first."
        return self._invoke("list_runs", locals())

    def get_results(self, run_id: str | int, *, status: Literal["pass", "skip", "fail", "blocked", "error"] | None = None, test_id: str | None = None, details: bool | None = None, limit: int | None = None, cursor: int | None = None, wait: str | float | None = None) -> GetResultsResult:
        "List the results of a run's tests, or follow them as they come."
        return self._invoke("get_results", locals())

    def describe_failure(self, run_id: str | int, *, test_id: str | None = None, suite_name: str | None = None, iteration: int | None = None, attempt: int | None = None) -> DescribeFailureResult:
        "Show why a test failed, in under 8 kB: the step, what was expected and seen, signal traces, console lines, faults and gaps, and where the full capture is."
        return self._invoke("describe_failure", locals())

    def get_signal_trace(self, run_id: str | int, signal_name: str, *, test_id: str | None = None, limit: int | None = None) -> GetSignalTraceResult:
        "Show how a signal went during a run's tests, decoded with the DBCs that the run used."
        return self._invoke("get_signal_trace", locals())

    def get_run_report(self, run_id: str | int, *, format: Literal["junit", "ctrf", "json", "html"] | None = None, path: str | None = None) -> GetRunReportResult:
        "Give a run's report: to the file `path` through hilctl, or else as much as fits."
        return self._invoke("get_run_report", locals())

    def open_run(self, suite_name: str, framework: str, *, project: str | None = None, git_revision: str | None = None, triggered_by: str | None = None, gate: Literal["strict", "ratchet"] | None = None, planned: int | None = None, serial: str | None = None, product: str | None = None, phase: str | None = None, operator: str | None = None, lease: str | None = None) -> OpenRunResult:
        "Begin a run whose tests the caller runs. It needs the lease, and ends with it at the latest."
        return self._invoke("open_run", locals())

    def begin_test(self, run_id: str | int, test_id: str, *, suite_name: str | None = None, about: _BeginTestAbout | None = None, record: Sequence[str] | None = None, lease: str | None = None) -> BeginTestResult:
        "Begin a test of an open run. Until end_test, each call with the lease is one of its steps."
        return self._invoke("begin_test", locals())

    def next_test(self, run_id: str | int, *, wait: str | float | None = None, lease: str | None = None) -> NextTestResult:
        "Wait for the next Python test of a run that borrowed your lease. Run it, then call end_test."
        return self._invoke("next_test", locals())

    def keep_setup(self, run_id: str | int, *, lease: str | None = None) -> KeepSetupResult:
        "Say that what the test has driven so far will not be set up again, as with a fixture of a wider scope. A retry then leaves it in place."
        return self._invoke("keep_setup", locals())

    def review_test(self, *, asserted: bool | None = None, unfinished: bool | None = None, failed: bool | None = None, lease: str | None = None) -> ReviewTestResult:
        "Ask what the test that is under way has asserted, and whether that proves anything. The count then begins anew, so call it both before and after the test's body."
        return self._invoke("review_test", locals())

    def end_test(self, run_id: str | int, test_id: str, status: Literal["pass", "skip", "fail", "blocked", "error"], *, errors: Sequence[str] | None = None, logs: Sequence[str] | None = None, outcome: Literal["skipped", "passed", "failed", "errored", "done", "terminated", "aborted"] | None = None, retry: bool | None = None, subtest: str | None = None, lease: str | None = None) -> EndTestResult:
        "Report how the test from begin_test or next_test ended."
        return self._invoke("end_test", locals())

    def close_run(self, run_id: str | int, *, problem: str | None = None, no_verdict: bool | None = None, lease: str | None = None) -> CloseRunResult:
        "End an open run, and get its verdict."
        return self._invoke("close_run", locals())

    def debug_start(self, target: str | None = None, *, path: str | PathLike[str] | None = None, artifact: str | None = None, mode: Literal["attach", "reset_halt", "load"] | None = None, lease: str | None = None) -> DebugStartResult:
        "Start a debug session, in place of any other, and halt the core. If the firmware has crashed, the result has the fault, its source line and a backtrace."
        return self._invoke("debug_start", locals())

    def debug_set_breakpoint(self, target: str | None = None, *, symbol: str | None = None, file: str | None = None, line: int | None = None, lease: str | None = None) -> DebugSetBreakpointResult:
        "Set a hardware breakpoint at a function, or at a file and line. A chip has only a few."
        return self._invoke("debug_set_breakpoint", locals())

    def debug_set_watchpoint(self, symbol: str, *, access: Literal["write", "read", "any"] | None = None, target: str | None = None, lease: str | None = None) -> DebugSetWatchpointResult:
        "Stop the core when it writes or reads a variable. The stop has the line, and the old and new value."
        return self._invoke("debug_set_watchpoint", locals())

    def debug_list_breakpoints(self, target: str | None = None) -> DebugListBreakpointsResult:
        "List the breakpoints and watchpoints."
        return self._invoke("debug_list_breakpoints", locals())

    def debug_continue(self, target: str | None = None, *, wait: str | float | None = None, lease: str | None = None) -> DebugContinueResult:
        "Run to a breakpoint, watchpoint or fault, and show what changed. If none comes within `wait`, the core runs on; debug_status waits for longer."
        return self._invoke("debug_continue", locals())

    def debug_status(self, target: str | None = None, *, wait: str | float | None = None) -> DebugStatusResult:
        "Show the debug session, whether the core runs, and where and why it stopped."
        return self._invoke("debug_status", locals())

    def debug_halt(self, target: str | None = None, *, lease: str | None = None) -> DebugHaltResult:
        "Halt the core, and show where it is. In a test, it starts a session if there is none."
        return self._invoke("debug_halt", locals())

    def debug_step(self, target: str | None = None, *, by: Literal["line", "over", "out", "instruction"] | None = None, count: int | None = None, lease: str | None = None) -> DebugStepResult:
        "Step a halted core, and show what changed."
        return self._invoke("debug_step", locals())

    def debug_symbol_info(self, symbol: str, *, path: str | PathLike[str] | None = None, artifact: str | None = None, target: str | None = None) -> DebugSymbolInfoResult:
        "Look a symbol up in the ELF: its address, size and type. It needs no session."
        return self._invoke("debug_symbol_info", locals())

    def debug_read_symbol(self, symbol: str, *, frame: int | None = None, force: bool | None = None, offset: int | None = None, target: str | None = None, lease: str | None = None) -> DebugReadSymbolResult:
        "Read a variable with its type: a global, a local, a member (cfg.limits[2], p->next, *p, buf[0..16]) or a register of the SVD (UART0.CONFIG). Only locals need a halted core."
        return self._invoke("debug_read_symbol", locals())

    def debug_locals(self, target: str | None = None, *, frame: int | None = None, lease: str | None = None) -> DebugLocalsResult:
        "Show the arguments and locals of a halted core's frame."
        return self._invoke("debug_locals", locals())

    def debug_dump_symbol(self, symbol: str, *, path: str | PathLike[str] | None = None, target: str | None = None, lease: str | None = None) -> DebugDumpSymbolResult:
        "Read all of a variable from the chip, as Intel HEX at its own address."
        return self._invoke("debug_dump_symbol", locals())

    def debug_clear_breakpoints(self, target: str | None = None, *, id: int | None = None, lease: str | None = None) -> DebugClearBreakpointsResult:
        "Remove a breakpoint or watchpoint, or all."
        return self._invoke("debug_clear_breakpoints", locals())

    def debug_stop(self, target: str | None = None, *, lease: str | None = None) -> DebugStopResult:
        "End the debug session: remove its breakpoints, and let the core run."
        return self._invoke("debug_stop", locals())

    def expect_crash(self, target: str | None = None, *, kind: Literal["hard_fault", "mem_manage", "bus_fault", "usage_fault", "secure_fault", "lockup"] | None = None, function: str | None = None, within: str | float | None = None) -> ExpectCrashResult:
        "Wait for the firmware to fault, and return where it did. A test fails at any crash of a target that it does not expect in this way."
        return self._invoke("expect_crash", locals())

    def get_core_dump(self, capture: str) -> GetCoreDumpResult:
        "Get the registers and RAM of a target from a test that failed, as a file that gdb opens. It needs `debug_raw`, or `debug` on a target with no `allowed_symbols`."
        return self._invoke("get_core_dump", locals())

    def gdb_request(self, action: Any, target: str | None = None, *, lease: str | None = None) -> GdbRequestResult:
        "Carry out one request of gdb's on the chip's memory, registers or core."
        return self._invoke("gdb_request", locals())

    def gdb_wait(self, wait: str | float, target: str | None = None) -> GdbWaitResult:
        "Wait for the core of gdb's session to stop."
        return self._invoke("gdb_wait", locals())

    def can_replay(self, bus: str, *, path: str | PathLike[str] | None = None, artifact: str | None = None, log_channel: int | str | None = None, ids: Sequence[str | int] | None = None, exclude: Sequence[str | int] | None = None, signals: Mapping[str, float | str] | None = None, speed: float | None = None, repeat: int | None = None, loop: bool | None = None, max_late: str | float | None = None, wait: str | float | None = None, lease: str | None = None) -> CanReplayResult:
        "Play a CAN log (candump, ASC, BLF, TRC, pcap, pcapng or MCAP) onto a bus with its own timing, as a job. It reports what it skips and how late it runs."
        return self._invoke("can_replay", locals())

    def can_load(self, bus: str, id: str | int, duration: str | float, *, data: str | Sequence[int] | bytes | None = None, extended: bool | None = None, fd: bool | None = None, brs: bool | None = None, rate: float | None = None, percent: float | None = None, tolerance: float | None = None, response_id: str | int | None = None, response_data: str | Sequence[int] | None = None, timeout: str | float | None = None, max_unanswered: int | None = None, max_p50: str | float | None = None, max_p95: str | float | None = None, max_p99: str | float | None = None, max_latency: str | float | None = None, lease: str | None = None) -> CanLoadResult:
        "Send one frame at a paced rate or share of the bus for a while, and report what was seen on the bus. With `response_id`, measure latency percentiles against limits. It fails if the rate falls short, a limit is passed, or nothing was measured."
        return self._invoke("can_load", locals())

    def bus_audit(self, bus: str, *, path: str | PathLike[str] | None = None, since: str | float | None = None, from_: str | float | None = None, to: str | float | None = None, cursor: int | None = None, duration: str | float | None = None, artifact: str | None = None, log_channel: int | str | None = None, ids: Sequence[str | int] | None = None, nodes: Sequence[str] | None = None, ignore: Sequence[Literal["error_frame", "checksum", "counter", "wrong_length", "out_of_range", "missing", "late", "unknown_id"]] | None = None, tolerance: float | None = None, own: bool | None = None) -> BusAuditResult:
        "Check a bus's recording, or a log, against its DBC: unknown ids, wrong lengths, values out of range, late or missing messages, counter and checksum errors, error frames. It succeeds only if it saw frames, no gap and no finding."
        return self._invoke("bus_audit", locals())

    def discover_instruments(self) -> DiscoverInstrumentsResult:
        "Ask each instrument that the rig file names who it is, and list its channels with their units and bounds. Nothing else is scanned."
        return self._invoke("discover_instruments", locals())

    def set_trial(self, *, mutation: _SetTrialMutation | None = None, end: bool | None = None, lease: str | None = None) -> SetTrialResult:
        "Make your lease a trial: its runs stay out of the history, and its reads see `mutation`. verify_suite does this."
        return self._invoke("set_trial", locals())

    def query_steps(self, run_id: str | int, *, action: Literal["list", "tree"] | None = None, test_id: str | None = None, outcome: Literal["skipped", "passed", "failed", "errored", "done", "terminated", "aborted"] | None = None, limit: int | None = None, cursor: int | None = None) -> QueryStepsResult:
        "List a run's tests with their outcomes and calls, or roll them up into a tree of suites and sweeps."
        return self._invoke("query_steps", locals())

    def query_measurements(self, *, run_id: str | int | None = None, name: str | None = None, test_id: str | None = None, outcome: Literal["skipped", "passed", "failed", "errored", "done", "terminated", "aborted"] | None = None, virtual: bool | None = None, limit: int | None = None, cursor: int | None = None, project: str | None = None, suite_name: str | None = None, product: str | None = None, station: str | None = None, phase: str | None = None, serial: str | float | None = None, since: str | float | None = None, until: str | float | None = None) -> QueryMeasurementsResult:
        "List stored measurements with their conditions, limits, instrument and unit under test. A test that was retried has those of its last attempt."
        return self._invoke("query_measurements", locals())

    def channel_history(self, channel: str, *, since: str | float | None = None, from_: str | float | None = None, to: str | float | None = None, run_id: str | int | None = None, last_n: int | None = None, max_points: int | None = None, cursor: int | None = None) -> ChannelHistoryResult:
        "Show a channel's values over time: its changes on the recorded timeline, and what runs measured on it."
        return self._invoke("channel_history", locals())

    def metrics(self, *, action: Literal["summary", "pareto", "cpk", "ppk", "trend", "retest", "time_loss"] | None = None, period: Literal["day", "week", "month"] | None = None, top_n: int | None = None, min_samples: int | None = None, include_virtual: bool | None = None, project: str | None = None, suite_name: str | None = None, product: str | None = None, station: str | None = None, phase: str | None = None, serial: str | float | None = None, since: str | float | None = None, until: str | float | None = None) -> MetricsResult:
        "Compute first-pass and final yield, a Pareto of failures, Cp and Cpk, the trend, retests or time lost. Virtual runs and the phase \"development\" are left out unless asked for."
        return self._invoke("metrics", locals())

    def create_project(self, key: str, *, name: str | None = None, description: str | None = None, owner: str | None = None, gate: Literal["strict", "ratchet"] | None = None, lease: str | None = None) -> CreateProjectResult:
        "Make a project, or change the given settings of one. A run makes its project by itself."
        return self._invoke("create_project", locals())

    def list_projects(self, *, cursor: str | None = None) -> ListProjectsResult:
        "List the projects, each with the verdict of its latest run."
        return self._invoke("list_projects", locals())

    def create_block(self, name: str, steps: Sequence[Any], *, project: str | None = None, params: Mapping[str, Any] | None = None, lease: str | None = None) -> CreateBlockResult:
        "Store a reusable block in a project, as the file `blocks/NAME.yaml` for its suites to include."
        return self._invoke("create_block", locals())

    def list_blocks(self, *, project: str | None = None, cursor: int | None = None) -> ListBlocksResult:
        "List the reusable blocks of steps in a project's files."
        return self._invoke("list_blocks", locals())

    def get_block(self, name: str, *, project: str | None = None, path: str | None = None) -> GetBlockResult:
        "Show a block's parameters and steps."
        return self._invoke("get_block", locals())

    def create_suite(self, suite_path: str, *, project: str | None = None, text: str | None = None, files: Sequence[_RunTestSuiteFiles] | None = None, lease: str | None = None) -> CreateSuiteResult:
        "Check a suite and store it on the rig for schedules. Later runs from other files do not replace it."
        return self._invoke("create_suite", locals())

    def list_suites(self, *, project: str | None = None, cursor: str | None = None) -> ListSuitesResult:
        "List the suites that the rig keeps for a project: those that were run, and those stored."
        return self._invoke("list_suites", locals())

    def trigger_run(self, *, project: str | None = None, suites: Sequence[str] | None = None, tags: Sequence[str] | None = None, suite_type: str | None = None, firmware: str | None = None, target: str | None = None, address: str | int | None = None, clock: Literal["real", "simulated"] | None = None, gate: Literal["strict", "ratchet"] | None = None, on: str | None = None, shards: int | None = None, wait: str | float | None = None, dry_run: bool | None = None, lease: str | None = None) -> TriggerRunResult:
        "Queue a run of the suites that the rig keeps for a project, or list which tests would run and which could fail it."
        return self._invoke("trigger_run", locals())

    def create_schedule(self, cron: str, *, timezone: str | None = None, catch_up: str | float | None = None, project: str | None = None, suites: Sequence[str] | None = None, tags: Sequence[str] | None = None, suite_type: str | None = None, firmware: str | None = None, target: str | None = None, address: str | int | None = None, clock: Literal["real", "simulated"] | None = None, gate: Literal["strict", "ratchet"] | None = None, on: str | None = None, shards: int | None = None, files: Sequence[_RunTestSuiteFiles] | None = None, lease: str | None = None) -> CreateScheduleResult:
        "Run a project's suites by a cron expression. The schedule outlasts restarts."
        return self._invoke("create_schedule", locals())

    def list_schedules(self, *, project: str | None = None) -> ListSchedulesResult:
        "List the schedules, with when each is next due and how it last went."
        return self._invoke("list_schedules", locals())

    def delete_schedule(self, schedule_id: str | int, *, lease: str | None = None) -> DeleteScheduleResult:
        "Delete a schedule. A run that it has started goes on."
        return self._invoke("delete_schedule", locals())

    def delete_suite(self, suite_name: str, *, project: str | None = None, lease: str | None = None) -> DeleteSuiteResult:
        "Take a suite out of a project. Its runs and results stay."
        return self._invoke("delete_suite", locals())

    def quarantine_case(self, test_id: str, *, suite_name: str | None = None, project: str | None = None, quarantined: bool | None = None, reason: str | None = None, lease: str | None = None) -> QuarantineCaseResult:
        "Put a test in quarantine, or lift that. It still runs, and its failure does not fail the run."
        return self._invoke("quarantine_case", locals())

    def list_quarantine(self, *, project: str | None = None, limit: int | None = None, cursor: int | None = None) -> ListQuarantineResult:
        "List the tests in quarantine, with who put them there and why."
        return self._invoke("list_quarantine", locals())

    def record_baseline(self, run_id: str | int, *, clear: bool | None = None, lease: str | None = None) -> RecordBaselineResult:
        "Add a run's failures to its project's baseline. A ratchet excuses each until it has passed once. A test that has passed before is left out."
        return self._invoke("record_baseline", locals())

    def get_flake_stats(self, *, project: str | None = None, suite_name: str | None = None, window: int | None = None, limit: int | None = None) -> GetFlakeStatsResult:
        "Score tests by how often their verdict flips on the same firmware."
        return self._invoke("get_flake_stats", locals())

    def compare_runs(self, base: str | int, *, head: str | int | None = None, project: str | None = None, limit: int | None = None, cursor: int | None = None) -> CompareRunsResult:
        "Compare the verdicts and timings of two runs, or of two firmwares."
        return self._invoke("compare_runs", locals())

    def search_history(self, *, pattern: str | None = None, project: str | None = None, suite_name: str | None = None, test_id: str | None = None, run_id: str | int | None = None, firmware: str | None = None, status: Literal["pass", "skip", "fail", "blocked", "error"] | None = None, since: str | float | None = None, group_by: Literal["test", "suite", "project", "status", "run", "firmware", "day", "match"] | None = None, limit: int | None = None, cursor: int | None = None) -> SearchHistoryResult:
        "Search the results of all runs with a regular expression, and count them by test, firmware, day and so on."
        return self._invoke("search_history", locals())

    def search_console(self, pattern: str, *, port: str | None = None, since: str | float | None = None, cursor: int | None = None, limit: int | None = None) -> SearchConsoleResult:
        "Search and count the lines of a serial port in the recorded timeline, inside runs or not."
        return self._invoke("search_console", locals())

    def poll_events(self, *, kinds: Sequence[Literal["run_finished", "gate_failed", "flake_spike", "bus_off"]] | None = None, state: Literal["claimed", "resolved", "open"] | None = None, project: str | None = None, wait: str | float | None = None, limit: int | None = None, cursor: str | int | None = None) -> PollEventsResult:
        "List or wait for open events: a run finished, a gate failed, a test began to flake, a bus went off. It takes none of them: claim_event does."
        return self._invoke("poll_events", locals())

    def claim_event(self, event_id: str | int, *, holder: str | None = None, ttl: str | float | None = None, claim: str | None = None, lease: str | None = None) -> ClaimEventResult:
        "Claim an event for a while. If several callers try at once, one wins and the others get `event_taken`."
        return self._invoke("claim_event", locals())

    def resolve_event(self, event_id: str | int, *, claim: str | None = None, notes: str | None = None, lease: str | None = None) -> ResolveEventResult:
        "Close an event, with notes on its cause."
        return self._invoke("resolve_event", locals())

    def can_send(self, bus: str, *, id: str | int | None = None, message: str | None = None, signals: Mapping[str, float | str] | None = None, data: str | Sequence[int] | bytes | None = None, extended: bool | None = None, fd: bool | None = None, brs: bool | None = None, remote: bool | None = None, dlc: int | None = None, count: int | None = None, timeout: str | float | None = None, lease: str | None = None) -> CanSendResult:
        "Send a CAN frame, by `id` and `data` or by `message` and `signals`, and wait until it has been seen on the bus."
        return self._invoke("can_send", locals())

    def uart_write(self, port: str | None = None, *, text: str | None = None, hex: str | Sequence[int] | bytes | None = None, until: str | None = None, wait: str | float | None = None, timeout: str | float | None = None, lease: str | None = None) -> UartWriteResult:
        "Write `text`, with its line end, or `hex` to a serial port. With `until` (a regular expression) or `wait`, it also returns the answer."
        return self._invoke("uart_write", locals())

    def expect_condition(self, expect: _ExpectConditionExpect, condition: str, *, from_present: bool | None = None, start: _ExpectConditionStart | None = None, answers: Sequence[int] | None = None) -> ExpectConditionResult:
        "Judge a signal as `expect` does, by a condition that only the client can compute. While the result has `samples`, call again with its `start` and with their answers added."
        return self._invoke("expect_condition", locals())

    def sim_start(self, message: str | None = None, *, node: str | None = None, all_but: Sequence[str] | None = None, bus: str | None = None, period: str | float | None = None, signals: Mapping[str, Any] | None = None, lease: str | None = None) -> SimStartResult:
        "Be the rest of the vehicle: send a message, a node's messages, or all but the device under test's, cyclically and with their counters and checksums, until job_stop."
        return self._invoke("sim_start", locals())

    def signal_set(self, signal: str, value: float | str | Mapping[str, Any], *, bus: str | None = None, lease: str | None = None) -> SignalSetResult:
        "Set a signal that the rig sends to a constant, ramp, steps, sine or seeded noise, from its next frame on. If its message is not being sent, this starts it, as sim_start does."
        return self._invoke("signal_set", locals())

    def channel_set(self, channel: str, value: float | bool | str, *, unit: str | None = None, lease: str | None = None) -> ChannelSetResult:
        "Switch a power rail or GPIO line, or set a value of an instrument or a test adapter."
        return self._invoke("channel_set", locals())

    def channel_read(self, channel: str) -> ChannelReadResult:
        "Read a power rail or GPIO line, or a value of an instrument or a test adapter, now."
        return self._invoke("channel_read", locals())

    def fault_inject(self, fault: str, *, duration: str | float | None = None, adapter: str | None = None, channel: str | None = None, value: bool | float | str | None = None, message: str | None = None, signal: str | None = None, bus: str | None = None, delay: str | float | None = None, seed: int | None = None, bit_error_rate: float | None = None, lease: str | None = None) -> FaultInjectResult:
        "Apply a fault for a `duration`. One that this rig cannot physically apply is refused."
        return self._invoke("fault_inject", locals())

    def fault_clear(self, fault: str | None = None, *, adapter: str | None = None, channel: str | None = None, lease: str | None = None) -> FaultClearResult:
        "End one kind of fault, or all faults."
        return self._invoke("fault_clear", locals())

    def job_stop(self, message: str | None = None, *, job: int | None = None, bus: str | None = None, lease: str | None = None) -> JobStopResult:
        "Stop a job, or all: cyclic sends, a fault, a replay, a helper process. Outputs stay as they are."
        return self._invoke("job_stop", locals())

    def uds_request(self, data: str | Sequence[int] | bytes | None = None, *, ecu: str | None = None, read_did: str | int | None = None, write_did: str | int | None = None, value: str | Sequence[int] | None = None, read_dtcs: bool | None = None, status_mask: int | None = None, clear_dtcs: bool | None = None, session: str | int | None = None, keep_alive: bool | None = None, reset: str | int | None = None, unlock: int | None = None, obd: str | None = None, functional: bool | None = None, timeout: str | float | None = None, expect: _UdsRequestExpect | None = None, lease: str | None = None) -> UdsRequestResult:
        "Send a diagnostic request to an ECU, and return its answer. Give one of data, read_did, write_did, read_dtcs, clear_dtcs, session, reset, unlock and obd. A negative response fails the call, unless `expect` asks for it."
        return self._invoke("uds_request", locals())

    def j1939_send(self, bus: str, *, source: str | int | None = None, pgn: str | int | None = None, data: str | Sequence[int] | bytes | None = None, dtcs: Sequence[str] | None = None, lamps: Sequence[Literal["malfunction", "red_stop", "amber_warning", "protect"]] | None = None, message: str | None = None, signals: Mapping[str, float | str] | None = None, destination: str | int | None = None, priority: int | None = None, lease: str | None = None) -> J1939SendResult:
        "Send a J1939 message of up to 1,785 bytes. A long one goes as a broadcast, or over a connection if it has a `destination`."
        return self._invoke("j1939_send", locals())

    def j1939_request(self, bus: str, *, pgn: str | int | None = None, message: str | None = None, destination: str | int | None = None, source: str | int | None = None, timeout: str | float | None = None, expect: _J1939RequestExpect | None = None, lease: str | None = None) -> J1939RequestResult:
        "Ask one J1939 node, or all of them, for a PGN, and return the answers. A refusal or silence fails the call."
        return self._invoke("j1939_request", locals())

    def j1939_read(self, bus: str, *, pgn: str | int | None = None, message: str | None = None, source: str | int | None = None, since: str | float | None = None, cursor: int | None = None, wait: str | float | None = None, limit: int | None = None, own: bool | None = None, expect: _J1939RequestExpect | None = None) -> J1939ReadResult:
        "Read whole J1939 messages of one PGN from the recording, with the trouble codes and lamps of a DM1 or DM2. It sends nothing."
        return self._invoke("j1939_read", locals())

    def j1939_claim(self, bus: str, *, address: str | int | None = None, name: str | int | None = None, messages: Sequence[_J1939ClaimMessages] | None = None, lease: str | None = None) -> J1939ClaimResult:
        "Claim a J1939 address, and start a job that is a node there: it defends the address, accepts long messages, answers requests and sends its cyclic messages. A second claim of the address replaces the node."
        return self._invoke("j1939_claim", locals())

    def measure(self, *, channel: str | None = None, signal: str | None = None, value: float | None = None, unit: str | None = None, read_from: str | None = None, bus: str | None = None, own: bool | None = None, invalid: bool | None = None, within: str | float | None = None, max_interval: str | float | None = None, name: str | None = None, limit: _MeasureLimit | None = None, characteristic: str | None = None, product: Mapping[str, Any] | None = None, conditions: Mapping[str, Any] | None = None, guardband_pct: float | None = None, record_only: bool | None = None) -> MeasureResult:
        "Read a channel or a signal, or take a value, and judge it against a limit or a product's specification. A missing value, a limit with no bounds, an unmatched band and another unit are errors."
        return self._invoke("measure", locals())

    def list_rigs(self) -> ListRigsResult:
        "List the benches of the lab or of `hilctl rigs add`, with their state."
        return self._invoke("list_rigs", locals())

    def get_rig_config(self, *, rig_name: str | None = None) -> GetRigConfigResult:
        "Show whether one bench of list_rigs answers, and its buses and ports."
        return self._invoke("get_rig_config", locals())

    def register_rig(self, rig_name: str, *, lease: str | None = None) -> RegisterRigResult:
        "Add a bench to the lab, and return its key, which is never shown again. It needs `hilctl --lab`, as a user who was added with --admin."
        return self._invoke("register_rig", locals())

    def list_tests(self, *, suite_path: str | None = None, offset: int | None = None, limit: int | None = None) -> ListTestsResult:
        "List the tests of a suite's manifest, or of all the project's suites."
        return self._invoke("list_tests", locals())

    def lab_status(self, *, limit: int | None = None) -> LabStatusResult:
        "List a lab's benches with their labels, holders and health, and the runs that wait, with why. It needs `hilctl --lab`."
        return self._invoke("lab_status", locals())

    def drain_bench(self, bench: str, *, drained: bool | None = None, reason: str | None = None, lease: str | None = None) -> DrainBenchResult:
        "Have a lab give a bench no more work, or return it to the pool. What it is doing goes on. It needs `hilctl --lab`."
        return self._invoke("drain_bench", locals())

    def pick_bench(self, *, on: str | None = None, wait: str | float | None = None, priority: Literal["critical", "high", "medium", "low"] | None = None) -> PickBenchResult:
        "Name a free bench of a lab that has these labels. It needs `hilctl --lab`."
        return self._invoke("pick_bench", locals())

    def save_suite(self, suite_path: str, content: str, *, dry_run: bool | None = None, overwrite: bool | None = None, lease: str | None = None) -> SaveSuiteResult:
        "Check a suite against the bench, and write it into the project if it has no mistakes."
        return self._invoke("save_suite", locals())

    def list_specifications(self, *, offset: int | None = None, limit: int | None = None) -> ListSpecificationsResult:
        "List the specifications in the project's products/ and parts/."
        return self._invoke("list_specifications", locals())

    def get_specification(self, id: str) -> GetSpecificationResult:
        "Read a product's specification."
        return self._invoke("get_specification", locals())

    def save_specification(self, content: str | Mapping[str, Any], *, id: str | None = None, path: str | None = None, dry_run: bool | None = None, overwrite: bool | None = None, lease: str | None = None) -> SaveSpecificationResult:
        "Check a product's specification, and write it into the project if it has no mistakes."
        return self._invoke("save_specification", locals())

    def match_product(self, product: str, *, fixture: str | None = None) -> MatchProductResult:
        "Find the channel that can measure or source each characteristic of a product, and say what the rig lacks."
        return self._invoke("match_product", locals())

    def read_litmus(self, *, sidecar: str | None = None, project: str | None = None, settings: Mapping[str, Any] | None = None, product: str | None = None, fixture: str | None = None, sweeps: Sequence[Mapping[str, Any]] | None = None) -> ReadLitmusResult:
        "Check the files of a Python test and give them as JSON, or give the points of a sweep."
        return self._invoke("read_litmus", locals())

    def verify_suite(self, suite_path: str, *, rig_toml_path: str | None = None, framework: Literal["native", "pytest", "robot"] | None = None, contract_path: str | None = None, max_runs: int | None = None, report_path: str | None = None, clock: Literal["real", "simulated"] | None = None, queue: str | float | None = None, lease: str | None = None) -> VerifySuiteResult:
        "Prove that a suite can fail: run it, then once for each mutation of what it asserted (dead device, stuck, late, just out of tolerance, glitch, fault withheld, wrong text, wrong UDS answer, skipped cycles). A test that stays green has `missed`, with `advice` on what to assert."
        return self._invoke("verify_suite", locals())

    def get_strength_report(self, report_path: str) -> GetStrengthReportResult:
        "Read a report that verify_suite has saved."
        return self._invoke("get_strength_report", locals())

    def export_measurements(self, path: str, *, format: Literal["csv", "parquet"] | None = None, run_id: str | int | None = None, project: str | None = None, suite_name: str | None = None, product: str | None = None, station: str | None = None, phase: str | None = None, serial: str | float | None = None, since: str | float | None = None, until: str | float | None = None, lease: str | None = None) -> ExportMeasurementsResult:
        "Write stored measurements to a Parquet or CSV file, a row for each."
        return self._invoke("export_measurements", locals())

    def author_component(self, source_path: str, component_name: str, *, rig_toml_path: str | None = None, dbc_paths: Sequence[str] | None = None, repo_root: str | None = None, dependencies: Sequence[str] | None = None, defines: Sequence[str] | None = None, output_dir: str | None = None, suite_name: str | None = None, framework: Literal["native", "pytest", "robot"] | None = None, draft: str | None = None, ai_provider: Literal["anthropic", "openai", "gemini"] | None = None, max_repair_rounds: int | None = None, min_score: float | None = None, max_runs: int | None = None, overwrite: bool | None = None, lease: str | None = None) -> AuthorComponentResult:
        "Write a verified suite for a C or C++ component: analyze it, drive its inputs on the rig, turn the responses into tests of today's behaviour (or take your `draft`), pass the baseline, verify by mutation, and only then write. On the real clock it takes minutes. A failure names its `stage`."
        return self._invoke("author_component", locals())

    def generate_test_suite(self, suite_name: str, description: str, *, rig_name: str | None = None, output_dir: str | None = None, context_items: Sequence[str] | None = None, rig_toml_path: str | None = None, dbc_path: str | None = None, device: str | None = None, framework: Literal["native", "pytest", "robot"] | None = None, ai_provider: Literal["anthropic", "openai", "gemini"] | None = None, overwrite: bool | None = None, lease: str | None = None) -> GenerateTestSuiteResult:
        "Write a suite from the DBC and the rig: presence, cycle time and range of each output, boundary and invalid inputs, a lost input, a bad checksum, a power cycle. What cannot be known is disabled and marked for review. It drives nothing."
        return self._invoke("generate_test_suite", locals())

    def detect_coverage_gaps(self, run_id: str | int, contract_path: str, *, dbc_paths: Sequence[str] | None = None) -> DetectCoverageGapsResult:
        "Find what a run never exercised of a component's contract: untested signals, unreached ends of ranges and unseen enumeration values, each with arguments for generate_test_suite."
        return self._invoke("detect_coverage_gaps", locals())

    def analyze_component(self, source_path: str, component_name: str, *, dbc_paths: Sequence[str] | None = None, rig_toml_path: str | None = None, dependencies: Sequence[str] | None = None, repo_root: str | None = None, defines: Sequence[str] | None = None, ai_provider: str | None = None, output_path: str | None = None, overwrite: bool | None = None, dry_run: bool | None = None, lease: str | None = None) -> AnalyzeComponentResult:
        "Find the DBC signals that a C or C++ component reads and writes, each with its file, line and confidence, and write them as its contract."
        return self._invoke("analyze_component", locals())
