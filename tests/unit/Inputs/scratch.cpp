// After its name, each loop lists all its dependences as "kind source>sink distance".
#include <cstdio>
#include <string>
#include <vector>

size_t sizes[10];

int main()
{
    for (int i = 0; i < 10; i++) { // @containers:
        std::vector<int> own(3, i + 1);
        own.push_back(i + 2);
        std::string name(40, 'x');
        name += std::to_string(i);
        name.append(100, 'y');
        name[50] = 'z';
        sizes[i] = own.back() + name.find('z');
    }
    std::printf("%zu\n", sizes[9]);
}
