-- The run whose failure of the test was recorded as a ratchet's baseline. It outlasts that run.
ALTER TABLE tests ADD COLUMN baseline_run INTEGER;
