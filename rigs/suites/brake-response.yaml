# yaml-language-server: $schema=../../schemas/suite.json
#
# Every check is among the steps, so a device that misbehaves fails a test and blocks none.
#
#   hilctl --rig demo verify rigs/suites/brake-response.yaml
suite:
  name: brake_response
  description: The brake controller follows its demand, and releases without one.

include: [brake-blocks.yaml]

defaults:
  hw_variants: [demo, slow-brake]

tests:
  - id: follows_the_demand
    steps:
      - use: released
      - use: {block: demand, with: {percent: 80}}
      - expect: {signal: BrakeStatus.Pressure, min: 79, max: 81, holds: 300ms}

  - id: releases_without_demand
    steps:
      - use: {block: demand, with: {percent: 50}}
      - fault_inject: {fault: dropout, message: BrakeDemand}
      - expect: {signal: BrakeStatus.Pressure, max: 1, within: 300ms}
