#pragma once
/* The syntax tree of a whole statement: a kind, and that kind's struct. The rules of ast.h hold here too. */
#include "engine/sql/ast.h"

typedef struct SkCommand SkCommand;

/* Clauses that several statements have. */

typedef struct {
    SkAstName name;
    const SkType *type; /* NULL in a view's column list and in a partitioned CTAS */
    const char *comment;
} SkAstColumn;

typedef enum {
    SK_AST_PRIMARY_KEY,
    SK_AST_UNIQUE,
    SK_AST_FOREIGN_KEY,
    SK_AST_CHECK,
    SK_AST_NOT_NULL,
    SK_AST_DEFAULT,
} SkAstConstraintKind;

typedef struct {
    SkAstConstraintKind kind;
    SkPosition at;
    const char *name;
    const char *text; /* the expression of CHECK or DEFAULT */
    bool enforced, validated;
    GPtrArray *columns; /* SkAstName */
    SkAstTableName parent;
    GPtrArray *parent_columns; /* SkAstName */
} SkAstConstraint;

typedef struct {
    GPtrArray *columns; /* SkAstName */
    GPtrArray *order;   /* SkAstOrder of names */
    int64_t count;      /* 0 when not clustered */
} SkAstBuckets;

typedef struct {
    GPtrArray *values; /* SkAstPartitionValue */
    const char *location;
} SkAstPartition;

/* A table, or those of its partitions that a PARTITION clause names. */
typedef struct {
    SkAstTableName table;
    GPtrArray *partition; /* SkAstPartitionValue; empty for the whole table */
} SkAstTarget;

/* Column definitions, and the constraints written among them. */
typedef struct {
    GPtrArray *columns;     /* SkAstColumn */
    GPtrArray *constraints; /* SkAstConstraint */
} SkAstSchema;

typedef struct {
    SkAstQuery *query;
    const char *text; /* as written */
} SkAstViewQuery;

/* Statements that read or write rows. */

typedef struct {
    GPtrArray *inserts; /* SkAstInsert; several in a multi-insert */
    SkAstFrom *from;    /* written before the first INSERT, and read by them all; may be NULL */
} SkAstInserts;

typedef struct {
    SkCommand *command;
    bool analyze;
} SkAstExplain;

typedef struct {
    SkAstTarget target;
    const char *path;
    bool local, overwrite;
} SkAstLoad;

typedef struct {
    SkAstTarget target;
    GPtrArray *columns; /* SkAstName; none stands for all */
    bool noscan, for_columns;
} SkAstAnalyze;

/* Statements about the session. */

typedef struct {
    const char *key;   /* NULL to list the settings */
    const char *value; /* NULL to show the key's */
    bool with_defaults;
} SkAstSet;

typedef struct {
    const char *keys; /* with white space between them; empty for every setting */
} SkAstReset;

typedef struct {
    GPtrArray *locations; /* as text */
} SkAstJars;

/* CREATE and DROP. */

typedef struct {
    const char *name, *comment, *location;
    GPtrArray *properties; /* SkAstProperty */
    bool if_not_exists;
} SkAstCreateDatabase;

typedef struct {
    const char *name;
    bool if_exists, cascade;
} SkAstDropDatabase;

typedef struct {
    const char *format, *path; /* NULL where there is no LIKE FILE */
    SkPosition at;
} SkAstLikeFile;

typedef struct {
    SkAstTableName name;
    SkAstSchema schema;
    SkAstTableName like;
    SkAstLikeFile like_file;
    SkAstQuery *query;
    GPtrArray *partition_columns; /* SkAstColumn */
    SkAstBuckets buckets;
    SkAstFormat format;
    const char *comment, *location;
    GPtrArray *properties; /* SkAstProperty */
    bool if_not_exists, temporary, external;
} SkAstCreateTable;

typedef struct {
    SkAstTableName name;
    GPtrArray *columns; /* SkAstColumn */
    const char *comment;
    GPtrArray *properties; /* SkAstProperty */
    SkAstViewQuery definition;
    bool if_not_exists, or_replace, temporary;
} SkAstCreateView;

typedef struct {
    SkAstTableName name;
    bool if_exists;
} SkAstDropTable;

typedef struct {
    SkAstTableName name;
    const char *class_name;
    GPtrArray *jars; /* locations, as text */
    bool if_not_exists, or_replace, temporary;
} SkAstCreateFunction;

typedef struct {
    SkAstTableName name;
    bool if_exists, temporary;
} SkAstDropFunction;

/* ALTER. A form that cannot apply to one partition has a table's name instead of a target. */

typedef struct {
    const char *name, *owner, *location;
    GPtrArray *properties; /* SkAstProperty */
} SkAstAlterDatabase;

typedef struct {
    SkAstTableName table, new_name;
} SkAstRenameTable;

typedef struct {
    SkAstTableName view;
    SkAstViewQuery definition;
} SkAstAlterView;

typedef struct {
    SkAstTableName table;
    GPtrArray *properties; /* SkAstProperty */
} SkAstSetProperties;

typedef struct {
    SkAstTableName table;
    GPtrArray *keys; /* SkAstName */
    bool if_exists;
} SkAstUnsetProperties;

typedef struct {
    SkAstTarget target;
    SkAstFormat format;
    GPtrArray *unset_keys; /* SkAstName: SerDe properties to remove */
} SkAstSetFormat;

typedef struct {
    SkAstTarget target;
    const char *location;
} SkAstSetLocation;

typedef struct {
    SkAstTableName table;
    SkAstBuckets buckets;
} SkAstSetBuckets;

typedef struct {
    SkAstTableName table;
    const char *owner;
} SkAstSetOwner;

typedef struct {
    SkAstTarget target;
    SkAstSchema schema;
    bool cascade;
} SkAstAlterColumns;

typedef struct {
    SkAstTarget target;
    const char *old_name;
    SkAstColumn *column;
    GPtrArray *constraints; /* SkAstConstraint */
    const char *after;
    bool first, cascade;
} SkAstChangeColumn;

typedef struct {
    SkAstTableName table;
    GPtrArray *constraints; /* SkAstConstraint */
} SkAstAddConstraint;

/* Of a column or a constraint. */
typedef struct {
    SkAstTableName table;
    const char *name;
    bool if_exists, cascade;
} SkAstDropElement;

typedef struct {
    SkAstTableName table;
    GPtrArray *partitions; /* SkAstPartition */
    bool if_not_exists;
} SkAstAddPartitions;

typedef struct {
    SkAstTableName table;
    GPtrArray *partitions; /* each a list of SkAstPartitionValue */
    bool if_exists;
} SkAstDropPartitions;

typedef struct {
    SkAstTarget target;
    GPtrArray *new_values; /* SkAstPartitionValue */
} SkAstRenamePartition;

typedef struct {
    SkAstTableName from, to;
    GPtrArray *partition; /* SkAstPartitionValue */
} SkAstExchangePartition;

typedef struct {
    SkAstTarget target;
    bool add_partitions, drop_partitions;
} SkAstRepair;

/* SHOW and DESCRIBE. An absent pattern matches everything. */

typedef struct {
    const char *pattern;
} SkAstShowNames;

typedef struct {
    const char *database, *pattern;
    GPtrArray *partition; /* SkAstPartitionValue */
    bool extended;
} SkAstShowTables;

typedef struct {
    SkAstTableName table;
    const char *pattern;
    bool sorted;
} SkAstShowColumns;

typedef struct {
    SkAstTarget target;
    SkAstQuery *choice; /* WHERE, ORDER BY and LIMIT, as a query with no FROM, over the partition columns */
} SkAstShowPartitions;

typedef struct {
    SkAstTableName table;
    const char *key;
} SkAstShowProperties;

typedef struct {
    const char *key;
} SkAstShowConf;

/* Locks, transactions and the other lists that are always empty. */
typedef struct {
    const char *columns; /* with spaces between them */
} SkAstShowNothing;

typedef struct {
    SkAstTarget target;
    GPtrArray *path; /* SkAstName: a column, then fields within it; empty for the whole table */
    bool extended, formatted;
} SkAstDescribeTable;

/* Of a database or a function. */
typedef struct {
    const char *name;
    bool extended;
} SkAstDescribe;

typedef enum {
    SK_COMMAND_QUERY,
    SK_COMMAND_INSERT,
    SK_COMMAND_EXPLAIN,
    SK_COMMAND_SET,
    SK_COMMAND_RESET,
    SK_COMMAND_USE,
    SK_COMMAND_CREATE_DATABASE,
    SK_COMMAND_ALTER_DATABASE,
    SK_COMMAND_DROP_DATABASE,
    SK_COMMAND_CREATE_TABLE,
    SK_COMMAND_CREATE_VIEW,
    SK_COMMAND_DROP_TABLE,
    SK_COMMAND_DROP_VIEW,
    SK_COMMAND_TRUNCATE,
    SK_COMMAND_LOAD,
    SK_COMMAND_REPAIR,
    SK_COMMAND_ANALYZE,
    SK_COMMAND_RENAME_TABLE,
    SK_COMMAND_ALTER_VIEW,
    SK_COMMAND_SET_PROPERTIES,
    SK_COMMAND_UNSET_PROPERTIES,
    SK_COMMAND_SET_FORMAT,
    SK_COMMAND_SET_LOCATION,
    SK_COMMAND_SET_BUCKETS,
    SK_COMMAND_SET_OWNER,
    SK_COMMAND_ADD_COLUMNS,
    SK_COMMAND_REPLACE_COLUMNS,
    SK_COMMAND_CHANGE_COLUMN,
    SK_COMMAND_DROP_COLUMN,
    SK_COMMAND_ADD_CONSTRAINT,
    SK_COMMAND_DROP_CONSTRAINT,
    SK_COMMAND_ADD_PARTITIONS,
    SK_COMMAND_DROP_PARTITIONS,
    SK_COMMAND_RENAME_PARTITION,
    SK_COMMAND_EXCHANGE_PARTITION,
    SK_COMMAND_TOUCH, /* and the other ALTER TABLE forms that change no row and nothing that Skep records */
    SK_COMMAND_ADD_JARS,
    SK_COMMAND_LIST_JARS,
    SK_COMMAND_DELETE_JARS,
    SK_COMMAND_CREATE_FUNCTION,
    SK_COMMAND_DROP_FUNCTION,
    SK_COMMAND_RELOAD_FUNCTIONS,
    SK_COMMAND_DROP_MATERIALIZED_VIEW,
    SK_COMMAND_SHOW_DATABASES,
    SK_COMMAND_SHOW_TABLES,
    SK_COMMAND_SHOW_VIEWS,
    SK_COMMAND_SHOW_COLUMNS,
    SK_COMMAND_SHOW_PARTITIONS,
    SK_COMMAND_SHOW_PROPERTIES,
    SK_COMMAND_SHOW_CREATE_TABLE,
    SK_COMMAND_SHOW_CREATE_VIEW,
    SK_COMMAND_SHOW_CREATE_DATABASE,
    SK_COMMAND_SHOW_TABLE_STATUS,
    SK_COMMAND_SHOW_FUNCTIONS,
    SK_COMMAND_SHOW_CONF,
    SK_COMMAND_SHOW_NOTHING,
    SK_COMMAND_DESCRIBE_TABLE,
    SK_COMMAND_DESCRIBE_DATABASE,
    SK_COMMAND_DESCRIBE_FUNCTION,
} SkCommandKind;

struct SkCommand {
    SkCommandKind kind;
    SkPosition at;
    size_t n_tokens;
    /* A member is named after its kind, unless a comment lists the kinds that share it. */
    union {
        SkAstQuery query;
        SkAstInserts insert;
        SkAstExplain explain;
        SkAstLoad load;
        SkAstAnalyze analyze;
        SkAstTarget target; /* TRUNCATE, TOUCH */

        SkAstSet set;
        SkAstReset reset;
        SkAstName database; /* USE, SHOW_CREATE_DATABASE */
        SkAstJars jars;     /* ADD_JARS, LIST_JARS, DELETE_JARS */

        SkAstCreateDatabase create_database;
        SkAstDropDatabase drop_database;
        SkAstCreateTable create_table;
        SkAstCreateView create_view;
        SkAstDropTable drop_table; /* DROP_TABLE, DROP_VIEW, DROP_MATERIALIZED_VIEW */
        SkAstCreateFunction create_function;
        SkAstDropFunction drop_function;

        SkAstAlterDatabase alter_database;
        SkAstRenameTable rename_table;
        SkAstAlterView alter_view;
        SkAstSetProperties set_properties;
        SkAstUnsetProperties unset_properties;
        SkAstSetFormat set_format;
        SkAstSetLocation set_location;
        SkAstSetBuckets set_buckets;
        SkAstSetOwner set_owner;
        SkAstAlterColumns alter_columns; /* ADD_COLUMNS, REPLACE_COLUMNS */
        SkAstChangeColumn change_column;
        SkAstAddConstraint add_constraint;
        SkAstDropElement drop_element; /* DROP_COLUMN, DROP_CONSTRAINT */
        SkAstAddPartitions add_partitions;
        SkAstDropPartitions drop_partitions;
        SkAstRenamePartition rename_partition;
        SkAstExchangePartition exchange_partition;
        SkAstRepair repair;

        SkAstShowNames show_names;   /* SHOW_DATABASES, SHOW_FUNCTIONS */
        SkAstShowTables show_tables; /* SHOW_TABLES, SHOW_VIEWS, SHOW_TABLE_STATUS */
        SkAstShowColumns show_columns;
        SkAstShowPartitions show_partitions;
        SkAstShowProperties show_properties;
        SkAstTableName table; /* SHOW_CREATE_TABLE, SHOW_CREATE_VIEW */
        SkAstShowConf show_conf;
        SkAstShowNothing show_nothing;
        SkAstDescribeTable describe_table;
        SkAstDescribe describe; /* DESCRIBE_DATABASE, DESCRIBE_FUNCTION */

        char nothing; /* RELOAD_FUNCTIONS */
    };
};
