// Pointers to shared storage that lie where an iteration seems to have only its own.
// RUN: %fresh && python3 %S/Inputs/facts.py %heddle %s --args=40 | FileCheck %s
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <list>
#include <map>
#include <string>
#include <vector>

struct Entry {
    long *total;
    long weight[3];
};
struct Plain {
    long count;
    std::string name;
    std::vector<std::pair<int, double>> parts;
};
char lines[64][8];

int main(int, char **argv)
{
    int n = atoi(argv[1]);
    long total = 0;
    std::vector<std::list<Entry>> lists(n, {{&total, {2}}});
    std::vector<std::map<int, Entry>> maps(n, {{1, {&total, {2}}}});
    std::vector<std::map<int, Plain>> plain(n, {{1, {}}});

    for (int i = 0; i < n; i++) // list
        for (Entry &entry : lists[i])
            *entry.total = *entry.total / 2 + i;

    for (int i = 0; i < n; i++) // map
        for (auto &pair : maps[i])
            *pair.second.total = *pair.second.total / 2 + i;

    for (int i = 0; i < n; i++) // plain
        for (auto &pair : plain[i])
            pair.second.count += i;

    for (int i = 0; i < n; i++) { // within
        Entry own[2];
        own[1].total = &total;
        own[i % 2].weight[0] = i;
        own[0] = own[1];
        *own[0].total = *own[0].total / 2 + i;
    }

    for (int i = 0; i < n; i++) { // chain
        Entry a, b, c, d, e, f;
        a.total = &total;
        a.weight[i % 3] = b.weight[i % 3] = c.weight[i % 3] = d.weight[i % 3] = e.weight[i % 3] = f.weight[i % 3] = i;
        b = a, c = b, d = c, e = d, f = e;
        *f.total = *f.total / 2 + i;
    }

    for (int i = 0; i < n; i++) { // punned
        union {
            size_t number;
            long *pointer;
        } slots[4];
        slots[i % 4].number = (size_t)&total;
        *slots[i % 4].pointer = *slots[i % 4].pointer / 2 + i;
    }

    for (int i = 0; i < n; i++) { // bytewise
        long own = 0, *from = &total, *to = &own;
        for (size_t k = 0; k < sizeof to; k++)
            ((char *)&to)[k] = ((char *)&from)[k];
        *to = *to / 2 + i;
    }

    char text[] = "some words";
    for (int i = 0; i < n; i++) { // separated
        char *rest = text;
        strsep(&rest, ",")[0] = (char)('a' + i % 26);
    }

    for (int i = 0; i < n; i++)
        strcpy(lines[i], "ab cd");
    for (int i = 0; i < n; i++) { // token
        char *rest, *token = strtok_r(lines[i], " ", &rest);
        token[sizeof lines[i]] = (char)(token[0] + 1);
    }
    printf("%ld %ld %s %s\n", total, plain[1][1].count, text, lines[n]);
}

// CHECK-LABEL: {{^}}list:
// CHECK-NEXT: storage: {{.*}}=carried
// CHECK-LABEL: {{^}}map:
// CHECK-NEXT: storage: {{.*}}=carried
// CHECK-LABEL: {{^}}plain:
// CHECK-SAME: map proven
// CHECK-LABEL: {{^}}within:
// CHECK-NEXT: storage: {{.*}}=carried
// CHECK-LABEL: {{^}}chain:
// CHECK-NEXT: storage: {{.*}}=carried
// CHECK-LABEL: {{^}}punned:
// CHECK-NEXT: storage: {{.*}}=carried
// CHECK-LABEL: {{^}}bytewise:
// CHECK-NEXT: storage: {{.*}}=carried
// CHECK-LABEL: {{^}}separated:
// CHECK-NOT: proven
// CHECK-LABEL: {{^}}token:
// CHECK-NEXT: storage: {{.*}}=carried
