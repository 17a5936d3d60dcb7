lst_dep = declare_dependency(
  link_with: static_library(
    'lst',
    files(
      'bulk.cpp',
      'caller.cpp',
      'console.cpp',
      'framework.cpp',
      'rpc_server.cpp',
      'service.cpp',
      'session.cpp',
      'test_client.cpp',
      'test_server.cpp',
    ),
    dependencies: base_dep,
  ),
  dependencies: base_dep,
)
