lnet_dep = declare_dependency(
  link_with: static_library(
    'lnet',
    files(
      'arrival.cpp',
      'client.cpp',
      'directory.cpp',
      'lane.cpp',
      'matcher.cpp',
      'operations.cpp',
      'peers.cpp',
      'portals.cpp',
      'receiver.cpp',
      'sender.cpp',
      'wire_header.cpp',
    ),
    dependencies: bonding_dep,
  ),
  dependencies: bonding_dep,
)
