# GLib test programs, for what SQL cannot reach. Each name is a file NAME_test.c.
engine_tests = [
  'convert',
  'execution',
  'faults',
  'gzip_segment',
  'machine',
  'session',
  'slabs',
  'snappy',
  'sql',
  'text_bytes',
  'varints',
]

world = static_library('world', 'world.c', dependencies: engine, build_by_default: false)
foreach name : engine_tests
  test(name, executable(name + '_test', name + '_test.c', link_with: world, dependencies: engine, build_by_default: false),
    args: '--seed=R02S00000001000000020000000300000004',
    env: {'G_TEST_SRCDIR': meson.project_source_root() / 'tests/faults'}, protocol: 'tap', timeout: 300)
endforeach
