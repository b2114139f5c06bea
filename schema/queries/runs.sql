-- every run, oldest first
SELECT run, name, kind, state, started, shards, target, cudnn, driver, gpu, injected,
       (SELECT ifnull(sum(trials), 0) FROM counts WHERE run = r.run) AS trials,
       (SELECT count(*) FROM findings WHERE run = r.run) AS findings
FROM runs r
WHERE run BETWEEN :first_run AND :last_run
ORDER BY run
