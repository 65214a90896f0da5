// The faulty program of docs/finding-bugs.md, which quotes it and names its lines.
#include <stdio.h>
#include <stdlib.h>

struct session {
    struct session *next;
    int idle_seconds;
};

static struct session *session_open(struct session *next, int idle_seconds)
{
    struct session *session = malloc(sizeof *session);
    *session = (struct session){next, idle_seconds};
    return session;
}

static void sessions_expire(struct session *list)
{
    for (struct session *session = list; session; session = session->next)
        if (session->idle_seconds > 60)
            free(session);
}

int main(void)
{
    sessions_expire(session_open(session_open(NULL, 5), 90));
    puts("done");
}
