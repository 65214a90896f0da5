#include "cases.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { EXIT_SKIP = 77, MAX_CASES = 128, WARM_BYTES = 8192, WARM_ROUNDS = 8 };

static struct {
    const char *name;
    void (*body)(void);
} cases[MAX_CASES];
static size_t case_count;
static char **arguments;
static int argument_count;

static void print(int descriptor, const char *text)
{
    if (write(descriptor, text, strlen(text)) < 0)
        _exit(EXIT_FAILURE);
}

void case_add(const char *name, void (*body)(void))
{
    CHECK(case_count < MAX_CASES);
    cases[case_count].name = name;
    cases[case_count++].body = body;
}

void case_fail(const char *file, int line, const char *condition)
{
    char text[512];
    (void)snprintf(text, sizeof text, "%s:%d: failed: %s\n", file, line, condition);
    print(STDERR_FILENO, text);
    _exit(EXIT_FAILURE);
}

void case_skip(const char *reason)
{
    print(STDERR_FILENO, reason);
    _exit(EXIT_SKIP);
}

const char *case_argument(int index)
{
    CHECK(index < argument_count);
    return arguments[index];
}

size_t case_number(int index)
{
    return strtoull(case_argument(index), NULL, 0);
}

void report(const char *name, size_t value)
{
    char text[128];
    (void)snprintf(text, sizeof text, "%s=%zu\n", name, value);
    print(STDOUT_FILENO, text);
}

size_t proc_field(const char *path, const char *field)
{
    char text[8192] = {0};
    int file = open(path, O_RDONLY);
    CHECK(file >= 0 && read(file, text, sizeof text - 1) > 0);
    close(file);
    char *place = strstr(text, field);
    CHECK(place);
    size_t value = strtoull(place + strlen(field), &place, 10);
    return strncmp(place, " kB", 3) == 0 ? value * KIB : value;
}

size_t status_field(const char *field)
{
    return proc_field("/proc/self/status", field);
}

size_t growth_since(size_t before, const char *field)
{
    size_t now = status_field(field);
    return now > before ? now - before : 0;
}

size_t mapping_count(void)
{
    char text[4096];
    size_t lines = 0;
    int file = open("/proc/self/maps", O_RDONLY);
    CHECK(file >= 0);
    for (ssize_t length; (length = read(file, text, sizeof text)) > 0;)
        for (ssize_t i = 0; i < length; i++)
            lines += text[i] == '\n';
    close(file);
    return lines;
}

size_t hide_size(size_t size)
{
    return size;
}

void *hide_pointer(void *pointer)
{
    return pointer;
}

bool all_bytes_are(const void *memory, int value, size_t size)
{
    const unsigned char *bytes = memory;
    return size == 0 ||
           (bytes[0] == (unsigned char)value && memcmp(bytes, bytes + 1, size - 1) == 0);
}

void run_in_thread(void *(*body)(void *), void *argument)
{
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, body, argument) == 0);
    CHECK(pthread_join(thread, NULL) == 0);
}

void wait_for_success(int child)
{
    int status;
    CHECK(child > 0 && waitpid(child, &status, 0) == child);
    CHECK(WIFEXITED(status) && WEXITSTATUS(status) == 0);
}

extern void (*const site_table[SITE_COUNT])(size_t size, void **result);

void *allocate_at(size_t site, size_t size)
{
    void *object;
    CHECK(site < SITE_COUNT);
    site_table[site](size, &object);
    return object;
}

void warm_site(size_t site, size_t size)
{
    for (size_t i = 0; i < WARM_BYTES / size + WARM_ROUNDS; i++) {
        void *object = allocate_at(site, size);
        CHECK(object);
        free(object);
    }
}

int main(int argc, char **argv)
{
    CHECK(argc >= 2);
    arguments = argv + 2;
    argument_count = argc - 2;
    for (size_t i = 0; i < case_count; i++) {
        if (strcmp(cases[i].name, argv[1]) == 0) {
            cases[i].body();
            return EXIT_SUCCESS;
        }
    }
    case_fail(__FILE__, __LINE__, "there is no such case");
}
