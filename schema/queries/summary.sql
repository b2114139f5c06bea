-- how many trials ended in each status
SELECT run, status, sum(trials) AS trials
FROM counts
WHERE run BETWEEN :first_run AND :last_run
GROUP BY run, status
ORDER BY run DESC, max(failed), trials DESC, status
