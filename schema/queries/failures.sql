-- every failing trial, finding by finding
SELECT f.run, finding, device, plan, t.reach, t.status, case_text, detail
FROM _finding f CROSS JOIN results t ON t.finding = f.id
WHERE f.run BETWEEN :first_run AND :last_run
ORDER BY f.id
