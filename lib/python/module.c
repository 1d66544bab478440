/* The module heddle._core. heddle/_core.pyi describes it. */
#define HP_IMPORTS_NUMPY
#include "blas.h"
#include "dlpack.h"
#include "lab.h"
#include "policy.h"
#include "task.h"

#include <dlfcn.h>

static PyObject *set_helpers(PyObject *module, PyObject *args)
{
    (void)module;
    if (!PyArg_ParseTuple(args, "OOOOOO", &hp.error, &hp.cancelled, &hp.expand, &hp.resolve, &hp.write_back,
                          &hp.separate))
        return NULL;
    Py_INCREF(args); /* for good */
    Py_RETURN_NONE;
}

static PyObject *in_body(PyObject *module, PyObject *unused)
{
    (void)module, (void)unused;
    return PyBool_FromLong(hp_in_body);
}

static PyObject *body_runtime(PyObject *module, PyObject *unused)
{
    (void)module, (void)unused;
    return Py_NewRef(hp_body_runtime ? (PyObject *)hp_body_runtime : Py_None);
}

static PyObject *library(PyObject *module, PyObject *unused)
{
    (void)module, (void)unused;
    Dl_info found;
    dladdr(heddle_option_at(0), &found);
    return PyUnicode_DecodeFSDefault(found.dli_fname);
}

static PyObject *policies(PyObject *module, PyObject *unused)
{
    (void)module, (void)unused;
    PyObject *all = PyDict_New();
    const heddle_policy *policy;
    for (int i = 0; all && (policy = heddle_policy_at(i)); i++) {
        PyObject *summary = PyUnicode_FromString(policy->summary);
        if (!summary || PyDict_SetItemString(all, policy->name, summary))
            Py_CLEAR(all);
        Py_XDECREF(summary);
    }
    return all;
}

static bool add_types(PyObject *module)
{
    const struct {
        PyType_Spec *spec;
        PyTypeObject **type;
    } types[] = {{&hp_leaver_spec, &hp.leaver},
                 {&hp_runtime_spec, &hp.runtime},
                 {&hp_future_spec, &hp.future},
                 {&hp_body_spec, &hp.body},
                 {&hp_task_spec, &hp.task},
                 {&hp_policy_spec, &hp.policy},
                 {&hp_job_spec, &hp.job},
                 {&hp_plan_spec, &hp.plan},
                 {&hp_graph_spec, &hp.graph},
                 {&hp_episode_spec, &hp.episode},
                 {&hp_device_array_spec, &hp.device_array}};
    for (size_t i = 0; i < sizeof types / sizeof *types; i++)
        if (!(*types[i].type = (PyTypeObject *)PyType_FromSpec(types[i].spec)) ||
            PyModule_AddType(module, *types[i].type))
            return false;
    return true;
}

/* The limited API has no functions for context variables. */
static bool add_context(PyObject *module)
{
    PyObject *library = PyImport_ImportModule("contextvars");
    PyObject *make = library ? PyObject_GetAttrString(library, "ContextVar") : NULL;
    PyObject *context = make ? PyObject_GetAttrString(library, "Context") : NULL;
    PyObject *args = context ? Py_BuildValue("(s)", "heddle runtime") : NULL;
    PyObject *keywords = args ? Py_BuildValue("{sO}", "default", Py_None) : NULL;
    PyObject *current = keywords ? PyObject_Call(make, args, keywords) : NULL;
    bool added = current && (hp.codelets = PyDict_New()) &&
                 (hp.current = PyObject_GetAttrString(current, "get")) &&
                 (hp.set_current = PyObject_GetAttrString(current, "set")) &&
                 (hp.context_copy = PyObject_GetAttrString(context, "copy")) &&
                 (hp.context_run = PyObject_GetAttrString(context, "run")) &&
                 (hp.copy_context = PyObject_GetAttrString(library, "copy_context")) &&
                 PyModule_AddObjectRef(module, "current", current) == 0;
    Py_XDECREF(current);
    Py_XDECREF(keywords);
    Py_XDECREF(args);
    Py_XDECREF(context);
    Py_XDECREF(make);
    Py_XDECREF(library);
    return added;
}

static PyMethodDef functions[] = {{"set_helpers", set_helpers, METH_VARARGS, NULL},
                                  {"in_body", in_body, METH_NOARGS, NULL},
                                  {"body_runtime", body_runtime, METH_NOARGS, NULL},
                                  {"library", library, METH_NOARGS, NULL},
                                  {"policies", policies, METH_NOARGS, NULL},
                                  {"create_kernel", hp_create_kernel, METH_VARARGS, NULL},
                                  {"link_blas", hp_link_blas, METH_O, NULL},
                                  {0}};
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "heddle._core", .m_size = -1,
                                 .m_methods = functions};

PyMODINIT_FUNC PyInit__core(void);
PyMODINIT_FUNC PyInit__core(void)
{
    PyObject *module = PyArray_ImportNumPyAPI() ? NULL : PyModule_Create(&definition);
    if (module && (!add_types(module) || !add_context(module) ||
                   PyModule_AddStringConstant(module, "version", HEDDLE_VERSION)))
        Py_CLEAR(module);
#ifdef Py_GIL_DISABLED
    if (module)
        PyUnstable_Module_SetGIL(module, Py_MOD_GIL_NOT_USED);
#endif
    return module;
}
