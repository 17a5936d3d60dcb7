noticeboard = executable(
  'noticeboard',
  'noticeboard.cpp',
  dependencies: get_variable('railyard_dep', disabler()),
)
