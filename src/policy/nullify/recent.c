#include "policy/nullify/recent.h"

#define LANES 8
#define GROUP (4 * LANES)

typedef uint16_t tag_vector __attribute__((vector_size(LANES * sizeof(uint16_t))));
typedef int16_t match_vector __attribute__((vector_size(sizeof(tag_vector))));
typedef uint64_t word_pair __attribute__((vector_size(sizeof(tag_vector))));

static inline match_vector matches(tag_vector tags, uint16_t first, int16_t end)
{
    return (match_vector)(tags - first) < end;
}

static inline bool is_none(match_vector found)
{
    return (((word_pair)found)[0] | ((word_pair)found)[1]) == 0;
}

static void flush_place(struct recent *recent, size_t index, store_logger *log)
{
    if (recent->places[index].location)
        log(recent->places[index]);
    recent->places[index].location = 0;
    recent->tags[index] = 0;
}

void recent_flush_all(struct recent *recent, store_logger *log)
{
    if (!__libc_single_threaded &&
        (LOAD(recent->has_ended) || atomic_exchange(&recent->has_ended, true)))
        return;
    recent_set_open(recent, false);
    for (size_t index = 0; index < RECENT_PLACES; index++)
        flush_place(recent, index, log);
    recent_set_open(recent, !LOAD(recent->has_ended));
}

void recent_flush(struct recent *recent, struct extent object, store_logger *log)
{
    if (!__libc_single_threaded || object.size / RECENT_GRAIN > INT16_MAX) {
        recent_flush_all(recent, log);
        return;
    }
    /* Moved so that a signed comparison will do, which is the only one that SSE2 has. */
    uint16_t first = recent_tag(object.start) + INT16_MIN;
    int16_t end = (int16_t)((int)(object.size / RECENT_GRAIN) + INT16_MIN);

    recent_set_open(recent, false);
    for (size_t group = 0; group < RECENT_PLACES; group += GROUP) {
        const tag_vector *tags = (const tag_vector *)&recent->tags[group];
        if (is_none(matches(tags[0], first, end) | matches(tags[1], first, end) |
                    matches(tags[2], first, end) | matches(tags[3], first, end)))
            continue;
        for (size_t part = 0; part < GROUP / LANES; part++) {
            match_vector found = matches(tags[part], first, end);
            for (size_t lane = 0; !is_none(found) && lane < LANES; lane++)
                if (found[lane])
                    flush_place(recent, group + part * LANES + lane, log);
        }
    }
    recent_set_open(recent, !LOAD(recent->has_ended));
}
