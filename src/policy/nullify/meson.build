core_sources += files(
  'fault.c',
  'location.c',
  'logger.c',
  'nullify.c',
  'origin.c',
  'referrers.c',
  'slots.c',
  'stock.c',
)
