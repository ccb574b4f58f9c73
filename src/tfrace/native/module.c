/* The module itself. _kernels.pyi says what each function does. */

#include "kernels.h"

#define QUOTE(text) #text
#define QUOTED(macro) QUOTE(macro)

static PyMethodDef functions[] = {
    {"line_ends", line_ends, METH_VARARGS, NULL},
    {"count_lines", count_lines, METH_VARARGS, NULL},
    {"odd_lines", odd_lines, METH_VARARGS, NULL},
    {"gather", gather, METH_VARARGS, NULL},
    {"strings", strings, METH_VARARGS, NULL},
    {"pack", pack, METH_VARARGS, NULL},
    {"literals", literals, METH_VARARGS, NULL},
    {"find_literals", find_literals, METH_VARARGS, NULL},
    {"holding_literals", holding_literals, METH_VARARGS, NULL},
    {"present_literals", present_literals, METH_VARARGS, NULL},
    {"read_heads", read_heads, METH_VARARGS, NULL},
    {"read_fields", read_fields, METH_VARARGS, NULL},
    {"read_trailer", read_trailer, METH_O, NULL},
    {"read_messages", read_messages, METH_VARARGS, NULL},
    {"decode_xml", decode_xml, METH_VARARGS, NULL},
    {NULL, NULL, 0, NULL},
};

static struct PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "_kernels", .m_methods = functions};

PyMODINIT_FUNC PyInit__kernels(void) {
    PyObject *module = PyModule_Create(&definition);
    if (module && PyModule_AddStringConstant(module, "BUILT_FROM", QUOTED(SOURCE_DIGEST)) < 0) Py_CLEAR(module);
    return module;
}
