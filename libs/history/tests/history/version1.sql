-- A dump of a database of schema version 1, without its DBC. It is never updated.
PRAGMA foreign_keys = OFF;
BEGIN TRANSACTION;
CREATE TABLE details (
    result INTEGER PRIMARY KEY REFERENCES results ON DELETE CASCADE,
    is_clean_pass INTEGER NOT NULL,
    attempts TEXT NOT NULL
) STRICT;
INSERT INTO "details" VALUES(1,1,'[{"status":"pass","began":0.0,"duration":0.01,"errors":[],"logs":[],"steps":[{"phase":"steps","tool":"signal_set","arguments":{"signal":"BrakeDemand.Demand","value":80},"place":"blocks.yaml:5","t":0.0,"duration":0.0,"ok":true,"summary":"set BrakeDemand.Demand to 80","error_type":null,"judgement":null,"result":null},{"phase":"steps","tool":"expect","arguments":{"signal":"BrakeStatus.Pressure","min":0.0,"within":"1s"},"place":"brake.yaml:5","t":0.0,"duration":0.01,"ok":true,"summary":"expected BrakeStatus.Pressure to be at least 0 bar within 1s, and it was 0 bar after 10.0 ms","error_type":null,"judgement":{"summary":"expected BrakeStatus.Pressure to be at least 0 bar within 1s, and it was 0 bar after 10.0 ms","verdict":"pass","kind":"reaches","resource":"can0","message":"BrakeStatus","signal":"BrakeStatus.Pressure","expected":"BrakeStatus.Pressure to be at least 0 bar within 1s","seen":"it was 0 bar after 10.0 ms","min":0.0,"max":null,"value":0.0,"unit":"bar","from":0.0,"until":1.0,"elapsed":0.01,"count":1,"own":false,"own_count":0,"cycle":null,"gaps":[],"cursor":111},"result":null}],"evidence":{"traces":[{"signal":"BrakeDemand.Demand","bus":"can0","unit":"%","samples":[{"t":0.0,"value":80.0},{"t":0.01,"value":80.0}],"total_samples":2},{"signal":"BrakeStatus.Pressure","bus":"can0","unit":"bar","samples":[{"t":0.01,"value":0.0}],"total_samples":1}],"console":[{"t":0.01,"port":"console","own":false,"text":"brake: following the demand"},{"t":0.01,"port":"console","own":false,"text":"> "}],"console_left_out":0,"faults":[],"gaps":[],"capture":{"id":"run1_1","from":74,"to":112,"events":8}}}]');
INSERT INTO "details" VALUES(2,0,'[{"status":"fail","began":0.01,"duration":0.03,"errors":["expected BrakeStatus.Pressure to be at least 90 bar within 30ms, but it was from 0 to 20 in 3 frames, and last 20 bar"],"logs":[],"steps":[{"phase":"steps","tool":"signal_set","arguments":{"signal":"BrakeDemand.Demand","value":50},"place":"blocks.yaml:5","t":0.0,"duration":0.0,"ok":true,"summary":"set BrakeDemand.Demand to 50","error_type":null,"judgement":null,"result":null},{"phase":"steps","tool":"expect","arguments":{"signal":"BrakeStatus.Pressure","min":90.0,"within":"30ms"},"place":"brake.yaml:9","t":0.0,"duration":0.03,"ok":false,"summary":"expected BrakeStatus.Pressure to be at least 90 bar within 30ms, but it was from 0 to 20 in 3 frames, and last 20 bar","error_type":"expectation_failed","judgement":{"summary":"expected BrakeStatus.Pressure to be at least 90 bar within 30ms, but it was from 0 to 20 in 3 frames, and last 20 bar","verdict":"fail","kind":"reaches","resource":"can0","message":"BrakeStatus","signal":"BrakeStatus.Pressure","expected":"BrakeStatus.Pressure to be at least 90 bar within 30ms","seen":"it was from 0 to 20 in 3 frames, and last 20 bar","min":90.0,"max":null,"value":20.0,"unit":"bar","from":0.01,"until":0.04,"elapsed":null,"count":3,"own":false,"own_count":0,"cycle":null,"gaps":[],"cursor":120},"result":null}],"evidence":{"traces":[{"signal":"BrakeStatus.Pressure","bus":"can0","unit":"bar","samples":[{"t":0.01,"value":0.0},{"t":0.02,"value":10.0},{"t":0.03,"value":20.0}],"total_samples":3},{"signal":"BrakeDemand.Demand","bus":"can0","unit":"%","samples":[{"t":0.01,"value":50.0},{"t":0.02,"value":50.0},{"t":0.03,"value":50.0}],"total_samples":3}],"console":[],"console_left_out":0,"faults":[],"gaps":[],"capture":{"id":"run1_2","from":112,"to":120,"events":8}}}]');
CREATE TABLE events (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    kind TEXT NOT NULL,
    project TEXT,
    bus TEXT,
    is_resolved INTEGER NOT NULL DEFAULT 0,
    claim TEXT,
    body TEXT NOT NULL
) STRICT;
INSERT INTO "events" VALUES(1,'run_finished','door',NULL,0,NULL,'{"event_id":"1","kind":"run_finished","state":"open","created_at":1798283514.179687,"message":"run 1 of brake did not pass: 1 test failed","project":"door","run_id":"1","suite_name":null,"test_id":null,"bus":null,"cursor":null,"count":1,"claimed_by":null,"claimed_at":null,"expires_at":null,"resolved_at":null,"notes":null}');
INSERT INTO "events" VALUES(2,'gate_failed','door',NULL,0,NULL,'{"event_id":"2","kind":"gate_failed","state":"open","created_at":1798283514.186277,"message":"run 1 of brake did not pass: 1 test failed","project":"door","run_id":"1","suite_name":"brake","test_id":"peaks","bus":null,"cursor":null,"count":1,"claimed_by":null,"claimed_at":null,"expires_at":null,"resolved_at":null,"notes":null}');
CREATE TABLE files (sha256 TEXT PRIMARY KEY, content BLOB NOT NULL) STRICT;
INSERT INTO "files" VALUES('75a30784dca92d080415a150920a5ebc42a2d427685fbaf201174a872f845e25',X'0A626C6F636B733A0A20206272616B653A0A20202020706172616D733A207B64656D616E643A2038307D0A2020202073746570733A205B7B7369676E616C5F7365743A207B7369676E616C3A204272616B6544656D616E642E44656D616E642C2076616C75653A202464656D616E647D7D5D0A');
INSERT INTO "files" VALUES('ce32d8870ce2fd17c5c45ee1c47a943370acd485ee6313211ee018c3bd29a7f2',X'73756974653A207B6E616D653A206272616B657D0A696E636C7564653A205B626C6F636B732E79616D6C5D0A74657374733A0A20202D2069643A2072697365730A2020202073746570733A205B7B7573653A206272616B657D2C207B6578706563743A207B7369676E616C3A204272616B655374617475732E50726573737572652C206D696E3A20302C2077697468696E3A2031737D7D5D0A20202D2069643A207065616B730A2020202073746570733A0A2020202020202D207573653A207B626C6F636B3A206272616B652C20776974683A207B64656D616E643A2035307D7D0A2020202020202D206578706563743A207B7369676E616C3A204272616B655374617475732E50726573737572652C206D696E3A2039302C2077697468696E3A2033306D737D0A');
CREATE TABLE project_files (
    project TEXT NOT NULL REFERENCES projects,
    path TEXT NOT NULL,
    sha256 TEXT NOT NULL,
    pinned INTEGER NOT NULL,
    updated_at REAL NOT NULL,
    PRIMARY KEY (project, path)
) STRICT;
INSERT INTO "project_files" VALUES('door','blocks.yaml','75a30784dca92d080415a150920a5ebc42a2d427685fbaf201174a872f845e25',0,1798283514.14656);
INSERT INTO "project_files" VALUES('door','brake.yaml','ce32d8870ce2fd17c5c45ee1c47a943370acd485ee6313211ee018c3bd29a7f2',0,1.79828351414656710622e+09);
CREATE TABLE measurements (
    id INTEGER PRIMARY KEY,
    result INTEGER NOT NULL REFERENCES results ON DELETE CASCADE,
    run INTEGER NOT NULL,
    step_name TEXT NOT NULL,
    name TEXT NOT NULL,
    source TEXT,
    outcome TEXT NOT NULL,
    value REAL,
    unit TEXT,
    low REAL,
    high REAL,
    taken_at REAL NOT NULL,
    body TEXT NOT NULL
) STRICT;
CREATE INDEX measurements_of_result ON measurements (result);
CREATE INDEX measurements_of_run ON measurements (run);
CREATE INDEX measurements_of_source ON measurements (source);
CREATE TABLE projects (
    key TEXT PRIMARY KEY,
    name TEXT,
    description TEXT,
    owner TEXT,
    gate TEXT NOT NULL DEFAULT 'strict'
) STRICT;
INSERT INTO "projects" VALUES('door',NULL,NULL,NULL,'strict');
CREATE TABLE results (
    id INTEGER PRIMARY KEY,
    run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    -- From 1 in each run.
    number INTEGER NOT NULL,
    test INTEGER NOT NULL REFERENCES tests,
    status TEXT NOT NULL,
    attempts INTEGER NOT NULL,
    duration REAL NOT NULL,
    completed_at REAL NOT NULL,
    -- The result as JSON, without the steps, logs and traces of its attempts.
    body TEXT NOT NULL,
    UNIQUE (run, number)
) STRICT;
INSERT INTO "results" VALUES(1,1,1,1,'pass',1,0.01,1.79828351415724205968e+09,'{"test_id":"rises","suite_name":"brake","iteration":1,"about":{"name":"rises","description":null,"priority":"medium","tags":[],"requirements":[],"ticket":null,"place":"brake.yaml:4"},"status":"pass","reason":null,"excuse":null,"started_at":1798283514.155422,"completed_at":1798283514.157242,"duration":0.01,"attempts":[{"status":"pass","began":0.0,"duration":0.01,"errors":[],"logs":[],"steps":[],"evidence":{"traces":[],"console":[],"console_left_out":0,"faults":[],"gaps":[],"capture":{"id":"run1_1","from":74,"to":112,"events":8}}}]}');
INSERT INTO "results" VALUES(2,1,2,2,'fail',1,0.03,1.7982835141676559448e+09,'{"test_id":"peaks","suite_name":"brake","iteration":1,"about":{"name":"peaks","description":null,"priority":"medium","tags":[],"requirements":[],"ticket":null,"place":"brake.yaml:6"},"status":"fail","reason":"expected BrakeStatus.Pressure to be at least 90 bar within 30ms, but it was from 0 to 20 in 3 frames, and last 20 bar","excuse":null,"started_at":1798283514.165875,"completed_at":1798283514.167656,"duration":0.03,"attempts":[{"status":"fail","began":0.01,"duration":0.03,"errors":["expected BrakeStatus.Pressure to be at least 90 bar within 30ms, but it was from 0 to 20 in 3 frames, and last 20 bar"],"logs":[],"steps":[],"evidence":{"traces":[],"console":[],"console_left_out":0,"faults":[],"gaps":[],"capture":{"id":"run1_2","from":112,"to":120,"events":8}}}]}');
CREATE TABLE run_files (
    run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    sha256 TEXT NOT NULL,
    -- Null for a DBC, which the run's `dbcs` names.
    path TEXT
) STRICT;
INSERT INTO "run_files" VALUES(1,'75a30784dca92d080415a150920a5ebc42a2d427685fbaf201174a872f845e25','blocks.yaml');
INSERT INTO "run_files" VALUES(1,'ce32d8870ce2fd17c5c45ee1c47a943370acd485ee6313211ee018c3bd29a7f2','brake.yaml');
CREATE TABLE runs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    project TEXT NOT NULL REFERENCES projects,
    suite_name TEXT NOT NULL,
    firmware TEXT,
    git_revision TEXT,
    clock TEXT NOT NULL,
    status TEXT NOT NULL,
    body TEXT NOT NULL
) STRICT;
INSERT INTO "runs" VALUES(1,'door','brake',NULL,'374c52278616b317f2a8c758bdeedc9d01192a58-dirty','simulated','completed','{"run_id":"1","status":"completed","project":"door","suite_name":"brake","rig_id":"demo","framework":"rigd","triggered_by":"uid 1000","firmware":null,"git_revision":"374c52278616b317f2a8c758bdeedc9d01192a58-dirty","clock":"simulated","gate_mode":"strict","dbcs":[{"bus":"can0","file":"demo.dbc","sha256":"e503f75ac6a99ac6a2baca31f51e82d02a641460f3705164e3addeddecdc43fa"}],"queued_at":1798283514.146715,"started_at":1798283514.154552,"completed_at":1798283514.179614,"duration_s":0.025062,"total":2,"passed":1,"failed":1,"blocked":0,"errored":0,"skipped":0,"flaky":0,"excused":0,"pass_rate":0.5,"gate":{"passed":false,"reason":"1 test failed"},"problem":null}');
CREATE TABLE schedules (id INTEGER PRIMARY KEY AUTOINCREMENT, body TEXT NOT NULL) STRICT;
INSERT INTO "schedules" VALUES(1,'{"schedule_id":"1","settings":{"cron":"0 2 * * *","timezone":"UTC","catch_up":null,"project":"door","suites":[],"tags":[],"suite_type":null,"firmware":null,"target":null,"clock":null,"gate":null},"created_by":"uid 1000","next_at":1798336800.0,"planned_at":1798283514.300805,"last_due_at":null,"last_run_id":null,"problem":null}');
CREATE TABLE suites (
    project TEXT NOT NULL REFERENCES projects,
    name TEXT NOT NULL,
    path TEXT NOT NULL,
    tests TEXT NOT NULL,
    pinned INTEGER NOT NULL,
    updated_at REAL NOT NULL,
    PRIMARY KEY (project, name),
    UNIQUE (project, path)
) STRICT;
INSERT INTO "suites" VALUES('door','brake','brake.yaml','["rises","peaks"]',0,1798283514.14663);
CREATE TABLE tests (
    id INTEGER PRIMARY KEY,
    project TEXT NOT NULL REFERENCES projects,
    suite_name TEXT NOT NULL,
    test_id TEXT NOT NULL,
    has_passed INTEGER NOT NULL DEFAULT 0,
    is_spiking INTEGER NOT NULL DEFAULT 0,
    quarantine TEXT,
    UNIQUE (test_id, project, suite_name)
) STRICT;
INSERT INTO "tests" VALUES(1,'door','brake','rises',1,0,NULL);
INSERT INTO "tests" VALUES(2,'door','brake','peaks',0,0,'{"project":"door","suite_name":"brake","test_id":"peaks","reason":null,"by":"uid 1000","since":1798283514.244946}');
CREATE INDEX runs_of_project ON runs (project);
CREATE INDEX runs_of_firmware ON runs (firmware);
CREATE INDEX runs_with_status ON runs (status);
CREATE INDEX files_of_run ON run_files (run);
CREATE INDEX runs_of_file ON run_files (sha256);
CREATE INDEX results_of_test ON results (test, run, number);
CREATE INDEX results_with_status ON results (run, status, number);
CREATE INDEX details_of_passes ON details (is_clean_pass);
CREATE INDEX events_unresolved ON events (is_resolved);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('runs',1);
INSERT INTO "sqlite_sequence" VALUES('events',2);
INSERT INTO "sqlite_sequence" VALUES('schedules',1);
COMMIT;
PRAGMA user_version = 1;
