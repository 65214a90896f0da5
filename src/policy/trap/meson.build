core_sources += files(
  'area.c',
  'bugs.c',
  'diagnosis.c',
  'fork.c',
  'history.c',
  'lane.c',
  'recovery.c',
  'sample.c',
  'sheet.c',
  'state.c',
  'trap.c',
  'window.c',
)
