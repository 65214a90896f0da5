core_sources += files(
  'array.c',
  'collect.c',
  'mark.c',
  'reader.c',
  'scan.c',
  'suspects.c',
  'sweep.c',
  'threads.c',
  'waits.c',
)
