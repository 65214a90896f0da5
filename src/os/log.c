#include "os/log.h"

#include "os/file.h"
#include "os/options.h"
#include "os/process.h"
#include "os/spare_file.h"
#include "os/system.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#define MESSAGE_SIZE 256
#define NAME_SIZE (OPTION_PATH_MAX + MESSAGE_SIZE)

void log_anchor_path(char *path)
{
    char buffer[OPTION_PATH_MAX] = "";
    if (!*path || *path == '/' || SYSTEM_CALL(getcwd, (long)buffer, sizeof buffer) <= 0)
        return;
    struct text absolute = {buffer, sizeof buffer, strlen(buffer)};
    text_add(&absolute, "/");
    text_add(&absolute, path);
    if (buffer[0] == '/' && !text_is_full(&absolute) &&
        !strstr(buffer, "%p") == !strstr(path, "%p"))
        memcpy(path, buffer, absolute.length + 1);
}

void log_complain_of_file(const char *name, long error)
{
    char buffer[MESSAGE_SIZE * 2];
    struct text line = TEXT_IN(buffer);
    const char *reason = strerrordesc_np((int)error);
    text_add(&line, "cling: cannot open ");
    text_add_printable(&line, name, strnlen(name, MESSAGE_SIZE));
    text_add(&line, ": ");
    text_add(&line, reason ? reason : "unknown error");
    log_line_to_stderr(&line);
}

static long open_numbered(struct text *name, const char *path, int flags, uint64_t suffix)
{
    for (const char *mark; (mark = strstr(path, "%p")); path = mark + 2) {
        text_add_bytes(name, path, (size_t)(mark - path));
        text_add_decimal(name, (uint64_t)process_id());
    }
    text_add(name, path);
    if (suffix) {
        text_add(name, ".");
        text_add_decimal(name, suffix);
    }
    if (text_is_full(name))
        return -ENAMETOOLONG;
    return SYSTEM_CALL(openat, AT_FDCWD, (long)name->data, flags | O_CLOEXEC, 0666);
}

long log_create(const char *path)
{
    char buffer[NAME_SIZE];
    long descriptor = -EEXIST;
    for (uint64_t suffix = 0; descriptor == -EEXIST; suffix++)
        descriptor = open_numbered(&TEXT_IN(buffer), path, O_RDWR | O_CREAT | O_EXCL, suffix);
    if (descriptor < 0)
        log_complain_of_file(buffer, -descriptor);
    return descriptor;
}

void log_start(void)
{
    if (!options.log_path[0] || !options.log_spare)
        return;
    /* Without O_NONBLOCK, a named pipe would hold up the program until it had a reader. */
    int flags = O_WRONLY | O_APPEND | O_NONBLOCK | O_NOCTTY | (options.stats ? O_CREAT : 0);
    char buffer[NAME_SIZE];
    long descriptor = open_numbered(&TEXT_IN(buffer), options.log_path, flags, 0);
    if (descriptor >= 0)
        spare_file_keep(descriptor);
}

static void write_all(long descriptor, const char *bytes, size_t count)
{
    while (count > 0) {
        long written = SYSTEM_CALL(write, descriptor, (long)bytes, (long)count);
        if (written == -EINTR)
            continue;
        if (written <= 0)
            return;
        bytes += written;
        count -= (size_t)written;
    }
}

static void write_line(long descriptor, struct text *text)
{
    /* The newline borrows the place of the NUL, which there is always room for. */
    text->data[text->length] = '\n';
    write_all(descriptor, text->data, text->length + 1);
    text->data[text->length] = '\0';
}

void log_line_to_stderr(struct text *text)
{
    write_line(STDERR_FILENO, text);
}

/* The name goes first, so that the log can be rotated and a forked child has its own. */
static NOINLINE bool write_line_to_file(struct text *text)
{
    char name[NAME_SIZE];
    long opened = open_numbered(&TEXT_IN(name), options.log_path, O_WRONLY | O_APPEND | O_CREAT, 0);
    long descriptor = opened >= 0 ? opened : spare_file_descriptor();
    if (descriptor < 0) {
        log_complain_of_file(name, -opened);
        return false;
    }
    write_line(descriptor, text);
    if (opened >= 0)
        file_close(opened);
    return true;
}

void log_line(struct text *text)
{
    if (!options.log_path[0] || !write_line_to_file(text))
        log_line_to_stderr(text);
}

void log_message(const char *message)
{
    char buffer[MESSAGE_SIZE];
    struct text line = TEXT_IN(buffer);
    text_add(&line, "cling: ");
    text_add(&line, message);
    log_line(&line);
}
