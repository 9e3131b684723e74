/* Takes a tree of joins apart, and builds it again by always making the smallest join that has a key.
 *
 * 1. Expressions that inner joins equate form a class. It is thought to have as many values as its smallest table has
 *    rows, or as its members' bounds leave room for.
 * 2. The right input of a left, semi or anti join is a dependent leaf. It keeps its join's kind and condition, and can
 * be joined only to a tree that has all the other leaves which that condition names. It is in no class, and every other
 *    condition on it waits until it has been joined. */
#include "engine/plan/optimize/rewrite.h"

#include <math.h>

#define MAX_LEAVES 64
#define MAX_CONDITIONS 256
/* The least that a condition between two tables is believed to keep. Most of an OR has been tested on each already. */
#define LEAST_SHARE 0.05
#define LEAST_OR_SHARE 0.3

typedef struct {
    const SkExpr *expr;
    uint64_t leaf; /* its one bit */
    size_t class;  /* the index of one of the class's members */
    double most_values;
} Member;

typedef struct {
    const SkExpr *expr; /* NULL once it is placed */
    uint64_t leaves;
} Condition;

typedef struct {
    uint64_t leaves;
    double fewest_rows;
} Class;

typedef struct {
    SkPlan *plan; /* NULL once it is joined into another */
    uint64_t leaves;
    const SkPlan *join; /* for a dependent leaf, the one that it came from */
    uint64_t hosts;     /* and the leaves that must be joined first */
} Tree;

typedef struct {
    SkPlanning *p;
    Tree trees[MAX_LEAVES];
    double table_rows[MAX_LEAVES];
    size_t n_leaves;
    uint64_t dependents;
    Member members[2 * MAX_CONDITIONS];
    Class classes[2 * MAX_CONDITIONS];
    size_t n_members;
    Condition conditions[MAX_CONDITIONS];
    size_t n_conditions;
} Graph;

static bool is_movable_join(const SkPlan *plan) {
    if (plan->kind != SK_PLAN_JOIN)
        return false;
    const SkJoinPlan *join = &plan->join;
    if (join->kind == SK_JOIN_INNER)
        return join->condition == NULL || !join->condition->varies;
    return (join->kind == SK_JOIN_LEFT || join->kind == SK_JOIN_SEMI || join->kind == SK_JOIN_ANTI) &&
           join->condition != NULL && sk_expr_is_movable(join->condition);
}

/* Adds to @joins the one that each leaf depends on, or NULL. */
static void gather(SkPlan *plan, GPtrArray *leaves, GPtrArray *joins, GPtrArray *conjuncts) {
    if (plan->kind == SK_PLAN_FILTER && sk_expr_is_movable(plan->predicate) && is_movable_join(plan->inputs[0])) {
        gather(plan->inputs[0], leaves, joins, conjuncts);
        sk_expr_split(plan->predicate, SK_EXPR_AND, conjuncts);
    } else if (!is_movable_join(plan)) {
        sk_list_add(leaves, plan);
        sk_list_add(joins, NULL);
    } else if (plan->join.kind == SK_JOIN_INNER) {
        gather(plan->inputs[0], leaves, joins, conjuncts);
        gather(plan->inputs[1], leaves, joins, conjuncts);
        sk_expr_split(plan->join.condition, SK_EXPR_AND, conjuncts);
    } else {
        gather(plan->inputs[0], leaves, joins, conjuncts);
        sk_list_add(leaves, plan->inputs[1]);
        sk_list_add(joins, plan);
    }
}

/* Two copies of one plan have the same columns, and nothing hides those once none of them is wanted above. */
static bool have_own_columns(const GPtrArray *leaves) {
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < leaves->len; i++) {
        SkColumns columns = ((const SkPlan *)leaves->pdata[i])->columns;
        for (size_t n = 0; n < columns.count; n++)
            if (!g_hash_table_add(seen, (void *)columns.items[n]))
                return false;
    }
    return true;
}

/* A condition that can fail may rely on the rows that a semi or anti join takes away, or on where a left join pads. */
static bool can_reorder(const GPtrArray *joins, const GPtrArray *conjuncts) {
    bool has_dependents = false, can_fail = false;
    for (guint i = 0; i < joins->len; i++)
        has_dependents |= joins->pdata[i] != NULL;
    for (guint i = 0; i < conjuncts->len; i++)
        can_fail |= !sk_expr_is_movable(conjuncts->pdata[i]);
    return joins->len <= MAX_LEAVES && conjuncts->len <= MAX_CONDITIONS && !(has_dependents && can_fail);
}

static uint64_t leaves_of(const Graph *graph, const SkExpr *expr) {
    uint64_t leaves = 0;
    for (size_t i = 0; i < graph->n_leaves; i++)
        if (sk_expr_uses_any(expr, graph->trees[i].plan->columns))
            leaves |= graph->trees[i].leaves;
    return leaves;
}

static size_t class_of(Graph *graph, const SkExpr *expr, uint64_t leaf) {
    for (size_t i = 0; i < graph->n_members; i++)
        if (sk_expr_equal(graph->members[i].expr, expr))
            return graph->members[i].class;
    size_t index = graph->n_members++;
    int table = __builtin_ctzll(leaf);
    graph->members[index] = (Member){expr, leaf, index, sk_estimate_most_values(graph->trees[table].plan, expr)};
    graph->classes[index] = (Class){leaf, graph->table_rows[table]};
    return index;
}

/* A class has at most one member in each leaf, so that one equality for each join is enough to equate them all. */
static bool add_equality(Graph *graph, const SkExpr *condition) {
    SkEquality equality;
    if (!sk_as_equality(graph->p, condition, "=", &equality))
        return false;
    uint64_t left = leaves_of(graph, equality.left);
    uint64_t right = leaves_of(graph, equality.right);
    if (__builtin_popcountll(left) != 1 || __builtin_popcountll(right) != 1 || left == right ||
        ((left | right) & graph->dependents) != 0)
        return false;
    size_t into = class_of(graph, equality.left, left);
    size_t from = class_of(graph, equality.right, right);
    Class *classes = graph->classes;
    if (into == from || (classes[into].leaves & classes[from].leaves) != 0)
        return into == from;
    for (size_t i = 0; i < graph->n_members; i++)
        if (graph->members[i].class == from)
            graph->members[i].class = into;
    classes[into] = (Class){classes[into].leaves | classes[from].leaves,
                            fmin(classes[into].fewest_rows, classes[from].fewest_rows)};
    classes[from].leaves = 0;
    return true;
}

static bool completes(const Condition *condition, uint64_t leaves) {
    return condition->expr != NULL && (condition->leaves & ~leaves) == 0;
}

static double fewest_rows(const Graph *graph, uint64_t leaves) {
    double rows = INFINITY;
    for (; leaves != 0; leaves &= leaves - 1)
        rows = fmin(rows, graph->table_rows[__builtin_ctzll(leaves)]);
    return rows;
}

static double values_within(const Graph *graph, size_t class, const Tree *tree) {
    double n_values = graph->classes[class].fewest_rows;
    for (size_t i = 0; i < graph->n_members; i++)
        if (graph->members[i].class == class && (graph->members[i].leaf & tree->leaves) != 0)
            n_values = fmin(n_values, graph->members[i].most_values);
    return n_values;
}

/* One pair of rows in this many is equal in @class. One side may have only some of the other's values, as sales have a
 * few years of a calendar. A filter on the wider side is then more likely to keep those values than others. */
static double key_values(const Graph *graph, size_t class, const Tree *a, const Tree *b) {
    double in_a = values_within(graph, class, a), in_b = values_within(graph, class, b);
    double wider = fmax(in_a, in_b), kept = fmin(wider, (in_a > in_b ? a : b)->plan->estimated_rows);
    return fmax(fmin(in_a, in_b), cbrt(kept * kept * wider));
}

static double condition_share(const SkExpr *condition) {
    return fmax(sk_estimate_share(NULL, condition), condition->kind == SK_EXPR_OR ? LEAST_OR_SHARE : LEAST_SHARE);
}

static double inner_rows(const Graph *graph, const Tree *a, const Tree *b, bool *has_key) {
    double n_values = 1;
    uint64_t with_every_key = a->leaves | b->leaves;
    *has_key = false;
    for (size_t i = 0; i < graph->n_members; i++) {
        const Class *class = &graph->classes[i];
        if ((class->leaves & a->leaves) != 0 && (class->leaves & b->leaves) != 0) {
            n_values *= key_values(graph, i, a, b);
            with_every_key &= class->leaves;
            *has_key = true;
        }
    }
    /* Keys that lie together in a table on each side are one key of several columns. */
    if (*has_key && (with_every_key & a->leaves) != 0 && (with_every_key & b->leaves) != 0)
        n_values = fmin(n_values, fewest_rows(graph, with_every_key));
    double rows = a->plan->estimated_rows * b->plan->estimated_rows / n_values;
    for (size_t i = 0; i < graph->n_conditions; i++) {
        const Condition *condition = &graph->conditions[i];
        if (!completes(condition, a->leaves | b->leaves))
            continue;
        bool is_key = !*has_key && (sk_expr_is_call(condition->expr, "=") || sk_expr_is_call(condition->expr, "<=>"));
        rows *= is_key ? 1 / fewest_rows(graph, condition->leaves | (condition->leaves == 0 ? a->leaves : 0))
                       : condition_share(condition->expr);
        *has_key |= is_key;
    }
    return fmin(fmax(rows, 1), 1e30);
}

static double dependent_rows(const Tree *host, const Tree *leaf) {
    SkPlan join = {
        .kind = SK_PLAN_JOIN, .inputs = (SkPlan *[]){host->plan, leaf->plan}, .n_inputs = 2, .join = leaf->join->join};
    return sk_estimate_node(&join);
}

static const SkExpr *member_within(const Graph *graph, size_t class, uint64_t leaves) {
    for (size_t i = 0; i < graph->n_members; i++)
        if (graph->members[i].class == class && (graph->members[i].leaf & leaves) != 0)
            return graph->members[i].expr;
    return NULL;
}

static void join_trees(Graph *graph, Tree *a, Tree *b, double rows) {
    SkPlanning *p = graph->p;
    GPtrArray *conjuncts = sk_list(p);
    for (size_t i = 0; i < graph->n_members; i++)
        if ((graph->classes[i].leaves & a->leaves) != 0 && (graph->classes[i].leaves & b->leaves) != 0)
            sk_list_add(conjuncts,
                        sk_expr_binary(p, "=", member_within(graph, i, a->leaves), member_within(graph, i, b->leaves)));
    a->leaves |= b->leaves;
    for (size_t i = 0; i < graph->n_conditions; i++)
        if (completes(&graph->conditions[i], a->leaves))
            sk_list_add(conjuncts, g_steal_pointer(&graph->conditions[i].expr));
    const SkExpr *completed = sk_expr_all(p, conjuncts);
    a->plan = sk_plan_join(p, b->join != NULL ? b->join->join.kind : SK_JOIN_INNER, a->plan, g_steal_pointer(&b->plan),
                           b->join != NULL ? b->join->join.condition : completed);
    a->plan->estimated_rows = rows;
    if (b->join != NULL) {
        a->plan = sk_plan_filter(p, a->plan, completed);
        sk_estimate_node(a->plan);
    }
}

typedef struct {
    Tree *a, *b; /* only @b can be a dependent leaf */
    double rows, cost;
    bool has_key;
} Choice;

/* False if the two cannot be joined yet. */
static bool weigh(const Graph *graph, Tree *a, Tree *b, Choice *choice) {
    if (a->plan == NULL || b->plan == NULL || a->join != NULL)
        return false;
    *choice = (Choice){a, b, .has_key = true};
    if (b->join == NULL) {
        if (b <= a)
            return false;
        choice->cost = choice->rows = inner_rows(graph, a, b, &choice->has_key);
        return true;
    }
    if ((b->hosts & ~a->leaves) != 0)
        return false;
    /* A large leaf is best met once its host is small enough to be held, and to filter its scan. */
    choice->rows = dependent_rows(a, b);
    choice->cost = choice->rows + b->plan->estimated_rows;
    return true;
}

static void make_smallest_join(Graph *graph) {
    Choice best = {0}, next;
    for (Tree *a = graph->trees; a < graph->trees + graph->n_leaves; a++)
        for (Tree *b = graph->trees; b < graph->trees + graph->n_leaves; b++)
            if (weigh(graph, a, b, &next) &&
                (best.a == NULL || (next.has_key != best.has_key ? next.has_key : next.cost < best.cost)))
                best = next;
    if (best.a != NULL)
        join_trees(graph, best.a, best.b, best.rows);
}

static SkPlan *reorder(SkPlanning *p, const GPtrArray *leaves, const GPtrArray *joins, const GPtrArray *conjuncts) {
    g_autofree Graph *graph = g_new0(Graph, 1);
    graph->p = p;
    for (guint i = 0; i < leaves->len; i++) {
        SkPlan *leaf = sk_order_joins(p, leaves->pdata[i]);
        graph->trees[i] = (Tree){leaf, UINT64_C(1) << i, joins->pdata[i]};
        graph->table_rows[i] = fmax(sk_estimate_unfiltered(leaf), 1);
    }
    graph->n_leaves = leaves->len;
    for (Tree *tree = graph->trees; tree < graph->trees + graph->n_leaves; tree++) {
        if (tree->join != NULL) {
            graph->dependents |= tree->leaves;
            tree->hosts = leaves_of(graph, tree->join->join.condition) & ~tree->leaves;
        }
    }
    for (guint i = 0; i < conjuncts->len; i++)
        if (!add_equality(graph, conjuncts->pdata[i]))
            graph->conditions[graph->n_conditions++] =
                (Condition){conjuncts->pdata[i], leaves_of(graph, conjuncts->pdata[i])};
    for (guint i = 1; i < leaves->len && sk_planning_spend(p, leaves->len); i++)
        make_smallest_join(graph);
    return graph->trees[0].plan;
}

SkPlan *sk_order_joins(SkPlanning *p, SkPlan *plan) {
    if (is_movable_join(plan)) {
        g_autoptr(GPtrArray) leaves = g_ptr_array_new();
        g_autoptr(GPtrArray) joins = g_ptr_array_new();
        g_autoptr(GPtrArray) conjuncts = g_ptr_array_new();
        gather(plan, leaves, joins, conjuncts);
        if (can_reorder(joins, conjuncts) && have_own_columns(leaves))
            return reorder(p, leaves, joins, conjuncts);
    }
    sk_estimate_node(sk_rewrite_inputs(p, plan, sk_order_joins));
    return plan;
}
