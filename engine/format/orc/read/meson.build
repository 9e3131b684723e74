engine_sources += custom_target('orc-views',
  input: 'views.proto',
  output: ['views.pb-c.c', 'views.pb-c.h'],
  command: [find_program('protoc-c'), '--proto_path=@CURRENT_SOURCE_DIR@', '--c_out=@OUTDIR@', '@INPUT@'])
engine_sources += files(
  'column.c',
  'decimals.c',
  'decoder.c',
  'footer.c',
  'messages.c',
  'runs.c',
  'statistics.c',
  'stream.c',
  'stripe.c',
  'values.c',
  'varints.c',
)
