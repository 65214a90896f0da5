core_sources += files('fault.c', 'location.c', 'logger.c', 'nullify.c', 'origin.c', 'recent.c',
                      'referrers.c', 'slots.c', 'stock.c', )
