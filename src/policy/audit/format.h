/* The file that audit_path names: a header, then records, little-endian and 8-byte aligned. A
 * record refers to an earlier one by its position in the file, and zero stands for none. The
 * reader is src/clingctl/audit/recording.py. */
#pragma once

#include "base/compiler.h"

#define AUDIT_MAGIC "CLINGAUD"
#define AUDIT_VERSION 2
#define AUDIT_CLASS_WORDS 4
#define AUDIT_TAGS_MAX 32
#define AUDIT_NAME_SIZE 48

struct audit_header {
    char magic[8];
    uint32_t version;
    uint32_t pid;
    _Atomic uint64_t used; /* bytes; every record below this is whole */
    uint64_t unrecorded;   /* allocations for whose site there was no room */
};

/* Those with a comment are followed by two strings, each ending in a NUL. */
enum audit_kind {
    AUDIT_PROGRAM = 1, /* nothing, and its path */
    AUDIT_SETTING,     /* the name of an option or an environment variable, and its value */
    AUDIT_MODULE,      /* its build id in hexadecimal, and its path */
    AUDIT_SITE,
    AUDIT_TAGS,
    AUDIT_RULE, /* nothing, and its text; they are numbered in the order of the file */
    AUDIT_SITE_RULES,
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
    uint16_t end;
    uint16_t is_complete; /* when last seen; kept up only if there are rules */
    uint16_t callers;     /* how many frames of the path lie beyond the site, for policy=context */
    uint16_t guesses; /* how many inner frames were taken for wrappers only by their many sizes */

    /* New objects, and their sizes as asked for. */
    uint64_t allocations, one_time, bytes, smallest, largest;

    /* These follow an object through realloc. */
    uint64_t resizes, live_bytes, peak_bytes;

    uint64_t size_classes[AUDIT_CLASS_WORDS]; /* a bit for each that a new object had */
};

/* One value that a site's objects of one size class held in one word; see tags.h. */
struct audit_tag {
    _Atomic uint64_t address; /* set last; zero in an unused entry */

    /* Where that lies, or the name of a class on the heap. The module's record has no build id. */
    uint64_t offset;
    uint32_t module;

    uint8_t size_class, word;
    uint8_t is_on_heap;
    uint8_t is_replacement;     /* an object was freed with it that had held another */
    uint64_t in_use, at_free;   /* how many objects were seen with it */
    char name[AUDIT_NAME_SIZE]; /* if that is on the heap too; padded with NULs */
};

/* The first tags that were seen. A site has one of these for its objects' first word, and one for
 * the other words. A module that an entry refers to may come later in the file. */
struct audit_tags {
    struct audit_record record;
    uint64_t site;
    struct audit_tag tags[AUDIT_TAGS_MAX];
};

/* For a site whose path meets a rule. Its objects count for the rules of the complete site on that
 * path that is nearest to malloc, or else for these; see site_settled. */
struct audit_site_rules {
    struct audit_record record;
    uint64_t site;
    uint64_t rules[]; /* a bit for each */
};

_Static_assert(sizeof(struct audit_site) == 128 && sizeof(struct audit_tag) == 88,
               "a change needs a new AUDIT_VERSION");
