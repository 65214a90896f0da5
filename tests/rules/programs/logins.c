/* A use after free within one site, which the default policy cannot contain: a closed session's
 * memory goes to the next session, and the stale pointer then has that user's rights. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct session {
    char user[32];
};

static struct session *session_open(const char *user)
{
    struct session *session = malloc(sizeof *session);
    snprintf(session->user, sizeof session->user, "%s", user);
    return session;
}

int main(void)
{
    static struct session *volatile stale;
    for (volatile int i = 0; i <= 1000; i++) {
        struct session *session = session_open(i < 1000 ? "guest" : "intruder");
        if (i < 1000) {
            stale = session;
            free(session);
        }
    }
    puts(strcmp(stale->user, "intruder") ? "not logged in as intruder" : "logged in as intruder");
    return 0;
}
