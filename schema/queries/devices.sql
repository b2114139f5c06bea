-- trials and failures on each GPU
SELECT run, device, host, gpu, ifnull(sum(trials), 0) AS trials,
       ifnull(sum(trials * (status = 'pass')), 0) AS passed,
       ifnull(sum(trials * failed), 0) AS failed, peak_bytes, retired
FROM devices LEFT JOIN counts USING (run, device)
WHERE run BETWEEN :first_run AND :last_run
GROUP BY run, device
ORDER BY run DESC, device
