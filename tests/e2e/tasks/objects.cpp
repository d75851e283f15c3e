// Templates, references, objects passed by value, and a member that is defined outside its class.
// RUN: %fresh && python3 %S/../queue/Inputs/split.py %heddle %s 300 0 1 2000
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <vector>

template <typename It>
void merge_sort(It first, It last)
{
    if (last - first < 2)
        return;
    It middle = first + (last - first) / 2;
    merge_sort(first, middle); // force: tasks
    merge_sort(middle, last);
    std::vector<int> merged(last - first);
    std::merge(first, middle, middle, last, merged.begin());
    std::copy(merged.begin(), merged.end(), first);
}

void quick(std::vector<int> &v, int lo, int hi)
{
    if (hi - lo < 2)
        return;
    int p = lo;
    for (int i = lo + 1; i < hi; i++)
        if (v[i] < v[lo])
            std::swap(v[++p], v[i]);
    std::swap(v[lo], v[p]);
    quick(v, lo, p); // force: tasks
    quick(v, p + 1, hi);
}

static std::vector<int> sorted(std::vector<int> v)
{
    if (v.size() < 2)
        return v;
    std::vector<int> left(v.begin(), v.begin() + v.size() / 2), right(v.begin() + v.size() / 2, v.end());
    left = sorted(left); // force: tasks
    right = sorted(right);
    std::merge(left.begin(), left.end(), right.begin(), right.end(), v.begin());
    return v;
}

struct Node {
    std::vector<Node> children;
    int value = std::rand() % 100;
    long best() const;
};

long Node::best() const
{
    long most = 0;
    for (const Node &child : children) // force: tasks
        most = std::max(most, child.best());
    return most + value;
}

static void grow(Node &node, int size)
{
    node.children.resize(size > 1 ? 3 : 0);
    for (Node &child : node.children)
        grow(child, size / 3);
}

static void show(const std::vector<int> &v)
{
    unsigned hash = 0;
    for (int x : v)
        hash = hash * 31 + x;
    std::printf("%u\n", hash);
}

int main(int argc, char **argv)
{
    int n = argc > 1 ? std::atoi(argv[1]) : 0;
    std::vector<int> a(n);
    std::generate(a.begin(), a.end(), std::rand);
    std::vector<int> b = a;
    show(sorted(a));
    merge_sort(a.begin(), a.end());
    show(a);
    quick(b, 0, n);
    show(b);
    Node root;
    grow(root, n);
    std::printf("%ld\n", root.best());
}
