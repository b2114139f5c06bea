-- Format 3. The rules at the top of 002.sql hold here too.

-- The epilogue. An outtype of NULL is the dtype.
ALTER TABLE _style ADD COLUMN outtype TEXT;
ALTER TABLE _style ADD COLUMN scale TEXT NOT NULL DEFAULT 'none';
ALTER TABLE _style ADD COLUMN residual TEXT NOT NULL DEFAULT 'none';
ALTER TABLE _style ADD COLUMN zscale REAL NOT NULL DEFAULT 1.0;
ALTER TABLE _style ADD COLUMN bias INTEGER NOT NULL DEFAULT 0;
ALTER TABLE _style ADD COLUMN activation TEXT NOT NULL DEFAULT 'none';
ALTER TABLE _style ADD COLUMN slope REAL NOT NULL DEFAULT 0.25;
ALTER TABLE _style ADD COLUMN outscale INTEGER NOT NULL DEFAULT 0;
ALTER TABLE _style ADD COLUMN amax INTEGER NOT NULL DEFAULT 0;
ALTER TABLE _style ADD COLUMN midtype TEXT NOT NULL DEFAULT 'f32';

DROP VIEW _cases;
CREATE VIEW _cases AS
SELECT c.id, c.run, c.hash,
       'op=' || op || ' dtype=' || dtype || ' n=' || n || ' c=' || c || ' k=' || k
           || ' groups=' || "groups" || ' in=' || "in" || ' filter=' || "filter"
           || ' pad=' || pad || ' stride=' || stride || ' dilation=' || dilation || ' ' || tail
           || iif(dataseed, ' dataseed=' || dataseed, '') AS case_text,
       op, dtype, rank, n, c, k, "groups", "in", "filter", pad, stride, dilation,
       layout, wlayout, ylayout, xgap, ygap, align, compute, mode, alpha, beta, data, dataseed,
       tensor_bytes, graph, c / "groups" AS group_c, k / "groups" AS group_k,
       -- case_reduction_length(). Each step takes one dimension off the front of texts like '3x3x',
       -- which CAST reads as far as the first character that is no digit.
       (WITH RECURSIVE rest (product, ins, filters, pads, strides, dilations) AS (
            SELECT CASE op WHEN 'wgrad' THEN n WHEN 'fwd' THEN c / "groups" ELSE k / "groups" END,
                   "in" || 'x', "filter" || 'x', pad || 'x', stride || 'x', dilation || 'x'
            UNION ALL
            SELECT product * iif(op != 'wgrad', CAST(filters AS INT),
                       (CAST(ins AS INT) + CAST(pads AS INT)
                        + CAST(substr(pads, instr(substr(pads, 1, instr(pads, 'x')), ':') + 1) AS INT)
                        - CAST(dilations AS INT) * (CAST(filters AS INT) - 1) - 1)
                       / CAST(strides AS INT) + 1),
                   substr(ins, instr(ins, 'x') + 1), substr(filters, instr(filters, 'x') + 1),
                   substr(pads, instr(pads, 'x') + 1), substr(strides, instr(strides, 'x') + 1),
                   substr(dilations, instr(dilations, 'x') + 1)
            FROM rest WHERE ins != '')
        SELECT product FROM rest WHERE ins = '') AS reduction,
       ifnull(outtype, dtype) AS outtype, scale, residual, zscale, bias, activation, slope,
       outscale, amax, midtype
FROM _case c JOIN _style s ON s.id = c.style;

DROP VIEW results;
CREATE VIEW results AS
SELECT run, device, case_text, op, dtype, rank, n, c, k, "groups", "in", "filter", pad, stride,
       dilation, layout, wlayout, ylayout, xgap, ygap, align, compute, mode, alpha, beta, data,
       dataseed, plan, family, build, reach, status, failed, expected, finding, error_code,
       max_abs_err, max_rel_err, error_bound, tensor_bytes, workspace_bytes, extra_bytes,
       time_us, spread_us, detail, hash AS case_hash, graph,
       -- Two tiers may share a case, each with the plans of one build.
       (SELECT nullif(ifnull(min(iif(s.build = t.build, name, NULL)), min(name)), '')
        FROM _job j CROSS JOIN _selection s ON s.id = selection CROSS JOIN _tier ON _tier.id = j.tier
        WHERE j.case_id = c.id) AS tier,
       group_c, group_k, reduction,
       (SELECT group_concat(name, '; ')
        FROM (SELECT name FROM _case_label l CROSS JOIN _label ON _label.id = l.label
              WHERE l.case_id = c.id AND name != '' GROUP BY name ORDER BY min(l.label))) AS label,
       iif(failed, (SELECT defect FROM _assignment a WHERE a.case_id = c.id AND a.device = t.device
                    AND a.plan = (SELECT id FROM _plan WHERE name = t.plan)), NULL) AS defect,
       pytorch, xla, ort, refusal, skip_rule, notes,
       outtype, scale, residual, zscale, bias, activation, slope, outscale, amax, midtype
FROM _cases c JOIN _trials t ON t.case_id = c.id;

-- The names of GPU kernels, as the driver has them.
CREATE TABLE _kernel_name (
    id   INTEGER PRIMARY KEY,
    name TEXT NOT NULL UNIQUE
);

-- How often a run checked each kernel. Which kernels one pass launched is not kept.
CREATE TABLE _kernel (
    run          INTEGER NOT NULL REFERENCES _run,
    device       INTEGER NOT NULL,
    kernel       INTEGER NOT NULL REFERENCES _kernel_name,
    trials       INTEGER NOT NULL,
    failed       INTEGER NOT NULL,
    seconds      REAL NOT NULL,     -- how much its part had spent at the first of those trials
    example_hash INTEGER NOT NULL,  -- of that trial's case
    example_plan INTEGER NOT NULL REFERENCES _plan,
    PRIMARY KEY (run, kernel, device)
) WITHOUT ROWID;

-- The kernels that each failing trial launched.
CREATE TABLE _failure_kernel (
    case_id INTEGER NOT NULL REFERENCES _case,
    plan    INTEGER NOT NULL REFERENCES _plan,
    device  INTEGER NOT NULL,
    kernel  INTEGER NOT NULL REFERENCES _kernel_name,
    PRIMARY KEY (case_id, plan, device, kernel)
) WITHOUT ROWID;

-- Beside min(), the example's columns come from the row that has the minimum.
CREATE VIEW kernels AS
SELECT run, name, trials, failed,
       (SELECT case_text FROM _cases c WHERE c.run = k.run AND hash = example_hash) AS example,
       (SELECT name FROM _plan WHERE id = example_plan) AS example_plan, seconds
FROM (SELECT run, kernel, sum(trials) AS trials, sum(failed) AS failed, min(seconds) AS seconds,
             example_hash, example_plan
      FROM _kernel GROUP BY run, kernel) k
     JOIN _kernel_name n ON n.id = kernel;

CREATE VIEW defect_kernels AS
SELECT defect, run, name, trials,
       1.0 * trials / (SELECT sum(trials) FROM _kernel WHERE run = f.run AND kernel = f.kernel)
           AS share
FROM (SELECT defect, run, kernel, count(*) AS trials
      FROM _defect d CROSS JOIN _assignment ON defect = d.id
           CROSS JOIN _failure_kernel USING (case_id, plan, device)
      GROUP BY defect, run, kernel) f
     JOIN _kernel_name n ON n.id = kernel;

-- `engines` tells fused engines from plain ones.
DROP VIEW defects;
CREATE VIEW defects AS
SELECT id, run, name, ifnull(title, '') AS title,
       iif(basis IN ('stored', 'unreproduced') AND conditions IS NULL, NULL, rule) AS rule,
       ifnull(witness, example) AS witness, status,
       example_reach AS reach, trials,
       (SELECT replace(group_concat(DISTINCT family), ',', ' ') FROM _site WHERE defect = d.id)
           AS families,
       novelty = 'known' AS known, novelty, unexpected = 0 AS expected, basis, intermittent,
       CASE WHEN basis = 'rule' OR (basis IN ('stored', 'unreproduced') AND conditions IS NULL)
                 OR (SELECT keep = 'summary' AND NOT passes_packed FROM _run WHERE id = d.run)
            THEN NULL ELSE 1.0 * trials / (trials + passes) END AS share,
       passes, statuses,
       iif(witness IS NULL, example_plan, witness_plan) AS witness_plan,
       example, example_plan, example_detail,
       (SELECT group_concat(of_op, '; ')
        FROM (SELECT op || iif(graph = 'plain', ' ', ' ' || graph || ' ')
                        || replace(group_concat(DISTINCT family), ',', ', ') AS of_op
              FROM _site WHERE defect = d.id GROUP BY op, graph ORDER BY min(position))) AS engines,
       (SELECT group_concat(name, ' ')
        FROM (SELECT name FROM _plan WHERE id IN (SELECT plan FROM _assignment WHERE defect = d.id)
              ORDER BY length(family), family, name)) AS plans,
       nullif(known_since, '') AS known_since, workaround, undocumented, source, unsafe, position,
       -- The strongest use: 'default' sorts after 'autotune'.
       (SELECT max(pytorch) FROM _assigned_trials WHERE defect = d.id) AS pytorch,
       (SELECT max(xla) FROM _assigned_trials WHERE defect = d.id) AS xla,
       (SELECT max(ort) FROM _assigned_trials WHERE defect = d.id) AS ort
FROM _defect d WHERE trials > 0;

-- Which plans of a case a job runs, and how.
CREATE TEMP TABLE _old_selection AS SELECT * FROM _selection;
DROP TABLE _selection;
CREATE TABLE _selection (
    id     INTEGER PRIMARY KEY,
    build  TEXT NOT NULL,
    rule   TEXT NOT NULL,
    knobs  INTEGER NOT NULL,
    plan   TEXT NOT NULL,  -- '' unless the job names its one plan
    timed  INTEGER NOT NULL,
    fenced INTEGER NOT NULL DEFAULT 0,
    near   TEXT NOT NULL DEFAULT '',  -- the plan that knob settings are drawn close to
    UNIQUE (build, rule, knobs, plan, timed, fenced, near)
);
INSERT INTO _selection (id, build, rule, knobs, plan, timed) SELECT * FROM _old_selection;
DROP TABLE _old_selection;

-- For the guided search: a case and a plan that launched each kernel. They belong to no run.
CREATE TABLE _guide_example (
    cudnn_version      INTEGER NOT NULL,
    compute_capability INTEGER NOT NULL,
    kernel             INTEGER NOT NULL,  -- kernel_id(), read as signed
    case_text          TEXT NOT NULL,
    plan               TEXT NOT NULL,
    PRIMARY KEY (cudnn_version, compute_capability, kernel)
) WITHOUT ROWID;
