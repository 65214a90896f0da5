/* The file that audit_path names: a header, then records, little-endian and 8-byte aligned. A
 * record refers to an earlier one by its position in the file, and zero stands for none. The
 * reader is src/clingctl/audit/recording.py. */
#pragma once

#include "base/compiler.h"

#define AUDIT_MAGIC "CLINGAUD"
#define AUDIT_VERSION 1
#define AUDIT_CLASS_WORDS 4

struct audit_header {
    char magic[8];
    uint32_t version;
    uint32_t pid;
    _Atomic uint64_t used; /* bytes; every record below this is whole */
    uint64_t unrecorded;   /* allocations for whose site there was no room */
};

/* All but a site are followed by two strings, each ending in a NUL. */
enum audit_kind {
    AUDIT_PROGRAM = 1, /* nothing, and its path */
    AUDIT_SETTING,     /* the name of an option or an environment variable, and its value */
    AUDIT_MODULE,      /* its build id in hexadecimal, and its path */
    AUDIT_SITE,
};

struct audit_record {
    uint32_t kind;
    uint32_t size; /* of the whole record */
};

/* Why a site's path goes no further. */
enum audit_end { AUDIT_PLAIN, AUDIT_DEPTH_BOUND, AUDIT_NO_UNWIND, AUDIT_UNCLASSIFIED };

struct audit_site {
    struct audit_record record;
    uint32_t parent; /* the frame nearer to malloc */
    uint32_t module;
    uint64_t offset; /* of the return address in the module; without one, the address itself */
    uint32_t end;
    uint16_t callers; /* how many frames of the path lie beyond the site, for policy=context */
    uint16_t guesses; /* how many inner frames were taken for wrappers only by their many sizes */

    /* New objects, and their sizes as asked for. */
    uint64_t allocations, one_time, bytes, smallest, largest;

    /* These follow an object through realloc. */
    uint64_t resizes, live_bytes, peak_bytes;

    uint64_t size_classes[AUDIT_CLASS_WORDS]; /* a bit for each that a new object had */
};

_Static_assert(sizeof(struct audit_site) == 128, "a change needs a new AUDIT_VERSION");
