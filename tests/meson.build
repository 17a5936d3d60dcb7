gtest_dep = [dependency('gtest', main: true), dependency('gmock')]

example_configs_dep = declare_dependency(
  compile_args: '-DRAILYARD_EXAMPLE_CONFIGS="@0@"'.format(meson.project_source_root() / 'config'),
)

lst_recording_dep = declare_dependency(
  compile_args: '-DRAILYARD_LST_RECORDING="@0@"'.format(meson.current_source_dir() / 'data/lst-messages.hex'),
)

test_data_dep = declare_dependency(
  compile_args: '-DRAILYARD_TEST_DATA="@0@"'.format(meson.current_source_dir() / 'data'),
)

# One test program for each layer, named after its folder under unit/.
unit_tests = {
  'selftest': {
    'sources': files(
      'unit/selftest/histogram_test.cpp',
      'unit/selftest/protocol_test.cpp',
      'unit/selftest/verifier_test.cpp',
    ),
    'dependencies': selftest_dep,
  },
  'lst': {
    'sources': files(
      'unit/lst/bulk_test.cpp',
      'unit/lst/caller_test.cpp',
      'unit/lst/codec_test.cpp',
      'unit/lst/service_test.cpp',
      'unit/lst/session_test.cpp',
    ),
    'dependencies': [railyard_dep, lst_recording_dep],
  },
  'base': {'sources': files('unit/base/base_test.cpp'), 'dependencies': base_dep},
  'cpt': {
    'sources': files('unit/cpt/containers_test.cpp', 'unit/cpt/threads_test.cpp'),
    'dependencies': [cpt_dep, dependency('threads')],
  },
  'config': {
    'sources': files('unit/config/config_test.cpp'),
    'dependencies': [config_dep, example_configs_dep],
  },
  'lnet': {'sources': files('unit/lnet/ping_buffer_test.cpp'), 'dependencies': discovery_dep},
  'bonding': {'sources': files('unit/bonding/windows_test.cpp'), 'dependencies': bonding_dep},
  'node': {'sources': files('unit/node/api_test.cpp'), 'dependencies': railyard_dep},
  'sock': {
    'sources': files(
      'unit/sock/framing_test.cpp',
      'unit/sock/greeting_test.cpp',
      'unit/sock/recordings_test.cpp',
    ),
    'dependencies': [sock_dep, test_data_dep, dependency('libpcap')],
  },
  'tools': {'sources': files('unit/tools/output_test.cpp'), 'dependencies': tools_dep},
  'dpdk': {
    'sources': files(
      'unit/dpdk/device_test.cpp',
      'unit/dpdk/dma_fence_test.cpp',
      'unit/dpdk/wire_test.cpp',
    ),
    'dependencies': [dpdk_dep, rte_dep],
  },
}

foreach layer, test_program : unit_tests
  test(
    layer,
    executable(
      layer + '_test',
      test_program['sources'],
      dependencies: [gtest_dep, test_program['dependencies']],
      include_directories: include_directories('.'),
    ),
    protocol: 'gtest',
    suite: 'unit',
    timeout: 600,
  )
endforeach

simulator = static_library(
  'simulator',
  files('sim/ethernet.cpp', 'sim/host.cpp', 'sim/stream.cpp', 'sim/traffic.cpp'),
  dependencies: [gtest_dep, discovery_dep, ethdev_dep],
)

test(
  'sim',
  executable(
    'sim_test',
    files(
      'sim/bad_frames_test.cpp',
      'sim/chaos_test.cpp',
      'sim/discovery_test.cpp',
      'sim/rails_test.cpp',
      'sim/semantics_test.cpp',
    ),
    link_with: simulator,
    dependencies: [gtest_dep, discovery_dep, ethdev_dep],
  ),
  protocol: 'gtest',
  suite: 'sim',
  timeout: 900,
)
