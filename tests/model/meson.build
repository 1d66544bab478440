model_samples = '-DSAMPLES="@0@"'.format(meson.current_source_dir())
foreach name : ['learning', 'store']
  test('model-' + name,
       executable(name, name + '.c', 'fixture.c', c_args: model_samples, dependencies: [suite_dep, heddle_internal_dep]),
       env: test_variables, suite: 'model', timeout: 300)
endforeach

test('model-in-use', executable('in-use', 'in_use.c', c_args: model_samples, dependencies: run_heddle_dep),
     env: test_variables, suite: 'model', timeout: 300, depends: heddle_command)

if cc.get_id() == 'clang'
  executable('fuzz-model-file', 'fuzz.c', '../../lib/model/format.c', include_directories: private_include,
             dependencies: libm, c_args: '-fsanitize=fuzzer,address,undefined',
             link_args: '-fsanitize=fuzzer,address,undefined', build_by_default: false)
endif
