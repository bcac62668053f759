id: regulator
name: 3.3 V regulator
pins:
  VIN: {name: J1.1, role: power}
  VOUT: {name: J2.1, role: power}
characteristics:
  vin:
    function: dc_voltage
    direction: input
    unit: V
    pin: VIN
    bands:
      - {range: {min: 4.5, max: 12}}
  vout:
    function: dc_voltage
    direction: output
    unit: V
    pin: VOUT
    datasheet_ref: Electrical characteristics, output voltage
    bands:  # The first that fits the conditions is used.
      - {when: {load: {max: 0.5}}, value: 3.3, accuracy: {pct_reading: 1}}
      - {when: {load: {max: 1}}, value: 3.3, accuracy: {pct_reading: 2}}
