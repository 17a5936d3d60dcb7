config_dep = declare_dependency(
  link_with: static_library(
    'config',
    files('host.cpp', 'load.cpp', 'source.cpp', 'spelling.cpp', 'toml.cpp', 'validate.cpp'),
    dependencies: [base_dep, device_spec_dep, dependency('tomlplusplus')],
  ),
  dependencies: base_dep,
)
