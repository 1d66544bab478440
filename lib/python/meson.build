python_package = []
if not is_wheel and get_option('python') == ''
  subdir_done()
endif

# Meson's own support for the limited API is newer than the Meson that Heddle asks for.
python = find_program(is_wheel ? wheel_python.full_path() : [get_option('python'), meson.project_source_root() / get_option('python')])
python_facts = run_command(python, '-c', '''import numpy, sysconfig
print(sysconfig.get_path("include"), numpy.get_include(), sep="\n")
print(sysconfig.get_config_var("EXT_SUFFIX")[1:] if sysconfig.get_config_var("Py_GIL_DISABLED") else "abi3.so")
''', check: true).stdout().split('\n')
extension_suffix = python_facts[2]
extension_args = ['-isystem' + python_facts[0], '-isystem' + python_facts[1]]
if extension_suffix == 'abi3.so'
  extension_args += '-DPy_LIMITED_API=0x030b0000'
endif
extension_sources = files('blas.c', 'body.c', 'collect.c', 'cover.c', 'dlpack.c', 'episode.c', 'errors.c', 'future.c',
                          'job.c', 'lab.c', 'leave.c', 'module.c', 'plan.c', 'policy.c', 'registry.c', 'runtime.c',
                          'submit.c', 'task.c', 'turns.c', 'wait.c')
subdir('heddle')
