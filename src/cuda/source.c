/* Writes elementwise programs as CUDA source, in the shape that kernels/program.cuh describes. Each pass becomes a
 * struct that holds its front, and for a reduce its totals and its back. Step i makes the value
 * vi, and a load or store has the member pi. */
#include <ctype.h>

#include "cuda/program.h"

static const struct {
    const char *floating, *integer;
} formulas[FN_COUNT] = {
#define FN(name, arity, result, floating, integer) {#floating, #integer},
#include "core/scalar.def"
#undef FN
};

/* Whether its formula calls on special_math.h. */
static bool is_special(const step *s) { return s->fn >= FN_bessel && s->fn < FN_COUNT; }

/* A copy of these in every lane would make the kernel slow to compile. */
static bool is_long(const step *s) {
    static const uint8_t always[] = {FN_sin, FN_cos,  FN_tan,       FN_lgamma,       FN_polygamma,
                                     FN_pow, FN_fmod, FN_remainder, FN_floor_divide, FN_gcd};
    if (memchr(always, s->fn, sizeof always) || is_special(s)) return true;
    if (s->math == TL_INT64) return s->fn == FN_trunc_divide;
    return s->math == TL_FLOAT64 && scalar_fn_table[s->fn].result == RESULT_FLOATING;
}

/* The m_ functions are CUDA's own, which have the bare names for both widths. */
static void write_formula(FILE *out, const char *formula) {
    for (const char *c = formula; *c; c++) {
        bool starts_name = c == formula || !(isalnum((unsigned char)c[-1]) || c[-1] == '_');
        if (starts_name && strncmp(c, "m_", 2) == 0) c += 2;
        fputc(*c, out);
    }
}

static void write_function(FILE *out, const step *s) {
    const char *type = kernel_type(s->math);
    if (is_special(s)) fputs("#include \"special_math.h\"\n", out);
    fprintf(out, "static %s %s fn_%s(", is_long(s) ? "__noinline__" : "INLINE", type, scalar_fn_table[s->fn].name);
    for (int i = 0; i < scalar_fn_table[s->fn].arity; i++) fprintf(out, "%s%s %c", i ? ", " : "", type, 'a' + i);
    const char *formula = s->math == TL_INT64 ? formulas[s->fn].integer : formulas[s->fn].floating;
    fprintf(out, ") { %sreturn ", strstr(formula, "real") ? format_text("typedef %s real; ", type) : "");
    write_formula(out, formula);
    fputs("; }\n", out);
}

/* A copy is only conversions, and so needs no function. */
static bool calls_function(const step *s) { return s->fn < FN_COUNT && s->fn != FN_copy; }

typedef bool function_set[FN_COUNT][TL_FLOAT64 + 1];

static void write_functions(FILE *out, const step *steps, int count, function_set written) {
    for (const step *s = steps; s < steps + count; s++) {
        if (!calls_function(s) || written[s->fn][s->math]) continue;
        written[s->fn][s->math] = true;
        write_function(out, s);
    }
}

static void write_call(FILE *out, const step *steps, const step *s) {
    const char *math = kernel_type(s->math);
    if (s->fn == FN_copy) {
        bool is_exact = s->math == math_dtype(steps[s->arg[0]].dtype);
        fputs(is_exact ? format_text("v%d", s->arg[0]) : format_text("cast<%s>(v%d)", math, s->arg[0]), out);
        return;
    }
    fprintf(out, "fn_%s(", scalar_fn_table[s->fn].name);
    for (int i = 0; i < scalar_fn_table[s->fn].arity; i++)
        fprintf(out, "%scast<%s>(v%d)", i ? ", " : "", math, s->arg[i]);
    fputc(')', out);
}

static void write_steps(FILE *out, const step *steps, int count) {
    for (int i = 0; i < count; i++) {
        const step *s = &steps[i];
        if (s->fn == STEP_STORE) {
            fprintf(out, "        p%d.values.set(lane, v%d);\n", i, s->arg[1]);
            continue;
        }
        fprintf(out, "        auto v%d = cast<%s>(", i, kernel_type(s->dtype));
        switch (s->fn) {
        case STEP_LOAD: fprintf(out, "p%d.values[lane]", i); break;
        case STEP_CONSTANT:
            fprintf(out, "args.constant<%s>(%d)", kernel_type(s->dtype), constant_words(steps, i));
            break;
        case STEP_INDEX: fprintf(out, "(signed_index_t)args.offset(%d, at.row, at.column_of(lane))", s->arg[0]); break;
        case STEP_REDUCED: fprintf(out, "all.reduction%d.result%d", s->arg[0], s->arg[1]); break;
        default: write_call(out, steps, s);
        }
        fputs(");\n", out);
    }
}

static void write_members(FILE *out, const program_form *form, const step *steps) {
    static const char *const access_names[] = {"STRIDED", "DENSE", "BROADCAST"};
    fprintf(out, "    typedef layout<%d, %d, %d, %d> arguments;\n", form->row_dims, form->column_dims,
            form->operand_count, constant_words(steps, form->step_count));
    fprintf(out, "    typedef ::place<%s> place;\n", form->ragged ? "true" : "false");
    fprintf(out, "    static constexpr int LANES = %d, UNROLL = %d, SPREAD = %d, RESIDENT = %d;\n", form->lanes,
            form->unroll, form->spread, form->resident);
    for (int i = 0; i < form->step_count; i++) {
        const step *s = &steps[i];
        if (s->fn != STEP_LOAD && s->fn != STEP_STORE) continue;
        int access = form->access[s->arg[0]];
        if (s->fn == STEP_STORE && access == ACCESS_BROADCAST) access = ACCESS_STRIDED; /* a row of one column */
        fprintf(out, "    lanes<%s, %s, LANES> p%d;\n",
                kernel_type(s->fn == STEP_LOAD ? s->dtype : steps[s->arg[1]].dtype), access_names[access], i);
    }
}

/* For each name, the number of the step in the whole kernel that first loads or stores it, counted from 1. */
typedef struct {
    int first_step[UINT8_MAX + 1], steps_before;
} twin_list;

static bool is_access(const step *s) { return s->fn == STEP_LOAD || s->fn == STEP_STORE; }

static bool is_recalled(const twin_list *twins, const program_form *form, const step *s) {
    int name = form->twin[s->arg[0]];
    return s->fn == STEP_LOAD && name && twins->first_step[name] <= twins->steps_before;
}

static bool touches_memory(const twin_list *twins, const program_form *form, const step *s) {
    int number = s->arg[0];
    return s->fn == STEP_LOAD ? !is_recalled(twins, form, s) : !(form->unstored[number / 8] >> number % 8 & 1);
}

/* The method that does the steps of one kind; for loads, those whose operand is `fixed` or those whose is not. */
static void write_accesses(FILE *out, const twin_list *twins, const program_form *form, const step *steps,
                           scalar_fn kind, bool fixed) {
    const char *verb = kind == STEP_LOAD ? "load" : "store";
    fprintf(out, "    INLINE void %s%s(const arguments &args, place at) {\n", verb, fixed ? "_fixed" : "");
    for (int i = 0; i < form->step_count; i++) {
        const step *s = &steps[i];
        if (s->fn != kind || (kind == STEP_LOAD && form->fixed[s->arg[0]] != fixed)) continue;
        if (is_lookup(s))
            fprintf(out, "        p%d.look_up(args, %d, %d, %d, at);\n", i, s->arg[0], s->arg[1] - 1,
                    constant_words(steps, i));
        else if (touches_memory(twins, form, s))
            fprintf(out, "        p%d.%s(args, %d, at);\n", i, verb, s->arg[0]);
    }
    fputs("    }\n", out);
}

static bool is_row_wide(const program_form *form, const step *s) { return !form->resident || form->fixed[s->arg[0]]; }

static void write_twin_method(FILE *out, const twin_list *twins, const program_form *form, const step *steps,
                              bool recalls) {
    fprintf(out, "    INLINE void %s(twins &kept, int stop) {\n", recalls ? "recall" : "remember");
    for (const step *s = steps; s < steps + form->step_count; s++)
        if (is_access(s) && form->twin[s->arg[0]] && is_recalled(twins, form, s) == recalls)
            fprintf(out, "        p%d.%s(kept.t%d%s);\n", (int)(s - steps), recalls ? "take" : "give",
                    form->twin[s->arg[0]], is_row_wide(form, s) ? "" : "[stop]");
    fputs("    }\n", out);
}

/* Writes a member of `twins` for each name that a program is the first to have. */
static void declare_twins(FILE *out, twin_list *twins, const program_form *form, const step *steps) {
    for (const step *s = steps; s < steps + form->step_count; s++) {
        int name = is_access(s) ? form->twin[s->arg[0]] : 0;
        twins->steps_before++;
        if (!name || twins->first_step[name]) continue;
        twins->first_step[name] = twins->steps_before;
        if (is_row_wide(form, s))
            fprintf(out, "    pack<%s, 1> t%d;\n", kernel_type(s->dtype), name);
        else
            fprintf(out, "    pack<%s, %d> t%d[%d];\n", kernel_type(s->dtype), form->lanes, name, form->unroll);
    }
}

static void open_struct(FILE *out, const char *name, twin_list *twins, const program_form *form, const step *steps) {
    fprintf(out, "struct %s {\n", name);
    write_members(out, form, steps);
    write_accesses(out, twins, form, steps, STEP_LOAD, true);
    write_accesses(out, twins, form, steps, STEP_LOAD, false);
    write_accesses(out, twins, form, steps, STEP_STORE, false);
    write_twin_method(out, twins, form, steps, true);
    write_twin_method(out, twins, form, steps, false);
    twins->steps_before += form->step_count;
}

static const char *reduced_type(const pass_key *pass, int number) {
    return kernel_type(math_dtype(pass->steps[pass->reductions[number].step].dtype));
}

static void write_front(FILE *out, twin_list *twins, const pass_key *pass) {
    open_struct(out, "front", twins, &pass->front, pass->steps);
    for (int i = 0; i < pass->reduction_count; i++) fprintf(out, "    %s reduced%d;\n", reduced_type(pass, i), i);
    fputs("    INLINE void compute(const arguments &args, place at, int lane) {\n", out);
    write_steps(out, pass->steps, pass->front.step_count);
    for (int i = 0; i < pass->reduction_count; i++)
        fprintf(out, "        reduced%d = widen(v%d);\n", i, pass->reductions[i].step);
    fputs("    }\n};\n", out);
}

static const char *const reduction_names[] = {
    [REDUCE_SUM] = "sum",       [REDUCE_PROD] = "product",  [REDUCE_MAX] = "max",         [REDUCE_MIN] = "min",
    [REDUCE_ARGMAX] = "argmax", [REDUCE_ARGMIN] = "argmin", [REDUCE_MOMENTS] = "moments",
};

static void write_totals(FILE *out, const pass_key *pass) {
    fputs("struct totals {\n", out);
    for (int i = 0; i < pass->reduction_count; i++)
        fprintf(out, "    %s_of<%s> reduction%d;\n", reduction_names[pass->reductions[i].op], reduced_type(pass, i), i);
    fputs("    INLINE void add(const front &program, index_t position, int count) {\n", out);
    for (int i = 0; i < pass->reduction_count; i++)
        fprintf(out, "        reduction%d.add(program.reduced%d, position, count);\n", i, i);
    fputs("    }\n    INLINE void merge(totals other) {\n", out);
    for (int i = 0; i < pass->reduction_count; i++)
        fprintf(out, "        reduction%d.merge(other.reduction%d);\n", i, i);
    fputs("    }\n};\n", out);
}

static void write_back(FILE *out, twin_list *twins, const pass_key *pass) {
    const step *steps = pass->steps + pass->front.step_count;
    open_struct(out, "back", twins, &pass->back, steps);
    fputs("    INLINE void compute(const arguments &args, place at, int lane, totals all) {\n", out);
    write_steps(out, steps, pass->back.step_count);
    fputs("    }\n};\n", out);
}

static void write_pass(FILE *out, twin_list *twins, const pass_key *pass, int number) {
    fprintf(out, "struct pass%d {\nstatic constexpr bool REDUCES = %d;\n", number, pass->reduction_count > 0);
    write_front(out, twins, pass);
    if (pass->reduction_count > 0) {
        write_totals(out, pass);
        write_back(out, twins, pass);
    }
    fputs("};\n", out);
}

static void extend_name(char name[KERNEL_NAME_BYTES], const char *part) {
    size_t length = strlen(name);
    if (length + 1 + strlen(part) < KERNEL_NAME_BYTES) snprintf(name + length, KERNEL_NAME_BYTES - length, "_%s", part);
}

#define FOR_EACH_PASS(pass, key)                                 \
    for (const pass_key *pass = (const pass_key *)(key)->passes; \
         (const uint8_t *)(pass) < (key)->passes + (key)->bytes; \
         (pass) = (const pass_key *)((const uint8_t *)(pass) + pass_key_bytes(pass)))

/* The name tells a reader of a profile what the kernel does: map_sub_fma_add_relu. */
static void write_name(char name[KERNEL_NAME_BYTES], const program_key *key) {
    snprintf(name, KERNEL_NAME_BYTES, "%s", key->name);
    FOR_EACH_PASS(pass, key) {
        for (int i = 0; i < pass->reduction_count; i++) extend_name(name, reduction_names[pass->reductions[i].op]);
        for (int i = 0; i < pass->front.step_count; i++)
            if (pass->steps[i].fn < FN_COUNT) extend_name(name, scalar_fn_table[pass->steps[i].fn].name);
    }
}

void write_program(FILE *source, char name[KERNEL_NAME_BYTES], const void *key_bytes) {
    const program_key *key = key_bytes;
    write_name(name, key);
    write_heading(source, name, key->wide);
    fputs("#include \"program.cuh\"\n", source);
    if (((const pass_key *)key->passes)->reduction_count > 0) fputs("#include \"reduce.cuh\"\n", source);
    function_set written = {0};
    FOR_EACH_PASS(pass, key)
    write_functions(source, pass->steps, pass->front.step_count + pass->back.step_count, written);
    twin_list twins = {0};
    fputs("struct twins {\n", source);
    FOR_EACH_PASS(pass, key) {
        declare_twins(source, &twins, &pass->front, pass->steps);
        declare_twins(source, &twins, &pass->back, pass->steps + pass->front.step_count);
    }
    fputs("};\n", source);
    int count = twins.steps_before = 0;
    FOR_EACH_PASS(pass, key) write_pass(source, &twins, pass, count++);
    fputs("#define PASSES(X)", source);
    for (int i = 0; i < count; i++) fprintf(source, " X(pass%d)", i);
    fprintf(source, "\n#include \"%s.cu\"\n", key->name);
}
