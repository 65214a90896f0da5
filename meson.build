project(
  'libcling',
  'c',
  version: '1.1.0',
  license: 'MIT',
  meson_version: '>=0.61',
  default_options: ['c_std=c11', 'buildtype=debugoptimized', 'warning_level=2'],
)

cc = meson.get_compiler('c')

if not cc.has_header_symbol('dlfcn.h', '_dl_find_object', args: '-D_GNU_SOURCE')
  error('libcling needs glibc 2.35 or later')
endif

public_include = include_directories('include')
private_include = include_directories('include', 'src')

# -fno-builtin-*: the compiler must not assume that our malloc is someone else's.
# -fexceptions: std::bad_alloc is thrown through operator new.
core_args = [
  '-D_GNU_SOURCE',
  '-fexceptions',
  '-fno-strict-aliasing',
  '-fno-plt',
  '-fdata-sections',
  '-Wshadow',
  '-Wmissing-prototypes',
  '-Wvla',
]
foreach name : ['malloc', 'calloc', 'realloc', 'free']
  core_args += '-fno-builtin-' + name
endforeach

if cc.get_id() == 'clang' and get_option('debug')
  core_args += '-gdwarf-4' # valgrind 3.19 gives up on Clang's version 5
endif

# A slow path passes through many small files, and is a third quicker if they are optimised as one.
# The objects keep their plain code too, which the white-box tests link.
whole_program_args = []
if cc.get_id() == 'gcc' and get_option('optimization') != '0' and cc.has_link_argument('-flto')
  whole_program_args = ['-flto', '-ffat-lto-objects', '-flto-partition=one']
endif

subdir('src')
core_args += port_args
subdir('src/site/libunwind')

exports = files('src/api/exports.map')

libcling = shared_library(
  'cling',
  api_sources + core_sources,
  include_directories: private_include,
  c_args: core_args + whole_program_args,
  gnu_symbol_visibility: 'hidden',
  dependencies: libunwind,
  link_args: port_link_args + unwind_link_args + whole_program_args + [
    '-Wl,--version-script=' + meson.current_source_dir() / 'src/api/exports.map',
    '-Wl,-z,now,-z,relro,-z,nodelete,-z,initfirst',
    '-fdata-sections', # again, since with -flto the variables are emitted here
    '-Wl,--sort-section=alignment',
    '-Wl,-fini=none', # _fini is empty, and lies on a page of its own
  ],
  link_depends: [exports] + unwind_link_depends,
  version: meson.project_version(),
  install: true,
)

install_headers('include/cling.h')

if get_option('compiler').enabled() or not meson.is_subproject()
  subdir('src/compiler')
endif

subdir('src/clingctl')
configure_file(input: clingctl_template, output: 'clingctl', configuration: clingctl_in_build_tree)
subdir('src/packaging')

cmocka = dependency('cmocka', required: get_option('tests').disable_auto_if(meson.is_subproject()))
if cmocka.found()
  subdir('tests')
endif
