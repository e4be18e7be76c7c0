/* Branch and bound over columns (Furnival and Wilson 1974), for any kind of model.
 *
 * A node has columns that are in, out and free, and a range of sizes that are still open. The tree
 * looks after terms, ties, sizes and tasks; a kind of node supplies bounds and picks branches. */
#ifndef OCK_SELECT_SUBSET_TREE_H
#define OCK_SELECT_SUBSET_TREE_H

#include "base/random.h"
#include "select/subset/acceptance.h"
#include "select/subset/moves.h"
#include "select/subset/workspace.h"

/* What a task with an allowance attempts (see attempts.h). */
enum { OCK_LOWEST_SIZE, OCK_HIGHEST_SIZE, OCK_CHOSEN_MODEL, OCK_EVERY_SIZE, OCK_LIKELY_SIZE };

/* What a task says of its subtree, besides the fate of each column. */
typedef struct {
    size_t low, high; /* sizes */
    double bound;     /* no model of these sizes has a smaller loss */
    bool dealt;       /* it is a part that ock_tree_deal made, and then... */
    size_t reach;     /* ...models with no free column from this one on may be skipped */
    double allowance; /* if positive, the task is an attempt, with this much work left... */
    uint8_t goal;     /* ...for this */
} ock_scope;

enum { OCK_NODE_WORKSPACES = 5 };
/* A task keeps each column's set in the bits that its fate leaves free. */
enum { OCK_FATE_BITS = 2, OCK_MOST_SETS = UINT8_MAX >> OCK_FATE_BITS };

typedef struct {
    ock_scope scope;
    size_t applied;    /* decisions that the state reflects; OCK_NONE at a task's root */
    size_t pick;       /* the column to branch on, or the last size before a split */
    double share;      /* of the task, as a guess */
    const size_t *set; /* to branch on: free columns that are in no set yet */
    size_t set_size;
    void *state;
    ock_workspace workspaces[OCK_NODE_WORKSPACES]; /* for the state's arrays */
} ock_node;

typedef enum {
    OCK_SETTLED, /* every useful model of the node has been offered */
    OCK_CHANGED, /* columns were decided or sizes closed, so it is worth another look */
    OCK_BRANCH,
    OCK_BRANCH_ON_SET, /* a model has one of its columns at least, or none */
    OCK_SPLIT
} ock_verdict;

typedef struct ock_tree ock_tree;

typedef struct ock_node_ops {
    size_t state_bytes;
    /* Gives the child the parent's state. The parent stays unchanged while the child lives. */
    void (*fork)(ock_tree *tree, const ock_node *parent, ock_node *child);
    /* Catches up with the decisions made since node->applied, and then bounds the node. */
    ock_verdict (*examine)(ock_tree *tree, ock_node *node);
    /* Optional, where the state starts with an ock_inverse. Builds the whole problem's node, and
     * returns whether tasks can be forked from it. */
    bool (*build_trunk)(ock_tree *tree, ock_node *node);
    /* Optional. Whether a model of the node is sure to be of no use, which saves its exact fit. */
    bool (*rules_out)(ock_tree *tree, const ock_node *node, const size_t *columns, size_t size);
    ock_expander *expand; /* for local search, unless... */
    /* ...this takes the place of both that and ock_find_moves. */
    ock_status (*find_moves)(ock_quadratic *quadratic, bool may_drop,
                             ock_term_move (*best)[OCK_MOVE_KINDS], ock_error *error);
    /* The greatest share of a subtree's work that lies in the part with the column in. */
    double most_share_in;
} ock_node_ops;

/* A zeroed tree is ready for its first task, and keeps its memory for later ones. */
struct ock_tree {
    const ock_subset_problem *problem;
    const ock_node_ops *ops;
    ock_acceptance *acceptance;
    uint8_t *fates;
    /* By column: 0, or the number of a set of which a model must have a column. A kind of node may
     * ignore that, and then only searches more models. */
    uint8_t *sets;
    size_t set_count;
    size_t *trail, decided;  /* the columns that are not free, in the order of their decisions */
    size_t in, free;         /* counts of columns */
    bool conflict;           /* the decisions split a term, or part it from a parent */
    double work;             /* predicted nanoseconds so far, counted alike on every machine */
    const ock_node *node;    /* under examination */
    ock_workspace workspace; /* for one examination... */
    ock_workspace scratch;   /* ...and for one step of it */
    void *solver;            /* NULL, or what the kind of node keeps while the problem stays... */
    ock_arena solver_arena;  /* ...in here */

    ock_task *task;  /* NULL in a probe or an attempt */
    double deadline; /* on ock_now's clock */
    double most_work, next_poll;
    bool yielding;
    ock_buffer left; /* subtrees to hand back */
    struct ock_probe *probe;
    ock_node **nodes; /* by depth */
    bool tried_trunk, has_trunk;
    size_t *model;
    ock_page_pool page_pool;
    ock_arena arena;
};

void ock_tree_free(ock_tree *tree);

/* The scope of a whole problem, and that of a task's input. */
ock_scope ock_tree_whole(const ock_subset_problem *problem);
ock_scope ock_tree_scope(const ock_subset_problem *problem, ock_reader *input);

/* Searches the task's subtree until it is done or should yield, and hands back what is left. */
ock_status ock_tree_search(ock_tree *tree, ock_acceptance *acceptance, ock_task *task,
                           double deadline);

/* Searches the scope's sizes in the calling thread, within its allowance. It has given up if it
 * leaves the tree `yielding`. */
ock_status ock_tree_attempt(ock_tree *tree, ock_acceptance *acceptance, ock_scope scope);

/* A sample of a tree, from which its size is estimated (Knuth 1975). */
typedef struct ock_probe {
    ock_random random;
    size_t dives;               /* random paths from the first branching to a leaf, at most */
    double most_work, deadline; /* past either it gives up, and the estimate is infinite */
    double weight;              /* how many nodes the current one stands for */
    double estimate;            /* of the whole tree's work */
    double bound;               /* at the first branching; infinite if there is none */
} ock_probe;

ock_status ock_tree_probe(ock_tree *tree, ock_acceptance *acceptance, size_t size,
                          ock_probe *probe);

/* Sets the fate of one free column, and takes back all but the first `decided` decisions. */
void ock_tree_record(ock_tree *tree, size_t column, ock_fate fate);
void ock_tree_undo(ock_tree *tree, size_t decided);

/* Decides each term that is too wide to enter, or to stay out, at the scope's sizes. Returns a
 * column of a very wide term that holds most of the free columns, or OCK_NONE. */
size_t ock_tree_settle_wide_terms(ock_tree *tree, const ock_scope *scope);

/* ---- For the kinds of node ---- */

/* Decides a column, and with it the rest of its term and what the hierarchy implies. */
void ock_tree_decide(ock_tree *tree, size_t column, ock_fate fate);

static inline bool ock_can_only_tie(const ock_tree *tree, const ock_node *node, size_t size)
{
    return node->scope.bound >= tree->acceptance->ties[size];
}

/* Offers the model of the columns that are in and `count` free ones. */
void ock_tree_offer_with(ock_tree *tree, const size_t *added, size_t count);
/* Offers the model of all columns that are not out, less one unless that is OCK_NONE. */
void ock_tree_offer_without(ock_tree *tree, size_t dropped);

/* Hands back the part of the node whose last free column lies in [first, end). */
void ock_tree_deal(ock_tree *tree, const ock_node *node, size_t first, size_t end, double share);

/* Polled inside a long examination. Once it holds, return OCK_CHANGED. */
bool ock_tree_must_stop(ock_tree *tree);

/* Whether the allowance or the time is used up, in which case the tree yields. Unlike
 * ock_tree_must_stop it ignores requests to stop, after which bounds are still wanted. */
bool ock_tree_is_spent(ock_tree *tree);

/* The workspace's memory, aligned for vectors; growing loses its contents. NULL after a failure. */
void *ock_tree_workspace(ock_tree *tree, ock_workspace *workspace, size_t bytes);

#endif
