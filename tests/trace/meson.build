if is_disabler(heddle_command)
  subdir_done()
endif

trace_test_args = ['-DSAMPLES="@0@"'.format(meson.current_source_dir() / 'samples')]
trace_suites = {
  'format': ['story.c'],
  'convert': ['story.c'],
  'live': [],
}
foreach name, sources : trace_suites
  test('trace-' + name, executable(name, name + '.c', sources, include_directories: command_include,
                                   c_args: trace_test_args, dependencies: [run_heddle_dep, test_device_dep, formats_dep]),
       env: test_variables, depends: heddle_command, timeout: 300)
endforeach

trace_python = find_program('python3', required: false)
if trace_python.found()
  test('trace-page', trace_python, args: ['-B', files('page.py'), heddle_command], env: test_variables, timeout: 300)
endif

# With CC=clang: ninja tests/trace/fuzz-trace
if cc.get_id() == 'clang'
  trace_fuzzing = '-fsanitize=fuzzer,address,undefined'
  executable('fuzz-trace', 'fuzz.c', trace_export_sources, formats_sources, include_directories: command_include,
             c_args: trace_fuzzing, link_args: trace_fuzzing, dependencies: [heddle_dep, jansson, zlib, libm],
             build_by_default: false)
endif
