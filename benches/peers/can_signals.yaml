# The three tests of CruciHiL's example `can_signals`, declared. It runs on that example's rig.
suite: {name: can_signals}

tests:
  - id: signal_visible_on_bus
    setup:
      - signal_set: {signal: EngineData.RPM, value: 2500}
    steps:
      - expect: {signal: EngineData.RPM, equals: 2500, tolerance: 0.75, within: 3s, own: true}
    teardown:
      - sim.stop: EngineData

  - id: signal_range_check
    setup:
      - signal_set: {signal: EngineData.RPM, value: 1500}
    steps:
      - expect: {signal: EngineData.RPM, min: 0, max: 8000, within: 3s, own: true}
    teardown:
      - sim.stop: EngineData

  - id: multiple_signals
    setup:
      - signal_set: {signal: EngineData.RPM, value: 3000}
      - signal_set: {signal: EngineData.CoolantTemp, value: 90}
      - signal_set: {signal: EngineData.ThrottlePos, value: 25}
    steps:
      - expect: {signal: EngineData.RPM, equals: 3000, tolerance: 0.75, within: 3s, own: true}
      - expect: {signal: EngineData.CoolantTemp, equals: 90, tolerance: 0.75, within: 3s, own: true}
      - expect: {signal: EngineData.ThrottlePos, equals: 25, tolerance: 0.75, within: 3s, own: true}
    teardown:
      - sim.stop: EngineData
