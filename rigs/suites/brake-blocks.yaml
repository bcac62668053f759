# yaml-language-server: $schema=../../schemas/suite.json
blocks:
  demand:
    description: Ask for a pressure, and see it reached in time.
    params: {percent: null, within: 200ms}
    steps:
      - signal_set: {signal: BrakeDemand.Demand, value: $percent}
      - expect: {signal: BrakeStatus.Pressure, equals: $percent, tolerance: 1, within: $within}

  released:
    description: Start from a brake that follows a demand of 0.
    steps:
      - signal_set: {signal: BrakeDemand.Demand, value: 0}
      - expect: {signal: BrakeStatus.State, equals: Active, within: 1s}
      - sleep: 400ms  # An earlier demand may still be on its way to the pump.
      - expect: {signal: BrakeStatus.Pressure, max: 1, within: 1s}
