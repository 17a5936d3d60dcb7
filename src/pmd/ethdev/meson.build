# The protocol alone. Its I/O is in dpdk/.
ethdev_dep = declare_dependency(
  link_with: static_library(
    'ethdev',
    files(
      'congestion.cpp',
      'frame.cpp',
      'ip.cpp',
      'neighbours.cpp',
      'path_handshake.cpp',
      'path_receive.cpp',
      'path_send.cpp',
      'transport.cpp',
      'transport_greeting.cpp',
    ),
    dependencies: [lnet_dep, dependency('libisal')],
  ),
  dependencies: lnet_dep,
)
