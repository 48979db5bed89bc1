/* Reading and writing safetensors files, which hold named tensors and no code.
 *
 * A file that is damaged, or is something else, is refused with TL_ERR_VALUE when it is opened, in time and memory that
 * grow only with its header, which may have 100 MB. What the system refuses is TL_ERR_FILE. Text is UTF-8. */
#ifndef TALLOW_SAFETENSORS_H
#define TALLOW_SAFETENSORS_H

#include "tallow/base.h"

typedef struct tl_safetensors tl_safetensors;

/* A file's free-form notes. */
typedef struct tl_metadata {
    int64_t count;
    const char *const *keys, *const *values;
} tl_metadata;

#define TL_NO_METADATA ((tl_metadata){0, NULL, NULL})

/* Checks the whole header and reads no tensor. Threads may share the result. Closing takes NULL too. */
TL_API tl_safetensors *tl_safetensors_open(const char *path);
TL_API void tl_safetensors_close(tl_safetensors *file);

/* The tensors, in the order of their data. Text lasts until the file is closed; a name out of range is NULL. */
TL_API int64_t tl_safetensors_count(const tl_safetensors *file);
TL_API const char *tl_safetensors_name(const tl_safetensors *file, int64_t index);
TL_API tl_metadata tl_safetensors_metadata(const tl_safetensors *file);

/* A new tensor with a copy of the stored one. A name that the file lacks is TL_ERR_VALUE. */
TL_API tl_tensor *tl_safetensors_read(const tl_safetensors *file, const char *name, tl_device device);

/* Writes tensors of any device and layout, with a name each. The path holds either what it held before or the whole new
 * file, whenever the process stops. */
TL_API tl_status tl_safetensors_save(const char *path, const char *const *names, tl_tensors tensors,
                                     tl_metadata metadata);

#endif
