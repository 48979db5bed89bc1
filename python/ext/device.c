/* The questions about devices whose answers do not fit the table of signatures. */
#include "binding.h"

static int parse_device(PyObject *object, void *device) {
    conversion outcome = to_device(object, device);
    if (outcome == MISMATCH) PyErr_Format(PyExc_TypeError, "%R is not a device", object);
    return outcome == CONVERTED;
}

/* (count, the reason if it is 0) */
static PyObject *count_gpus(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing)) {
    int count = tl_device_count(TL_CUDA);
    return Py_BuildValue("is", count, count ? "" : tl_last_error());
}

static PyObject *device_info(PyObject *Py_UNUSED(module), PyObject *object) {
    tl_device device;
    tl_device_info info;
    if (!parse_device(object, &device) || tl_get_device_info(device, &info) != TL_OK) return raise_error();
    return Py_BuildValue("{sssssisisisK}", "name", info.name, "instruction_set", info.instruction_set, "major",
                         info.major, "minor", info.minor, "processors", info.processors, "total_memory",
                         (unsigned long long)info.total_memory);
}

static PyObject *memory_stats(PyObject *Py_UNUSED(module), PyObject *object) {
    tl_device device;
    tl_memory_stats s;
    if (!parse_device(object, &device) || tl_get_memory_stats(device, &s) != TL_OK) return raise_error();
    return Py_BuildValue("{snsnsnsnsn}", "allocated", s.allocated, "peak_allocated", s.peak_allocated, "reserved",
                         s.reserved, "peak_reserved", s.peak_reserved, "device_free", s.device_free);
}

static PyObject *library_version(PyObject *Py_UNUSED(module), PyObject *number) {
    long library = PyLong_AsLong(number);
    if (library < TL_LIBRARY_DRIVER || library >= TL_LIBRARY_COUNT)
        return PyErr_Format(PyExc_ValueError, "there is no library %R", number);
    return PyLong_FromLong(tl_library_version(library));
}

static PyObject *event_reached(PyObject *Py_UNUSED(module), PyObject *capsule) {
    tl_event *event = PyCapsule_GetPointer(capsule, "tl_event");
    bool reached;
    return event && tl_event_query(event, &reached) == TL_OK ? PyBool_FromLong(reached) : raise_error();
}

static PyObject *event_elapsed(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *first, *second;
    if (!PyArg_ParseTuple(args, "OO", &first, &second)) return NULL;
    tl_event *start = PyCapsule_GetPointer(first, "tl_event"),
             *end = start ? PyCapsule_GetPointer(second, "tl_event") : NULL;
    double milliseconds;
    return end && tl_event_elapsed(start, end, &milliseconds) == TL_OK ? PyFloat_FromDouble(milliseconds)
                                                                       : raise_error();
}

static void list_record(const tl_profile_record *r, void *list) {
    if (PyErr_Occurred()) return;
    PyObject *row =
        Py_BuildValue("NzNLdddds", PyUnicode_FromFormat("%s%s", r->op, r->is_gradient ? " backward" : ""), r->kernel,
                      r->kernel ? device_object(r->device) : Py_NewRef(Py_None), (long long)r->thread, r->start,
                      r->host_seconds, r->device_start, r->device_seconds, r->shape);
    if (row) PyList_Append(list, row);
    Py_XDECREF(row);
}

static PyObject *profile_stop(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing)) {
    PyObject *list = PyList_New(0);
    if (!list || (tl_profile_stop(list_record, list) == TL_OK && !PyErr_Occurred())) return list;
    Py_DECREF(list);
    return raise_error();
}

static void list_flops(const tl_flop_record *r, void *list) {
    PyObject *row =
        PyErr_Occurred() ? NULL : Py_BuildValue("sLK", r->kind, (long long)r->count, (unsigned long long)r->node);
    if (row) PyList_Append(list, row);
    Py_XDECREF(row);
}

static PyObject *take_flops(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing)) {
    PyObject *list = PyList_New(0);
    if (list) tl_take_flops(list_flops, list);
    if (PyErr_Occurred()) Py_CLEAR(list);
    return list;
}

PyMethodDef device_functions[] = {
    {"_take_flops", take_flops, METH_NOARGS, NULL},
    {"_profile_stop", profile_stop, METH_NOARGS, NULL},
    {"_count_gpus", count_gpus, METH_NOARGS, NULL},
    {"_device_info", device_info, METH_O, NULL},
    {"_memory_stats", memory_stats, METH_O, NULL},
    {"_library_version", library_version, METH_O, NULL},
    {"_event_reached", event_reached, METH_O, NULL},
    {"_event_elapsed", event_elapsed, METH_VARARGS, NULL},
    {0},
};
