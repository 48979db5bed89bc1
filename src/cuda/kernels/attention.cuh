/* What attention's forward and backward kernels share. A block owns a tile of one head's queries and steps along the
 * keys, or if it OWNS_KEYS the reverse. Either way its own rows are the rows of its scores, which live in registers. */
#pragma once
#include "attention_dropout.cuh"
#include "tiles.cuh"

#define BOUNDS BLOCK, RESIDENT

constexpr bool ADDS_MASK = MASKED && !same<mask_t, boolean>;

template <class E = T> INLINE E *row_at(const attention_rows &rows, uint32_t batch, uint32_t head, uint32_t row) {
    return (E *)rows.data + (batch * rows.batch_stride + head * rows.head_stride + row * rows.row_stride);
}

INLINE source source_of(const attention_rows &rows, uint32_t batch, uint32_t head) {
    return {row_at(rows, batch, head, 0), rows.row_stride};
}

/* A block's rows. The heads that fit in the cache together go together, and among them the longest work goes first. */
struct share {
    uint32_t batch, head, tile, first, count;

    INLINE share(const attention_job &job) {
        uint32_t heads = OWNS_KEYS ? job.heads / job.group : job.heads, together = job.heads_together;
        uint32_t earlier = blockIdx.x / (together * job.tiles) * together, rest = blockIdx.x - earlier * job.tiles;
        together = min(together, job.batch * heads - earlier);
        batch = (earlier + rest % together) / heads;
        head = (earlier + rest % together) % heads;
        tile = OWNS_KEYS ? rest / together : job.tiles - 1 - rest / together;
        first = tile * ROWS;
        count = (OWNS_KEYS ? job.keys : job.queries) - first;
    }
};

/* The steps of a block for one head of queries, without those that the mask or causality hides altogether. */
struct walk {
    const attention_job &job;
    const share &own;
    uint32_t head, others, begin, end;
    uint32_t top; /* this warp's first row */
    const uint8_t *notes;
    uint64_t seed;
    source first_rows, second_rows; /* of a stage */

    INLINE walk(const attention_job &job, const share &own, uint32_t head) : job(job), own(own), head(head) {
        others = OWNS_KEYS ? job.queries : job.keys;
        begin = OWNS_KEYS && job.causal ? own.first / STEP : blockIdx.y * job.steps_each;
        end = min(job.steps, (blockIdx.y + 1) * job.steps_each);
        if (!OWNS_KEYS && job.causal) end = min(end, (own.first + min(own.count, ROWS) - 1) / STEP + 1);
        top = own.first + warp() * 16;
        notes = job.notes + ((uint64_t)(job.mask.batch_stride ? own.batch : 0) * job.tiles + own.tile) * job.steps;
        uint32_t their_head = OWNS_KEYS ? head : head / job.group;
        first_rows = source_of(OWNS_KEYS ? job.query : job.key, own.batch, their_head);
        second_rows = source_of(OWNS_KEYS ? job.output_grad : job.value, own.batch, their_head);
        if (DROPS) seed = *job.seed + (own.batch * job.heads + head);
    }

    INLINE uint32_t note(uint32_t step) const {
        return !MASKED ? SOME_SEEN : job.notes ? notes[step] : SOME_SEEN | SOME_MASKED;
    }

    /* The first step from this one on that has any work. */
    INLINE uint32_t from(uint32_t step) const {
        while (step < end && !(note(step) & SOME_SEEN)) step++;
        return step;
    }

    /* Whether this warp has any. A group of warps goes on regardless, since a branch would cost it more. */
    INLINE bool has_work(uint32_t step) const {
        bool sees = !job.causal || (OWNS_KEYS ? top < (step + 1) * STEP : step * STEP < top + 16);
        return WARPGROUPS || (top - own.first < own.count && sees);
    }

    /* Scores are the bare products, unless a mask is added to them. This takes their differences to powers of two. */
    INLINE float to_exponent() const { return ADDS_MASK ? 1.442695041f : job.scale_in_bits; }

    /* A mask's rows may start anywhere. Where they allow it, entries are read in pairs, which halves the cost. */
    INLINE void apply_mask(sums<STEP> &scores, uint32_t first) const {
        int64_t down = OWNS_KEYS ? MASK_KEY_STRIDE : job.mask.row_stride;
        int64_t along = OWNS_KEYS ? job.mask.row_stride : MASK_KEY_STRIDE;
        const mask_t *corner = row_at<mask_t>(job.mask, own.batch, head, 0) + (first + column_of(0)) * along;
        auto apply = [&](auto read) {
            scores.each([&](float &score, int r, int c) {
                auto entry = widen(read(corner + (own.first + min(row_of(r), own.count - 1)) * down, c));
                score = ADDS_MASK ? score + entry : entry ? score : lowest<float>();
            });
        };
        if (!OWNS_KEYS && job.mask_has_pairs && first + STEP <= others) {
            typedef pack<mask_t, 2> pair;
            apply([&](const mask_t *row, int c) { return pair(*(const pair *)(row + column_step(c / 2 * 2)))[c % 2]; });
        } else {
            int remaining = others - first - column_of(0);
            apply([&](const mask_t *row, int c) {
                return column_step(c) < remaining ? row[column_step(c) * along] : mask_t{};
            });
        }
    }

    /* Turns a step's products into scores, which are minus infinity where a query does not see a key. */
    INLINE void finish(sums<STEP> &scores, uint32_t step) const {
        uint32_t first = step * STEP;
        if (ADDS_MASK) scores.each([&](float &score, int, int) { score *= job.scale; });
        if (note(step) & SOME_MASKED) apply_mask(scores, first);
        bool crosses_diagonal = job.causal && (OWNS_KEYS ? first < own.first + ROWS : top < first + STEP);
        if (!crosses_diagonal && (OWNS_KEYS || first + STEP <= others)) return; /* missing queries add only zeros */
        scores.each([&](float &score, int r, int c) {
            uint32_t row = own.first + row_of(r);
            int limit = (OWNS_KEYS ? row : job.causal ? min(row + 1, others) : others) - first - column_of(0);
            if ((column_step(c) < limit) == OWNS_KEYS) score = lowest<float>();
        });
    }
};

/* Dropout's draws for a step's scores. */
struct lottery {
    uint32_t word[2][STEP / 8];

    INLINE lottery(const walk &steps, uint32_t step) {
        UNROLLED for (int j = 0; j < DROPS * STEP / 16; j++) {
            uint32_t ours = steps.top, theirs = step * STEP + j * 16;
            auto drawn = dropout_draws(steps.seed, OWNS_KEYS ? theirs : ours, OWNS_KEYS ? ours : theirs, lane());
            UNROLLED for (int w = 0; w < 4; w++) {
                uint32_t &square = word[w % 2][2 * j + w / 2];
                square = OWNS_KEYS ? turn_square(drawn.word[w % 2 * 2 + w / 2]) : drawn.word[w];
                pin(square); /* so that it is drawn while the products run */
            }
        }
    }

    INLINE bool keeps(const attention_job &job, int r, int c) const {
        return !DROPS || is_kept(job, word[r][c / 2], c % 2);
    }
};

/* A step's rows of two operands: the keys and values, or the queries and the output's gradients. There are two stages,
 * of which one is filled while the other is used. */
struct stage {
    typedef tile<STEP, WIDTH> first_tile;
    typedef tile<STEP, VALUE_WIDTH> second_tile;
    static constexpr int BYTES = first_tile::BYTES + second_tile::BYTES;
    first_tile first;
    second_tile second;

    INLINE stage(uint32_t start, uint32_t which) : first{start + which * BYTES}, second{first.start + first.BYTES} {}

    INLINE void fetch(const walk &steps, uint32_t step) const {
        first.fetch(steps.first_rows, step * STEP, steps.others);
        second.fetch(steps.second_rows, step * STEP, steps.others);
    }
};
