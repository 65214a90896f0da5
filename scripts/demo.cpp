// The use-after-free that scripts/run shows. A chat server keeps a pointer to a message that it has
// deleted, and then creates logins, which happen to be objects of the same size.
#include <cstdio>
#include <vector>

namespace
{

struct Message {
    char text[48];
};

struct Login {
    char user[16];
    char password[32];
};

// What is now in the memory of a deleted message, with a dot for each unprintable byte.
void show(const Message *dangling)
{
    std::printf("  the dangling Message pointer reads \"");
    for (char byte : dangling->text)
        std::putchar(byte >= ' ' && byte <= '~' ? byte : '.');
    std::puts("\"");
}

} // namespace

int main()
{
    std::vector<Login *> logins(1000);

    auto *message = new Message{"See you at lunch?"};
    const Message *dangling = message;
    delete message;

    bool reached = false;
    for (Login *&login : logins) {
        login = new Login{"alice", "alice's secret password"};
        reached |= static_cast<const void *>(login) == dangling;
    }

    show(dangling);
    std::puts(reached ? "  that is a Login: another type took the Message's memory"
                      : "  no Login took the Message's memory");
    for (Login *login : logins)
        delete login;
}
