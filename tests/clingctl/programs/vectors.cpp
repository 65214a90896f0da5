#include <vector>

int main(int count, char **)
{
    std::vector<std::vector<int>> rows(100, std::vector<int>(count));
    return rows.back().back();
}
