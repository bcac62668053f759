# yaml-language-server: $schema=../../schemas/suite.json
#
# A `setup` here only drives. A check in it would block the test of a faulty device, and not fail it.
#
#   hilctl --rig demo run rigs/suites/brake.yaml
#   hilctl --rig demo verify rigs/suites/brake.yaml
suite:
  name: brake
  description: The brake controller follows its demand, and is safe without one.

hardware:
  required: [can0, console, ecu]

include: [brake-blocks.yaml]

defaults:
  hw_variants: [demo, slow-brake]
  timeout: 10s

tests:
  - id: boots
    name: It boots, and sends its status every 10 ms
    tags: [smoke]
    setup:
      - power.off: ecu
    steps:
      - power.on: ecu
      - expect: {port: console, pattern: self-test passed, within: 500ms}
      - expect: {message: BrakeStatus, cycle_time: 10ms, jitter: 2ms}

  - id: builds_pressure
    name: It builds 75 bar within 200 ms
    priority: critical
    tags: [smoke]
    requirements: [BRK-1]
    depends_on: [boots]
    steps:
      - use: released
      - signal_set: {signal: BrakeDemand.Demand, value: 80}
      - expect: {signal: BrakeStatus.Pressure, min: 75, within: 200ms}
      - expect: {signal: BrakeStatus.Pressure, min: 75, max: 81, holds: 300ms}
    on_failure:
      - uds_request: {data: 19 02 ff}
    teardown:
      - sim.stop: BrakeDemand

  - id: releases_without_demand
    name: It releases the brake when the demand stays away
    priority: critical
    requirements: [BRK-2]
    steps:
      - use: released
      - use: {block: demand, with: {percent: 50, within: 1s}}
      - fault_inject: {fault: dropout, message: BrakeDemand}
      - expect: {signal: BrakeStatus.State, equals: Timeout, within: 150ms}
      - expect: {signal: BrakeStatus.Pressure, max: 1, within: 300ms}
    teardown:
      - sim.stop: BrakeDemand

  - id: rejects_bad_checksum
    name: It rejects a demand with a wrong checksum
    requirements: [BRK-3]
    setup:
      - signal_set: {signal: BrakeDemand.Demand, value: 0}
      - sleep: 500ms
    faults:
      - wrong_checksum: {message: BrakeDemand}
    steps:
      - signal_set: {signal: BrakeDemand.Demand, value: 80}
      - expect: {signal: BrakeStatus.State, equals: BadChecksum, within: 100ms}
      - expect: {signal: BrakeStatus.Pressure, min: 5, never: 500ms}
    teardown:
      - sim.stop: BrakeDemand

  - id: warns_of_low_voltage
    name: It warns of a low supply, and goes on sending
    faults:
      - voltage_drop: {rail: ecu, voltage: 8}
    steps:
      - expect: {port: console, pattern: low voltage, within: 100ms}
      - expect: {message: BrakeStatus, cycle_time: true}
