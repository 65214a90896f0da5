# The plugin takes LLVM's symbols from the Clang or lld that loads it, so it needs only the headers.
# In a cross build that Clang runs on the building machine, and the plugin is not installed.
is_cross = meson.is_cross_build()
llvm_major = '19'
feature = get_option('compiler')
llvm_config = find_program('llvm-config-' + llvm_major, 'llvm-config', required: feature,
                           version: ['>=' + llvm_major, '<' + llvm_major + '.99'])
if not llvm_config.found() or not add_languages('cpp', required: feature, native: is_cross)
  subdir_done()
endif
llvm_headers = run_command(llvm_config, '--includedir', check: true).stdout().strip()
llvm_bindir = run_command(llvm_config, '--bindir', check: true).stdout().strip()
fs = import('fs')
if not feature.require(fs.exists(llvm_headers / 'llvm/Passes/PassPlugin.h'),
                       error_message: 'the headers of LLVM ' + llvm_major + ' are missing').allowed()
  subdir_done()
endif

shared_module(
  'cling-plugin',
  'arithmetic.cpp', 'call_graph.cpp', 'contexts.cpp', 'copies.cpp', 'plugin.cpp', 'prepare.cpp',
  'runtime.cpp', 'sites.cpp', 'stores.cpp',
  name_prefix: '',
  include_directories: public_include,
  cpp_args: ['-isystem', llvm_headers, '-fno-exceptions', '-fno-rtti', '-DNDEBUG'],
  gnu_symbol_visibility: 'inlineshidden',
  override_options: ['cpp_std=c++17', 'optimization=1', 'debug=false', 'b_lto=false',
                     'b_sanitize=none'],
  native: is_cross,
  install: not is_cross,
  install_dir: get_option('libdir') / 'cling',
  install_tag: 'compiler',
)

# The installed drivers find the rest from their own place, so the tree can be moved.
up = []
foreach part : get_option('bindir').split('/')
  up += '..'
endforeach
foreach name, mode : {'cling-cc': 'gcc', 'cling-c++': 'g++'}
  configure_file(
    input: 'driver.in',
    output: name,
    configuration: {
      'NAME': name,
      'MODE': mode,
      'LLVM_MAJOR': llvm_major,
      'LLVM_BINDIR': llvm_bindir,
      'BUILD_LIBRARIES': '../..',
      'BUILD_HEADERS': meson.project_source_root() / 'include',
      'LIBDIR': '/'.join(up) / get_option('libdir'),
      'INCLUDEDIR': '/'.join(up) / get_option('includedir'),
    },
    install: not is_cross,
    install_dir: get_option('bindir'),
    install_tag: 'compiler',
  )
endforeach
