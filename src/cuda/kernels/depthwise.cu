/* Depthwise convolution of T. A thread takes LANES channels of a tile that is COLUMNS wide, and walks down the source,
 * reading each pixel once. It holds the window of the tile's rows that the source's row meets, and sums into that, or
 * for FILTER_GRAD from that into one plane of the filter. A channel meets TERMS channels of the source. */
#include "depthwise_job.h"
#include "guarded.cuh"

typedef pack<T, LANES> channels;
typedef register_of<sizeof(channels)> loaded;

constexpr int TAPS = ROW_TAPS * COLUMN_TAPS, LAYERS = FILTER_GRAD ? 1 : TERMS * PLANES;
constexpr int WINDOW = ROW_TAPS > ROW_STEP *ROW_SPREAD ? (ROW_TAPS + ROW_STEP - 1) / ROW_STEP : ROW_SPREAD;
constexpr int SOURCE_COLUMNS = ((COLUMNS - 1) * COLUMN_STEP + COLUMN_TAPS - 1) / COLUMN_SPREAD + 1;

/* The block's filters, or each thread's sums. An odd pitch keeps threads on different banks. */
constexpr int PITCH = LAYERS * TAPS | 1, SHARED_THREADS = FILTER_GRAD ? DEPTHWISE_THREADS : MOST_WIDTH;
__shared__ float shared[LANES * SHARED_THREADS * PITCH];

/* A thread's share of the work. The block's channels run from `first` to `end`. */
struct task {
    int first, end, width, slots, column, channel, source_channel;
    index_t part, plane, tile_number;

    INLINE task(const depthwise_job &job) : plane(blockIdx.x) {
        width = 1 << job.log_width;
        slots = DEPTHWISE_THREADS >> job.log_width;
        first = split_off(plane, job.channel_blocks) * width * LANES;
        end = min(first + width * LANES, job.channels);
        part = split_off(plane, job.parts);
        tile_number = part * slots + (threadIdx.x >> job.log_width);
        column = threadIdx.x & (width - 1);
        index_t group = channel = first + column * LANES;
        split_off(group, job.sharers);
        source_channel = group * TERMS;
    }

    /* Where a thread's filter for one lane begins in `shared`. */
    INLINE int place_of(int thread, int lane) const { return (lane * SHARED_THREADS + thread) * PITCH; }
    INLINE int place_of(uint32_t block_channel) const { return place_of(block_channel / LANES, block_channel % LANES); }
};

/* COUNT pixels of any row, `pitch` bytes apart, with a bit for each that lies inside it. */
template <int COUNT> struct columns {
    uint32_t inside[(COUNT + 31) / 32] = {};
    int pitch;

    INLINE columns(int first, int gap, int size, int channel_count) : pitch(gap * channel_count * (int)sizeof(T)) {
        UNROLLED for (int j = 0; j < COUNT; j++) inside[j / 32] |= (uint32_t)((uint32_t)(first + j * gap) < size)
                                                                   << j % 32;
    }

    INLINE void load(const T *start, bool exists, loaded (&to)[COUNT]) const {
        UNROLLED for (int j = 0; j < COUNT; j++) to[j] =
            load_if<sizeof(channels)>(exists ? inside[j / 32] : 0, start, j, pitch);
    }

    INLINE void store(T *start, bool exists, const float (&from)[COUNT][LANES]) const {
        UNROLLED for (int j = 0; j < COUNT; j++) {
            channels rounded;
            UNROLLED for (int lane = 0; lane < LANES; lane++) rounded.set(lane, cast<T>(from[j][lane]));
            store_if(exists ? inside[j / 32] : 0, start, j, pitch, rounded);
        }
    }
};

template <int COUNT> INLINE void unpack(const loaded (&from)[COUNT], float (&to)[COUNT][LANES]) {
    UNROLLED for (int i = 0; i < COUNT * LANES; i++) to[i / LANES][i % LANES] =
        widen(reinterpret<channels>(from[i / LANES])[i % LANES]);
}

struct tile {
    int image, at[3], gap[3];

    INLINE tile(const depthwise_job &job, index_t number) {
        UNROLLED for (int d = 2; d >= 0; d--) {
            index_t along = split_off(number, job.axes[d].tiles), phase = split_off(along, job.axes[d].gap);
            gap[d] = (int)job.axes[d].gap.value;
            at[d] = (int)(along * job.axes[d].extent * gap[d] + phase) - job.axes[d].shift;
        }
        image = number;
    }

    /* The plane of the source, counted through the batch, that a plane of the filter meets; or -1. */
    INLINE int source_plane(const depthwise_axis &axis, int plane) const {
        int place = at[0] * axis.step + plane * axis.dilation - axis.padding;
        index_t depth = place, rest = split_off(depth, axis.spread);
        return place >= 0 && rest == 0 && depth < axis.source_size ? image * axis.source_size + (int)depth : -1;
    }
};

/* Multiplies a row of the source, the `step`th of its turn, with all that it meets. */
INLINE void multiply(const float (&x)[SOURCE_COLUMNS][LANES], int step, float (&window)[WINDOW][COLUMNS][LANES],
                     float (&filter)[TAPS][LANES]) {
    UNROLLED for (int i = 0; i < WINDOW; i++) {
        int row_tap = step + (WINDOW - 1 - i) * ROW_STEP;
        UNROLLED for (int k = 0; k < (row_tap < ROW_TAPS ? COLUMN_TAPS * LANES : 0); k++) {
            int lane = k % LANES, tap = k / LANES;
            UNROLLED for (int column = 0; column < COLUMNS; column++) {
                int j = column * COLUMN_STEP + tap;
                if (j % COLUMN_SPREAD != 0) continue;
                float &weight = filter[row_tap * COLUMN_TAPS + tap][lane], &held = window[i][column][lane];
                float &sum = FILTER_GRAD ? weight : held;
                sum = fmaf(x[j / COLUMN_SPREAD][lane], FILTER_GRAD ? held : weight, sum);
            }
        }
    }
}

INLINE void take_layer(const task &mine, int layer, float (&filter)[TAPS][LANES]) {
    UNROLLED for (int i = 0; i < TAPS * LANES; i++) filter[i / LANES][i % LANES] =
        shared[mine.place_of(mine.column, i % LANES) + layer * TAPS + i / LANES];
}

/* Each turn takes ROW_STEP rows of each layer of the source, while the next are fetched, and moves the window on. */
INLINE void walk(const depthwise_job &job, const task &mine, const tile &t, float (&filter)[TAPS][LANES]) {
    const depthwise_axis &deep = job.axes[0], &down = job.axes[1], &across = job.axes[2];
    const int top = (t.at[1] * ROW_STEP - down.padding) / ROW_SPREAD;
    const int left = (t.at[2] * COLUMN_STEP - across.padding) / COLUMN_SPREAD;
    const int turns = (down.extent + WINDOW + ROW_SPREAD - 2) / ROW_SPREAD;
    const int own_pitch = across.size * job.channels, source_pitch = across.source_size * job.source_channels;
    const columns<COLUMNS> own(t.at[2], t.gap[2], across.size, job.channels);
    const columns<SOURCE_COLUMNS> met(left, t.gap[2], across.source_size, job.source_channels);
    const int first_row = (t.image * deep.size + t.at[0]) * down.size + t.at[1];
    T *tiled = (T *)job.tiled + (int64_t)t.at[2] * job.channels + mine.channel;
    const T *source = (const T *)job.source + (int64_t)left * job.source_channels + mine.source_channel;
    auto own_row = [&](int i) { return tiled + (int64_t)(first_row + i * t.gap[1]) * own_pitch; };
    auto owns = [&](int i) { return ((uint32_t)i < down.extent) & ((uint32_t)(t.at[1] + i * t.gap[1]) < down.size); };

    loaded fetched[ROW_STEP][SOURCE_COLUMNS] = {}, gradient[COLUMNS] = {};
    bool has_fetched = false;
    float window[WINDOW][COLUMNS][LANES] = {};
    ROLLED for (int count = 0; count <= turns * LAYERS; count++) {
        float x[ROW_STEP][SOURCE_COLUMNS][LANES];
        UNROLLED for (int i = 0; i < ROW_STEP; i++) unpack(fetched[i], x[i]);
        if (FILTER_GRAD) unpack(gradient, window[WINDOW - 1]);
        bool multiplies = has_fetched;
        int turn = count / LAYERS, layer = count % LAYERS;
        int plane = t.source_plane(deep, FILTER_GRAD ? mine.plane : layer % PLANES);
        has_fetched = false;
        UNROLLED for (int i = 0; i < ROW_STEP; i++) {
            int y = top + (turn * ROW_STEP + i) * t.gap[1];
            bool exists = (plane >= 0) & ((uint32_t)y < down.source_size) & (turn < turns);
            met.load(source + (int64_t)(plane * down.source_size + y) * source_pitch + layer / PLANES, exists,
                     fetched[i]);
            has_fetched |= exists;
        }
        if (FILTER_GRAD) own.load(own_row(turn), owns(turn), gradient);
        if (multiplies) {
            if (LAYERS > 1) take_layer(mine, (count - 1) % LAYERS, filter);
            UNROLLED for (int i = 0; i < ROW_STEP; i++) multiply(x[i], i, window, filter);
        }
        if (layer != 0) continue;
        UNROLLED for (int i = 0; i < WINDOW; i++) {
            int row = (turn - 1) * ROW_SPREAD - (WINDOW - 1) + i;
            if (!FILTER_GRAD && i < ROW_SPREAD) own.store(own_row(row), owns(row), window[i]);
            UNROLLED for (int k = 0; k < COLUMNS * LANES; k++) window[i][k / LANES][k % LANES] =
                i + ROW_SPREAD < WINDOW ? window[(i + ROW_SPREAD) % WINDOW][k / LANES][k % LANES] : 0;
        }
    }
}

INLINE void load_filters(const depthwise_job &job, const task &mine) {
    constexpr int LENGTH = PLANES * TAPS;
    const T *filters = (const T *)job.filter + mine.first * LAYERS * TAPS;
    _Pragma("unroll 4") for (uint32_t i = threadIdx.x; i < (mine.end - mine.first) * TERMS * LENGTH;
                             i += DEPTHWISE_THREADS) {
        int tap = job.flipped ? LENGTH - 1 - i % LENGTH : i % LENGTH;
        shared[mine.place_of(i / LENGTH / TERMS) + i / LENGTH % TERMS * LENGTH + tap] = widen(filters[i]);
    }
    __syncthreads();
}

/* Each part writes a whole gradient of its own, in float32. */
INLINE void store_filters(const depthwise_job &job, const task &mine, const float (&sums)[TAPS][LANES]) {
    UNROLLED for (int i = 0; i < TAPS * LANES; i++) shared[mine.place_of(threadIdx.x, i % LANES) + i / LANES] =
        sums[i / LANES][i % LANES];
    __syncthreads();
    ROLLED for (uint32_t i = threadIdx.x; i < (mine.end - mine.first) * TAPS; i += DEPTHWISE_THREADS) {
        float total = 0;
        ROLLED for (int slot = 0; slot < mine.slots; slot++) total +=
            shared[mine.place_of(i / TAPS) + slot * mine.width * PITCH + i % TAPS];
        int64_t filter = (int64_t)mine.part * job.channels + mine.first + i / TAPS;
        ((float *)job.filter)[(filter * PLANES + mine.plane) * TAPS + i % TAPS] = total;
    }
}

extern "C" __global__ void __launch_bounds__(DEPTHWISE_THREADS, RESIDENT) KERNEL(depthwise_job job) {
    wait_for_earlier_kernels();
    const task mine(job);
    float filter[TAPS][LANES] = {};
    if (!FILTER_GRAD) load_filters(job, mine);
    if (!FILTER_GRAD && LAYERS == 1) take_layer(mine, 0, filter);
    ROLLED for (index_t number = mine.tile_number; number < job.tiles && mine.channel < mine.end;) {
        walk(job, mine, tile(job, number), filter);
        number = FILTER_GRAD ? number + (index_t)job.parts.value * mine.slots : job.tiles;
    }
    if (FILTER_GRAD) store_filters(job, mine, filter);
}
