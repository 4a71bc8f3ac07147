#include "db/shadow.h"

#include "sql/lexer.h"

#include <string.h>

/* Finds `option = value` in the module arguments, with the name abbreviated to `min_length`
 * characters or more. Returns the value, or TOKEN_END. */
static Token find_option(const SchemaObject *table, const char *option, size_t min_length)
{
    Lexer lexer = lexer_init(table->module_arguments, strlen(table->module_arguments));
    Token previous = {};

    for (Token token; (token = lexer_next(&lexer)).kind != TOKEN_END; previous = token) {
        bool starts_argument = token_is_symbol(previous, '(') || token_is_symbol(previous, ',');
        if (starts_argument && token.length >= min_length && token.length <= strlen(option) &&
            sqlite3_strnicmp(token.text, option, (int)token.length) == 0 &&
            lexer_accept_symbol(&lexer, '='))
            return lexer_next(&lexer);
    }
    return (Token){};
}

static bool is_value_equal(Token value, const char *expected)
{
    Arena arena = {};
    const char *string = value.kind == TOKEN_NUMBER ? arena_copy(&arena, value.text, value.length)
                                                    : token_get_name(&arena, value);
    bool is_equal = identifier_is_equal(string, expected);

    arena_free(&arena);
    return is_equal;
}

/* True if `symbol` occurs in the module arguments, followed by `value` unless that is nullptr. */
static bool has_symbol(const SchemaObject *table, char symbol, const char *value)
{
    Lexer lexer = lexer_init(table->module_arguments, strlen(table->module_arguments));

    for (Token token; (token = lexer_next(&lexer)).kind != TOKEN_END;)
        if (token_is_symbol(token, symbol) && (!value || is_value_equal(lexer_next(&lexer), value)))
            return true;
    return false;
}

/* FTS5 accepts any prefix of an option's name, and resolves it to the first option that matches. */
static bool has_fts5_content(const SchemaObject *table)
{
    return find_option(table, "content", strlen("c")).kind == TOKEN_END ||
           is_value_equal(find_option(table, "contentless_unindexed", strlen("contentless_u")),
                          "1");
}

static bool has_fts5_docsize(const SchemaObject *table)
{
    return !is_value_equal(find_option(table, "columnsize", strlen("col")), "0");
}

static bool has_fts4_content(const SchemaObject *table)
{
    return find_option(table, "content", strlen("content")).kind == TOKEN_END;
}

static bool has_fts4_docsize(const SchemaObject *table)
{
    return find_option(table, "matchinfo", strlen("matchinfo")).kind == TOKEN_END;
}

static bool has_fts3_docsize(const SchemaObject *)
{
    return false;
}

static bool has_vec0_auxiliary(const SchemaObject *table)
{
    return has_symbol(table, '+', nullptr);
}

typedef struct {
    const char *pattern;                        /* For sqlite3_strglob(), in lower case. */
    bool (*is_used)(const SchemaObject *table); /* nullptr if no option removes the table. */
} ShadowSuffix;

#define SUFFIXES(...) ((const ShadowSuffix[]){__VA_ARGS__ __VA_OPT__(, ){}})
#define SUFFIX(glob) {.pattern = (glob)}
#define NUMBERED_SUFFIX(glob) SUFFIX(glob "[0-9][0-9]")

static const ShadowSuffix rtree_suffixes[] = {
    SUFFIX("node"), SUFFIX("parent"), SUFFIX("rowid"), {}};

static const struct {
    const char *module;
    const ShadowSuffix *suffixes;
} storage_modules[] = {
    {"fts5", SUFFIXES(SUFFIX("config"), SUFFIX("data"), SUFFIX("idx"),
                      {"content", has_fts5_content}, {"docsize", has_fts5_docsize})},
    {"fts4", SUFFIXES(SUFFIX("segdir"), SUFFIX("segments"), SUFFIX("stat"),
                      {"content", has_fts4_content}, {"docsize", has_fts4_docsize})},
    {"fts3", SUFFIXES(SUFFIX("segdir"), SUFFIX("segments"), SUFFIX("stat"), SUFFIX("content"),
                      {"docsize", has_fts3_docsize})},
    {"rtree", rtree_suffixes},
    {"rtree_i32", rtree_suffixes},
    {"geopoly", rtree_suffixes},
    {"spellfix1", SUFFIXES(SUFFIX("vocab"))},
    {"vss0", SUFFIXES(SUFFIX("data"), SUFFIX("index"))},
    {"vec0", SUFFIXES(SUFFIX("info"), SUFFIX("chunks"), SUFFIX("rowids"),
                      {"auxiliary", has_vec0_auxiliary}, NUMBERED_SUFFIX("vector_chunks"),
                      NUMBERED_SUFFIX("metadatachunks"), NUMBERED_SUFFIX("metadatatext"),
                      NUMBERED_SUFFIX("vectors"), NUMBERED_SUFFIX("rescore_*"),
                      NUMBERED_SUFFIX("diskann_*"), NUMBERED_SUFFIX("ivf_*"))},
};

/* Modules of SQLite and SpatiaLite that create no tables. */
static const char *const stateless_modules[] = {
    "fts5vocab",
    "fts4aux",
    "fts3tokenize",
    "dbstat",
    "csv",
    "zipfile",
    "unionvtab",
    "swarmvtab",
    "transitive_closure",
    "MbrCache",
    "VirtualBBox",
    "VirtualDbf",
    "VirtualFDO",
    "VirtualGeoJSON",
    "VirtualElementary",
    "VirtualGPKG",
    "VirtualKNN",
    "VirtualKNN2",
    "VirtualNetwork",
    "VirtualPostgres",
    "VirtualRouting",
    "VirtualShape",
    "VirtualText",
    "VirtualSpatialIndex",
    "VirtualXL",
    "VirtualXPath",
};

/* Returns nullptr for an unknown `module`. */
static const ShadowSuffix *find_suffixes(const char *module)
{
    static const ShadowSuffix no_suffixes[] = {{}};

    for (size_t i = 0; i < COUNT_OF(storage_modules); i++)
        if (identifier_is_equal(module, storage_modules[i].module))
            return storage_modules[i].suffixes;
    for (size_t i = 0; i < COUNT_OF(stateless_modules); i++)
        if (identifier_is_equal(module, stateless_modules[i]))
            return no_suffixes;
    return nullptr;
}

bool shadow_is_module_known(const char *module)
{
    return find_suffixes(module) != nullptr;
}

static bool matches_suffix(const ShadowSuffix *suffix, const char *name)
{
    Arena arena = {};
    char *folded = arena_copy_string(&arena, name);

    for (char *c = folded; *c; c++)
        if (*c >= 'A' && *c <= 'Z')
            *c += 'a' - 'A';
    bool matches = sqlite3_strglob(suffix->pattern, folded) == 0;
    arena_free(&arena);
    return matches;
}

typedef enum { RELATION_NONE, RELATION_UNUSED_NAME, RELATION_SHADOW } ShadowRelation;

static ShadowRelation get_relation(const SchemaObject *table, const char *name)
{
    size_t length = strlen(table->name);

    if (sqlite3_strnicmp(name, table->name, (int)length) != 0 || name[length] != '_')
        return RELATION_NONE;
    const ShadowSuffix *suffix = find_suffixes(table->module);
    if (!suffix)
        return has_symbol(table, '=', name) ? RELATION_UNUSED_NAME : RELATION_SHADOW;
    for (; suffix->pattern; suffix++)
        if (matches_suffix(suffix, name + length + 1))
            return !suffix->is_used || suffix->is_used(table) ? RELATION_SHADOW
                                                              : RELATION_UNUSED_NAME;
    return RELATION_NONE;
}

/* Of several matches, returns the one with the longest name. */
static const SchemaObject *find_related(const Schema *schema, const char *name,
                                        ShadowRelation relation)
{
    const SchemaObject *found = nullptr;

    for (size_t i = 0; i < schema->virtual_table_count; i++) {
        const SchemaObject *table = schema->virtual_tables[i];
        if (get_relation(table, name) == relation &&
            (!found || strlen(table->name) > strlen(found->name)))
            found = table;
    }
    return found;
}

const SchemaObject *shadow_find_owner(const Schema *schema, const char *name)
{
    return find_related(schema, name, RELATION_SHADOW);
}

bool shadow_is_false_positive(const Schema *schema, const char *name)
{
    return find_related(schema, name, RELATION_UNUSED_NAME) && !shadow_find_owner(schema, name);
}

bool shadow_reject_write(const SchemaObject *owner, const char *name, Error *err)
{
    error_set(err, ERR_SQL_BLOCKED, "",
              "table %s belongs to the virtual table %s (module %s) and cannot be modified "
              "directly",
              name, owner->name, owner->module);
    return error_set_hint(err, "Write to %s instead. For a table of your own, use another name.",
                          owner->name);
}
