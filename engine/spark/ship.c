#include "engine/spark/ship.h"

#include "engine/format/file_format.h"

#define NEW_ARRAY(s, Type, count) sk_region_new0((s)->coder.region, Type, (count))

/* Secrets are not among the keys that a client may see, and the server's folders are not the executor's. */
static SkSettings *ship_settings(SkCoder *coder, const SkSettings *given) {
    SkSettings *settings = sk_region_own(coder->region, sk_settings_new(), (GDestroyNotify)sk_settings_free);
    g_auto(GStrv) keys = given != NULL ? sk_settings_keys(given, false) : NULL;
    size_t count = sk_code_number(coder, keys != NULL ? g_strv_length(keys) : 0);
    for (size_t i = 0; i < count; i++) {
        const char *key = sk_code_text(coder, SK_GIVEN(keys, i));
        const char *value = sk_code_text(coder, given != NULL ? sk_settings_show(given, key) : NULL);
        if (!g_str_equal(key, "skep.spill.dir"))
            sk_settings_set(settings, key, value, SK_SCOPE_SERVER, NULL, NULL);
    }
    return settings;
}

SkJobContext sk_ship_context(SkCoder *coder, SkJobContext context) {
    context.settings = ship_settings(coder, context.settings);
    context.database = sk_code_text(coder, context.database);
    context.user = sk_code_text(coder, context.user);
    context.zone = sk_code_text(coder, context.zone);
    context.output_folder = sk_code_text(coder, context.output_folder);
    SK_CODE(coder, context.started_us);
    return context;
}

SkShipper sk_shipper_begin(SkCoder coder, SkQuery *query, GHashTable *roles) {
    return (SkShipper){coder, query, roles, g_hash_table_new(NULL, NULL), g_ptr_array_new()};
}

bool sk_shipper_end(SkShipper *s, GError **error) {
    g_hash_table_unref(s->numbers);
    g_ptr_array_unref(s->shared);
    if (s->error == NULL)
        return true;
    g_propagate_error(error, s->error);
    return false;
}

/* Tables */

static void ship_properties(SkCoder *coder, SkProperties *given, SkProperties *properties) {
    GTreeNode *node = given != NULL ? g_tree_node_first(given) : NULL;
    for (const char *key; (key = sk_code_text(coder, node != NULL ? g_tree_node_key(node) : NULL)) != NULL;) {
        sk_properties_set(properties, key, sk_code_text(coder, node != NULL ? g_tree_node_value(node) : NULL));
        node = node != NULL ? g_tree_node_next(node) : NULL;
    }
}

static SkFieldMap *ship_field_map(SkShipper *s, SkFieldMap *given) {
    SkFieldMap **map;
    if (!sk_ship_known(s, given, sizeof(SkFieldMap *), &map)) {
        *map = sk_region_own(s->coder.region, sk_properties_new(), (GDestroyNotify)g_tree_unref);
        ship_properties(&s->coder, given, *map);
    }
    return *map;
}

static SkTableColumn ship_table_column(SkShipper *s, SkTableColumn column) {
    column.name = sk_code_text(&s->coder, column.name);
    column.type = sk_ship_type(s, column.type);
    return column;
}

/* Without its epochs, since each split has its own field map. */
static SkStorage *ship_storage(SkShipper *s, const SkStorage *given) {
    SkCoder *coder = &s->coder;
    SkStorage **shared, model = given != NULL ? *given : (SkStorage){0};
    if (sk_ship_known(s, given, sizeof(SkStorage *), &shared))
        return *shared;
    SkStorage *storage = *shared = sk_region_own(coder->region, sk_storage_new(), (GDestroyNotify)sk_storage_unref);
    sk_format_from_name(sk_code_text(coder, given != NULL ? model.format->name : NULL), &storage->format, NULL);
    storage->buckets.count = SK_CODE(coder, model.buckets.count);
    SK_CODE(coder, model.n_columns);
    for (size_t i = 0; i < model.n_columns; i++) {
        SkTableColumn column = ship_table_column(s, SK_GIVEN(model.columns, i));
        sk_storage_insert_column(storage, i, column.name, column.type, NULL);
    }
    ship_properties(coder, model.serde_properties, storage->serde_properties);
    ship_properties(coder, model.field_map, storage->field_map);
    return storage;
}

/* As much as reading and writing its files takes. */
static SkTable *ship_table(SkShipper *s, const SkTable *given) {
    SkCoder *coder = &s->coder;
    SkTable model = given != NULL ? *given : (SkTable){0};
    const char *database = sk_code_text(coder, model.database), *name = sk_code_text(coder, model.name);
    SkTable *table = sk_region_own(coder->region, sk_table_new(database, name), (GDestroyNotify)sk_table_unref);
    sk_storage_unref(table->storage);
    table->storage = sk_storage_ref(ship_storage(s, model.storage));
    SK_CODE(coder, model.n_keys);
    for (size_t i = 0; i < model.n_keys; i++) {
        SkTableColumn key = ship_table_column(s, SK_GIVEN(model.keys, i));
        sk_table_add_key(table, key.name, key.type, NULL);
    }
    ship_properties(coder, model.properties, table->properties);
    return table;
}

/* Only those that a write must give another format than the table's. */
static SkPartitions *ship_target_partitions(SkShipper *s, const SkTarget *given, size_t n_keys) {
    g_autoptr(GPtrArray) own = g_ptr_array_new();
    for (size_t i = 0; given != NULL && given->partitions != NULL && i < given->partitions->count; i++)
        if (sk_target_encoding(given, given->partitions->items[i].name) != given->table->storage)
            g_ptr_array_add(own, &given->partitions->items[i]);
    size_t count = sk_code_number(&s->coder, own->len);
    SkPartitions *partitions =
        sk_region_own(s->coder.region, sk_partitions_new(count, n_keys), (GDestroyNotify)sk_partitions_unref);
    for (size_t i = 0; i < count; i++) {
        const SkPartition *partition = given != NULL ? own->pdata[i] : &(SkPartition){0};
        const char *name = sk_code_text(&s->coder, partition->name);
        sk_partitions_append(partitions, n_keys, name, NULL, ship_storage(s, partition->storage));
    }
    return partitions;
}

static char **ship_texts(SkShipper *s, const char *const *given, size_t count) {
    char **texts = NEW_ARRAY(s, char *, count + 1);
    for (size_t i = 0; i < count; i++)
        texts[i] = sk_code_text(&s->coder, given != NULL ? given[i] : NULL);
    return texts;
}

static const char *const *ship_partition_values(SkShipper *s, const char *const *given, size_t n_keys) {
    const char **values;
    if (n_keys == 0)
        return NULL;
    if (sk_ship_known(s, given, n_keys * sizeof *values, &values))
        return values;
    for (size_t i = 0; i < n_keys; i++)
        values[i] = sk_code_text(&s->coder, given != NULL ? given[i] : NULL);
    return values;
}

/* It has no snapshot, so a file that the server has moved meanwhile is an error. */
static SkListing *ship_listing(SkShipper *s, const SkListing *given) {
    SkCoder *coder = &s->coder;
    SkListing *listing = NEW_ARRAY(s, SkListing, 1);
    listing->table = ship_table(s, given != NULL ? given->table : NULL);
    listing->n_files = sk_code_number(coder, given != NULL ? given->n_files : 0);
    listing->files = NEW_ARRAY(s, SkSplit, listing->n_files);
    for (size_t i = 0; i < listing->n_files; i++) {
        SkSplit file = given != NULL ? given->files[i] : (SkSplit){0};
        file.uri = sk_code_text(coder, file.uri);
        file.storage = ship_storage(s, file.storage);
        file.field_map = ship_field_map(s, file.field_map);
        file.partition_values = ship_partition_values(s, file.partition_values, listing->table->n_keys);
        file.version = sk_code_text(coder, file.version);
        listing->n_bytes += SK_CODE(coder, file.size);
        listing->files[i] = file;
    }
    return listing;
}

static const SkUsedFields *ship_used_fields(SkShipper *s, const SkType *type, const SkUsedFields *given) {
    if (!sk_code_number(&s->coder, given != NULL))
        return NULL;
    SkUsedFields used = {NEW_ARRAY(s, bool, type->n_children), NEW_ARRAY(s, const SkUsedFields *, type->n_children)};
    for (size_t i = 0; i < type->n_children; i++) {
        used.is_used[i] = sk_code_number(&s->coder, sk_uses_child(given, i));
        used.children[i] = ship_used_fields(s, type->children[i], sk_used_of_child(given, i));
    }
    return sk_region_copy(s->coder.region, &used, 1, sizeof used);
}

static SkScanPlan *ship_scan(SkShipper *s, const SkScanPlan *given, size_t n_columns) {
    SkScanPlan model = given != NULL ? *given : (SkScanPlan){0};
    SkScanPlan *scan = NEW_ARRAY(s, SkScanPlan, 1);
    scan->listing = ship_listing(s, model.listing);
    scan->table = scan->listing->table;
    scan->table_columns = NEW_ARRAY(s, unsigned, n_columns);
    for (size_t i = 0; i < n_columns; i++)
        scan->table_columns[i] = (unsigned)sk_code_number(&s->coder, SK_GIVEN(model.table_columns, i));
    scan->row_filter = sk_ship_expr(s, model.row_filter);
    if (!sk_code_number(&s->coder, model.used_fields != NULL))
        return scan;
    const SkStorage *storage = scan->table->storage;
    scan->used_fields = NEW_ARRAY(s, const SkUsedFields *, storage->n_columns);
    for (size_t i = 0; i < storage->n_columns; i++)
        scan->used_fields[i] = ship_used_fields(s, storage->columns[i].type, SK_GIVEN(model.used_fields, i));
    return scan;
}

static SkWritePlan *ship_write(SkShipper *s, const SkWritePlan *given) {
    SkTarget target = given != NULL ? *given->target : (SkTarget){0};
    target.table = ship_table(s, target.table);
    target.partitions = ship_target_partitions(s, given != NULL ? given->target : NULL, target.table->n_keys);
    SK_CODE(&s->coder, target.n_static);
    target.static_values = ship_texts(s, (const char *const *)target.static_values, target.n_static);
    SkWritePlan write = {sk_region_copy(s->coder.region, &target, 1, sizeof target)};
    return sk_region_copy(s->coder.region, &write, 1, sizeof write);
}

/* The other nodes */

static SkOrder ship_order(SkShipper *s, SkOrder given) {
    SK_CODE(&s->coder, given.count);
    SkOrder order = {NEW_ARRAY(s, SkSortKey, given.count), given.count};
    for (size_t i = 0; i < order.count; i++) {
        SkSortKey *key = &order.items[i];
        *key = SK_GIVEN(given.items, i);
        key->column = sk_ship_column(s, key->column);
        SK_CODE(&s->coder, key->direction.descending);
        SK_CODE(&s->coder, key->direction.nulls_first);
    }
    return order;
}

static void ship_generate(SkShipper *s, SkGeneratePlan *generate) {
    generate->function = sk_ship_table_function(s, generate->function);
    generate->arguments = sk_ship_columns(s, generate->arguments);
    generate->results = sk_ship_columns(s, generate->results);
    SK_CODE(&s->coder, generate->outer);
}

static void ship_join(SkShipper *s, SkJoinPlan *join) {
    SK_CODE(&s->coder, join->kind);
    SK_CODE(&s->coder, join->n_keys);
    SkJoinKey *keys = NEW_ARRAY(s, SkJoinKey, join->n_keys);
    for (size_t i = 0; i < join->n_keys; i++) {
        keys[i] = SK_GIVEN(join->keys, i);
        keys[i].left = sk_ship_column(s, keys[i].left);
        keys[i].right = sk_ship_column(s, keys[i].right);
        SK_CODE(&s->coder, keys[i].match);
    }
    join->keys = keys;
    join->condition = sk_ship_expr(s, join->condition);
    join->mark = sk_ship_column(s, join->mark);
}

static void ship_grouping(SkShipper *s, SkAggregatePlan *aggregate) {
    aggregate->keys = sk_ship_columns(s, aggregate->keys);
    aggregate->key_results = sk_ship_columns(s, aggregate->key_results);
    aggregate->grouping_id = sk_ship_column(s, aggregate->grouping_id);
    SK_CODE(&s->coder, aggregate->takes_early_groups);
    SK_CODE(&s->coder, aggregate->n_sets);
    uint64_t *sets = NEW_ARRAY(s, uint64_t, aggregate->n_sets);
    for (size_t i = 0; i < aggregate->n_sets; i++)
        sets[i] = sk_code_number(&s->coder, SK_GIVEN(aggregate->sets, i));
    aggregate->sets = sets;
    SK_CODE(&s->coder, aggregate->n_measures);
    SkMeasure *measures = NEW_ARRAY(s, SkMeasure, aggregate->n_measures);
    for (size_t i = 0; i < aggregate->n_measures; i++) {
        SkMeasure *measure = &measures[i];
        *measure = SK_GIVEN(aggregate->measures, i);
        measure->function = sk_ship_aggregate(s, measure->function);
        measure->arguments = sk_ship_columns(s, measure->arguments);
        measure->filter = sk_ship_column(s, measure->filter);
        measure->result = sk_ship_column(s, measure->result);
        SK_CODE(&s->coder, measure->distinct);
    }
    aggregate->measures = measures;
}

static void ship_dedup(SkShipper *s, SkDedupPlan *dedup) {
    dedup->keys = sk_ship_columns(s, dedup->keys);
    dedup->order = ship_order(s, dedup->order);
    SK_CODE(&s->coder, dedup->ranking);
    SK_CODE(&s->coder, dedup->keep);
    dedup->rank = sk_ship_column(s, dedup->rank);
    dedup->first_inputs = sk_ship_columns(s, dedup->first_inputs);
    dedup->first_results = sk_ship_columns(s, dedup->first_results);
}

static void ship_window(SkShipper *s, SkWindowPlan *window) {
    SkCoder *coder = &s->coder;
    window->partition = sk_ship_columns(s, window->partition);
    window->order = ship_order(s, window->order);
    SK_CODE(coder, window->n_calls);
    SkWindowCall *calls = NEW_ARRAY(s, SkWindowCall, window->n_calls);
    for (size_t i = 0; i < window->n_calls; i++) {
        SkWindowCall *call = &calls[i];
        *call = SK_GIVEN(window->calls, i);
        call->function = sk_ship_window_function(s, call->function);
        call->aggregate = sk_ship_aggregate(s, call->aggregate);
        call->arguments = sk_ship_columns(s, call->arguments);
        call->result = sk_ship_column(s, call->result);
        SK_CODE(coder, call->distinct);
        SK_CODE(coder, call->ignore_nulls);
        SK_CODE(coder, call->range);
        SK_CODE(coder, call->start.kind);
        SK_CODE(coder, call->start.offset);
        SK_CODE(coder, call->end.kind);
        SK_CODE(coder, call->end.offset);
    }
    window->calls = calls;
}

static void ship_shared_scan(SkShipper *s, SkSharedScanPlan *shared) {
    SkPlan **known;
    if (!sk_ship_known(s, shared->source, sizeof(SkPlan *), &known))
        *known = sk_ship_plan(s, shared->source);
    shared->source = *known;
    shared->columns = sk_ship_columns(s, shared->columns);
}

static void ship_details(SkShipper *s, SkPlan *plan) {
    switch (plan->kind) {
    case SK_PLAN_SCAN:
        plan->scan = ship_scan(s, plan->scan, plan->columns.count);
        break;
    case SK_PLAN_VALUES:
        SK_CODE(&s->coder, plan->values.n_rows);
        plan->values.cells = sk_ship_exprs(s, plan->values.cells, plan->values.n_rows * plan->columns.count);
        break;
    case SK_PLAN_FILTER:
        plan->predicate = sk_ship_expr(s, plan->predicate);
        break;
    case SK_PLAN_PROJECT:
        plan->expressions = sk_ship_exprs(s, plan->expressions, plan->columns.count);
        break;
    case SK_PLAN_GENERATE:
        ship_generate(s, &plan->generate);
        break;
    case SK_PLAN_JOIN:
        ship_join(s, &plan->join);
        break;
    case SK_PLAN_UNION:
    case SK_PLAN_JAVA: /* refused before it is split */
        break;
    case SK_PLAN_AGGREGATE:
    case SK_PLAN_CUBE:
        ship_grouping(s, &plan->aggregate);
        break;
    case SK_PLAN_DEDUP:
        ship_dedup(s, &plan->dedup);
        break;
    case SK_PLAN_WINDOW:
        ship_window(s, &plan->window);
        break;
    case SK_PLAN_SORT:
    case SK_PLAN_LIMIT:
        plan->sort.order = ship_order(s, plan->sort.order);
        SK_CODE(&s->coder, plan->sort.offset);
        SK_CODE(&s->coder, plan->sort.limit);
        break;
    case SK_PLAN_WRITE:
        plan->write = ship_write(s, plan->write);
        break;
    case SK_PLAN_MATERIALIZE:
        SK_CODE(&s->coder, plan->materialize.ordered);
        break;
    case SK_PLAN_SHARED_SCAN:
        ship_shared_scan(s, &plan->shared);
        break;
    }
}

static void ship_role(SkShipper *s, const SkPlan *given, SkPlan *plan) {
    const SkRole *known = s->roles != NULL ? g_hash_table_lookup(s->roles, given) : NULL;
    SkRole role = known != NULL ? *known : (SkRole){0};
    if (SK_CODE(&s->coder, role.kind) == SK_ROLE_NONE)
        return;
    SK_CODE(&s->coder, role.number);
    SK_CODE(&s->coder, role.watched);
    role.keys = sk_ship_columns(s, role.keys);
    if (given == NULL)
        g_hash_table_insert(s->roles, plan, sk_region_copy(s->coder.region, &role, 1, sizeof role));
}

SkPlan *sk_ship_plan(SkShipper *s, const SkPlan *given) {
    SkPlan *plan = NEW_ARRAY(s, SkPlan, 1);
    if (given != NULL)
        *plan = *given;
    SK_CODE(&s->coder, plan->kind);
    SK_CODE(&s->coder, plan->n_inputs);
    plan->inputs = NEW_ARRAY(s, SkPlan *, plan->n_inputs);
    for (size_t i = 0; i < plan->n_inputs; i++)
        plan->inputs[i] = sk_ship_plan(s, given != NULL ? given->inputs[i] : NULL);
    plan->columns = sk_ship_columns(s, plan->columns);
    ship_details(s, plan);
    ship_role(s, given, plan);
    return plan;
}

static SkStageOutput *ship_output(SkShipper *s, const SkStageOutput *given) {
    SkCoder *coder = &s->coder;
    SkStageOutput output = given != NULL ? *given : (SkStageOutput){0};
    output.plan = sk_ship_plan(s, output.plan);
    SK_CODE(coder, output.n_routes);
    SkRoute *routes = NEW_ARRAY(s, SkRoute, output.n_routes);
    for (size_t i = 0; i < output.n_routes; i++) {
        SkRoute *route = &routes[i];
        *route = SK_GIVEN(output.routes, i);
        SK_CODE(coder, route->routing);
        SK_CODE(coder, route->channel);
        SK_CODE(coder, route->salt);
        SK_CODE(coder, route->n_origins);
        route->keys = sk_ship_columns(s, route->keys);
        route->columns = sk_ship_columns(s, route->columns);
        route->ordinal = sk_ship_column(s, route->ordinal);
    }
    output.routes = routes;
    return sk_region_copy(coder->region, &output, 1, sizeof output);
}

SkSparkStage *sk_ship_stage(SkShipper *s, const SkSparkStage *given) {
    SkCoder *coder = &s->coder;
    SkSparkStage stage = given != NULL ? *given : (SkSparkStage){0};
    SK_CODE(coder, stage.number);
    SK_CODE(coder, stage.n_tasks);
    SK_CODE(coder, stage.first_task);
    SK_CODE(coder, stage.n_senders);
    SK_CODE(coder, stage.receiver);
    SK_CODE(coder, stage.n_receivers);
    size_t n_outputs = sk_code_number(coder, given != NULL ? given->outputs->len : 0);
    stage.outputs = sk_region_list(coder->region);
    for (size_t i = 0; i < n_outputs; i++)
        g_ptr_array_add(stage.outputs, ship_output(s, given != NULL ? given->outputs->pdata[i] : NULL));
    return sk_region_copy(coder->region, &stage, 1, sizeof stage);
}
