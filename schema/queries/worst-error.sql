-- the trials with the largest relative error
SELECT run, max_rel_err, error_bound, status, plan, case_text
FROM results
WHERE run BETWEEN :first_run AND :last_run AND max_rel_err > 0
ORDER BY max_rel_err DESC
LIMIT :top
