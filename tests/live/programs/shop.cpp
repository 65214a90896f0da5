// Holds objects by new and in containers, says so, and waits for its input to end.
#include <iostream>
#include <map>
#include <string>
#include <sys/prctl.h>
#include <vector>

namespace shop
{

struct Order {
    virtual ~Order() = default;
    char notes[248] = {};
};

class Ledger
{
  public:
    __attribute__((noinline)) void add(int number)
    {
        Order *order = new Order; /* at:order */
        orders[number] = order;
    }

  private:
    std::map<int, Order *> orders;
};

} // namespace shop

int main()
{
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    shop::Ledger ledger;
    for (int number = 0; number < 4000; number++)
        ledger.add(number);
    std::vector<char> journal(200000); /* at:journal */
    asm volatile("" : : "r"(journal.data()) : "memory");
    std::cout << "ready\n" << std::flush;
    std::cin.get();
}
