#include "core/program.h"

const scalar_fn_row scalar_fn_table[FN_COUNT] = {
#define FN(name, arity, result, floating, integer) {#name, arity, RESULT_##result},
#include "core/scalar.def"
#undef FN
};
