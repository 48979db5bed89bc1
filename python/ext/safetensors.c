/* Safetensors files. Other threads run while the disk works. */
#include "binding.h"

#include <errno.h>

/* OSError picks its own subclass by the number. */
static PyObject *raise_file_error(int number) {
    if (tl_last_status() != TL_ERR_FILE) return raise_error();
    PyObject *arguments = Py_BuildValue("(iN)", number, PyUnicode_DecodeFSDefault(tl_last_error()));
    if (arguments) PyErr_SetObject(PyExc_OSError, arguments);
    Py_XDECREF(arguments);
    return NULL;
}

static PyObject *read_tensor(const tl_safetensors *file, const char *name, tl_device device) {
    tl_scope scope = tl_scope_begin(NULL);
    PyThreadState *thread = PyEval_SaveThread();
    tl_tensor *t = tl_safetensors_read(file, name, device);
    int number = errno;
    PyEval_RestoreThread(thread);
    if (!t) raise_file_error(number);
    return finish(scope, t);
}

static PyObject *load_safetensors(PyObject *module, PyObject *arguments) {
    (void)module;
    const char *path;
    PyObject *where;
    tl_device device;
    if (!PyArg_ParseTuple(arguments, "yO", &path, &where)) return NULL;
    if (to_device(where, &device) != CONVERTED)
        return PyErr_Occurred() ? NULL : PyErr_Format(PyExc_TypeError, "%R is not a device", where);
    tl_safetensors *file = tl_safetensors_open(path);
    if (!file) return raise_file_error(errno);
    PyObject *tensors = PyDict_New();
    for (int64_t i = 0; tensors && i < tl_safetensors_count(file); i++) {
        const char *name = tl_safetensors_name(file, i);
        PyObject *tensor = read_tensor(file, name, device);
        if (!tensor || PyDict_SetItemString(tensors, name, tensor) < 0 || PyErr_CheckSignals() < 0) Py_CLEAR(tensors);
        Py_XDECREF(tensor);
    }
    tl_safetensors_close(file);
    return tensors;
}

/* The strings of a tuple, which must outlive them. Free the array with PyMem_Free. */
static const char **texts_of(PyObject *tuple) {
    const char **texts = (const char **)PyMem_Calloc(PyTuple_Size(tuple) + 1, sizeof(char *));
    if (!texts) PyErr_NoMemory();
    for (Py_ssize_t i = 0; texts && i < PyTuple_Size(tuple); i++) {
        if (PyArg_Parse(PyTuple_GetItem(tuple, i), "s;names and metadata must be strings", &texts[i])) continue;
        PyMem_Free((void *)texts);
        return NULL;
    }
    return texts;
}

/* `words` holds a name for each tensor, then the metadata's keys, then its values. */
static PyObject *save_safetensors(PyObject *module, PyObject *arguments) {
    (void)module;
    const char *path;
    PyObject *tuple, *words;
    if (!PyArg_ParseTuple(arguments, "yO!O!", &path, &PyTuple_Type, &tuple, &PyTuple_Type, &words)) return NULL;
    Py_ssize_t extra = PyTuple_Size(words) - PyTuple_Size(tuple);
    if (extra < 0) return PyErr_Format(PyExc_ValueError, "every tensor needs a name");
    tl_tensors tensors = {0};
    const char **texts = texts_of(words);
    if (texts && unwrap_tuple(tuple, &tensors)) {
        tl_metadata metadata = {extra / 2, texts + tensors.count, texts + tensors.count + extra / 2};
        PyThreadState *thread = PyEval_SaveThread();
        tl_status status = tl_safetensors_save(path, texts, tensors, metadata);
        int number = errno;
        PyEval_RestoreThread(thread);
        if (status != TL_OK) raise_file_error(number);
        PyMem_Free((void *)tensors.items);
    }
    PyMem_Free((void *)texts);
    return PyErr_Occurred() ? NULL : Py_NewRef(Py_None);
}

PyMethodDef safetensors_functions[] = {
    {"_load_safetensors", load_safetensors, METH_VARARGS, NULL},
    {"_save_safetensors", save_safetensors, METH_VARARGS, NULL},
    {0},
};
