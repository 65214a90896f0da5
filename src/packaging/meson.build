# How other builds link the library. A program that allocates only through its libraries uses no
# symbol of libcling, and --as-needed would drop it. The flags that prevent this are one word,
# because build systems reorder and merge separate ones.
keep_library = '-Wl,--push-state,--no-as-needed,@0@,--pop-state'

cling_dep = declare_dependency(
  include_directories: public_include,
  link_with: libcling,
  link_args: keep_library.format(libcling.full_path()),
)
meson.override_dependency('cling', cling_dep)

libdir = get_option('libdir')
package = {
  'VERSION': meson.project_version(),
  'PREFIX': prefix,
  'LIBDIR': prefix / libdir,
  'INCLUDEDIR': prefix / get_option('includedir'),
  'SONAME': library_soname,
  'PC_LIBDIR': '${prefix}' / libdir,
  'PC_INCLUDEDIR': '${prefix}' / get_option('includedir'),
  'PC_KEEP_LIBRARY': keep_library.format('${libdir}/libcling.so'),
}
foreach name, folder : {
  'cling.pc': 'pkgconfig',
  'cling-config.cmake': 'cmake/cling',
  'cling-config-version.cmake': 'cmake/cling',
}
  configure_file(
    input: name + '.in',
    output: name,
    format: 'cmake@',
    configuration: package,
    install_dir: libdir / folder,
  )
endforeach

man_pages = meson.project_source_root() / 'docs/man'
install_man(man_pages / 'clingctl.1')
custom_target(
  input: ['man_options.py', man_pages / 'libcling.7.in', options_table],
  output: 'libcling.7',
  command: [python, '-B', '@INPUT@'],
  env: {'PYTHONPATH': meson.project_source_root() / 'src'},
  capture: true,
  install: true,
  install_dir: get_option('mandir') / 'man7',
)
