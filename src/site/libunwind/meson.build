# Chooses the libunwind. The private one is built into this folder of the build tree.
folder = meson.current_build_dir()
wanted = get_option('private_libunwind')

why_not = ''
if wanted.disabled()
  why_not = 'private_libunwind is disabled'
elif wanted.auto() and get_option('wrap_mode') == 'nodownload'
  why_not = 'downloads are disabled'
else
  builder = files(meson.project_source_root() / 'scripts/build-libunwind')
  built = run_command(builder, folder, port, port_args, check: false)
  if built.returncode() != 0
    why_not = built.stderr().strip()
    if wanted.enabled()
      error('The private libunwind could not be built: ' + why_not)
    endif
  endif
endif

if why_not == ''
  unwind_kind = 'private'
  unwind_link_args = ['-static-libgcc']
  unwind_link_depends = [folder / 'libunwind.a']
  unwind_flags = ['-I' + folder / 'include', folder / 'libunwind.a']
  libunwind = declare_dependency(compile_args: unwind_flags[0], link_args: unwind_flags[1])
  # A subproject may not name a file outside its sources, which install_data would.
  configure_file(
    output: 'libunwind-copyright',
    command: ['cp', folder / 'copyright', '@OUTPUT@'],
    install_dir: get_option('datadir') / 'doc/libcling',
  )
else
  libunwind = dependency('libunwind-generic', required: false)
  if not libunwind.found()
    error(
      'libcling needs libunwind. Install its development files (libunwind-dev on Debian), ' +
      'since the private one is not to be had: ' + why_not,
    )
  endif
  warning(
    'Using the system\'s shared libunwind. Every process then starts more slowly and loads ' +
    'libunwind, liblzma and libgcc_s, which take the place of a plugin\'s own copies, and ' +
    'libcling must be rebuilt for each version of libunwind. The reason: ' +
    why_not.replace('\n', ' '),
  )
  unwind_kind = 'system'
  # libunwind exports _Unwind_* too. With libgcc_s ahead of it, exceptions still bind to libgcc.
  unwind_link_args = ['-Wl,--push-state,--no-as-needed', '-lgcc_s', '-Wl,--pop-state']
  unwind_link_depends = []
  unwind_flags = unwind_link_args + ['-lunwind-generic', '-lunwind']
endif

unwind_source = 'unwinder_@0@.c'.format(unwind_kind)
core_sources += files('..' / unwind_source)
summary('libunwind', unwind_kind)

# For the tests that compile the library's sources themselves.
configure_file(
  output: 'choice.json',
  input: 'choice.json.in',
  configuration: {'KIND': unwind_kind, 'SOURCE': unwind_source, 'FLAGS': '", "'.join(unwind_flags)},
)
