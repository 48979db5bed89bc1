#include "io/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/error.h"

tl_status fail_on_file(const char *action, const char *path) {
    int reason = errno;
    tl_fail(TL_ERR_FILE, "cannot %s %s: %s", action, path, strerror(reason));
    errno = reason;
    return TL_ERR_FILE;
}

static tl_status check_regular(const struct stat *facts, const char *action, const char *path) {
    if (S_ISREG(facts->st_mode)) return TL_OK;
    errno = S_ISDIR(facts->st_mode) ? EISDIR : EINVAL;
    return fail_on_file(format_text("%s anything but a regular file, such as", action), path);
}

tl_status file_open(const char *path, int *descriptor, int64_t *size) {
    struct stat facts;
    *descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK); /* a pipe would otherwise wait for a writer */
    if (*descriptor < 0 || fstat(*descriptor, &facts) != 0) return fail_on_file("open", path);
    *size = facts.st_size;
    return check_regular(&facts, "read", path);
}

tl_status file_read(int descriptor, const char *path, int64_t offset, void *out, int64_t bytes) {
    for (int64_t done = 0; done < bytes;) {
        ssize_t got = pread(descriptor, (char *)out + done, bytes - done, offset + done);
        if (got == 0) return tl_fail(TL_ERR_VALUE, "%s has become shorter since it was opened", path);
        if (got < 0 && errno != EINTR) return fail_on_file("read", path);
        if (got > 0) done += got;
    }
    return TL_OK;
}

/* Makes a new file in the folder of `target`, and puts its name in `name`. */
static FILE *open_beside(const char *target, char name[PATH_MAX]) {
    static atomic_uint serial;
    const char *slash = strrchr(target, '/');
    int folder = slash ? (int)(slash - target) + 1 : 0;
    FILE *out = NULL;
    do {
        errno = ENAMETOOLONG;
        if (snprintf(name, PATH_MAX, "%.*s.tallow-%d-%u.tmp", folder, target, (int)getpid(), serial++) < PATH_MAX)
            out = fopen(name, "wbxe");
    } while (!out && errno == EEXIST);
    return out;
}

tl_status file_replace(const char *path, tl_status (*fill)(FILE *out, void *context), void *context) {
    char resolved[PATH_MAX], temporary[PATH_MAX];
    const char *target = realpath(path, resolved) ? resolved : path;
    struct stat old;
    bool exists = stat(target, &old) == 0;
    if (exists) TRY(check_regular(&old, "replace", path));
    if (exists && access(target, W_OK) != 0) return fail_on_file("write", path);
    FILE *out = open_beside(target, temporary);
    if (!out) return fail_on_file("write", path);
    if (exists) (void)fchmod(fileno(out), old.st_mode & 0777); /* some file systems have no modes */

    tl_status status = fill(out, context);
    if (status == TL_OK && (fflush(out) != 0 || ferror(out) || fsync(fileno(out)) != 0))
        status = fail_on_file("write", path);
    if (fclose(out) != 0 && status == TL_OK) status = fail_on_file("write", path);
    if (status == TL_OK && rename(temporary, target) != 0) status = fail_on_file("write", path);
    int reason = errno;
    if (status != TL_OK) unlink(temporary);
    errno = reason;
    return status;
}
