/* Native bodies for heddle.blas, which call the BLAS and LAPACK that SciPy exports. */
#ifndef HP_BLAS_H
#define HP_BLAS_H

#include "extension.h"

/* _core.link_blas() takes SciPy's capsules by name, and gives the addresses of each task's body and flops. */
PyObject *hp_link_blas(PyObject *module, PyObject *capsules);

#endif
