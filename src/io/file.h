/* Files that are read in pieces, and written whole or not at all. Failures are TL_ERR_FILE, with errno set. */
#ifndef TALLOW_IO_FILE_H
#define TALLOW_IO_FILE_H

#include <stdio.h>

#include "tallow/base.h"

/* Reports errno for something that could not be done to a path. */
tl_status fail_on_file(const char *action, const char *path);

/* Only a regular file will do, since nothing else has a size to check a header against. */
tl_status file_open(const char *path, int *descriptor, int64_t *size);
tl_status file_read(int descriptor, const char *path, int64_t offset, void *out, int64_t bytes);

/* Lets `fill` write a temporary file, which then takes the place of the path, or of what that links to. */
tl_status file_replace(const char *path, tl_status (*fill)(FILE *out, void *context), void *context);

#endif
