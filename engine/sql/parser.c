/* The entry points, and the statements that have no file of their own. */
#include "engine/sql/grammar.h"

static const char unsupported_statements[] =
    "update,delete,merge,create materialized view,alter materialized view,"
    "create temporary macro,create index,create transactional table,create role,drop role,"
    "grant,revoke,export,import,lock,unlock,start transaction,commit,rollback,repl,kill,abort,prepare,execute";

static void read_insert_target(SkParser *parser, SkAstInsert *insert) {
    insert->overwrite = sk_accept(parser, "overwrite");
    if (insert->overwrite && sk_accept_any(parser, "directory,local directory") >= 0) {
        insert->directory = sk_read_string(parser);
        while (sk_accept_format(parser, &insert->format))
            continue;
        return;
    }
    if (!insert->overwrite)
        sk_expect(parser, "into");
    sk_accept(parser, "table");
    insert->table = sk_read_table_name(parser);
    insert->partition = sk_read_partition(parser);
    insert->if_not_exists = sk_accept(parser, "if not exists");
    if (sk_peek(parser, "(") && !sk_starts_query(parser, parser->token + 1))
        insert->columns = sk_read_bracketed(parser, sk_name_rule);
}

static SkAstInsert *read_insert(SkParser *parser, GPtrArray *with, SkAstFrom *from) {
    SkAstInsert *insert = sk_node(parser, SkAstInsert);
    insert->at = sk_advance(parser)->at;
    insert->partition = insert->columns = insert->format.serde_properties = parser->nothing;
    read_insert_target(parser, insert);
    insert->query = sk_read_query_body(parser, with->len == 0 && from == NULL ? sk_read_with(parser) : with, from);
    return insert;
}

static SkCommand read_query_or_inserts(SkParser *parser) {
    if (!sk_peek_any_at(parser->token, "select,with,from,values,insert,("))
        sk_refuse_unexpected(parser, "a statement");
    GPtrArray *with = sk_read_with(parser);
    SkAstFrom *from = sk_accept(parser, "from") ? sk_read_from(parser) : NULL;
    if (!sk_peek(parser, "insert"))
        return (SkCommand){SK_COMMAND_QUERY, .query = *sk_read_query_body(parser, with, from)};
    GPtrArray *inserts = sk_region_list(parser->region);
    do
        g_ptr_array_add(inserts, read_insert(parser, with, from));
    while (from != NULL && sk_peek(parser, "insert"));
    return (SkCommand){SK_COMMAND_INSERT, .insert = {inserts, from}};
}

static SkAstCreateDatabase read_create_database(SkParser *parser) {
    SkAstCreateDatabase create = {.properties = parser->nothing, .if_not_exists = sk_accept(parser, "if not exists")};
    create.name = sk_read_name(parser).name;
    for (;;) {
        if (sk_accept(parser, "comment"))
            create.comment = sk_read_string(parser);
        else if (sk_accept_any(parser, "location,managedlocation") >= 0)
            create.location = sk_read_string(parser);
        else if (sk_accept(parser, "with dbproperties"))
            create.properties = sk_read_properties(parser);
        else
            return create;
    }
}

static void *jar_rule(SkParser *parser) {
    sk_refuse_unsupported(parser, "file,archive");
    sk_expect(parser, "jar");
    return (void *)sk_read_string(parser);
}

static SkAstCreateFunction read_create_function(SkParser *parser, bool or_replace, bool temporary) {
    SkAstCreateFunction create = {.or_replace = or_replace, .temporary = temporary};
    create.if_not_exists = sk_accept(parser, "if not exists");
    create.name = sk_read_table_name(parser);
    sk_expect(parser, "as");
    create.class_name = sk_read_string(parser);
    create.jars = sk_accept(parser, "using") ? sk_read_list(parser, jar_rule) : parser->nothing;
    return create;
}

static SkCommand read_create(SkParser *parser) {
    if (sk_accept_any(parser, "database,schema") >= 0)
        return (SkCommand){SK_COMMAND_CREATE_DATABASE, .create_database = read_create_database(parser)};
    bool or_replace = sk_accept(parser, "or replace");
    bool temporary = sk_accept(parser, "temporary");
    if (sk_accept(parser, "function"))
        return (SkCommand){SK_COMMAND_CREATE_FUNCTION,
                           .create_function = read_create_function(parser, or_replace, temporary)};
    if (or_replace || sk_peek(parser, "view")) {
        sk_expect(parser, "view");
        return (SkCommand){SK_COMMAND_CREATE_VIEW, .create_view = sk_read_create_view(parser, or_replace, temporary)};
    }
    bool external = sk_accept_any(parser, "external,managed") == 0;
    sk_expect(parser, "table");
    return (SkCommand){SK_COMMAND_CREATE_TABLE, .create_table = sk_read_create_table(parser, temporary, external)};
}

static SkAstDropDatabase read_drop_database(SkParser *parser) {
    SkAstDropDatabase drop = {.if_exists = sk_accept(parser, "if exists")};
    drop.name = sk_read_name(parser).name;
    drop.cascade = sk_accept_any(parser, "cascade,restrict") == 0;
    return drop;
}

static SkAstDropTable read_drop_table(SkParser *parser) {
    SkAstDropTable drop = {.if_exists = sk_accept(parser, "if exists")};
    drop.name = sk_read_table_name(parser);
    sk_accept(parser, "purge");
    return drop;
}

static SkAstDropFunction read_drop_function(SkParser *parser, bool temporary) {
    SkAstDropTable drop = read_drop_table(parser);
    return (SkAstDropFunction){drop.name, drop.if_exists, temporary};
}

static SkCommand read_drop(SkParser *parser) {
    if (sk_accept_any(parser, "database,schema") >= 0)
        return (SkCommand){SK_COMMAND_DROP_DATABASE, .drop_database = read_drop_database(parser)};
    bool temporary = sk_peek(parser, "temporary");
    if (sk_accept_any(parser, "function,temporary function") >= 0)
        return (SkCommand){SK_COMMAND_DROP_FUNCTION, .drop_function = read_drop_function(parser, temporary)};
    if (sk_accept(parser, "view"))
        return (SkCommand){SK_COMMAND_DROP_VIEW, .drop_table = read_drop_table(parser)};
    if (sk_accept(parser, "materialized view"))
        return (SkCommand){SK_COMMAND_DROP_MATERIALIZED_VIEW, .drop_table = read_drop_table(parser)};
    if (!sk_accept(parser, "table"))
        sk_refuse_unexpected(parser, "TABLE, VIEW, DATABASE or FUNCTION");
    return (SkCommand){SK_COMMAND_DROP_TABLE, .drop_table = read_drop_table(parser)};
}

static SkCommand read_use(SkParser *parser) { return (SkCommand){SK_COMMAND_USE, .database = sk_read_name(parser)}; }

static SkCommand read_reload(SkParser *parser) {
    sk_accept_any(parser, "function,functions");
    return (SkCommand){SK_COMMAND_RELOAD_FUNCTIONS};
}

static SkAstTarget read_table_target(SkParser *parser) {
    sk_accept(parser, "table");
    return sk_read_target(parser);
}

static SkCommand read_refresh(SkParser *parser) {
    return (SkCommand){SK_COMMAND_TOUCH, .target = read_table_target(parser)};
}

static SkCommand read_truncate(SkParser *parser) {
    SkAstTarget target = read_table_target(parser);
    sk_refuse_unsupported(parser, "columns,force");
    return (SkCommand){SK_COMMAND_TRUNCATE, .target = target};
}

static SkCommand read_load(SkParser *parser) {
    SkAstLoad load = {.local = sk_accept(parser, "local")};
    sk_expect(parser, "inpath");
    load.path = sk_read_string(parser);
    load.overwrite = sk_accept(parser, "overwrite");
    sk_expect(parser, "into");
    load.target = read_table_target(parser);
    sk_refuse_unsupported(parser, "inputformat");
    return (SkCommand){SK_COMMAND_LOAD, .load = load};
}

static SkCommand read_repair(SkParser *parser) {
    bool repairs = sk_accept(parser, "repair") || sk_peek_at(parser->token - 1, "repair");
    SkAstRepair repair = {read_table_target(parser)};
    int mode = sk_accept_any(parser, "add partitions,drop partitions,sync partitions");
    repair.add_partitions = repairs && mode != 1;
    repair.drop_partitions = repairs && mode >= 1;
    return (SkCommand){SK_COMMAND_REPAIR, .repair = repair};
}

static SkCommand read_analyze(SkParser *parser) {
    SkAstAnalyze analyze = {read_table_target(parser), .columns = parser->nothing};
    sk_expect(parser, "compute statistics");
    analyze.noscan = sk_accept(parser, "noscan");
    int form = sk_accept_any(parser, "for columns,for all columns");
    analyze.for_columns = form >= 0;
    if (form == 0 && sk_is_name(parser->token))
        analyze.columns = sk_read_list(parser, sk_name_rule);
    return (SkCommand){SK_COMMAND_ANALYZE, .analyze = analyze};
}

static SkCommand *read_command(SkParser *parser);

static SkCommand read_explain(SkParser *parser) {
    SkAstExplain explain = {0};
    for (;;) {
        if (!sk_peek(parser, "analyze table") && sk_accept(parser, "analyze"))
            explain.analyze = true;
        else if (sk_accept_any(parser, "extended,formatted,logical,cbo,cost,vectorization,detail,only,summary") < 0)
            break;
    }
    sk_refuse_unsupported(parser, "dependency,authorization,ast,locks,ddl");
    if (sk_peek(parser, "explain"))
        sk_refuse_unexpected(parser, "a statement to explain");
    explain.command = read_command(parser);
    return (SkCommand){SK_COMMAND_EXPLAIN, .explain = explain};
}

/* By their first words, after which @read starts. */
static const struct {
    const char *spellings;
    SkCommand (*read)(SkParser *parser);
} statements[] = {
    {"create", read_create},
    {"drop", read_drop},
    {"alter", sk_read_alter},
    {"show", sk_read_show},
    {"describe,desc", sk_read_describe},
    {"use", read_use},
    {"explain", read_explain},
    {"truncate", read_truncate},
    {"load data", read_load},
    {"msck,repair", read_repair},
    {"analyze", read_analyze},
    {"refresh", read_refresh},
    {"reload", read_reload},
};

static SkCommand read_statement(SkParser *parser) {
    sk_refuse_unsupported(parser, unsupported_statements);
    for (size_t i = 0; i < G_N_ELEMENTS(statements); i++)
        if (sk_accept_any(parser, statements[i].spellings) >= 0)
            return statements[i].read(parser);
    return read_query_or_inserts(parser);
}

static SkCommand *read_command(SkParser *parser) {
    const SkToken *first = parser->token;
    SkCommand *command = sk_keep_command(parser->region, read_statement(parser));
    command->at = first->at;
    command->n_tokens = (size_t)(parser->token - first);
    return command;
}

static bool start(SkParser *parser, SkRegion *region, const char *text, size_t length, SkDialect dialect,
                  GError **error) {
    const SkToken *tokens = sk_tokenize(region, text, length, dialect, error);
    *parser = (SkParser){.region = region, .dialect = dialect, .source = text, .tokens = tokens, .token = tokens};
    parser->nothing = sk_region_list(region);
    return tokens != NULL;
}

static void *finish(SkParser *parser, const void *tree, GError **error) {
    while (sk_accept(parser, ";"))
        continue;
    if (parser->token->kind != SK_TOKEN_END)
        sk_refuse_unexpected(parser, "the end of the statement");
    if (parser->error == NULL)
        return (void *)tree;
    g_propagate_error(error, parser->error);
    return NULL;
}

bool sk_check_statement_size(size_t length, GError **error) {
    return length <= SK_MAX_STATEMENT_BYTES ||
           sk_fail(error, SK_ERROR_RESOURCE, "The statement is longer than %u MB", SK_MAX_STATEMENT_BYTES >> 20);
}

SkCommand *sk_parse_command(SkRegion *region, const char *text, size_t length, SkDialect dialect, GError **error) {
    if (!sk_check_statement_size(length, error))
        return NULL;
    SkCommand *command;
    if (!sk_read_free_text_command(region, text, text + length, &command, error) || command != NULL)
        return command;
    SkParser parser;
    if (!start(&parser, region, text, length, dialect, error))
        return NULL;
    return finish(&parser, read_command(&parser), error);
}

SkAstQuery *sk_parse_query(SkRegion *region, const char *text, GError **error) {
    SkParser parser;
    if (!start(&parser, region, text, strlen(text), (SkDialect){0}, error))
        return NULL;
    return finish(&parser, sk_read_query(&parser), error);
}

SkAstExpr *sk_parse_expr(SkRegion *region, const char *text, GError **error) {
    SkParser parser;
    if (!start(&parser, region, text, strlen(text), (SkDialect){0}, error))
        return NULL;
    return finish(&parser, sk_read_expr(&parser), error);
}

const SkType *sk_parse_type(const char *text, GError **error) {
    g_autoptr(SkRegion) region = sk_region_new();
    SkParser parser;
    if (!start(&parser, region, text, strlen(text), (SkDialect){0}, error))
        return NULL;
    return finish(&parser, sk_read_type(&parser), error);
}
