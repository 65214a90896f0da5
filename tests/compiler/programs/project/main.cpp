#include <cstdio>

extern "C" int module_work();

int main()
{
    std::printf("%d\n", module_work());
}
