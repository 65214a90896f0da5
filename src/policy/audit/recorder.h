/* Appends records to one process's audit file. Nothing that is read back from the file is used as
 * a position, so another process that writes to it cannot steer this one. The caller serialises
 * all use. */
#pragma once

#include "os/shared_file.h"
#include "policy/audit/format.h"
#include "policy/audit/tags.h"
#include "site/site.h"

#define RECORDER_MODULES 1024

struct recorded_site {
    uint32_t position;
    uint32_t tags[2];   /* the positions of those in the first word, and in the others */
    const void *newest; /* object, which may have been freed */
};

struct recorder {
    struct shared_file file;
    struct audit_header *header; /* NULL if there is no file */
    size_t used;

    /* Positions in the file. */
    size_t site_count; /* one more than the highest number that has one */
    size_t module_count;
    uint32_t modules[RECORDER_MODULES];
    struct recorded_site sites[]; /* by number */
};

/* The size of a recorder, which must start as zeros. Few of its pages are ever touched. */
size_t recorder_size(void);

/* Notes the environment, before the program can change it. */
void recorders_start(void);

/* Makes it all zeros again, in a child that does not have the file. */
void recorder_clear(struct recorder *recorder);

void recorder_open(struct recorder *recorder);

/* The site's record, which is added if need be; NULL if there is no room. A new site's frames must
 * be on the stack, so that their modules are loaded. */
struct audit_site *recorder_site(struct recorder *recorder, const struct site *site);

/* Notes which nodes are complete on the path of a site that has its record. */
void recorder_note_roles(struct recorder *recorder, const struct site *site);

/* The entry for a tag of a site that has its record, which is added if need be; NULL if there is no
 * room. The loader must not be able to free a module's record meanwhile. */
struct audit_tag *recorder_tag(struct recorder *recorder, uint32_t site_number, unsigned size_class,
                               const struct tag *tag);
