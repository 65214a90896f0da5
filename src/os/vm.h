/* Virtual memory. Heap addresses stay mapped, since the kernel would hand them to someone else;
 * only the collector unmaps any. All mappings share one set of flags, so that neighbours merge. */
#pragma once

#include "base/bits.h"

/* The page size that the heap counts in. Real pages may be larger. */
#define SMALL_PAGE (4 * KIB)

/* The memory under one page table, and under one table of those. */
#define TABLE_SPAN (2 * MIB)
#define DIRECTORY_SPAN GIB

/* Whole pages. */
struct pages {
    char *start;
    size_t size;
};

enum vm_result { VM_DONE, VM_OCCUPIED, VM_REFUSED };

extern HIDDEN size_t vm_page_size;

void vm_start(void);

/* Maps zeroed memory where the kernel likes; NULL if it will not. For metadata only. */
void *vm_map(size_t size);
void vm_unmap(void *start, size_t size);

/* Has later metadata mapped among these addresses where possible, so that it can be told from the
 * program's memory. */
void vm_keep_metadata_in(char *start, size_t size);

/* Whether an address is among those that have been suggested for it so far. */
bool vm_is_metadata(uintptr_t address);

/* The address to suggest for such a mapping, or NULL. */
char *vm_metadata_hint(size_t size);

/* Like vm_map, but a forked child finds the memory zeroed. */
void *vm_map_uninherited(size_t size);

/* Whether the word at `address` can be read without a fault. Async-signal-safe. */
bool word_is_readable(uintptr_t address);

/* Maps zeroed memory at `start`, unless something is there. */
enum vm_result vm_map_at(char *start, size_t size);

/* Whether the kernel would give glibc a mapping of this size. Ours are not accounted, so without
 * asking, a request far beyond RAM would succeed. */
bool vm_would_grant(size_t size);

/* Gives back the physical memory of the whole pages in a span. That can fail. */
bool vm_purge(char *start, size_t size);

/* Makes a span read as zero, touching as little of it as possible. */
void vm_zero(char *start, size_t size);

/* Faults in pages that are about to be written, which is cheaper in one call. */
void vm_populate(char *start, size_t size);

/* Faults in whole pages too, and returns whether all of them are sure to be writable. */
bool vm_populate_checked(char *start, size_t size);

/* Maps fresh memory over whole pages. Unlike a purge this frees page tables, and rejoins a mapping
 * that was split, by vm_move or by the program. */
void vm_renew(char *start, size_t size);

/* vm_zero, and vm_renew too if the span is whole pages. */
void vm_reset(char *start, size_t size);

/* Like vm_renew, but read-only: the span no longer counts as committed, and core dumps omit it. */
void vm_seal(char *start, size_t size);

/* Like vm_renew, but whether the span gets huge pages is left to the system's setting. That parts
 * it from the mapping around it. Returns false if the span is no longer mapped. */
bool vm_allow_huge_pages(char *start, size_t size);

/* For read-only data outside the heap. Returns whether the kernel allowed the change. */
bool vm_set_writable(const char *start, size_t size, bool writable);

enum vm_move_result {
    VM_MOVED,     /* the source stays mapped, and reads as zero */
    VM_IMMOVABLE, /* nothing happened */
    VM_LOST,      /* the source is intact, but the target is no longer mapped */
};

/* Returns whether whole pages can be moved. */
bool vm_can_move(char *source, size_t size);

/* Moves such pages without copying them, at the price of up to two more mappings. */
enum vm_move_result vm_move(char *target, char *source, size_t size);
