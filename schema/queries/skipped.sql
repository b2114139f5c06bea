-- what was skipped or out of memory, and why
SELECT run, status, sum(trials) AS trials, reason
FROM omissions
WHERE run BETWEEN :first_run AND :last_run
GROUP BY run, status, reason
ORDER BY run DESC, trials DESC, reason
