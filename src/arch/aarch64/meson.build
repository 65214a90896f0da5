core_sources += files('guarded.S', 'machine.c', 'probe_stubs.S', 'rule.c', 'signing.c')

# The library is marked as fit for BTI and GCS only if every object in it is; see marks.h. Those of
# an older toolchain are not, so neither its start files nor its out-of-line atomics are linked.
port_args = [
  '-mbranch-protection=standard',
  '-mno-outline-atomics',
  '--include=arch/aarch64/marks.h',
]
port_link_args = ['-nostartfiles']
