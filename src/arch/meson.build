# A port adds its sources, and sets port_args and port_link_args.
port = host_machine.cpu_family()
if (
  host_machine.system() != 'linux'
  or port not in ['x86_64', 'aarch64']
  or cc.sizeof('void *') != 8
  or host_machine.endian() != 'little'
)
  error('libcling runs on x86-64 and aarch64 Linux only')
endif
subdir(port)
