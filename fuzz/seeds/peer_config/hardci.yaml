target: {name: door-node, controller: stm32f446re}
com_ports:
  console: {device: /dev/ttyUSB9, baudrate: 921600}
can_buses:
  body: {adapter: socketcan, channel: can7, listen_only: true}
adapters:
  latch: {executable: latch, channels: [x, y], faults: [jammed]}
