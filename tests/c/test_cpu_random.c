/* Random fills against values recorded from PyTorch 2.13 after manual_seed(5). */
#include "cpu/twister.h"
#include "programs.h"

typedef struct {
    distribution from;
    tl_dtype dtype;
    int64_t count;
    double digest;      /* the mean of (i + 1) x[i] */
    uint32_t next_word; /* the low 24 bits of the word that the generator gives afterwards */
} recording;

static const recording recordings[] = {
    {{RANDOM_UNIFORM, .a = -0.3, .b = 0.77}, TL_FLOAT32, 5000, 576.05870201665698, 7784392},
    {{RANDOM_NORMAL, .a = 0.3, .b = 1.7}, TL_FLOAT32, 5, 0.32686511203646662, 1214875},
    {{RANDOM_NORMAL, .a = 0.3, .b = 1.7}, TL_FLOAT32, 16, -2.5108744171448052, 16457223},
    {{RANDOM_NORMAL, .a = 0.3, .b = 1.7}, TL_FLOAT32, 1063, 186.44908280444349, 2308302},
    {{RANDOM_UNIFORM, .a = -0.3, .b = 0.77}, TL_FLOAT64, 5000, 553.5514708775703, 2357309},
    {{RANDOM_NORMAL, .a = 0.3, .b = 1.7}, TL_FLOAT64, 5, 0.32686510114559814, 1214875},
    {{RANDOM_NORMAL, .a = 0.3, .b = 1.7}, TL_FLOAT64, 16, 9.1147851829836437, 740989},
    {{RANDOM_NORMAL, .a = 0.3, .b = 1.7}, TL_FLOAT64, 1063, 204.92065027464614, 1985759},
    {{RANDOM_UNIFORM, .a = -0.3, .b = 0.77}, TL_FLOAT16, 5000, 575.46163093813652, 7784392},
    {{RANDOM_NORMAL, .a = 0.3, .b = 1.7}, TL_FLOAT16, 5, 0.32659301757812498, 1214875},
    {{RANDOM_NORMAL, .a = 0.3, .b = 1.7}, TL_FLOAT16, 16, -2.5118942260742188, 16457223},
    {{RANDOM_NORMAL, .a = 0.3, .b = 1.7}, TL_FLOAT16, 1063, 195.03428659143026, 3030339},
    {{RANDOM_UNIFORM, .a = -0.3, .b = 0.77}, TL_BFLOAT16, 5000, 569.76988486111168, 7784392},
    {{RANDOM_NORMAL, .a = 0.3, .b = 1.7}, TL_BFLOAT16, 5, 0.32919921875000002, 1214875},
    {{RANDOM_NORMAL, .a = 0.3, .b = 1.7}, TL_BFLOAT16, 16, -2.512176513671875, 16457223},
    {{RANDOM_NORMAL, .a = 0.3, .b = 1.7}, TL_BFLOAT16, 1063, 195.14887174389213, 3030339},
    {{RANDOM_NORMAL, .b = 1, .one_by_one = true}, TL_FLOAT32, 41, -2.1815986954947797, 14154457},
    {{RANDOM_BERNOULLI, .a = 0.3}, TL_FLOAT32, 1063, 147.0263405456256, 8314140},
    {{RANDOM_BERNOULLI, .a = 0.3}, TL_BOOL, 1063, 147.0263405456256, 8314140},
    {{RANDOM_BERNOULLI, .a = 1}, TL_FLOAT64, 20, 10.5, 9762238},
    {{RANDOM_INTEGER, .low = -3, .range = 268435455}, TL_INT64, 700, 46761884465.744286, 714631},
    {{RANDOM_INTEGER, .range = 268435456}, TL_INT32, 700, 45091361882.73143, 14754350},
    {{RANDOM_INTEGER, .range = 2147483648, .one_word = true}, TL_INT32, 9, 8183065586, 16679652},
    {{RANDOM_INTEGER, .range = 0}, TL_INT64, 9, -5.0206269764016466e+18, 950159},
    {{RANDOM_INTEGER, .range = 256}, TL_UINT8, 9, 611.77777777777783, 16679652},
    {{.kind = RANDOM_PERMUTATION}, TL_INT64, 1063, 286406.04609595484, 8151437},
};

static void check_recording(int number) {
    const recording *r = &recordings[number];
    tl_generator generator;
    generator_seed(&generator.state, 5);
    operand out = {.data = malloc(r->count * itemsize(r->dtype)), .dtype = r->dtype};
    CHECK_OK(cpu_random(NULL, &(random_args){r->from, &generator, r->dtype, r->count, out.data}));
    double digest = 0;
    for (int64_t i = 0; i < r->count; i++)
        digest += (double)(i + 1) * scalar_cast(scalar_load(element(&out, i), r->dtype), r->dtype, TL_FLOAT64).real;
    digest /= (double)r->count;
    /* Normals go through log, sin and cos, whose last bits differ. */
    double tolerance = r->from.kind == RANDOM_NORMAL && r->dtype != TL_FLOAT64 ? 1e-5 : 1e-13;
    CHECK_THAT(is_near(digest, r->digest, tolerance * fabs(r->digest)), "recording %d: %.17g", number, digest);
    uint32_t word;
    twister()->words(&generator.state, &word, 1);
    CHECK_THAT((word & 0xffffff) == r->next_word, "recording %d leaves the generator elsewhere", number);
    free(out.data);
}

static void test_the_spare_normal_waits_for_the_next_call(void) {
    tl_generator generator;
    double together[4], apart[4];
    random_args args = {{RANDOM_NORMAL, .b = 1}, &generator, TL_FLOAT64, 4, together};
    generator_seed(&generator.state, 5);
    CHECK_OK(cpu_random(NULL, &args));
    generator_seed(&generator.state, 5);
    args.count = 1;
    for (int i = 0; i < 4; i++) {
        args.out = &apart[i];
        CHECK_OK(cpu_random(NULL, &args));
        CHECK(apart[i] == together[i]);
    }
}

int main(void) {
    for (int i = 0; i < COUNT_OF(recordings); i++) check_recording(i);
    test_the_spare_normal_waits_for_the_next_call();
    return check_status();
}
