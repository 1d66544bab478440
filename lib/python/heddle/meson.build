# The package is whole in the build folder too, so that the tests need no installation.
package_files = ['__init__.py', '__main__.py', '_arguments.py', '_core.pyi', '_cuda.py', '_holders.py', '_kernel.py',
                 '_overlap.py', '_paths.py', '_policy.py', '_progress.py', '_runtime.py', '_signature.py', '_task.py',
                 '_threads.py', '_trace.py', 'blas.py', 'gym.py', 'lab.py', 'plot.py', 'py.typed']
python_package = [shared_module('_core', extension_sources, name_prefix: '', name_suffix: extension_suffix,
                                include_directories: client_include, c_args: extension_args,
                                dependencies: [heddle_dep, heddle_lab_dep, libm, libdl],
                                gnu_symbol_visibility: 'hidden', override_options: 'b_lundef=false',
                                install: is_wheel, install_dir: wheel_folder, install_tag: 'runtime')]
if is_wheel
  install_data(package_files, install_dir: wheel_folder, install_tag: 'runtime')
  install_subdir(meson.project_source_root() / 'include', exclude_files: 'meson.build',
                 exclude_directories: ['fortran', 'starpu'], install_dir: wheel_folder, install_tag: 'runtime')
  subdir_done()
endif

foreach file : package_files
  python_package += fs.copyfile(file)
endforeach
python_package += [
  custom_target('python-command', input: heddle_command, output: 'heddle', command: ['ln', '-sfr', '@INPUT@', '@OUTPUT@'],
                build_by_default: true),
  custom_target('python-headers', output: 'include', build_by_default: true,
                command: ['ln', '-sfn', meson.project_source_root() / 'include', '@OUTPUT@'])]
