# yaml-language-server: $schema=../../schemas/product.json
id: regulator
name: 3.3 V regulator
revision: A
pins:
  VIN: {name: J1.1, net: VIN, role: power}
  VOUT: {name: TP1, net: V3V3, role: power}
characteristics:
  vout:
    function: dc_voltage
    direction: output
    unit: V
    pin: VOUT
    datasheet_ref: Table 1, output voltage
    bands:
      - {when: {vin: {min: 4.5, max: 12}, load: {max: 0.5}}, value: 3.3, accuracy: {pct_reading: 1}}
      - {when: {vin: {min: 4.5, max: 12}, load: {max: 1.5}}, value: 3.3, accuracy: {pct_reading: 3}}
