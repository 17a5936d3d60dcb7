json_dep = dependency('nlohmann_json')

# All that a tool needs to talk to a node. It links nothing of the engine.
control_client_dep = declare_dependency(
  link_with: static_library(
    'control_client',
    files('client.cpp', 'connection.cpp', 'default_path.cpp'),
    dependencies: [base_dep, json_dep],
  ),
  dependencies: [base_dep, json_dep],
)

control_dep = declare_dependency(
  link_with: static_library(
    'control',
    files('bench_command.cpp', 'commands.cpp', 'listener.cpp', 'ping_command.cpp', 'server.cpp'),
    dependencies: [control_client_dep, cpt_dep, selftest_dep],
  ),
  dependencies: [control_client_dep, cpt_dep],
)
