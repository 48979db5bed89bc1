/* The types that the whole API shares, and how it reports errors.
 *
 * No call aborts, prints or exits. A failure returns NULL or a status other than TL_OK and leaves a message for the
 * calling thread. A call that is given a NULL tensor fails and keeps the earlier message, so calls can be nested and
 * checked once. Calls are thread-safe. */
#ifndef TALLOW_BASE_H
#define TALLOW_BASE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
#define TL_API extern "C" __attribute__((visibility("default")))
#else
#define TL_API __attribute__((visibility("default")))
#endif

/* The most dimensions that a tensor can have. */
#define TL_MAX_DIMS 16

typedef struct tl_tensor tl_tensor;
typedef struct tl_generator tl_generator;

/* An optional tensor that is left out. It is not NULL, which always means that something failed. */
#define TL_NONE ((tl_tensor *)&tl_none_marker)
#ifdef __cplusplus
TL_API char tl_none_marker;
#else
TL_API extern char tl_none_marker;
#endif

/* An optional integer that is left out. An optional double that is left out is NaN. */
#define TL_ABSENT INT64_MIN

/* The comments give the exception that Python raises. */
typedef enum tl_status {
    TL_OK,
    TL_ERR_SHAPE,         /* RuntimeError: sizes that do not fit together */
    TL_ERR_DTYPE,         /* RuntimeError: a dtype that the op cannot take */
    TL_ERR_DEVICE,        /* RuntimeError: mixed devices, or a device or library that is missing or has failed */
    TL_ERR_ARGUMENT,      /* RuntimeError: any other bad argument */
    TL_ERR_AUTOGRAD,      /* RuntimeError: a misuse of the graph */
    TL_ERR_MEMORY,        /* RuntimeError: out of host memory */
    TL_ERR_DEVICE_MEMORY, /* OutOfMemoryError: out of GPU memory */
    TL_ERR_INDEX,         /* IndexError: an index or dimension out of range */
    TL_ERR_VALUE,         /* ValueError */
    TL_ERR_TYPE,          /* TypeError */
    TL_ERR_UNSUPPORTED,   /* NotImplementedError: something that Tallow does not have */
    TL_ERR_CALLBACK,      /* whatever the caller's own hook or function raised */
    TL_ERR_FILE,          /* OSError: the system refused to read or write a file, and errno says why */
    TL_ERR_LINALG,        /* LinAlgError: a matrix that is singular, indefinite or not finite */
} tl_status;

/* The status and the message of this thread's latest failure. The text lasts until its next failure. */
TL_API tl_status tl_last_status(void);
TL_API const char *tl_last_error(void);

/* Records a failure of the caller's own, for hooks and custom functions. Returns status. */
TL_API tl_status tl_fail(tl_status status, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* A warning of a likely mistake. The handler, if there is one, gets it as the current call ends, and can make that call
 * fail. Python's raises a UserWarning. */
TL_API void tl_warn(const char *format, ...) __attribute__((format(printf, 1, 2)));
TL_API void tl_set_warning_handler(tl_status (*handle)(const char *message));

/* X(constant, name, bytes, kind). The wide unsigned dtypes and the 8-bit floats can be stored, cast and compared, but
 * have no arithmetic. */
#define TL_DTYPES(X)                                \
    X(TL_BOOL, bool, 1, BOOLEAN)                    \
    X(TL_UINT8, uint8, 1, UNSIGNED)                 \
    X(TL_INT8, int8, 1, SIGNED)                     \
    X(TL_INT16, int16, 2, SIGNED)                   \
    X(TL_INT32, int32, 4, SIGNED)                   \
    X(TL_INT64, int64, 8, SIGNED)                   \
    X(TL_FLOAT16, float16, 2, FLOATING)             \
    X(TL_BFLOAT16, bfloat16, 2, FLOATING)           \
    X(TL_FLOAT32, float32, 4, FLOATING)             \
    X(TL_FLOAT64, float64, 8, FLOATING)             \
    X(TL_UINT16, uint16, 2, UNSIGNED)               \
    X(TL_UINT32, uint32, 4, UNSIGNED)               \
    X(TL_UINT64, uint64, 8, UNSIGNED)               \
    X(TL_FLOAT8_E4M3FN, float8_e4m3fn, 1, FLOATING) \
    X(TL_FLOAT8_E5M2, float8_e5m2, 1, FLOATING)     \
    X(TL_COMPLEX64, complex64, 8, COMPLEX)          \
    X(TL_COMPLEX128, complex128, 16, COMPLEX)       \
    X(TL_COMPLEX32, complex32, 4, COMPLEX)

typedef enum tl_dtype {
    TL_DTYPE_AUTO, /* let the op choose */
#define TL_DTYPE_CONSTANT(constant, name, bytes, kind) constant,
    TL_DTYPES(TL_DTYPE_CONSTANT)
#undef TL_DTYPE_CONSTANT
        TL_DTYPE_COUNT
} tl_dtype;

TL_API const char *tl_dtype_name(tl_dtype dtype);
TL_API size_t tl_dtype_size(tl_dtype dtype);
TL_API bool tl_dtype_is_floating(tl_dtype dtype);
TL_API bool tl_dtype_is_complex(tl_dtype dtype);
TL_API bool tl_dtype_is_signed(tl_dtype dtype);

/* The smallest dtype that holds both. */
TL_API tl_dtype tl_promote_types(tl_dtype a, tl_dtype b);

/* Whether an in-place op may store a `from` result in a `to` tensor: it may not drop to a lower kind. */
TL_API bool tl_can_cast(tl_dtype from, tl_dtype to);

/* The dtype of floating-point tensors that are made without one; float32 at first. */
TL_API tl_dtype tl_default_dtype(void);
TL_API tl_status tl_set_default_dtype(tl_dtype dtype);

typedef enum tl_device_type { TL_DEVICE_AUTO, TL_CPU, TL_CUDA, TL_META, TL_DEVICE_TYPE_COUNT } tl_device_type;

/* An index of -1 means the thread's current device of that type. A zeroed device lets the op choose. */
typedef struct tl_device {
    tl_device_type type;
    int index;
} tl_device;

typedef enum tl_memory_format {
    TL_PRESERVE_FORMAT,
    TL_CONTIGUOUS_FORMAT,
    TL_CHANNELS_LAST,
    TL_CHANNELS_LAST_3D
} tl_memory_format;

/* How a new tensor is made. Zeroed members take their defaults. */
typedef struct tl_options {
    tl_dtype dtype;
    tl_device device;
    bool requires_grad;
    bool pin_memory;
} tl_options;

/* A borrowed list of sizes or dimensions. An optional list that is left out has NULL items. */
typedef struct tl_ints {
    int count;
    const int64_t *items;
} tl_ints;

/* A list of tensors: borrowed as an argument; as a result, freed with tl_release_list, and with NULL items on failure.
 */
typedef struct tl_tensors {
    int64_t count;
    tl_tensor *const *items;
} tl_tensors;

/* Two results, each freed with tl_release. Both are NULL on failure. */
typedef struct tl_pair {
    tl_tensor *first, *second;
} tl_pair;

/* Lists written in place, for C: TL_INTS(2, 3), TL_TENSORS(a, b). */
#define TL_INTS(...) ((tl_ints){sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t), (int64_t[]){__VA_ARGS__}})
#define TL_NO_INTS ((tl_ints){0, NULL})
#define TL_TENSORS(...) \
    ((tl_tensors){sizeof((tl_tensor *[]){__VA_ARGS__}) / sizeof(tl_tensor *), (tl_tensor *[]){__VA_ARGS__}})

/* Switches for the whole process. */
typedef enum tl_setting {
    TL_SETTING_FUSE,          /* fuse pending maps and reduces; on unless TALLOW_FUSE=0 */
    TL_SETTING_LAYOUT,        /* keep images in a hidden channels-last order; on unless TALLOW_LAYOUT=0 */
    TL_SETTING_CONV_TF32,     /* float32 convolutions on a GPU may round to TF32; on */
    TL_SETTING_MATMUL_TF32,   /* float32 matrix products on a GPU may round to TF32; off */
    TL_SETTING_CONV_TUNING,   /* time several algorithms for each new convolution on a GPU; off */
    TL_SETTING_CONV_REPEATS,  /* choose only convolution algorithms that give the same bits every time; off */
    TL_SETTING_DETERMINISTIC, /* the same for every op, or fail where there is no such algorithm; off */
    TL_SETTING_SYNC,          /* run each op at once, and wait for it; off unless TALLOW_SYNC=1 */
    TL_SETTING_DIRECT_CONV,   /* convolutions on the CPU never use Winograd's method; off */
    TL_SETTING_LEAVE_EMPTY,   /* tl_mark_unset does nothing even in deterministic mode; off */
    TL_SETTING_CUDNN,         /* cuDNN may be used; on */
    TL_SETTING_RNN_TF32,      /* float32 recurrent layers on a GPU may round to TF32; on */
    TL_SETTING_COUNT
} tl_setting;

TL_API bool tl_get_setting(tl_setting setting);
TL_API void tl_set_setting(tl_setting setting, bool on);

/* Autocast, for the calling thread: on devices of this type, matrix products and convolutions cast their operands to
 * the dtype, and ops that need range cast theirs to float32. TL_DTYPE_AUTO means off. */
TL_API tl_dtype tl_autocast_dtype(tl_device_type type);
TL_API tl_status tl_set_autocast(tl_device_type type, tl_dtype dtype);

/* The threads that CPU kernels use. At first: TALLOW_NUM_THREADS, OMP_NUM_THREADS, or the cores that may be used. */
TL_API int tl_num_threads(void);
TL_API tl_status tl_set_num_threads(int count);

/* The release, as "major.minor.patch". */
TL_API const char *tl_version(void);

/* The commit, the compiler and the options of the build, as lines of "name: value". */
TL_API const char *tl_build_info(void);

#endif
