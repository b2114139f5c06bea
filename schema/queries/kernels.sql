-- the GPU kernels that were launched, the most often failing first
SELECT run, trials, failed, name, example_plan, example
FROM kernels
WHERE run BETWEEN :first_run AND :last_run
ORDER BY run DESC, failed DESC, trials DESC, name
