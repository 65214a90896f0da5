#include "api/complaints.h"

#include "os/describe.h"
#include "os/log.h"

#include <string.h>

/* A process whose settings are all accepted never touches this page. */
SPARSE static struct {
    uint32_t count, length;
    char lines[4088];
} complaints;

DESCRIBE(VARIABLE("complaints", complaints.lines); VARIABLE("complaint_count", complaints.count))

void complain_of_setting(struct text *line)
{
    complaints.count++;
    if (line->length < sizeof complaints.lines - complaints.length) {
        memcpy(complaints.lines + complaints.length, line->data, line->length);
        complaints.length += (uint32_t)line->length;
        complaints.lines[complaints.length++] = '\n';
    }
    log_line_to_stderr(line);
}
