executable('core_latency', 'core_latency.cpp', dependencies: dependency('threads'))
