# DPDK's own headers, for the tests that look inside this library.
rte_dep = [
  dependency('libdpdk', include_type: 'system'),
  cpp.find_library('rte_net_ring'),
]
xdp_dep = dependency('libxdp')
xdp_object_path = xdp_dep.get_variable('libdir') / 'bpf'

# Apart from DPDK itself, so that a config can be checked without it.
device_spec_dep = declare_dependency(
  link_with: static_library('device_spec', files('device_spec.cpp'), dependencies: base_dep),
)

dpdk_dep = declare_dependency(
  link_with: static_library(
    'dpdk',
    files(
      'device.cpp',
      'eal.cpp',
      'gate.cpp',
      'kernel_devices.cpp',
      'mbuf_pool.cpp',
      'memif_device.cpp',
      'memif_relay.cpp',
      'nic_device.cpp',
      'port.cpp',
      'port_wire.cpp',
      'ring_device.cpp',
      'tx_queue.cpp',
      'unix_socket.cpp',
    ),
    cpp_args: '-DRAILYARD_XDP_OBJECT_PATH="@0@"'.format(xdp_object_path),
    dependencies: [cpt_dep, device_spec_dep, rte_dep, xdp_dep, dependency('libbpf')],
  ),
  dependencies: cpt_dep,
)
