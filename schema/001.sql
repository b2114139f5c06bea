-- Format 1. The views at the end are the contract; every name that starts with an underscore
-- is private. Enumerations are stored by name, so that new values shift nothing.

CREATE TABLE _run (
    id            INTEGER PRIMARY KEY,
    uuid          TEXT NOT NULL,
    name          TEXT NOT NULL UNIQUE,
    given_name    TEXT NOT NULL,  -- as the user gave it, or ''
    kind          TEXT NOT NULL,
    state         TEXT NOT NULL,
    started       TEXT NOT NULL,
    ended         TEXT,
    command       TEXT NOT NULL,
    version       TEXT NOT NULL,
    injected      INTEGER NOT NULL,
    seed          INTEGER NOT NULL,  -- the 64 bits, read as signed
    shard_count   INTEGER NOT NULL,  -- 0 unless sharded
    sweep_key     TEXT NOT NULL,     -- a hash, equal among the shards of one sweep
    keep          TEXT NOT NULL,
    merged        INTEGER NOT NULL DEFAULT 0,
    first_case    INTEGER,           -- none of its cases has a lower id
    recipe        TEXT NOT NULL      -- last, since it can be megabytes that others would lie behind
);

-- What one process, with its resumptions, wrote. A run has one part; merged shards have one each.
-- All that changes with every commit is here, because changing a run rewrites its recipe.
CREATE TABLE _part (
    uuid          TEXT PRIMARY KEY,
    run           INTEGER NOT NULL REFERENCES _run,
    shard         INTEGER NOT NULL,
    state         TEXT NOT NULL,
    spent_seconds REAL NOT NULL DEFAULT 0,
    cursor        TEXT NOT NULL DEFAULT '',
    revision      INTEGER NOT NULL DEFAULT 0  -- grows with every commit; merge copies only news
) WITHOUT ROWID;

CREATE TABLE _device (
    run           INTEGER NOT NULL REFERENCES _run,
    device        INTEGER NOT NULL,  -- its number in the run
    part          TEXT NOT NULL REFERENCES _part,
    device_index  INTEGER NOT NULL,  -- among the visible devices of its host
    target        TEXT NOT NULL,
    host          TEXT NOT NULL,
    uuid          TEXT NOT NULL,
    gpu           TEXT NOT NULL,
    compute_capability INTEGER NOT NULL,
    total_bytes   INTEGER NOT NULL,
    free_bytes    INTEGER NOT NULL,
    shared        INTEGER NOT NULL,
    driver        TEXT NOT NULL,
    cuda          TEXT NOT NULL,
    cudnn         TEXT NOT NULL,
    cudnn_version INTEGER NOT NULL,
    cublaslt      TEXT NOT NULL,
    nvrtc         TEXT NOT NULL,
    tf32_override TEXT NOT NULL,
    library_path  TEXT NOT NULL,
    peak_bytes    INTEGER NOT NULL DEFAULT 0,
    retired       TEXT,              -- why, if it was
    PRIMARY KEY (run, device)
) WITHOUT ROWID;

-- The keys of a case that take few values, shared among cases.
CREATE TABLE _style (
    id      INTEGER PRIMARY KEY,
    op      TEXT NOT NULL,
    dtype   TEXT NOT NULL,
    rank    INTEGER NOT NULL,
    tail    TEXT NOT NULL,  -- the canonical form from `layout=` on, less `dataseed`
    layout  TEXT NOT NULL,
    wlayout TEXT NOT NULL,
    ylayout TEXT NOT NULL,
    xgap    TEXT NOT NULL,
    ygap    TEXT NOT NULL,
    align   INTEGER NOT NULL,
    compute TEXT NOT NULL,
    mode    TEXT NOT NULL,
    alpha   REAL NOT NULL,
    beta    REAL NOT NULL,
    data    TEXT NOT NULL,
    UNIQUE (tail, op, dtype, rank)
);

-- A case as chosen by one run. Ids grow with time, so jobs and trials are appended, and
-- _case_by_hash is the only index that is written at random.
CREATE TABLE _case (
    id           INTEGER PRIMARY KEY,
    run          INTEGER NOT NULL REFERENCES _run,
    hash         INTEGER NOT NULL,  -- case_hash(), read as signed
    style        INTEGER NOT NULL REFERENCES _style,
    n            INTEGER NOT NULL,
    c            INTEGER NOT NULL,
    k            INTEGER NOT NULL,
    "groups"     INTEGER NOT NULL,
    "in"         TEXT NOT NULL,
    "filter"     TEXT NOT NULL,
    pad          TEXT NOT NULL,
    stride       TEXT NOT NULL,
    dilation     TEXT NOT NULL,
    dataseed     INTEGER NOT NULL,
    tensor_bytes INTEGER NOT NULL
);
CREATE INDEX _case_by_hash ON _case (run, hash);

-- Which plans of a case a job runs, and how.
CREATE TABLE _selection (
    id    INTEGER PRIMARY KEY,
    build TEXT NOT NULL,
    rule  TEXT NOT NULL,
    knobs INTEGER NOT NULL,
    plan  TEXT NOT NULL,  -- '' unless the job names its one plan
    timed INTEGER NOT NULL,
    UNIQUE (build, rule, knobs, plan, timed)
);

CREATE TABLE _tier (
    id   INTEGER PRIMARY KEY,
    name TEXT NOT NULL UNIQUE
);

CREATE TABLE _job (
    case_id   INTEGER NOT NULL REFERENCES _case,
    selection INTEGER NOT NULL REFERENCES _selection,
    pin       INTEGER NOT NULL,  -- 1 + the device index that it must run on; 0 for any
    tier      INTEGER NOT NULL REFERENCES _tier,
    device    INTEGER,           -- where it finished; NULL while pending
    judged    INTEGER,           -- how many of its trials passed or failed, pruned ones included
    PRIMARY KEY (case_id, selection, pin)
) WITHOUT ROWID;
CREATE INDEX _job_pending ON _job (case_id, selection, pin) WHERE device IS NULL;

CREATE TABLE _plan (
    id     INTEGER PRIMARY KEY,
    name   TEXT NOT NULL UNIQUE,
    family TEXT NOT NULL
);

-- What many trials have in common.
CREATE TABLE _outcome (
    id         INTEGER PRIMARY KEY,
    status     TEXT NOT NULL,
    reach      TEXT NOT NULL,
    build      TEXT NOT NULL,
    error_code INTEGER NOT NULL,
    expected   INTEGER NOT NULL,
    reason     TEXT NOT NULL,     -- the detail of a trial that did not fail
    in_summary INTEGER NOT NULL,  -- such trials survive pruning
    UNIQUE (status, reach, build, error_code, expected, reason)
);

-- The five columns without a type hold NULL, a REAL as measured, or three significant digits
-- as an INTEGER, usually of two bytes: 1000 * (exponent + 24) + digits. _trials decodes them.
CREATE TABLE _trial (
    case_id         INTEGER NOT NULL REFERENCES _case,
    plan            INTEGER NOT NULL REFERENCES _plan,
    device          INTEGER NOT NULL,
    outcome         INTEGER NOT NULL REFERENCES _outcome,
    finding         INTEGER REFERENCES _finding,  -- NULL unless it failed
    workspace_bytes INTEGER NOT NULL,
    extra_bytes     INTEGER,
    abs_err,
    rel_err,
    bound,
    time,
    spread,
    detail          TEXT,  -- of a failure
    PRIMARY KEY (case_id, plan, device)
) WITHOUT ROWID;
CREATE INDEX _trial_by_finding ON _trial (finding) WHERE finding IS NOT NULL;

CREATE TABLE _count (
    run    INTEGER NOT NULL REFERENCES _run,
    device INTEGER NOT NULL,
    op     TEXT NOT NULL,
    dtype  TEXT NOT NULL,
    family TEXT NOT NULL,
    status TEXT NOT NULL,
    failed INTEGER NOT NULL,
    trials INTEGER NOT NULL,
    PRIMARY KEY (run, device, op, dtype, family, status)
) WITHOUT ROWID;

-- Why trials were skipped or out of memory.
CREATE TABLE _omission (
    run    INTEGER NOT NULL REFERENCES _run,
    device INTEGER NOT NULL,
    status TEXT NOT NULL,
    reason TEXT NOT NULL,
    trials INTEGER NOT NULL,
    PRIMARY KEY (run, device, status, reason)
) WITHOUT ROWID;

-- How many engine indices the library has.
CREATE TABLE _listing (
    run     INTEGER NOT NULL REFERENCES _run,
    op      TEXT NOT NULL,
    dtype   TEXT NOT NULL,
    engines INTEGER NOT NULL,
    PRIMARY KEY (run, op, dtype)
) WITHOUT ROWID;

CREATE TABLE _finding (
    id             INTEGER PRIMARY KEY,
    run            INTEGER NOT NULL REFERENCES _run,
    op             TEXT NOT NULL,
    family         TEXT NOT NULL,
    status         TEXT NOT NULL,
    error_class    TEXT NOT NULL,
    gapped         INTEGER NOT NULL,
    reach          TEXT NOT NULL,  -- the worst among its trials
    trials         INTEGER NOT NULL,
    unexpected     INTEGER NOT NULL,  -- how many of those
    example        TEXT NOT NULL,
    example_plan   TEXT NOT NULL,
    example_reach  TEXT NOT NULL,
    example_build  TEXT NOT NULL,
    example_device INTEGER NOT NULL,
    example_detail TEXT NOT NULL,
    confirmation   TEXT NOT NULL,
    only_device    INTEGER,  -- with the confirmation 'one_gpu'
    note           TEXT NOT NULL,
    UNIQUE (run, op, family, status, error_class, gapped)
);

-- Trials that were run again to confirm or diagnose them. They count nowhere.
CREATE TABLE _rerun (
    run       INTEGER NOT NULL REFERENCES _run,
    finding   INTEGER REFERENCES _finding,
    device    INTEGER NOT NULL,
    case_text TEXT NOT NULL,
    plan      TEXT NOT NULL,
    free_mib  INTEGER NOT NULL,
    status    TEXT NOT NULL,
    failed    INTEGER NOT NULL,
    detail    TEXT NOT NULL
);
CREATE INDEX _rerun_by_finding ON _rerun (finding);

CREATE TABLE _quarantine (
    run  INTEGER NOT NULL REFERENCES _run,
    rule TEXT NOT NULL,
    UNIQUE (run, rule)
);

CREATE TABLE _reach (
    name     TEXT PRIMARY KEY,
    position INTEGER NOT NULL  -- worst first
) WITHOUT ROWID;
INSERT INTO _reach VALUES ('default', 0), ('heuristic', 1), ('fallback', 2), ('explicit', 3);

-- The proportions of a typical database. Without them the planner does not know that a case
-- has many trials, and tests a condition on cases once for every trial.
ANALYZE sqlite_schema;
INSERT INTO sqlite_stat1 VALUES
    ('_case', '_case_by_hash', '1000000 100000 1'),
    ('_job', '_job', '2000000 2 1 1'),
    ('_job', '_job_pending', '1000 2 1 1'),
    ('_trial', '_trial', '35000000 35 1 1'),
    ('_trial', '_trial_by_finding', '50000 200');
ANALYZE sqlite_schema;

CREATE VIEW _cases AS
SELECT c.id, c.run, c.hash,
       'op=' || op || ' dtype=' || dtype || ' n=' || n || ' c=' || c || ' k=' || k
           || ' groups=' || "groups" || ' in=' || "in" || ' filter=' || "filter"
           || ' pad=' || pad || ' stride=' || stride || ' dilation=' || dilation || ' ' || tail
           || iif(dataseed, ' dataseed=' || dataseed, '') AS case_text,
       op, dtype, rank, n, c, k, "groups", "in", "filter", pad, stride, dilation,
       layout, wlayout, ylayout, xgap, ygap, align, compute, mode, alpha, beta, data, dataseed,
       tensor_bytes
FROM _case c JOIN _style s ON s.id = c.style;

CREATE VIEW _trials AS
SELECT case_id, device, p.name AS plan, family, build, reach, status,
       finding IS NOT NULL AS failed, expected, finding, nullif(error_code, 0) AS error_code,
       iif(typeof(abs_err) = 'integer',
           CAST((abs_err % 1000) || 'e' || (abs_err / 1000 - 24) AS REAL), abs_err) AS max_abs_err,
       iif(typeof(rel_err) = 'integer',
           CAST((rel_err % 1000) || 'e' || (rel_err / 1000 - 24) AS REAL), rel_err) AS max_rel_err,
       iif(typeof(bound) = 'integer',
           CAST((bound % 1000) || 'e' || (bound / 1000 - 24) AS REAL), bound) AS error_bound,
       workspace_bytes, extra_bytes,
       iif(typeof(time) = 'integer',
           CAST((time % 1000) || 'e' || (time / 1000 - 24) AS REAL), time) AS time_us,
       iif(typeof(spread) = 'integer',
           CAST((spread % 1000) || 'e' || (spread / 1000 - 24) AS REAL), spread) AS spread_us,
       nullif(coalesce(detail, reason), '') AS detail
FROM _trial t CROSS JOIN _outcome o ON o.id = t.outcome CROSS JOIN _plan p ON p.id = t.plan;

CREATE VIEW runs AS
SELECT id AS run, uuid, name, kind, state, started, command,
       (SELECT group_concat(DISTINCT target) FROM _device WHERE run = r.id) AS target,
       (SELECT group_concat(DISTINCT cudnn) FROM _device WHERE run = r.id) AS cudnn,
       (SELECT group_concat(DISTINCT driver) FROM _device WHERE run = r.id) AS driver,
       (SELECT group_concat(DISTINCT gpu) FROM _device WHERE run = r.id) AS gpu,
       injected, ended,
       (SELECT total(spent_seconds) FROM _part WHERE run = r.id) AS seconds,
       version, printf('%u', seed) AS seed, keep,
       (SELECT group_concat(shard) || '/' || shard_count
        FROM (SELECT shard FROM _part WHERE run = r.id AND shard_count ORDER BY shard)) AS shards
FROM _run r;

CREATE VIEW devices AS
SELECT run, device, host, uuid, gpu, driver, cudnn, peak_bytes, device_index, target,
       compute_capability, total_bytes, free_bytes, shared, cuda, cudnn_version, cublaslt, nvrtc,
       tf32_override, library_path, retired
FROM _device;

CREATE VIEW results AS
SELECT run, device, case_text, op, dtype, rank, n, c, k, "groups", "in", "filter", pad, stride,
       dilation, layout, wlayout, ylayout, xgap, ygap, align, compute, mode, alpha, beta, data,
       dataseed, plan, family, build, reach, status, failed, expected, finding, error_code,
       max_abs_err, max_rel_err, error_bound, tensor_bytes, workspace_bytes, extra_bytes,
       time_us, spread_us, detail, hash AS case_hash
FROM _cases c JOIN _trials t ON t.case_id = c.id;

CREATE VIEW counts AS
SELECT run, device, op, dtype, family, status, trials, failed FROM _count WHERE trials > 0;

CREATE VIEW findings AS
SELECT id, run, op, family, status, reach, trials,
       confirmation IN ('alone', 'one_gpu') AS confirmed, unexpected = 0 AS expected, example,
       example_plan, example_detail, error_class, gapped, confirmation, only_device, note
FROM _finding;

CREATE VIEW omissions AS
SELECT run, device, status, reason, trials FROM _omission WHERE trials > 0;

CREATE VIEW quarantines AS
SELECT run, rule FROM _quarantine;
