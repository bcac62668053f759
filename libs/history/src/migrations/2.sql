-- The run whose failure of the test was recorded as a ratchet's baseline. It outlasts that run.
ALTER TABLE tests ADD COLUMN baseline_run INTEGER;

-- From this version on, `virtual` means that any part of the rig was. Metrics go by a new field.
UPDATE runs
SET body = json_set(body, '$.measures_virtually', json(iif(body ->> 'virtual', 'true', 'false')))
WHERE json_valid(body);
