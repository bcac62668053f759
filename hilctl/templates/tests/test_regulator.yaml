tests:
  test_regulation:
    sweeps:
      - {vin: [4.5, 12]}
      - {load: {linspace: [0, 1, 3]}}
    limits:
      vout: {characteristic: vout}
  test_idle_current:
    limits:
      idle_current: {low: 0.001, high: 0.01, unit: A}
