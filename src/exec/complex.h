/* Complex numbers. No back end knows them: each function of exec.h that meets one hands over to its namesake here,
 * which asks for real work on the two parts. So complex arithmetic has both devices and fuses, and ops need no code for
 * it. What has no complex meaning fails. */
#ifndef TALLOW_EXEC_COMPLEX_H
#define TALLOW_EXEC_COMPLEX_H

#include "exec/exec.h"

typedef struct {
    tl_tensor *re, *im;
} complex_parts;

/* Views of a complex tensor's parts, or numbers for a number. A real tensor is its own first part, beside a 0. */
complex_parts parts_of(tl_tensor *z);

/* A new complex tensor from two parts, which broadcast. */
tl_tensor *from_parts(complex_parts parts, tl_dtype dtype);

/* A complex tensor as a real view with a last dimension of 2, and back. as_complex trusts that the strides fit. */
tl_tensor *as_pairs(const tl_tensor *z);
tl_tensor *as_complex(const tl_tensor *pairs);

/* A number stays a number. */
tl_tensor *complex_conjugate(tl_tensor *z);

tl_status fail_complex(void);

tl_tensor *complex_map(scalar_fn fn, tl_dtype common, tl_dtype result, tl_tensors inputs);
tl_status complex_copy(tl_tensor *to, tl_tensor *from);
tl_pair complex_reduce(reduce_op op, tl_tensor *z, uint32_t dims, bool keep, tl_dtype dtype);
tl_pair complex_scan(scan_op op, tl_tensor *z, int dim);
tl_tensor *complex_gather(tl_ints size, tl_tensor *table, const indexing *how);
tl_status complex_scatter(scatter_op op, tl_tensor *table, tl_tensor *dense, const indexing *how);
tl_tensor *complex_matmul(tl_ints size, tl_tensor *a, tl_tensor *b, tl_tensor *bias);
tl_status complex_conv(conv_form form, window geometry, int64_t groups, tl_tensor *x, tl_tensor *w, tl_tensor *y);

#endif
