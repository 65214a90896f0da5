#include "collect/reader.h"

#include "os/system.h"
#include "os/vm.h"
#include "space/meta.h"

#include <fcntl.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/uio.h>

/* The bits of an entry in /proc/PID/pagemap. */
#define PAGE_IS_GUARD ((uint64_t)1 << 58)
#define PAGE_IS_OF_FILE ((uint64_t)1 << 61) /* or shared */
#define PAGE_IS_SWAPPED ((uint64_t)1 << 62)
#define PAGE_IS_PRESENT ((uint64_t)1 << 63)

#define PAGES_AT_ONCE 2048

/* Without pagemap, reading a larger mapping could take minutes. */
#define BLIND_READ_MAX (4 * GIB)

static struct room {
    uint64_t pages[PAGES_AT_ONCE];
    uint64_t copy[64 * KIB / sizeof(uint64_t)];
    char lines[16 * KIB]; /* a line has a path of at most 4K, in which a byte takes up to four */
} *room;

static long reading_thread, pagemap, memory;

bool reader_start(void)
{
    return (room = meta_allocate(sizeof *room));
}

/* /proc/self shows no memory once the first thread has ended. */
#define OPEN_OWN(name)                                                                             \
    SYSTEM_CALL(openat, AT_FDCWD, (long)"/proc/thread-self/" name, O_RDONLY | O_CLOEXEC)

static bool read_pagemap(uintptr_t page, size_t count)
{
    long size = (long)(count * sizeof(uint64_t));
    return SYSTEM_CALL(pread64, pagemap, (long)room->pages, size,
                       (long)(page / vm_page_size * sizeof(uint64_t))) == size;
}

void reader_open(void)
{
    reading_thread = SYSTEM_CALL(gettid, 0);
    pagemap = OPEN_OWN("pagemap");
    memory = -1;

    /* An emulator may show its own addresses or pages. This one is sure to be there. */
    room->pages[0] = 0;
    if (pagemap >= 0 && read_pagemap((uintptr_t)room->pages, 1) &&
        !(room->pages[0] & PAGE_IS_PRESENT)) {
        SYSTEM_CALL(close, pagemap);
        pagemap = -1;
    }
}

void reader_close(void)
{
    if (pagemap >= 0)
        SYSTEM_CALL(close, pagemap);
    if (memory >= 0)
        SYSTEM_CALL(close, memory);
}

static uintptr_t parse_address(char **text)
{
    uintptr_t value = 0;
    for (char digit; (digit = *(*text)++) != '-' && digit != ' ';)
        value = value * 16 + (uintptr_t)(digit <= '9' ? digit - '0' : digit - 'a' + 10);
    return value;
}

/* A line is "START-END rwxp OFFSET DEVICE INODE NAME". */
static struct mapping parse_mapping(char *line, const struct mapping *previous)
{
    struct mapping mapping = {.start = parse_address(&line)};
    mapping.end = parse_address(&line);
    mapping.is_readable = line[0] == 'r';
    mapping.is_writable = line[1] == 'w';
    mapping.is_executable = line[2] == 'x';
    mapping.is_shared = line[3] == 's';
    const char *name = line + strcspn(line, "/[");
    mapping.is_anonymous = name[0] != '/' || strcmp(name, "/dev/zero (deleted)") == 0;
    mapping.is_kernels = strncmp(name, "[v", 2) == 0;
    mapping.may_be_stack =
        strcmp(name, "[stack]") == 0 || (previous->end == mapping.start && !previous->is_readable);
    return mapping;
}

static bool list_mappings(long file, bool (*visit)(const struct mapping *mapping))
{
    struct mapping mapping = {0};
    for (size_t left = 0;;) {
        long size =
            SYSTEM_CALL(read, file, (long)(room->lines + left), (long)(sizeof room->lines - left));
        if (size <= 0)
            return size == 0 && left == 0 && mapping.end;
        char *line = room->lines;
        left += (size_t)size;
        for (char *end; (end = memchr(line, '\n', left)); line = end + 1) {
            *end = '\0';
            left -= (size_t)(end + 1 - line);
            mapping = parse_mapping(line, &mapping);
            if (!visit(&mapping))
                return false;
        }
        memmove(room->lines, line, left);
    }
}

bool reader_list_mappings(bool (*visit)(const struct mapping *mapping))
{
    long file = OPEN_OWN("maps");
    if (file < 0)
        return false;
    bool is_complete = list_mappings(file, visit);
    SYSTEM_CALL(close, file);
    return is_complete;
}

bool reader_knows_pages(void)
{
    return pagemap >= 0;
}

/* Returns how many bytes it has read. The slower way also reads what is protected. */
static long copy(uintptr_t start, size_t size)
{
    struct iovec to = {room->copy, size};
    struct iovec from = {(void *)start, size};
    long copied = SYSTEM_CALL(process_vm_readv, reading_thread, (long)&to, 1, (long)&from, 1);
    if (copied > 0)
        return copied;
    if (memory < 0)
        memory = OPEN_OWN("mem");
    return SYSTEM_CALL(pread64, memory, (long)room->copy, (long)size, (long)start);
}

bool reader_read_all(uintptr_t start, uintptr_t end, words_visitor *visit)
{
    for (long size; start < end; start += (size_t)size) {
        if ((size = copy(start, min_size(end - start, sizeof room->copy))) <= 0)
            return false;
        visit(room->copy, (size_t)size);
    }
    return true;
}

/* Leaps over addresses that have no pages, where the kernel has PAGEMAP_SCAN. */
static uintptr_t skip_holes(uintptr_t page, uintptr_t end)
{
    enum { PRESENT = 1 << 3, SWAPPED = 1 << 4 };
    struct {
        uint64_t start, end, categories;
    } found = {0};
    struct {
        uint64_t size, flags, start, end, walk_end, results, result_count, most_pages;
        uint64_t inverted, all_of, any_of, reported;
    } query = {sizeof query,
               .start = page,
               .end = end,
               .results = (uintptr_t)&found,
               .result_count = 1,
               .most_pages = 1,
               .any_of = PRESENT | SWAPPED};
    long count = SYSTEM_CALL(ioctl, pagemap, (long)_IOWR('f', 16, query), (long)&query);
    return count < 0 ? page : count ? found.start : end;
}

/* Another process may have written to a shared page that this one has no entry for. */
static bool add_shared_pages(uintptr_t page, size_t count)
{
    unsigned char *is_resident = (unsigned char *)room->copy;
    if (SYSTEM_CALL(mincore, (long)page, (long)(count * vm_page_size), (long)is_resident) != 0)
        return false;
    for (size_t i = 0; i < count; i++)
        room->pages[i] |= is_resident[i] & 1 ? PAGE_IS_PRESENT : 0;
    return true;
}

static bool page_is_written(uint64_t entry, bool is_shared)
{
    return (entry & (PAGE_IS_PRESENT | PAGE_IS_SWAPPED)) && !(entry & PAGE_IS_GUARD) &&
           (is_shared || !(entry & PAGE_IS_OF_FILE));
}

bool reader_read(uintptr_t start, uintptr_t end, bool is_shared, words_visitor *visit)
{
    if (!reader_knows_pages())
        return end - start <= BLIND_READ_MAX && reader_read_all(start, end, visit);
    uintptr_t page = align_down(start, vm_page_size);
    uintptr_t last = align_up(end, vm_page_size);
    while (page < last) {
        size_t count = min_size((last - page) / vm_page_size, PAGES_AT_ONCE);
        if (!read_pagemap(page, count) || (is_shared && !add_shared_pages(page, count)))
            return false;
        bool is_empty = true;
        for (size_t i = 0; i < count; i++) {
            uintptr_t from = page + i * vm_page_size;
            while (i < count && page_is_written(room->pages[i], is_shared))
                i++;
            uintptr_t to = page + i * vm_page_size;
            is_empty &= from == to;
            if (!reader_read_all(max_size(from, start), min_size(to, end), visit))
                return false;
        }
        page += count * vm_page_size;
        if (is_empty && !is_shared && page < last)
            page = skip_holes(page, last);
    }
    return true;
}
