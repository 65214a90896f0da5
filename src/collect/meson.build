core_sources += files(
  'array.c',
  'calls.c',
  'collect.c',
  'mark.c',
  'reader.c',
  'scan.c',
  'suspects.c',
  'sweep.c',
  'threads.c',
  'transfers.c',
  'waits.c',
)
