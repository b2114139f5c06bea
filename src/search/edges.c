#include "search/edges.h"

#include "base/memory.h"

enum { VECTOR = 8, TILE = 32, LARGEST_TILE = 256, VECTOR_BYTES = 16 };

enum size_edge {
    SIZE_ONE,
    SIZE_TILE_LESS_ONE,
    SIZE_TILE_PLUS_ONE,
    SIZE_PART_VECTOR,
    SIZE_PART_TILE,
    SIZE_WHOLE_TILES,
    SIZE_SEVERAL_TILES, /* of the largest kind; goes with any of the others */
    SIZE_EDGE_COUNT,
};

static uint64_t size_edges(int64_t size)
{
    enum size_edge edge = SIZE_WHOLE_TILES;
    if (size == 1)
        edge = SIZE_ONE;
    else if (size % TILE == TILE - 1)
        edge = SIZE_TILE_LESS_ONE;
    else if (size % TILE == 1)
        edge = SIZE_TILE_PLUS_ONE;
    else if (size % TILE)
        edge = size % VECTOR ? SIZE_PART_VECTOR : SIZE_PART_TILE;
    return 1U << edge | (unsigned)(size > LARGEST_TILE) << SIZE_SEVERAL_TILES;
}

static uint64_t pack(const bool flags[], size_t count)
{
    uint64_t bits = 0;
    for (size_t i = 0; i < count; i++)
        bits |= (uint64_t)flags[i] << i;
    return bits;
}

enum { WINDOW_EDGE_COUNT = 10 };

static uint64_t window_edges(const struct conv_case *conv, int d)
{
    int64_t extent = case_filter_extent(conv, d), room = case_padded_size(conv, d) - extent;
    const bool flags[WINDOW_EDGE_COUNT] = {
        conv->pad_before[d] == 0,      conv->pad_before[d] > 0,
        conv->pad_before[d] >= extent, conv->pad_before[d] != conv->pad_after[d],
        conv->stride[d] > 1,           conv->stride[d] > extent,
        room % conv->stride[d] != 0,   extent > conv->filter[d],
        extent > conv->in[d],          conv->filter[d] > VECTOR,
    };
    return pack(flags, WINDOW_EDGE_COUNT);
}

uint64_t edges_of(const struct conv_case *conv)
{
    const int64_t sizes[] = {
        conv->n,
        conv->c / conv->groups,
        conv->k / conv->groups,
        case_output_size(conv, conv->rank - 1),
        case_shape(conv, TENSOR_Y).elements / conv->k, /* the rows of the matrix product */
    };
    const bool flags[] = {
        conv->groups == 1,
        conv->groups % 2 == 0,
        conv->groups > 1 && conv->groups % 2 == 1,
        conv->groups > VECTOR && conv->groups % VECTOR != 0,
        conv->align < VECTOR_BYTES,
        conv->align == VECTOR_BYTES,
        case_is_gapped(conv),
        conv->mode == MODE_CONV,
        conv->alpha != 1,
        conv->beta != 0,
        conv->data == DATA_REAL,
    };
    _Static_assert(COUNT_OF(sizes) * SIZE_EDGE_COUNT + COUNT_OF(flags) + WINDOW_EDGE_COUNT <= 64,
                   "each edge needs a bit");
    uint64_t edges = pack(flags, COUNT_OF(flags)) << WINDOW_EDGE_COUNT;
    for (int d = 0; d < conv->rank; d++)
        edges |= window_edges(conv, d);
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        edges = edges << SIZE_EDGE_COUNT | size_edges(sizes[i]);
    return edges;
}
