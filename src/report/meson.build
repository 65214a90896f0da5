core_sources += files(
  'report.c',
  'signals.c',
  'thread_names.c',
  'trace.c',
)
