noticeboard = executable(
  'noticeboard',
  'noticeboard.cpp',
  dependencies: railyard_dep,
)
