# Two targets cannot have one name, so each file's name is split in another place.
nvrtc_stand_ins = [shared_module('nvrtc', 'stand_in.c', name_suffix: 'so.12', c_args: '-DMAJOR=12'),
                   shared_module('nvrtc.so', 'stand_in.c', name_suffix: '13', c_args: '-DMAJOR=13')]
test('kernel-nvrtc-choice', executable('choice', 'choice.c', dependencies: [suite_dep, heddle_internal_dep]),
     env: test_variables + {'LD_LIBRARY_PATH': meson.current_build_dir()}, depends: nvrtc_stand_ins, suite: 'kernel')
