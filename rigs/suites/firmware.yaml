# yaml-language-server: $schema=../../schemas/suite.json
#
#   hilctl --rig rigs/virtual-mcu.toml run rigs/suites/firmware.yaml
suite:
  name: firmware
  description: The firmware starts on the virtual MCU, and answers on its console.

hardware:
  required: [mcu, console]

defaults:
  hw_variants: [virtual-mcu]

tests:
  - id: starts
    steps:
      - flash_firmware: {path: ../virtual-mcu/app.elf, until: 'app \S+ ready', wait: 10s}

  - id: tells_its_version
    depends_on: [starts]
    steps:
      - uart_write: {port: console, text: "version\r"}
      - expect: {port: console, pattern: '^version \d', within: 5s}

  - id: starts_after_reset
    depends_on: [starts]
    steps:
      - reset_target: mcu
      - expect: {port: console, pattern: ready, within: 5s}
