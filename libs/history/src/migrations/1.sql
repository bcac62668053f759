CREATE TABLE projects (
    key TEXT PRIMARY KEY,
    name TEXT,
    description TEXT,
    owner TEXT,
    gate TEXT NOT NULL DEFAULT 'strict'
) STRICT;

CREATE TABLE files (sha256 TEXT PRIMARY KEY, content BLOB NOT NULL) STRICT;

-- What was stored on purpose is `pinned`, and a run does not replace it.
CREATE TABLE project_files (
    project TEXT NOT NULL REFERENCES projects,
    path TEXT NOT NULL,
    sha256 TEXT NOT NULL,
    pinned INTEGER NOT NULL,
    updated_at REAL NOT NULL,
    PRIMARY KEY (project, path)
) STRICT;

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

-- `body` is the run as JSON. The other columns repeat what is searched by.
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
CREATE INDEX runs_of_project ON runs (project);
CREATE INDEX runs_of_firmware ON runs (firmware);
CREATE INDEX runs_with_status ON runs (status);

CREATE TABLE run_files (
    run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    sha256 TEXT NOT NULL,
    -- Null for a DBC, which the run's `dbcs` names.
    path TEXT
) STRICT;
CREATE INDEX files_of_run ON run_files (run);
CREATE INDEX runs_of_file ON run_files (sha256);

-- What the gates need of a test, which outlasts its results.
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
CREATE INDEX results_of_test ON results (test, run, number);
CREATE INDEX results_with_status ON results (run, status, number);

CREATE TABLE details (
    result INTEGER PRIMARY KEY REFERENCES results ON DELETE CASCADE,
    is_clean_pass INTEGER NOT NULL,
    attempts TEXT NOT NULL
) STRICT;
CREATE INDEX details_of_passes ON details (is_clean_pass);

-- Of each result's last attempt. `body` is the measurement as JSON.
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

CREATE TABLE schedules (id INTEGER PRIMARY KEY AUTOINCREMENT, body TEXT NOT NULL) STRICT;

CREATE TABLE events (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    kind TEXT NOT NULL,
    project TEXT,
    bus TEXT,
    is_resolved INTEGER NOT NULL DEFAULT 0,
    claim TEXT,
    body TEXT NOT NULL
) STRICT;
CREATE INDEX events_unresolved ON events (is_resolved);
