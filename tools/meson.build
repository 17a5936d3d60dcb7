tools_headers = declare_dependency(
  include_directories: include_directories('.'),
  compile_args: '-DRAILYARD_VERSION="@0@"'.format(meson.project_version()),
  dependencies: [control_client_dep, dependency('CLI11')],
)

tools_dep = declare_dependency(
  link_with: static_library(
    'tools',
    files('common/output.cpp'),
    dependencies: [tools_headers, dependency('yaml-cpp')],
  ),
  dependencies: tools_headers,
)

railctl_sources = files('railctl/main.cpp')

railyard_sources = files(
  'railyard/check.cpp',
  'railyard/demo.cpp',
  'railyard/demo_pair.cpp',
  'railyard/demo_view.cpp',
  'railyard/main.cpp',
  'railyard/run.cpp',
)
