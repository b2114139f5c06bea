-- What `query --where` puts in front of the views. Temporary names hide those of the database,
-- so any query is narrowed without being rewritten. The functions test the rule, and
-- VIEW_unfiltered is a temporary copy of VIEW's definition.

DROP VIEW IF EXISTS temp._cases;
CREATE TEMP VIEW _cases AS
SELECT * FROM _cases_unfiltered WHERE case_may_match(case_text);

-- The copy of `results` reads the narrowed _cases, which spares most rows the test of the trial.
DROP VIEW IF EXISTS temp.results;
CREATE TEMP VIEW results AS
SELECT * FROM results_unfiltered r
WHERE rule_reads_only_cases()
   OR trial_matches(case_text, plan, reach, build, status, device,
                    (SELECT cudnn_version FROM _device WHERE run = r.run AND device = r.device),
                    pytorch, xla, ort, detail);

DROP VIEW IF EXISTS temp.counts;
CREATE TEMP VIEW counts AS
SELECT run, device, op, dtype, family, status, count(*) AS trials, failed, graph
FROM results GROUP BY run, device, op, graph, dtype, family, status;

DROP VIEW IF EXISTS temp.omissions;
CREATE TEMP VIEW omissions AS
SELECT run, device, status, ifnull(detail, '') AS reason, count(*) AS trials
FROM results WHERE status IN ('skipped', 'oom') GROUP BY run, device, status, detail;

DROP VIEW IF EXISTS temp.findings;
CREATE TEMP VIEW findings AS
SELECT * FROM findings_unfiltered f WHERE EXISTS (SELECT 1 FROM results WHERE finding = f.id);

DROP VIEW IF EXISTS temp.defects;
CREATE TEMP VIEW defects AS
SELECT * FROM defects_unfiltered
WHERE id IN (SELECT defect FROM results WHERE finding IN (SELECT id FROM _finding));

DROP VIEW IF EXISTS temp.devices;
CREATE TEMP VIEW devices AS
SELECT * FROM devices_unfiltered d
WHERE EXISTS (SELECT 1 FROM results WHERE run = d.run AND device = d.device);

DROP VIEW IF EXISTS temp.runs;
CREATE TEMP VIEW runs AS
SELECT * FROM runs_unfiltered u WHERE EXISTS (SELECT 1 FROM results WHERE run = u.run);

-- Which kernels a trial launched is known only of failures.
DROP VIEW IF EXISTS temp.kernels;
CREATE TEMP VIEW kernels AS
SELECT run, name, trials, failed,
       (SELECT case_text
        FROM _kernel x CROSS JOIN _cases_unfiltered c ON c.run = x.run AND hash = example_hash
        WHERE x.run = k.run AND kernel = n.id AND x.seconds = k.seconds) AS example,
       example_plan, seconds
FROM kernels_unfiltered k JOIN _kernel_name n USING (name)
WHERE (run, n.id) IN (
    SELECT r.run, kernel
    FROM results r CROSS JOIN _case c ON c.run = r.run AND hash = case_hash
         CROSS JOIN _plan p ON p.name = r.plan
         CROSS JOIN _failure_kernel f ON (case_id, f.plan, f.device) = (c.id, p.id, r.device)
    WHERE r.finding IN (SELECT id FROM _finding));

DROP VIEW IF EXISTS temp.defect_kernels;
CREATE TEMP VIEW defect_kernels AS
SELECT * FROM defect_kernels_unfiltered WHERE defect IN (SELECT id FROM defects);
