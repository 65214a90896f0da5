/* A site's path, laid out so that the stack can be checked against it without a walk. The places
 * of the words are known ahead, so no load waits for another.
 *
 * A word is read only once those before it have matched, and then the frame rules put it on this
 * stack. Paths are never freed, and their places never change. */
#pragma once

#include "arch/arch.h"

struct path_word {
    /* A return address. For a link, such as a saved frame pointer, the entry point's frame_base
     * less its value, which is negative. */
    _Atomic uintptr_t expected;
    uint32_t next; /* the next word's offset from that base, plus PATH_BIAS; zero in the last */
    uint32_t site; /* its number */
};

#define PATH_BIAS 1 /* a link may lie at the very start of the frame */

/* As the first word, this makes a path match no stack. */
#define PATH_REVOKED ((uintptr_t)1)

ALWAYS_INLINE bool path_word_is_link(uintptr_t expected)
{
    return (intptr_t)expected < 0;
}

/* Whether the stack above `frame` has this path. If not, `found` depends on the first word that
 * differs. */
ALWAYS_INLINE bool path_matches(const struct path_word *word, const struct frame *frame,
                                uintptr_t *found)
{
    *found = frame->return_address;
    if (UNLIKELY(*found != ACQUIRE(word->expected)))
        return false;
    while (word->next) {
        *found = frame_word_strip(frame_word_at(frame, (size_t)word->next - PATH_BIAS));
        uintptr_t expected = LOAD((++word)->expected);
        if (UNLIKELY(*found != expected) &&
            (!path_word_is_link(expected) || (*found += expected) != frame_base(frame)))
            return false;
    }
    return true;
}

struct site;

/* The path of a complete site, which the walk from `frame` has just reached without skipping a
 * frame or doubting one. NULL if it has none that matches. Call with no lock held. */
const struct path_word *site_path(struct site *site, const struct frame *frame);

/* Revokes the paths that end at a node or pass through it. The sites' lock is held. */
void paths_revoke(struct site *node);
