-- the trials that asked for the most workspace
SELECT run, workspace_bytes, tensor_bytes, status, plan, reach, case_text
FROM results
WHERE run BETWEEN :first_run AND :last_run AND workspace_bytes > 0
ORDER BY workspace_bytes DESC
LIMIT :top
