/* Evaluates expressions a vector at a time, over a graph in which equal subexpressions are one node.
 *
 * 1. An expression is evaluated for a scope: the batch's rows, or those of an outer scope that a branch leaves. Its
 *    value has a row for each of the scope's. So a call that can fail never sees a row that a branch excludes.
 * 2. A node remembers its last value, which serves that scope and those within it.
 * 3. A node that depends on one dictionary column may be computed once for each entry, and cached between batches.
 *    An error there is not reported, because no row may use that entry; the node is then computed for the rows. */
#include "engine/exec/expr/evaluator.h"

#include "engine/exec/expr/expression_graph.h"
#include "engine/exec/expr/merged_vector.h"
#include "engine/functions/scalar/codes.h"
#include "engine/types/cast.h"
#include "engine/types/row_mask.h"
#include "engine/udf/call.h"

/* A batch works out at most this many new dictionary entries, or two for each of its rows. */
#define ENTRIES_PER_BATCH 256
/* A larger dictionary is left alone until there has been a row for every so many of its entries. */
#define ENTRIES_FOR_A_ROW 4

struct SkEvaluator {
    SkQuery *query;
    SkAccount *account;
    SkExpressionGraph graph;
    SkArena *arena;      /* for one batch */
    SkArena *persistent; /* for what is made of constants */
    uint64_t n_scopes;
    uint32_t *counting; /* 0, 1, 2, ... */
    size_t n_counted;
};

typedef struct {
    const uint32_t *items;
    size_t count;
} Rows;

typedef struct Scope {
    uint64_t id;
    const struct Scope *outer;
    Rows rows;               /* of the outer scope */
    const SkVector *columns; /* where there is none: the inputs from index @first_column on */
    int first_column;
} Scope;

static bool evaluate(SkEvaluator *self, SkNode *node, const Scope *scope, SkVector *out, GError **error);

/* Sets of rows */

static bool all_rows(SkEvaluator *self, size_t count, Rows *out, GError **error) {
    if (count > self->n_counted) {
        size_t n_counted = MIN(2 * count, SK_BATCH_ROWS);
        uint32_t *counting = sk_arena_alloc(self->persistent, n_counted, sizeof *counting, error);
        if (counting == NULL)
            return false;
        for (size_t i = 0; i < n_counted; i++)
            counting[i] = (uint32_t)i;
        self->counting = counting;
        self->n_counted = n_counted;
    }
    *out = (Rows){self->counting, count};
    return true;
}

/* Where the rows are all of @outer's, the scope is @outer under another name, so that values are shared both ways. */
static Scope narrow(SkEvaluator *self, const Scope *outer, Rows rows) {
    return rows.count == outer->rows.count ? *outer : (Scope){.id = ++self->n_scopes, .outer = outer, .rows = rows};
}

static bool evaluate_rows(SkEvaluator *self, SkNode *node, const Scope *outer, Rows rows, SkVector *out,
                          GError **error) {
    Scope scope = narrow(self, outer, rows);
    return evaluate(self, node, &scope, out, error);
}

/* For each of some rows, a bit in one of these at most. */
typedef struct {
    uint64_t trues[SK_MASK_WORDS], nulls[SK_MASK_WORDS];
} Outcomes;

static void find_nulls(const SkVector *values, size_t n_rows, uint64_t *nulls) {
    memset(nulls, 0xff, sk_validity_words(n_rows) * sizeof *nulls);
    sk_mask_clear_nulls(values, n_rows, nulls);
    for (size_t word = 0; word < sk_validity_words(n_rows); word++)
        nulls[word] = ~nulls[word];
}

static void find_outcomes(const SkVector *condition, size_t n_rows, Outcomes *outcomes) {
    sk_mask_of_truths(condition, n_rows, outcomes->trues);
    find_nulls(condition, n_rows, outcomes->nulls);
    for (size_t word = 0; word < sk_validity_words(n_rows); word++)
        outcomes->trues[word] &= ~outcomes->nulls[word];
}

static bool keep_masked(SkEvaluator *self, const uint64_t *mask, Rows rows, Rows *out, GError **error) {
    uint32_t *kept = sk_arena_alloc(self->arena, rows.count, sizeof *kept, error);
    if (kept != NULL)
        *out = (Rows){kept, sk_mask_select(mask, rows.items, rows.count, kept)};
    return kept != NULL;
}

/* Divides @rows by their outcomes. Any of the results may be unwanted. The NULLs are among the @others, unless
 * @null_is_true puts them among the @trues. */
static bool divide_rows(SkEvaluator *self, const SkVector *condition, bool null_is_true, Rows rows, Rows *trues,
                        Rows *others, Rows *nulls, GError **error) {
    Outcomes outcomes;
    find_outcomes(condition, rows.count, &outcomes);
    for (size_t word = 0; null_is_true && word < sk_validity_words(rows.count); word++)
        outcomes.trues[word] |= outcomes.nulls[word];
    if ((trues != NULL && !keep_masked(self, outcomes.trues, rows, trues, error)) ||
        (nulls != NULL && !keep_masked(self, outcomes.nulls, rows, nulls, error)))
        return false;
    for (size_t word = 0; word < sk_validity_words(rows.count); word++)
        outcomes.trues[word] = ~outcomes.trues[word];
    return others == NULL || keep_masked(self, outcomes.trues, rows, others, error);
}

static bool keep_nulls(SkEvaluator *self, const SkVector *values, Rows rows, Rows *out, GError **error) {
    uint64_t nulls[SK_MASK_WORDS];
    find_nulls(values, rows.count, nulls);
    return keep_masked(self, nulls, rows, out, error);
}

/* Calls and casts */

/* The first @n_rows of the value that @node has just been evaluated to. */
static bool flatten(SkEvaluator *self, SkNode *node, size_t n_rows, SkVector *value, GError **error) {
    if (value->codes == NULL)
        return true;
    if (node->expr->kind == SK_EXPR_CONSTANT) {
        if (node->flat.n_entries < n_rows &&
            !sk_vector_flatten(value, MIN(2 * n_rows - 1, SK_BATCH_ROWS), self->persistent, &node->flat, error))
            return false;
    } else if (node->value.codes != value->codes || node->value.data != value->data) {
        return sk_vector_flatten(value, n_rows, self->arena, value, error);
    } else if (node->flat.n_entries < n_rows && !sk_vector_flatten(value, n_rows, self->arena, &node->flat, error)) {
        return false;
    }
    *value = node->flat;
    return true;
}

static bool take_field(SkEvaluator *self, const SkVector *in, size_t n_entries, const SkExpr *expr, const SkType *type,
                       SkVector *out, GError **error) {
    if (in->type->kind == SK_ARRAY) {
        *out = *in;
        out->type = type;
        out->children = sk_arena_alloc(self->arena, 1, sizeof(SkVector), error);
        return out->children != NULL &&
               take_field(self, in->children, in->children->n_entries, expr, type->children[0], out->children, error);
    }
    const SkVector *field = &in->children[expr->field];
    *out = *field;
    if (in->validity == NULL)
        return true;
    size_t n_words = sk_validity_words(n_entries);
    out->n_entries = n_entries;
    out->validity = sk_arena_alloc(self->arena, n_words, sizeof(uint64_t), error);
    if (out->validity == NULL)
        return false;
    for (size_t i = 0; i < n_words; i++)
        out->validity[i] = in->validity[i] & (field->validity != NULL ? field->validity[i] : UINT64_MAX);
    return true;
}

static bool run_kernel(SkEvaluator *self, SkNode *node, const SkVector *arguments, size_t n_rows, SkVector *out,
                       GError **error) {
    const SkExpr *expr = node->expr;
    if (expr->kind == SK_EXPR_CAST)
        return sk_cast(self->query, arguments, n_rows, expr->type, self->arena, out, error);
    if (expr->kind == SK_EXPR_FIELD)
        return take_field(self, arguments, n_rows, expr, expr->type, out, error);
    if (expr->scalar->java != NULL)
        return sk_java_evaluate(expr->scalar->java, arguments, n_rows, self->arena, out, error);
    if (node->state == NULL)
        node->state = sk_scalar_state_new(self->query, self->account, expr->scalar);
    return sk_scalar_evaluate(node->state, arguments, n_rows, self->arena, out, error);
}

static bool compute_call(SkEvaluator *self, SkNode *node, const Scope *scope, SkVector *out, GError **error) {
    SkVector *arguments = sk_arena_alloc(self->arena, node->n_arguments + 1, sizeof *arguments, error);
    if (arguments == NULL)
        return false;
    bool constant = node->deterministic;
    for (size_t i = 0; i < node->n_arguments; i++) {
        if (!evaluate(self, node->arguments[i], scope, &arguments[i], error))
            return false;
        constant &= sk_vector_is_constant(&arguments[i]);
    }
    size_t n_rows = constant ? 1 : scope->rows.count;
    for (size_t i = 0; i < node->n_arguments; i++) {
        bool as_it_is =
            node->expr->kind == SK_EXPR_CALL && sk_scalar_reads_codes(node->expr->scalar, arguments[i].type);
        if (!as_it_is && !flatten(self, node->arguments[i], n_rows, &arguments[i], error))
            return false;
    }
    if (!run_kernel(self, node, arguments, n_rows, out, error))
        return false;
    out->codes = constant ? sk_constant_codes : NULL;
    out->n_entries = n_rows;
    out->dictionary_id = 0;
    return true;
}

static bool compute_in(SkEvaluator *self, SkNode *node, const Scope *scope, SkVector *out, GError **error) {
    const SkExpr *expr = node->expr;
    if (node->set == NULL)
        node->set = sk_value_set_new(expr->arguments[0]->type, expr->arguments + 1, expr->n_arguments - 1,
                                     self->persistent, error);
    SkVector value;
    return node->set != NULL && evaluate(self, node->arguments[0], scope, &value, error) &&
           sk_value_set_test(node->set, &value, scope->rows.count, self->arena, out, error);
}

/* Branches: each sees only the rows that those before it left open */

static bool compute_connective(SkEvaluator *self, SkNode *node, const Scope *scope, SkVector *out, GError **error) {
    bool neutral = node->expr->kind == SK_EXPR_AND;
    size_t n_rows = scope->rows.count;
    Rows open;
    SkVector unknowns;
    if (!all_rows(self, n_rows, &open, error) || !sk_vector_init(out, node->expr->type, n_rows, self->arena, error) ||
        !sk_vector_init(&unknowns, node->expr->type, n_rows, self->arena, error))
        return false;
    for (size_t i = 0; i < node->n_arguments && open.count > 0; i++) {
        SkVector value;
        Rows nulls;
        if (!evaluate_rows(self, node->arguments[i], scope, open, &value, error) ||
            !divide_rows(self, &value, neutral, open, neutral ? &open : NULL, neutral ? NULL : &open, &nulls, error))
            return false;
        for (size_t j = 0; j < nulls.count; j++)
            sk_entry_set_null(&unknowns, nulls.items[j]);
    }
    memset(out->bools, !neutral, n_rows);
    bool *restrict truths = out->bools;
    for (size_t i = 0; i < open.count; i++)
        truths[open.items[i]] = neutral;
    if (sk_vector_may_have_nulls(&unknowns))
        for (size_t i = 0; i < open.count; i++)
            if (sk_entry_is_null(&unknowns, open.items[i]))
                sk_entry_set_null(out, open.items[i]);
    return true;
}

static bool compute_coalesce(SkEvaluator *self, SkNode *node, const Scope *scope, SkVector *out, GError **error) {
    Rows open;
    SkMergedVector result = {0};
    if (!all_rows(self, scope->rows.count, &open, error))
        return false;
    for (size_t i = 0; i < node->n_arguments && open.count > 0; i++) {
        Rows nulls;
        if (!evaluate_rows(self, node->arguments[i], scope, open, out, error) ||
            !keep_nulls(self, out, open, &nulls, error))
            return false;
        bool last = nulls.count == 0 || i + 1 == node->n_arguments;
        if (result.arena == NULL && last)
            return true;
        if (nulls.count == open.count)
            continue;
        if ((result.arena == NULL &&
             !sk_merged_vector_init(&result, node->expr->type, open.count, self->arena, error)) ||
            !sk_merged_vector_fill(&result, out, open.items, open.count, error))
            return false;
        open = nulls;
    }
    return sk_merged_vector_finish(&result, out, error);
}

static size_t n_branches(const SkNode *node) { return node->n_arguments / 2 + 1; }

static SkNode *branch_value(const SkNode *node, size_t branch) {
    return node->arguments[MIN(2 * branch + 1, node->n_arguments - 1)];
}

/* Moves the rows that take @branch of a CASE from *@open to *@taken. */
static bool take_branch(SkEvaluator *self, SkNode *node, size_t branch, const Scope *scope, Rows *open, Rows *taken,
                        GError **error) {
    if (branch + 1 == n_branches(node)) {
        *taken = *open;
        open->count = 0;
        return true;
    }
    SkVector condition;
    return evaluate_rows(self, node->arguments[2 * branch], scope, *open, &condition, error) &&
           divide_rows(self, &condition, false, *open, taken, open, NULL, error);
}

static bool chooses_among_constants(const SkNode *node) {
    for (size_t branch = 0; branch < n_branches(node); branch++)
        if (branch_value(node, branch)->expr->kind != SK_EXPR_CONSTANT)
            return false;
    return true;
}

static bool gather_choices(SkEvaluator *self, SkNode *node, GError **error) {
    SkPick *picks = sk_arena_alloc(self->arena, n_branches(node), sizeof *picks, error);
    if (picks == NULL)
        return false;
    for (size_t branch = 0; branch < n_branches(node); branch++)
        picks[branch] = (SkPick){branch_value(node, branch)->expr->constant, 0};
    if (!sk_vector_gather(node->expr->type, picks, n_branches(node), self->persistent, &node->choices, error))
        return false;
    node->choices.dictionary_id = sk_new_dictionary_id();
    return true;
}

/* A CASE of constants is a dictionary, with the branch as the code. */
static bool compute_choice(SkEvaluator *self, SkNode *node, const Scope *scope, SkVector *out, GError **error) {
    Rows open;
    uint32_t *codes = sk_arena_alloc(self->arena, scope->rows.count, sizeof *codes, error);
    if (codes == NULL || !all_rows(self, scope->rows.count, &open, error) ||
        (node->choices.dictionary_id == 0 && !gather_choices(self, node, error)))
        return false;
    for (size_t branch = 0; open.count > 0; branch++) {
        Rows taken;
        if (!take_branch(self, node, branch, scope, &open, &taken, error))
            return false;
        for (size_t i = 0; i < taken.count; i++)
            codes[taken.items[i]] = (uint32_t)branch;
    }
    *out = node->choices;
    out->codes = codes;
    return true;
}

/* if(condition, column, NULL), the argument of a conditional aggregate. */
static bool masks_a_column(const SkNode *node) {
    const SkExpr *otherwise = node->arguments[node->n_arguments - 1]->expr;
    return node->n_arguments == 3 && node->arguments[1]->expr->kind == SK_EXPR_COLUMN &&
           otherwise->kind == SK_EXPR_CONSTANT && sk_entry_is_null(otherwise->constant, 0);
}

static bool compute_mask(SkEvaluator *self, SkNode *node, const Scope *scope, SkVector *out, GError **error) {
    size_t n_rows = scope->rows.count;
    SkVector condition;
    uint64_t *validity = sk_arena_alloc(self->arena, sk_validity_words(n_rows), sizeof *validity, error);
    if (validity == NULL || !evaluate(self, node->arguments[0], scope, &condition, error) ||
        !evaluate(self, node->arguments[1], scope, out, error) ||
        !flatten(self, node->arguments[1], n_rows, out, error))
        return false;
    sk_mask_of_truths(&condition, n_rows, validity);
    sk_mask_clear_nulls(&condition, n_rows, validity);
    sk_mask_clear_nulls(out, n_rows, validity);
    out->validity = validity;
    out->n_entries = n_rows;
    out->dictionary_id = 0;
    return true;
}

static bool compute_case(SkEvaluator *self, SkNode *node, const Scope *scope, SkVector *out, GError **error) {
    if (chooses_among_constants(node))
        return compute_choice(self, node, scope, out, error);
    if (masks_a_column(node))
        return compute_mask(self, node, scope, out, error);
    size_t n_rows = scope->rows.count;
    Rows open;
    SkMergedVector result;
    if (!all_rows(self, n_rows, &open, error) ||
        !sk_merged_vector_init(&result, node->expr->type, n_rows, self->arena, error))
        return false;
    for (size_t branch = 0; open.count > 0; branch++) {
        Rows taken;
        if (!take_branch(self, node, branch, scope, &open, &taken, error))
            return false;
        if (taken.count == 0)
            continue;
        if (!evaluate_rows(self, branch_value(node, branch), scope, taken, out, error))
            return false;
        if (taken.count == n_rows)
            return true;
        if (!sk_merged_vector_fill(&result, out, taken.items, taken.count, error))
            return false;
    }
    return sk_merged_vector_finish(&result, out, error);
}

/* Any node */

/* The rows of @scope, from a @value for @outer, which is that scope or one around it. */
static bool narrow_value(SkEvaluator *self, const SkVector *value, const Scope *outer, const Scope *scope,
                         SkVector *out, GError **error) {
    if (scope == outer) {
        *out = *value;
        return true;
    }
    return narrow_value(self, value, outer, scope->outer, out, error) &&
           sk_vector_select(out, scope->rows.items, scope->rows.count, self->arena, out, error);
}

static const Scope *outermost(const Scope *scope) {
    while (scope->outer != NULL)
        scope = scope->outer;
    return scope;
}

static const SkVector *input_of(const SkNode *node, const Scope *scope) {
    const Scope *top = outermost(scope);
    return &top->columns[node->input - top->first_column];
}

static bool compute(SkEvaluator *self, SkNode *node, const Scope *scope, SkVector *out, GError **error) {
    switch (node->expr->kind) {
    case SK_EXPR_COLUMN:
        return narrow_value(self, input_of(node, scope), outermost(scope), scope, out, error);
    case SK_EXPR_AND:
    case SK_EXPR_OR:
        return compute_connective(self, node, scope, out, error);
    case SK_EXPR_CASE:
        return compute_case(self, node, scope, out, error);
    case SK_EXPR_COALESCE:
        return compute_coalesce(self, node, scope, out, error);
    case SK_EXPR_IN:
        return compute_in(self, node, scope, out, error);
    default:
        return compute_call(self, node, scope, out, error);
    }
}

static bool cache_next_entries(SkEvaluator *self, SkNode *node, const SkVector *dictionary, size_t count,
                               GError **error) {
    uint32_t *codes = sk_arena_alloc(self->arena, count, sizeof *codes, error);
    if (codes == NULL)
        return false;
    for (size_t i = 0; i < count; i++)
        codes[i] = (uint32_t)(sk_vector_builder_vector(node->cache)->n_entries + i);
    SkVector entries = *dictionary;
    entries.codes = codes;
    entries.dictionary_id = 0;
    Scope scope = {.id = ++self->n_scopes, .rows.count = count, .columns = &entries, .first_column = node->input};
    SkVector values;
    return compute(self, node, &scope, &values, error) && sk_vector_builder_append(node->cache, &values, count, error);
}

static bool reads_lasting_dictionary(const SkNode *node, const Scope *scope) {
    const SkVector *column = node->per_entry ? input_of(node, scope) : NULL;
    return column != NULL && column->dictionary_id != 0 && column->codes != NULL && !sk_vector_is_constant(column);
}

/* Whether the node's cache covers the column's dictionary. A large one takes several batches, so that it costs at
 * most a few times what the rows would. */
static bool fill_cache(SkEvaluator *self, SkNode *node, const Scope *scope, bool *filled, GError **error) {
    const SkVector *column = input_of(node, scope);
    if (node->cache == NULL)
        node->cache = sk_vector_builder_new(self->account, node->expr->type);
    if (node->source_id != column->dictionary_id) {
        sk_vector_builder_empty(node->cache);
        node->source_id = column->dictionary_id;
        node->cache_id = sk_new_dictionary_id();
        node->n_source_rows = 0;
    }
    node->n_source_rows += scope->rows.count;
    if (column->n_entries > MAX(ENTRIES_PER_BATCH, ENTRIES_FOR_A_ROW * node->n_source_rows))
        return true;
    const SkVector *results = sk_vector_builder_vector(node->cache);
    size_t goal = MIN(column->n_entries, results->n_entries + MAX(ENTRIES_PER_BATCH, 2 * scope->rows.count));
    while (results->n_entries < goal) {
        if (!cache_next_entries(self, node, column, MIN(goal - results->n_entries, SK_BATCH_ROWS),
                                node->can_fail ? NULL : error)) {
            /* Perhaps no row that gets this far has the entry at fault. The rows will tell. */
            node->per_entry = false;
            return node->can_fail;
        }
    }
    *filled = results->n_entries >= column->n_entries;
    return true;
}

static bool compute_or_look_up(SkEvaluator *self, SkNode *node, const Scope *scope, SkVector *out, GError **error) {
    bool filled = false;
    if (reads_lasting_dictionary(node, scope) && !fill_cache(self, node, scope, &filled, error))
        return false;
    if (!filled)
        return compute(self, node, scope, out, error);
    SkVector results = *sk_vector_builder_vector(node->cache);
    results.dictionary_id = node->cache_id;
    results.codes = input_of(node, scope)->codes;
    return narrow_value(self, &results, outermost(scope), scope, out, error);
}

static bool evaluate(SkEvaluator *self, SkNode *node, const Scope *scope, SkVector *out, GError **error) {
    if (node->expr->kind == SK_EXPR_CONSTANT) {
        *out = *node->expr->constant;
        return true;
    }
    for (const Scope *outer = scope; outer != NULL; outer = outer->outer)
        if (outer->id == node->scope_id)
            return narrow_value(self, &node->value, outer, scope, out, error);
    if (!compute_or_look_up(self, node, scope, out, error))
        return false;
    node->scope_id = scope->id;
    node->value = *out;
    node->flat.n_entries = 0;
    return true;
}

/* Narrows *@rows to those for which @node is true. */
static bool select_rows(SkEvaluator *self, SkNode *node, const Scope *scope, Rows *rows, GError **error) {
    if (node->expr->kind == SK_EXPR_AND && !reads_lasting_dictionary(node, scope)) {
        for (size_t i = 0; i < node->n_arguments && rows->count > 0; i++)
            if (!select_rows(self, node->arguments[i], scope, rows, error))
                return false;
        return true;
    }
    SkVector value;
    return evaluate_rows(self, node, scope, *rows, &value, error) &&
           divide_rows(self, &value, false, *rows, rows, NULL, NULL, error);
}

SkEvaluator *sk_evaluator_new(SkQuery *query, SkAccount *account, const SkExpr *const *expressions,
                              size_t n_expressions, SkColumns inputs) {
    SkEvaluator *self = g_new0(SkEvaluator, 1);
    self->query = query;
    self->account = account;
    self->graph = sk_expression_graph_new(expressions, n_expressions, inputs);
    self->arena = sk_arena_new(account);
    self->persistent = sk_arena_new(account);
    return self;
}

void sk_evaluator_free(SkEvaluator *evaluator) {
    if (evaluator == NULL)
        return;
    sk_region_free(evaluator->graph.region);
    sk_arena_free(evaluator->arena);
    sk_arena_free(evaluator->persistent);
    g_free(evaluator);
}

static Scope begin_batch(SkEvaluator *self, const SkBatch *in) {
    sk_arena_reset(self->arena);
    return (Scope){.id = ++self->n_scopes, .rows.count = in->n_rows, .columns = in->columns};
}

bool sk_evaluator_run(SkEvaluator *evaluator, const SkBatch *in, SkBatch *out, GError **error) {
    Scope scope = begin_batch(evaluator, in);
    size_t n_columns = evaluator->graph.n_roots;
    SkVector *columns = sk_arena_alloc(evaluator->arena, n_columns + 1, sizeof *columns, error);
    if (columns == NULL)
        return false;
    for (size_t i = 0; i < n_columns; i++)
        if (!evaluate(evaluator, evaluator->graph.roots[i], &scope, &columns[i], error))
            return false;
    *out = (SkBatch){.n_rows = in->n_rows, .n_columns = n_columns, .columns = columns};
    return true;
}

bool sk_evaluator_select(SkEvaluator *evaluator, const SkBatch *in, const uint32_t **rows, size_t *n_rows,
                         GError **error) {
    Scope scope = begin_batch(evaluator, in);
    Rows selected;
    if (!all_rows(evaluator, in->n_rows, &selected, error))
        return false;
    for (size_t i = 0; i < evaluator->graph.n_roots && selected.count > 0; i++)
        if (!select_rows(evaluator, evaluator->graph.roots[i], &scope, &selected, error))
            return false;
    *rows = selected.items;
    *n_rows = selected.count;
    return true;
}

bool sk_evaluate_once(SkQuery *query, const SkExpr *expression, SkColumns inputs, const SkBatch *in, SkArena *arena,
                      SkVector *out, GError **error) {
    g_autoptr(SkEvaluator) evaluator = sk_evaluator_new(query, query->account, &expression, 1, inputs);
    SkBatch result;
    return sk_evaluator_run(evaluator, in, &result, error) &&
           sk_vector_copy(result.columns, in->n_rows, arena, out, error);
}
