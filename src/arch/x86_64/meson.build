core_sources += files('finishing.S', 'guarded.S', 'machine.c', 'probe_stubs.S', 'rule.c')

# Without the mark, a process that loads us loses its shadow stack.
port_args = ['-fcf-protection=return']
port_link_args = []
