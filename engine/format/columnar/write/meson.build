engine_dependencies += dependency('libisal')
engine_sources += files(
  'collector.c',
  'column.c',
  'compress.c',
  'dictionary.c',
  'file_writer.c',
  'lookup.c',
  'options.c',
  'rope.c',
  'segment.c',
  'snappy.c',
  'splitter.c',
  'statistics.c',
  'writer.c',
)
