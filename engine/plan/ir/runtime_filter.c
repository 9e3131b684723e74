#include "engine/plan/ir/runtime_filter.h"

#include "engine/plan/ir/expr_inspect.h"

static const char *const symbols[] = {[SK_BELOW] = "<",          [SK_AT] = "=",
                                      [SK_BELOW | SK_AT] = "<=", [SK_ABOVE] = ">",
                                      [SK_AT | SK_ABOVE] = ">=", [SK_BELOW | SK_ABOVE] = "<>"};

const char *sk_relations_symbol(unsigned relations) { return symbols[relations]; }

unsigned sk_expr_relations(const SkExpr *test) {
    for (unsigned relations = SK_BELOW; relations < G_N_ELEMENTS(symbols); relations++)
        if (sk_expr_is_call(test, symbols[relations]))
            return relations;
    return test->kind == SK_EXPR_IN ? SK_AT : 0;
}
