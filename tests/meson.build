# The white-box tests. They link the library's own objects, without api/, so that the process keeps
# glibc's malloc. tests/internal runs `exercise` from pytest.
internal_library = static_library(
  'cling-internal',
  verify_sources,
  objects: libcling.extract_objects(core_sources),
  include_directories: private_include,
  c_args: core_args,
)

rig_include = [private_include, include_directories('internal/rig')]
rig = declare_dependency(
  link_with: [
    static_library(
      'rig',
      files(
        'internal/rig/item.c',
        'internal/rig/kept.c',
        'internal/rig/kernel.c',
        'internal/rig/model.c',
        'internal/rig/rig.c',
        'internal/rig/workload.c',
      ),
      include_directories: rig_include,
      c_args: core_args,
    ),
    internal_library,
  ],
  include_directories: rig_include,
  compile_args: core_args,
  link_args: unwind_link_args + [
    '-Wl,--wrap=system_call,--wrap=getauxval,--wrap=machine_has_shadow_stack',
    '-Wl,--wrap=clock_milliseconds',
    '-fno-lto', # or calls would not pass through the wrappers
  ],
  dependencies: [libunwind, dependency('threads')],
)

executable(
  'exercise',
  files(
    'internal/programs/contention.c',
    'internal/programs/exercise.c',
    'internal/programs/sequence.c',
    'internal/programs/threads.c',
  ),
  dependencies: rig,
)

unit = static_library('unit', 'unit/unit.c', dependencies: [rig, cmocka])
foreach name : ['base', 'os', 'space', 'pool', 'site', 'thread', 'policy', 'judges']
  program = executable(name, 'unit' / name + '.c', link_with: unit, dependencies: [rig, cmocka])
  test(name, program, timeout: 120)
endforeach
