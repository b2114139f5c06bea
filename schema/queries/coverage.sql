-- engines listed, built and checked for each op and dtype, and the share of value triples seen
WITH families AS (
    SELECT run, op, graph, dtype, family GLOB 'algo*' AS legacy, max(status != 'skipped') AS built,
           sum(trials * (failed OR status = 'pass')) AS judged
    FROM counts
    WHERE run BETWEEN :first_run AND :last_run AND family != 'heuristics'
    GROUP BY run, op, graph, dtype, family
), triples AS (
    SELECT r.id AS run,
           (SELECT triples_percent(case_text) FROM _cases c
            WHERE c.run = r.id
              AND EXISTS (SELECT 1 FROM _job WHERE case_id = c.id AND judged > 0)) AS percent
    FROM _run r
    WHERE r.id BETWEEN :first_run AND :last_run
    LIMIT -1 OFFSET 0  -- keeps SQLite from working out the percentage again for each row below
)
SELECT t.run, k.op, k.dtype,
       (SELECT max(engines) FROM _listing l
        WHERE (l.run, l.op, l.graph) = (t.run, k.op, ifnull(f.graph, 'plain'))) AS listed,
       count(*) FILTER (WHERE NOT legacy AND built) AS built,
       count(*) FILTER (WHERE NOT legacy AND judged) AS checked,
       count(*) FILTER (WHERE legacy AND judged) AS algos_checked,
       ifnull(sum(judged), 0) AS trials_checked, t.percent AS triples_percent,
       ifnull(f.graph, 'plain') AS graph
FROM triples t CROSS JOIN _op_and_dtype k
     LEFT JOIN families f ON (f.run, f.op, f.dtype) = (t.run, k.op, k.dtype)
WHERE k.wide OR f.run IS NOT NULL
GROUP BY t.run, k.rowid, f.graph
ORDER BY t.run DESC, k.rowid, f.graph != 'plain'
