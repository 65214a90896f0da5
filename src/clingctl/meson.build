# The distribution's Python, not whichever comes first in PATH for the user who builds.
python = find_program('/usr/bin/python3', 'python3', native: true)

clingctl_modules = get_option('datadir') / 'libcling'
options_table = meson.project_source_root() / 'src/os/options.def'
rule_sets = meson.project_source_root() / 'src/rule_sets'
library_soname = 'libcling.so.1'

# Running the build tree's clingctl leaves these in the sources. Meson takes no pattern here.
bytecode_folders = ['__pycache__']
foreach package : ['audit', 'check', 'commands', 'live', 'processors', 'rules', 'reports']
  bytecode_folders += package / '__pycache__'
endforeach

install_subdir(
  meson.current_source_dir(),
  install_dir: clingctl_modules,
  exclude_files: ['meson.build', 'clingctl.in'],
  exclude_directories: bytecode_folders,
)
install_subdir(rule_sets, install_dir: clingctl_modules)
install_data(options_table, install_dir: clingctl_modules)

clingctl_template = files('clingctl.in')
clingctl_common = {'PYTHON': python.full_path(), 'VERSION': meson.project_version()}

prefix = get_option('prefix')
configure_file(
  input: clingctl_template,
  output: 'clingctl',
  configuration: clingctl_common + {
    'FLAGS': '-IBS',  # leaves no cached bytecode that the package does not own
    'HOME': prefix / get_option('bindir'),
    'MODULES': prefix / clingctl_modules,
    'LIBRARY': prefix / get_option('libdir') / library_soname,
    'OPTIONS': prefix / clingctl_modules / 'options.def',
    'RULE_SETS': prefix / clingctl_modules / 'rule_sets',
  },
  install_dir: get_option('bindir'),
  install_mode: 'rwxr-xr-x',
)

# For the launcher beside the library in the build tree, which only the top level can create.
clingctl_in_build_tree = clingctl_common + {
  'FLAGS': '-IS',
  'HOME': meson.project_build_root(),
  'MODULES': meson.project_source_root() / 'src',
  'LIBRARY': meson.project_build_root() / library_soname,
  'OPTIONS': options_table,
  'RULE_SETS': rule_sets,
}
