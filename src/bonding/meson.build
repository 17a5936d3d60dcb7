bonding_dep = declare_dependency(
  link_with: static_library(
    'bonding',
    files('bond.cpp', 'bond_dispatch.cpp', 'bond_moves.cpp', 'inflow.cpp', 'rail.cpp'),
    dependencies: cpt_dep,
  ),
  dependencies: cpt_dep,
)
