/* Limits and features. STARPU_USE_CUDA and STARPU_USE_OPENCL come from pkg-config, and no layout depends on
 * them. */
#ifndef HEDDLE_STARPU_CONFIG_H
#define HEDDLE_STARPU_CONFIG_H

#include <sys/types.h>

/* Tells this interface from StarPU's own. */
#define HEDDLE_STARPU 1

#define STARPU_MAJOR_VERSION 1
#define STARPU_MINOR_VERSION 4
#define STARPU_RELEASE_VERSION 12

/* These size arrays in programs' own structs and loops. */
#define STARPU_NMAXBUFS 8
#define STARPU_MAXIMPLEMENTATIONS 4
#define STARPU_MAXNODES 16
#define STARPU_MAXNUMANODES 1
#define STARPU_MAXCPUS 448
#define STARPU_MAXCUDADEVS 14
#define STARPU_MAXOPENCLDEVS 14
#define STARPU_NMAXWORKERS 512
#define STARPU_NMAX_SCHED_CTXS 32

#if __has_include("starpu_mpi.h") /* which is installed only with its library */
#define STARPU_USE_MPI 1
#endif
#ifdef STARPU_USE_CUDA /* their handles come from the libraries that the program links */
#define STARPU_HAVE_LIBCUBLASLT 1
#define STARPU_HAVE_LIBCUSOLVER 1
#define STARPU_HAVE_LIBCUSPARSE 1
#define STARPU_HAVE_CUDA_MEMCPY_PEER 1 /* by which programs know that any thread may use a GPU */
#endif
#define STARPU_USE_CPU 1
#define STARPU_LINUX_SYS 1
#define STARPU_HAVE_HWLOC 1
#define STARPU_HAVE_SETENV 1
#define STARPU_HAVE_UNSETENV 1
#define STARPU_HAVE_UNISTD_H 1
#define STARPU_HAVE_MALLOC_H 1
#define STARPU_HAVE_MEMALIGN 1
#define STARPU_HAVE_POSIX_MEMALIGN 1
#define STARPU_HAVE_NEARBYINTF 1
#define STARPU_HAVE_RINTF 1
#define STARPU_HAVE_CXX11 1

typedef ssize_t starpu_ssize_t;

#endif
