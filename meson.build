project(
  'railyard',
  'cpp',
  version: '0.1.0',
  license: 'Apache-2.0',
  meson_version: '>= 1.0',
  default_options: [
    'cpp_std=c++20',
    'buildtype=release',
    'warning_level=2',
    # Each library is compiled as one unit: its headers are read once, and calls between its files
    # are inlined.
    'unity=on',
    'unity_size=100',
  ],
)

cpp = meson.get_compiler('cpp')
add_project_arguments(
  cpp.get_supported_arguments(
    '-fno-semantic-interposition',  # or -fPIC would forbid inlining
    '-Wshadow',
    '-Wno-missing-field-initializers',
    '-Wno-stringop-overflow',  # false alarms from gcc 12 inside fmt 9
  ),
  language: 'cpp',
)

custom_target(
  'layers',
  output: 'layers.checked',
  command: ['/usr/bin/python3', files('tools/scripts/check_layers.py'), meson.project_source_root()],
  capture: true,
  build_by_default: true,
  build_always_stale: true,
)

# One library for each layer, from the bottom up.
subdir('src/base')
subdir('src/cpt')
subdir('src/bonding')
subdir('src/lnet')
subdir('src/lnet/discovery')
subdir('src/pmd/ethdev')
subdir('src/pmd/ethdev/dpdk')
subdir('src/pmd/sock')
subdir('src/config')
subdir('src/selftest/lst')
subdir('src/selftest')
subdir('src/control')
subdir('src/node')

# The programs are declared here so that they land at the top of the build folder.
subdir('tools')
railctl = executable('railctl', railctl_sources, dependencies: tools_dep, install: true)
railyard = executable(
  'railyard',
  railyard_sources,
  dependencies: [tools_dep, config_dep, railyard_dep],
  install: true,
)

if get_option('tests')
  subdir('bench')
  subdir('examples')
  subdir('tests')
endif
