project('heddle', 'c', version: '0.2.0', license: 'MIT', meson_version: '>=1.0.0',
        default_options: ['c_std=c11', 'warning_level=3', 'buildtype=debugoptimized', 'b_ndebug=if-release'])

cc = meson.get_compiler('c')
fs = import('fs')
add_project_arguments('-D_GNU_SOURCE', cc.get_supported_arguments(
  '-Wshadow', '-Wstrict-prototypes', '-Wmissing-prototypes', '-Wformat=2', '-Wundef', '-Wvla', '-Wwrite-strings',
  '-Wpointer-arith', '-Wimplicit-fallthrough'), language: 'c')

public_include = include_directories('include')
# With the headers of lib/base that clients may share; .ci/layout lists them.
client_include = include_directories('include', 'lib')
private_include = include_directories('include', 'lib', 'drivers')

threads = dependency('threads')
hwloc = dependency('hwloc', version: '>=2.0')
opencl = dependency('OpenCL')
libm = cc.find_library('m', required: false)
libdl = cc.find_library('dl', required: false)

# The library never links the toolkit. Applications, benchmarks and one test do, where it is installed.
nvcc = find_program('nvcc', '/usr/local/cuda/bin/nvcc', required: get_option('toolkit'))
cuda_toolkit = dependency('', required: false)
if nvcc.found()
  cuda_root = fs.parent(fs.parent(nvcc.full_path()))
  cuda_libdirs = [cuda_root / 'lib64', cuda_root / 'lib']
  cuda_headers = declare_dependency(compile_args: ['-isystem', cuda_root / 'include'])
  cuda_parts = [cuda_headers]
  cuda_complete = true
  foreach name : ['cudart', 'cublas', 'cusolver']
    cuda_parts += cc.find_library(name, dirs: cuda_libdirs, required: get_option('toolkit'))
    cuda_complete = cuda_complete and cuda_parts[-1].found()
  endforeach
  if cuda_complete
    cuda_toolkit = declare_dependency(dependencies: cuda_parts)
  endif
endif

# A wheel has the libraries and the command inside the Python package, and nothing else.
is_wheel = get_option('wheel')
wheel_folder = ''
if is_wheel
  wheel_python = import('python').find_installation(pure: false)
  wheel_folder = wheel_python.get_install_dir() / 'heddle'
endif

library_sources = []
subdir('include')
subdir('drivers')
subdir('sched')
subdir('lib')
subdir('tools/package')
subdir('tools')
subdir('lib/python')
if not meson.is_subproject() and not is_wheel
  subdir('bench')
  subdir('doc')
  subdir('tests')
endif
