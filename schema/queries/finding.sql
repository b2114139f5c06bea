-- one finding in full
SELECT f.id, f.run, r.name AS run_name, r.target, r.gpu, r.driver, r.cudnn, r.injected,
       f.op, f.family, f.status, f.error_class, f.gapped, f.reach, f.trials,
       t.cases, t.plans, t.dtypes, t.devices, t.max_abs_err, t.max_rel_err,
       f.expected, f.confirmed, f.confirmation, f.only_device, f.note,
       f.example, f.example_plan, f.example_detail,
       'convfuzz bisect ' || :database_option || '--finding ' || f.id AS shrink_with, f.graph
FROM findings f JOIN runs r USING (run),
     (SELECT count(DISTINCT case_text) AS cases,
             replace(group_concat(DISTINCT plan), ',', ' ') AS plans,
             replace(group_concat(DISTINCT dtype), ',', ' ') AS dtypes,
             replace(group_concat(DISTINCT device), ',', ' ') AS devices,
             max(max_abs_err) AS max_abs_err, max(max_rel_err) AS max_rel_err
      FROM results WHERE finding = :finding) t
WHERE f.id = :finding
