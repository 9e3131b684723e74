engine_sources += files(
  'compile.c',
  'filter_links.c',
)
