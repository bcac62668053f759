id: bench_1
name: Bench 1
instruments:
  dmm: {type: dmm, resource: 'TCPIP0::meter.invalid::5555::SOCKET', mock_config: {measure_dc_voltage: 3.31}}
  psu: {type: psu, resource: 'USB0::0x2A8D::0x1102::MY123::INSTR'}
  eload: {type: eload, resource: 'ASRL/dev/ttyUSB7::INSTR'}
