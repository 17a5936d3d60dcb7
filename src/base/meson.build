base_headers = declare_dependency(
  include_directories: include_directories('..', '../../include'),
  dependencies: dependency('fmt'),
)

base_dep = declare_dependency(
  link_with: static_library(
    'base',
    files('log.cpp', 'names.cpp', 'nid.cpp', 'secret.cpp', 'ranges.cpp'),
    dependencies: [base_headers, dependency('libsodium'), dependency('spdlog')],
  ),
  dependencies: base_headers,
)
