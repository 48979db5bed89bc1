/* System calls that `os` lacks where Python was built against an old C library, as conda's is. */
#include "binding.h"

#include <linux/memfd.h>
#include <sys/syscall.h>
#include <unistd.h>

static PyObject *memory_file(PyObject *Py_UNUSED(module), PyObject *label) {
    const char *text = PyUnicode_AsUTF8AndSize(label, NULL);
    if (!text) return NULL;
    long descriptor = syscall(SYS_memfd_create, text, MFD_CLOEXEC);
    return descriptor < 0 ? PyErr_SetFromErrno(PyExc_OSError) : PyLong_FromLong(descriptor);
}

PyMethodDef system_functions[] = {
    {"_memory_file", memory_file, METH_O, "The descriptor of a new file in memory, which has a label but no path."},
    {0},
};
