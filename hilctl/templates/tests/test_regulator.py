"""The sweep and the limits are in test_regulator.yaml. Each instrument of the rig is a fixture."""


def test_regulation(vin, load, psu, eload, dmm, verify):
    psu.set_voltage(vin)
    psu.enable_output()
    eload.set_current(load)
    eload.enable()
    verify("vout", dmm.measure_dc_voltage())


def test_idle_current(psu, verify):
    psu.enable_output()
    verify("idle_current", psu.measure_current())
