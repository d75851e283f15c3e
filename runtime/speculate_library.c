// Bodies for library functions that loops often call. They are built as bitcode, and distilled like the program's own.
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#define TWIN_OF(symbol) __asm__("twin." symbol)

// The links in a node of std::map and std::set, as libstdc++'s ABI fixes them. The header's parent is the root, and
// its children are the first and the last node.
enum { RED, BLACK };
enum { LEFT, RIGHT };
typedef struct Tree Tree;
struct Tree {
    int color;
    Tree *parent, *child[2];
};

// Likewise for std::list.
typedef struct List List;
struct List {
    List *next, *previous;
};

char *copy_string(char *to, const char *from) TWIN_OF("strcpy");
char *append_string(char *to, const char *from) TWIN_OF("strcat");
char *duplicate_string(const char *from) TWIN_OF("strdup");
Tree *tree_next(Tree *node) TWIN_OF("_ZSt18_Rb_tree_incrementPSt18_Rb_tree_node_base");
Tree *tree_next_constant(Tree *node) TWIN_OF("_ZSt18_Rb_tree_incrementPKSt18_Rb_tree_node_base");
Tree *tree_previous(Tree *node) TWIN_OF("_ZSt18_Rb_tree_decrementPSt18_Rb_tree_node_base");
Tree *tree_previous_constant(Tree *node) TWIN_OF("_ZSt18_Rb_tree_decrementPKSt18_Rb_tree_node_base");
void tree_insert(bool left, Tree *node, Tree *parent, Tree *header)
    TWIN_OF("_ZSt29_Rb_tree_insert_and_rebalancebPSt18_Rb_tree_node_baseS0_RS_");
void list_insert(List *node, List *before) TWIN_OF("_ZNSt8__detail15_List_node_base7_M_hookEPS0_");
void list_remove(List *node) TWIN_OF("_ZNSt8__detail15_List_node_base9_M_unhookEv");

char *copy_string(char *to, const char *from)
{
    return memcpy(to, from, strlen(from) + 1);
}

char *append_string(char *to, const char *from)
{
    copy_string(to + strlen(to), from);
    return to;
}

char *duplicate_string(const char *from)
{
    char *copy = malloc(strlen(from) + 1);
    return copy ? copy_string(copy, from) : NULL;
}

static bool is_header(const Tree *node)
{
    return node->color == RED && node->parent->parent == node;
}

static Tree *neighbour(Tree *node, int side)
{
    if (node->child[side]) {
        for (node = node->child[side]; node->child[!side];)
            node = node->child[!side];
        return node;
    }
    while (!is_header(node->parent) && node == node->parent->child[side])
        node = node->parent;
    return node->parent;
}

Tree *tree_next(Tree *node)
{
    return neighbour(node, RIGHT);
}

Tree *tree_previous(Tree *node)
{
    return is_header(node) ? node->child[RIGHT] : neighbour(node, LEFT);
}

Tree *tree_next_constant(Tree *node)
{
    return tree_next(node);
}

Tree *tree_previous_constant(Tree *node)
{
    return tree_previous(node);
}

static int side_of(const Tree *node)
{
    return node == node->parent->child[RIGHT];
}

// Rotates a node into its parent's place.
static void lift(Tree *node, Tree *header)
{
    Tree *parent = node->parent, *above = parent->parent;
    int side = side_of(node);
    *(above == header ? &header->parent : &above->child[side_of(parent)]) = node;
    node->parent = above;
    parent->child[side] = node->child[!side];
    if (parent->child[side])
        parent->child[side]->parent = parent;
    node->child[!side] = parent;
    parent->parent = node;
}

static void rebalance(Tree *node, Tree *header)
{
    while (node->parent != header && node->parent->color == RED) {
        Tree *parent = node->parent, *above = parent->parent, *uncle = above->child[!side_of(parent)];
        above->color = RED;
        if (uncle && uncle->color == RED) {
            parent->color = uncle->color = BLACK;
            node = above;
            continue;
        }
        if (side_of(node) != side_of(parent)) {
            lift(node, header);
            parent = node;
        }
        parent->color = BLACK;
        lift(parent, header);
        return;
    }
    if (node->parent == header)
        node->color = BLACK;
}

void tree_insert(bool left, Tree *node, Tree *parent, Tree *header)
{
    int side = left ? LEFT : RIGHT;
    *node = (Tree){RED, parent, {NULL, NULL}};
    if (parent == header) {
        header->parent = header->child[LEFT] = header->child[RIGHT] = node;
    } else {
        parent->child[side] = node;
        if (header->child[side] == parent)
            header->child[side] = node;
    }
    rebalance(node, header);
}

void list_insert(List *node, List *before)
{
    *node = (List){before, before->previous};
    before->previous->next = node;
    before->previous = node;
}

void list_remove(List *node)
{
    node->previous->next = node->next;
    node->next->previous = node->previous;
}
