-- What `query --where` puts in front of the views. Temporary names hide those of the database,
-- so any query is narrowed without being rewritten. The two functions test the rule.

CREATE TEMP VIEW _cases AS
SELECT * FROM main._cases WHERE case_may_match(case_text);

-- The first test runs once a case, and spares most rows the second.
CREATE TEMP VIEW results AS
SELECT * FROM main.results r
WHERE case_may_match(case_text)
  AND (rule_reads_only_cases()
       OR trial_matches(case_text, plan, reach, build, status, device,
                        (SELECT cudnn_version FROM _device WHERE run = r.run AND device = r.device)));

CREATE TEMP VIEW counts AS
SELECT run, device, op, dtype, family, status, count(*) AS trials, failed
FROM temp.results GROUP BY run, device, op, dtype, family, status;

CREATE TEMP VIEW omissions AS
SELECT run, device, status, ifnull(detail, '') AS reason, count(*) AS trials
FROM temp.results WHERE status IN ('skipped', 'oom') GROUP BY run, device, status, detail;

CREATE TEMP VIEW findings AS
SELECT * FROM main.findings f WHERE EXISTS (SELECT 1 FROM temp.results WHERE finding = f.id);

CREATE TEMP VIEW devices AS
SELECT * FROM main.devices d
WHERE EXISTS (SELECT 1 FROM temp.results WHERE run = d.run AND device = d.device);

CREATE TEMP VIEW runs AS
SELECT * FROM main.runs u WHERE EXISTS (SELECT 1 FROM temp.results WHERE run = u.run);
