# yaml-language-server: $schema=../schemas/suite.json
# Sweeps a regulator over its input voltage and load. One corner is out of band, and fails:
#   hilctl --rig rigs/regulator.toml run rigs/regulator.yaml
suite: {name: regulator}
product: regulator # products/regulator.yaml
tests:
  - id: regulation
    sweeps:
      - {vin: [4.5, 5, 12]}
      - {load: {linspace: [0, 1.5, 4]}}
    setup:
      - channel_set: {channel: psu.voltage, value: $vin}
      - channel_set: {channel: psu.on, value: true}
      - channel_set: {channel: load.current, value: $load}
      - channel_set: {channel: load.on, value: true}
    steps:
      - measure: {channel: dmm.voltage, characteristic: vout}
