suite:
  name: regulator
product: regulator
tests:
  - id: regulation
    sweeps:
      - {vin: [4.5, 12]}
      - {load: {linspace: [0, 1, 3]}}
    steps:
      - channel_set: {channel: psu.voltage, value: $vin}
      - channel_set: {channel: psu.on, value: true}
      - channel_set: {channel: eload.current, value: $load}
      - channel_set: {channel: eload.on, value: true}
      - measure: {channel: dmm.voltage, characteristic: vout}
