core_sources += files(
  'report.c',
  'signals.c',
  'trace.c',
)
