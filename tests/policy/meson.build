wrong_plugins = []
foreach name, flags : {'wrong': [], 'other-version': '-DOTHER_VERSION', 'not-a-plugin': '-DNOT_A_PLUGIN'}
  wrong_plugins += shared_module(name, 'wrong.c', name_prefix: '', c_args: flags, include_directories: public_include)
endforeach

policy_paths = ['-DPLUGINS="@0@"'.format(meson.current_build_dir()),
                '-DSOURCES="@0@"'.format(meson.project_source_root()),
                '-DCOMPILER="@0@"'.format(' '.join(cc.cmd_array()))]

foreach name, needs : {'auto': test_device_dep, 'behaviour': heddle_dep, 'planners': heddle_dep,
                       'faults': test_device_dep, 'structures': heddle_internal_dep}
  test('policy-' + name,
       executable(name, name + '.c', 'stage.c', c_args: policy_paths,
                  export_dynamic: true, dependencies: [suite_dep, needs]),
       env: test_variables, suite: 'policy', timeout: 300, depends: wrong_plugins)
endforeach

foreach name : ['applications', 'fixed', 'kit']
  test('policy-' + name,
       executable(name, name + '.c', 'stage.c', c_args: policy_paths,
                  dependencies: run_heddle_dep),
       env: test_variables, suite: 'policy', timeout: 900, depends: [heddle_command, wrong_plugins])
endforeach

if cc.get_id() == 'clang'
  executable('fuzz-schedule', 'fuzz.c', '../../sched/support/schedule_file.c', '../../lib/plan/costs.c',
             include_directories: client_include, dependencies: [heddle_dep, libm],
             c_args: '-fsanitize=fuzzer,address,undefined', link_args: '-fsanitize=fuzzer,address,undefined',
             build_by_default: false)
endif
