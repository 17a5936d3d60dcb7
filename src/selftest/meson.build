selftest_dep = declare_dependency(
  link_with: static_library(
    'selftest',
    files(
      'bench.cpp',
      'client.cpp',
      'histogram.cpp',
      'protocol.cpp',
      'server.cpp',
      'session.cpp',
      'slot_traffic.cpp',
      'stock_bench.cpp',
      'stream_traffic.cpp',
      'verifier.cpp',
    ),
    dependencies: lst_dep,
  ),
  dependencies: base_dep,
)
