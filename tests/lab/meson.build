lab_samples = '-DSAMPLES="@0@"'.format(meson.current_source_dir() / 'samples')
test('lab-machine', executable('machine', 'machine.c', c_args: lab_samples,
                               dependencies: [suite_dep, heddle_internal_dep]), env: test_variables)

nvml_stand_in = shared_library('nvidia-ml', 'nvml_stand_in.c', soversion: '1')
test('lab-energy', executable('energy', 'energy.c', c_args: lab_samples, link_with: [nvml_stand_in, stand_in],
                              link_args: '-Wl,--no-as-needed', dependencies: [suite_dep, heddle_dep, libm]),
     env: test_variables)

if is_disabler(heddle_command) or is_disabler(lab_internal_dep)
  subdir_done()
endif

test('lab-library', executable('library', 'library.c', include_directories: client_include,
                               dependencies: [suite_dep, heddle_lab_dep, libm]), env: test_variables, timeout: 300)

subject = executable('subject', 'subject.c', dependencies: heddle_dep)
plugin = shared_module('plugin', 'plugin.c', name_prefix: '', dependencies: heddle_dep)
lab_support = static_library('lab-support', 'checker.c', dependencies: [run_heddle_dep, lab_internal_dep])
foreach name : ['readers', 'files', 'durations', 'simulate', 'compare', 'optimal', 'explore']
  program = executable(name, name + '.c', link_with: lab_support, dependencies: [run_heddle_dep, lab_internal_dep],
                       c_args: [lab_samples, '-DSUBJECT="@0@"'.format(subject.full_path()),
                                '-DPLUGIN="@0@"'.format(plugin.full_path())])
  test('lab-' + name, program, env: test_variables, depends: [heddle_command, subject, plugin], timeout: 300)
endforeach

# With clang: ninja tests/lab/fuzz-graph, and so on.
if cc.get_id() == 'clang'
  fuzzing = '-fsanitize=fuzzer,address,undefined'
  executable('fuzz-graph', 'fuzz_graph.c', graph_sources, dependencies: lab_needs,
             c_args: fuzzing, link_args: fuzzing, build_by_default: false)
  executable('fuzz-durations', 'fuzz_durations.c', '../../lib/lab/durations_file.c', dependencies: lab_internal_dep,
             c_args: fuzzing, link_args: fuzzing, build_by_default: false)
  executable('fuzz-machine', 'fuzz_machine.c', '../../drivers/sim/machine.c', '../../drivers/sim/machine_file.c',
             '../../drivers/sim/presets.c', '../../lib/base/error.c', include_directories: private_include,
             c_args: fuzzing, link_args: fuzzing, build_by_default: false)
endif
