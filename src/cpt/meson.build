cpt_dep = declare_dependency(
  link_with: static_library(
    'cpt',
    files(
      'control_plane.cpp',
      'doorbell.cpp',
      'partition.cpp',
      'poll_loop.cpp',
      'timer_wheel.cpp',
      'topology.cpp',
    ),
    dependencies: [base_dep, dependency('hwloc'), dependency('tbb'), dependency('threads')],
  ),
  dependencies: base_dep,
)
