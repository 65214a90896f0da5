// Its constructor, which runs with the loader locked, waits for a thread that uses nothrow new.
#include <new>
#include <thread>

__attribute__((constructor)) static void wait_for_a_thread()
{
    std::thread([] {
        void *volatile object = operator new(10, std::nothrow);
        operator delete(object);
    }).join();
}
