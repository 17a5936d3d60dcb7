gtest_dep = [dependency('gtest', main: true), dependency('gmock')]

# One test program for each layer, named after its folder under unit/.
unit_tests = {}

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
