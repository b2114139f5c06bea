-- the slowest of the trials that were timed
SELECT run, time_us, spread_us, plan, reach, case_text
FROM results
WHERE run BETWEEN :first_run AND :last_run AND time_us IS NOT NULL
ORDER BY time_us DESC
LIMIT :top
