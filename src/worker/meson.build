sources += files(
  'arena.c',
  'crew.c',
  'filter.c',
  'gate.c',
  'recognise.c',
  'stage.c',
  'task.c',
  'task_execute.c',
  'task_plan.c',
  'timing.c',
  'worker.c',
)
