#include "engine/exec/ops/table/scan_conditions.h"

#include "engine/plan/ir/expr_inspect.h"
#include "engine/plan/ir/table_plan.h"
#include "engine/types/cast.h"
#include "engine/types/compare.h"

#define ANY_RELATION (SK_BELOW | SK_AT | SK_ABOVE)
/* Parts of an expression may be shared, so it can be far larger than the text that it came from. */
#define MOST_TESTS 1000

typedef struct {
    const SkPlan *scan;
    SkRegion *region;
    size_t n_tests;
} Translator;

static bool is_time(const SkType *type) { return type->kind == SK_DATE || type->kind == SK_TIMESTAMP; }

static bool cast_keeps_order(const SkType *from, const SkType *to) {
    bool is_exact = sk_type_is_integer(from) || from->kind == SK_DECIMAL;
    return sk_cast_keeps_values(from, to) || (is_exact && (to->kind == SK_DECIMAL || to->kind == SK_DOUBLE)) ||
           (is_time(from) && is_time(to));
}

static bool find_subject(const SkPlan *scan, const SkExpr *value, SkReadCondition *out) {
    if (value->kind == SK_EXPR_FIELD && value->arguments[0]->type->kind == SK_STRUCT) {
        if (!find_subject(scan, value->arguments[0], out))
            return false;
        out->path[out->depth++] = value->field;
        return true;
    }
    int place = value->kind == SK_EXPR_COLUMN ? sk_columns_find(scan->columns, value->column) : -1;
    out->column = place >= 0 ? scan->scan->table_columns[place] : UINT_MAX;
    return out->column < sk_table_n_data_columns(scan->scan->table);
}

/* NULL unless @value is a primitive that files hold. */
static SkReadCondition *new_test(const Translator *translator, SkReadCondition test, const SkExpr *value) {
    if (sk_type_is_nested(value->type) || !find_subject(translator->scan, value, &test))
        return NULL;
    return sk_region_copy(translator->region, &test, 1, sizeof test);
}

static SkReadCondition *new_comparison(const Translator *translator, const SkExpr *value, unsigned relations) {
    SkReadCondition test = {SK_COMPARES, .type = value->type, .relations = relations,
                            .constants = sk_region_list(translator->region)};
    bool is_cast = value->kind == SK_EXPR_CAST && cast_keeps_order(value->arguments[0]->type, value->type);
    return new_test(translator, test, is_cast ? value->arguments[0] : value);
}

static SkReadCondition *new_group(const Translator *translator, bool needs_all) {
    SkReadCondition group = {needs_all ? SK_ALL_OF : SK_ANY_OF, sk_region_list(translator->region)};
    return sk_region_copy(translator->region, &group, 1, sizeof group);
}

static int compare_constants(const void *a, const void *b) {
    return sk_entry_compare(*(SkVector *const *)a, 0, *(SkVector *const *)b, 0);
}

static SkReadCondition *translate_comparison(const Translator *translator, const SkExpr *test, unsigned relations) {
    size_t subject = test->kind == SK_EXPR_CALL && test->arguments[0]->kind == SK_EXPR_CONSTANT;
    const SkType *type = test->arguments[subject]->type;
    SkReadCondition *out = new_comparison(translator, test->arguments[subject],
                                          subject == 0 ? relations : sk_relations_mirrored(relations));
    for (size_t i = 0; out != NULL && i < test->n_arguments; i++) {
        const SkExpr *other = test->arguments[i];
        if (i == subject || sk_expr_is_null(other))
            continue;
        if (other->kind != SK_EXPR_CONSTANT ||
            (!sk_cast_keeps_values(other->type, type) && !sk_cast_keeps_values(type, other->type)))
            return NULL;
        g_ptr_array_add(out->constants, (void *)other->constant);
    }
    if (out == NULL || out->constants->len == 0)
        return NULL;
    g_ptr_array_sort(out->constants, compare_constants);
    return out;
}

static SkReadCondition *compare_with(const Translator *translator, const SkExpr *value, unsigned relations,
                                     const void *constant) {
    SkReadCondition *out = new_comparison(translator, value, relations);
    SkVector vector = {value->type, .n_entries = 1,
                       .data = sk_region_copy(translator->region, constant, 1, value->type->width)};
    if (out != NULL)
        g_ptr_array_add(out->constants, sk_region_copy(translator->region, &vector, 1, sizeof vector));
    return out;
}

/* What starts with abc lies from abc up to abd. */
static SkReadCondition *translate_like(const Translator *translator, const SkExpr *value, const SkExpr *pattern) {
    if (value->type->kind != SK_STRING || pattern->kind != SK_EXPR_CONSTANT || sk_expr_is_null(pattern))
        return NULL;
    const SkString *text = pattern->constant->strings;
    const char *bytes = sk_string_data(text);
    size_t length = 0;
    while (length < text->length && strchr("%_\\\xff", bytes[length]) == NULL)
        length++;
    if (length == 0)
        return NULL;
    char *after = sk_region_copy(translator->region, bytes, length, 1);
    after[length - 1] = (char)(after[length - 1] + 1);
    SkString least = sk_string(bytes, length), end = sk_string(after, length);
    SkReadCondition *both = new_group(translator, true);
    g_ptr_array_add(both->operands, compare_with(translator, value, SK_AT | SK_ABOVE, &least));
    g_ptr_array_add(both->operands, compare_with(translator, value, SK_BELOW, &end));
    return both->operands->pdata[0] != NULL ? both : NULL;
}

static SkReadCondition *translate(Translator *translator, const SkExpr *test, bool is_true);

static SkReadCondition *translate_connective(Translator *translator, const SkExpr *test, bool is_true) {
    SkReadCondition *group = new_group(translator, (test->kind == SK_EXPR_AND) == is_true);
    for (size_t i = 0; i < test->n_arguments; i++) {
        SkReadCondition *operand = translate(translator, test->arguments[i], is_true);
        if (operand != NULL)
            g_ptr_array_add(group->operands, operand);
        else if (group->kind == SK_ANY_OF)
            return NULL;
    }
    return group->operands->len > 0 ? group : NULL;
}

/* What holds wherever @test is true, or wherever it is false. */
static SkReadCondition *translate(Translator *translator, const SkExpr *test, bool is_true) {
    if (++translator->n_tests > MOST_TESTS)
        return NULL;
    if (test->kind == SK_EXPR_AND || test->kind == SK_EXPR_OR)
        return translate_connective(translator, test, is_true);
    if (sk_expr_is_call(test, "not"))
        return translate(translator, test->arguments[0], !is_true);
    if (sk_expr_is_call(test, "isnull") || sk_expr_is_call(test, "isnotnull")) {
        bool is_null = sk_expr_is_call(test, "isnull") == is_true;
        return new_test(translator, (SkReadCondition){is_null ? SK_IS_NULL : SK_IS_NOT_NULL}, test->arguments[0]);
    }
    if (sk_expr_is_call(test, "like"))
        return is_true && test->n_arguments == 2 ? translate_like(translator, test->arguments[0], test->arguments[1])
                                                 : NULL;
    unsigned relations = sk_expr_relations(test);
    if (relations == 0)
        return test->type->kind == SK_BOOLEAN && test->kind != SK_EXPR_CAST
                   ? compare_with(translator, test, SK_AT, &is_true)
                   : NULL;
    /* A comparison with NaN can be false both ways. */
    if (!is_true && test->arguments[0]->type->layout == SK_LAYOUT_F64)
        return NULL;
    return translate_comparison(translator, test, is_true ? relations : relations ^ ANY_RELATION);
}

const SkReadCondition *sk_scan_condition(const SkPlan *scan, SkRegion *region) {
    const SkExpr *filter = scan->scan->row_filter;
    return filter != NULL ? translate(&(Translator){scan, region}, filter, true) : NULL;
}

/* Run-time filters */

static SkReadCondition *compare_with_bounds(const Translator *translator, const SkTester *tester) {
    const SkExpr *subject = tester->filter->subject;
    unsigned relations = tester->filter->relations, at = relations & SK_AT;
    SkReadCondition *both = new_group(translator, true);
    if (!(relations & SK_BELOW))
        g_ptr_array_add(both->operands, compare_with(translator, subject, at | SK_ABOVE, &tester->summary.least));
    if (!(relations & SK_ABOVE))
        g_ptr_array_add(both->operands, compare_with(translator, subject, at | SK_BELOW, &tester->summary.greatest));
    return both;
}

static SkReadCondition *translate_tester(const Translator *translator, const SkTester *tester) {
    const SkSummary *summary = &tester->summary;
    const SkExpr *subject = tester->filter->subject;
    SkReadCondition *either = new_group(translator, false);
    if (summary->listed != NULL) {
        SkReadCondition *among = new_comparison(translator, subject, SK_AT);
        among->constants = summary->listed;
        g_ptr_array_add(either->operands, among);
    } else if (summary->has_bounds) {
        g_ptr_array_add(either->operands, compare_with_bounds(translator, tester));
    } else if (!summary->is_empty) {
        return NULL;
    }
    if (tester->filter->keeps_nulls)
        g_ptr_array_add(either->operands, new_test(translator, (SkReadCondition){SK_IS_NULL}, subject));
    return either;
}

const SkReadCondition *sk_scan_runtime_condition(const SkPlan *scan, const SkTester *testers, SkRegion *region) {
    Translator translator = {scan, region};
    SkReadCondition *all = new_group(&translator, true);
    for (size_t i = 0; i < scan->scan->n_runtime_filters; i++) {
        SkReadCondition *one = testers[i].filter->is_on_partitions ? NULL : translate_tester(&translator, &testers[i]);
        if (one != NULL)
            g_ptr_array_add(all->operands, one);
    }
    return all;
}
