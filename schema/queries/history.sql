-- what became of a case, or of a defect, in each run
SELECT r.id AS run, r.name, d.cudnn, t.device, plan, reach, status, max_rel_err, time_us,
       a.case_text
FROM _asked a CROSS JOIN _run r
     CROSS JOIN _cases c ON c.run = r.id AND c.hash = a.hash AND c.case_text = a.case_text
     CROSS JOIN _trials t ON t.case_id = c.id
     CROSS JOIN _device d ON d.run = r.id AND d.device = t.device
WHERE trial_matches(a.case_text, plan, reach, build, status, t.device, d.cudnn_version,
                    pytorch, xla, ort, t.detail)
ORDER BY a.rowid, r.id, failed DESC, (SELECT position FROM _reach WHERE name = reach), plan, t.device
