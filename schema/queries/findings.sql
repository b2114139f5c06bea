-- what failed, worst reach first, each with its smallest case
SELECT id, run, op, family, status, reach, trials, confirmed, expected, example, graph
FROM findings JOIN _reach ON name = reach
WHERE run BETWEEN :first_run AND :last_run
ORDER BY run DESC, expected, position, trials DESC, id
