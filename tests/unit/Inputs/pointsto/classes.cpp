// Virtual calls, containers, strings, streams and exceptions.
#include "claims.h"
#include <fstream>
#include <list>
#include <map>
#include <string>
#include <unordered_map>
#include <vector>

int a, b, thrown;

struct Body;
struct Node {
    double mass = 0;
    virtual ~Node() {}
    virtual void attract(Body *body) const = 0;
    virtual int *tag() const = 0;
};

struct Body : Node {
    double acc[3] = {};
    void attract(Body *body) const override { CLAIM_APART(mass, body->acc[int(mass)]); }
    int *tag() const override { return &a; }
};

struct Cell : Node {
    Node *child[8] = {};
    // `child` lies where a Body has `acc`.
    void attract(Body *body) const override
    {
        for (Node *const &c : child) {
            CLAIM_APART(c, body->acc[1]);
            CLAIM_MEET(c->mass, body->mass);
            c->attract(body);
        }
    }
    int *tag() const override { return &b; }
};

struct Simulation {
    std::string name;
    std::ofstream log;
    std::vector<double> x, y;
    NOINLINE Simulation(int n, const char *path) : name(path), log(path), x(n), y(n) {}
};

// What the containers hold must not spill into the members after them.
struct Model {
    std::unordered_map<int, double *> memo;
    std::map<int, std::vector<double>> series;
    std::vector<double> x;
    std::list<std::vector<double>> history;
    std::vector<double> y;
    explicit Model(int n) : x(n), y(n) {}
};

NOINLINE static void use_model(int n)
{
    Model model(n);
    model.memo[n] = new double;
    model.series[n].resize(n);
    model.history.emplace_back(n);
    CLAIM_RANGES("!share", model.x.data(), model.y.data());
    CLAIM_RANGES("!share", model.x.data(), model.memo[n / 2]);
    CLAIM_RANGES("!share", model.x.data(), model.series[n / 2].data());
    CLAIM_RANGES("!share", model.y.data(), model.history.back().data());
    CLAIM_RANGES("share", model.series.begin()->second.data(), model.series[n / 2].data());
    CLAIM_RANGES("share", model.history.front().data(), model.history.back().data());
}

struct Failure {
    int *where;
};
NOINLINE static void fail() { throw Failure{&thrown}; }

int main(int n, char **argv)
{
    std::vector<Body> bodies(n);
    Cell *root = new Cell;
    root->child[n] = &bodies[n / 2];
    root->child[0] = new Cell;
    for (Body &body : bodies)
        static_cast<Node *>(root)->attract(&body);
    CLAIM_CALLEES(root->child[n / 3]->tag(), "_ZNK4Body3tagEv _ZNK4Cell3tagEv __cxa_pure_virtual");
    CLAIM("block", root);
    CLAIM("!block", new Body[n]);
    CLAIM_MEET(dynamic_cast<Body *>(root->child[1])->mass, bodies[1].mass);

    Simulation simulation(n, argv[0]);
    simulation.name += argv[1];
    simulation.log << simulation.name << n << std::endl;
    CLAIM_RANGES("!share", simulation.x.data(), simulation.y.data());
    CLAIM("!escapes", simulation.x.data());
    CLAIM_APART(simulation.name[n], simulation.x);
    CLAIM_MEET(simulation.name[n], simulation.name);

    std::vector<std::vector<double>> rows(n, std::vector<double>(n));
    CLAIM("owner", rows[n / 2].data());
    std::vector<int *> grown;
    for (int i = 0; i < n; i++)
        grown.push_back(&a);
    CLAIM_TEXT(grown[n / 2], "@a");

    std::map<int, int *> map;
    map[n] = &a;
    map[n + 1] = &b;
    CLAIM_MEET(*(++map.begin())->second, b);
    std::list<int *> list;
    list.push_back(&b);
    CLAIM_MEET(*list.front(), b);

    use_model(n);

    try {
        fail();
    } catch (const Failure &failure) {
        CLAIM_MEET(*failure.where, thrown);
        CLAIM_APART(*failure.where, a);
    }
}
