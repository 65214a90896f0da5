core_sources += files(
  'audit.c',
  'ledger.c',
  'recorder.c',
  'tags.c',
)
