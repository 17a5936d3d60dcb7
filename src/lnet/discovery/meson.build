discovery_dep = declare_dependency(
  link_with: static_library(
    'discovery',
    files('ping_buffer.cpp', 'responder.cpp'),
    dependencies: lnet_dep,
  ),
  dependencies: lnet_dep,
)
