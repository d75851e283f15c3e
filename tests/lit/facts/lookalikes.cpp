// Each loop only looks like one that proof clears, or is that one.
// RUN: %fresh && python3 %S/Inputs/facts.py %heddle %s --args="64 0" | FileCheck %s
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <vector>

struct Node {
    Node *next;
    int away;
    double value;
};
int highest[1];
double last;

static double recall()
{
    return last;
}

static double two()
{
    return 2;
}

double (*table[])() = {recall, two};

static int extremes(const std::vector<int> &key, int n)
{
    int best = 0;
    // CHECK-LABEL: stale: ordered
    for (int i = 0; i < n; i++) { // stale
        int old = best;
        if (key[i] > old)
            best = key[i];
        if (key[i + 1] > old)
            best = key[i + 1];
    }
    // CHECK-LABEL: fresh: reduce proven
    for (int i = 0; i < n; i++) { // fresh
        if (key[i] > best)
            best = key[i];
        if (key[i + 1] > best)
            best = key[i + 1];
    }
    // CHECK-LABEL: stale_in_memory:
    // CHECK-NEXT: highest[]=carried
    for (int i = 0; i < n; i++) { // stale_in_memory
        int old = highest[0];
        for (int j = 0; j < i; j++)
            if (key[j] > old)
                highest[0] = key[j];
    }
    return best + highest[0];
}

static void containers(std::vector<double> &out, int n)
{
    std::vector<double> previous(3, 1.0), work, pair[2];
    // CHECK-LABEL: moved_from:
    // CHECK-NEXT: previous=carried
    for (int i = 0; i < n; i++) { // moved_from
        std::vector<double> mine;
        mine = std::move(previous);
        out[i] = mine[0];
        previous.assign(3, i);
    }
    // CHECK-LABEL: moved_to: map proven
    // CHECK-NEXT: work=scratch
    for (int i = 0; i < n; i++) { // moved_to
        work = std::vector<double>(3, i);
        out[i] += work[1];
    }
    std::unique_ptr<int> held(new int(1));
    // CHECK-LABEL: handed_on:
    // CHECK-NEXT: held=carried
    for (int i = 0; i < n; i++) { // handed_on
        std::unique_ptr<int> mine;
        mine = std::move(held);
        out[i] += *mine;
        held = std::make_unique<int>(i);
    }
    // CHECK-LABEL: one_cleared:
    // CHECK-NEXT: pair[]=carried
    for (int i = 0; i < n; i++) { // one_cleared
        pair[0].clear();
        pair[1].push_back(i);
        out[i] += pair[1].size();
    }
    // CHECK-LABEL: both_cleared:
    // CHECK-NEXT: pair[]=scratch
    for (int i = 0; i < n; i++) { // both_cleared
        pair[0].clear();
        pair[1].clear();
        pair[1].push_back(i);
        out[i] += pair[1].size();
    }
}

int main(int argc, char **argv)
{
    int n = atoi(argv[1]), zero = atoi(argv[2]);
    std::vector<double> out(n);
    std::vector<int> key(n + 1);
    Node *nodes = new Node[n + 1]();
    for (int i = 0; i < n; i++) {
        key[i] = i;
        nodes[i] = {i + 1 < n ? &nodes[i + 1] : nullptr, zero, 0};
    }
    containers(out, n);
    // CHECK-LABEL: other_node:
    // CHECK: hazard index: open
    // CHECK: end
    for (Node *p = nodes; p; p = p->next) // other_node
        p[p->away].value = zero;
    // CHECK-LABEL: next_node:
    // CHECK-NEXT: .value=carried
    for (Node *p = nodes; p; p = p->next) // next_node
        p[1].value = p->value + 1;
    // CHECK-LABEL: read_later: map proven
    // CHECK-NEXT: last=scratch+live
    for (int i = 0; i < n; i++) { // read_later
        last = key[i];
        out[i] += table[zero]();
    }
    if (argc > 3)
        printf("%f\n", table[zero]());
    printf("%f %f %d\n", out[5], nodes[3].value, extremes(key, n));
}
