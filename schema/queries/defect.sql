-- one defect in full
SELECT d.id, d.name, title, d.run, r.name AS run_name, r.target, r.gpu, r.driver, r.cudnn,
       r.injected, novelty, known_since, expected, rule, basis, intermittent, trials, passes, share,
       statuses, reach, pytorch, xla, ort, engines, plans,
       (SELECT group_concat(id, ' ') FROM _finding
        WHERE id IN (SELECT finding FROM _assigned_trials WHERE defect = :defect)) AS findings,
       (SELECT group_concat(name, ' ')
        FROM (SELECT name FROM defect_kernels WHERE defect = :defect
              ORDER BY trials * share DESC, name LIMIT 5)) AS kernels,
       witness, witness_plan, example, example_plan, example_detail, undocumented, workaround,
       source, iif(unsafe OR status = 'hang' OR basis = 'unreproduced', NULL,
                   'convfuzz bisect ' || :database_option || '--defect ' || d.id) AS report_with
FROM defects d JOIN runs r USING (run)
WHERE d.id = :defect
