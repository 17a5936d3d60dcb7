# All of Railyard, for programs that link it.
railyard_dep = declare_dependency(
  link_with: static_library(
    'node',
    files('data_plane.cpp', 'device.cpp', 'node.cpp', 'thread_endpoint.cpp'),
    dependencies: [discovery_dep, ethdev_dep, dpdk_dep, sock_dep, config_dep, lst_dep, selftest_dep, control_dep],
  ),
  dependencies: base_dep,
)
