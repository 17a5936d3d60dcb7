discovery_dep = declare_dependency(
  link_with: static_library(
    'discovery',
    files('courier.cpp', 'discovery.cpp', 'ping_buffer.cpp', 'responder.cpp', 'roster.cpp'),
    dependencies: lnet_dep,
  ),
  dependencies: lnet_dep,
)
