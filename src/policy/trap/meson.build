core_sources += files(
  'area.c',
  'diagnosis.c',
  'fork.c',
  'history.c',
  'lane.c',
  'sample.c',
  'sheet.c',
  'state.c',
  'trap.c',
  'window.c',
)
