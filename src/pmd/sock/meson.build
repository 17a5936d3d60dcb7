# The protocol is in this folder, and its I/O in kernel/.
sock_dep = declare_dependency(
  link_with: static_library(
    'sock',
    files(
      'greeting.cpp',
      'kernel/acceptor.cpp',
      'kernel/connection.cpp',
      'kernel/driver.cpp',
      'kernel/handshake.cpp',
      'kernel/link.cpp',
      'kernel/link_dial.cpp',
      'kernel/proxy.cpp',
      'kernel/reactor.cpp',
      'kernel/socket.cpp',
      'kernel/station.cpp',
      'kernel/subnets.cpp',
      'outbound.cpp',
      'roster.cpp',
    ),
    dependencies: lnet_dep,
  ),
  dependencies: lnet_dep,
)
