/* Builds the model from the structured form of schema_snapshot: see tools/common/schema_json.h. */
#include "schema_model.h"

#include "sql/lexer.h"
#include "sql/quote.h"

#include <sqlite3.h>
#include <string.h>

const ModelTable *schema_model_find_table(const SchemaModel *schema, const char *name)
{
    for (size_t i = 0; i < schema->table_count; i++)
        if (sqlite3_stricmp(schema->tables[i].name, name) == 0)
            return &schema->tables[i];
    return nullptr;
}

static ModelColumn *find_column(const ModelTable *table, const char *name)
{
    for (size_t i = 0; name && i < table->column_count; i++)
        if (sqlite3_stricmp(table->columns[i].name, name) == 0)
            return &table->columns[i];
    return nullptr;
}

const ModelColumn *model_table_find_column(const ModelTable *table, const char *name)
{
    return find_column(table, name);
}

static ModelColumnKind infer_column_kind(const ModelColumn *column)
{
    const char *type = column->type, *words = column->words;
    bool is_text = strstr(type, "char") || strstr(type, "text") || strstr(type, "clob") ||
                   strstr(type, "string") || !type[0];
    if (strstr(type, "blob"))
        return KIND_BLOB;
    if (strstr(type, "date") || strstr(type, "timestamp") ||
        word_is_in_list(words_get_last(words), "date|at|on|timestamp|dob|birthday|birthdate") ||
        strncmp(words, "date ", 5) == 0)
        return KIND_DATE;
    if (strstr(type, "bool") || strncmp(words, "is ", 3) == 0 || strncmp(words, "has ", 4) == 0 ||
        word_is_in_list(words, "active|available|paid|done|public|visible") ||
        (!strchr(words, ' ') && words_have_suffix(words, "ed") && !words_have_suffix(words, "eed")))
        return KIND_BOOLEAN;
    return is_text ? KIND_TEXT : KIND_NUMBER;
}

static const char *strip_name_prefix(Arena *arena, const ModelColumn *column)
{
    for (const char *space = column->words; (space = strchr(space, ' ')); space++) {
        const char *prefix = words_normalize(
            arena, arena_copy(arena, column->words, (size_t)(space - column->words)));
        if (words_are_same_noun(prefix, column->table->normalized) ||
            word_is_in_list(prefix, "is|has"))
            return column->normalized + strlen(prefix);
    }
    return column->normalized;
}

/* Returns the first word of the declared `type`, normalized, or "" if there is none. */
static const char *normalize_type(Arena *arena, const char *type)
{
    Lexer lexer = lexer_init(type, strlen(type));
    Token token = lexer_next(&lexer);
    return token.kind == TOKEN_WORD
               ? words_normalize(arena, arena_copy(arena, token.text, token.length))
               : "";
}

static void add_column(ModelTable *table, Arena *arena, const char *name, const char *type)
{
    ModelColumn *column = &table->columns[table->column_count++];

    *column = (ModelColumn){.table = table, .name = arena_copy_string(arena, name)};
    column->quoted_name = quote_copy(arena, '"', name);
    column->sql = column->select_sql =
        arena_format(arena, "%s.%s", table->sql, column->quoted_name);
    column->words = words_split_identifier(arena, name);
    column->normalized = words_normalize(arena, name);
    column->unprefixed = strip_name_prefix(arena, column);
    column->type = normalize_type(arena, type);
    column->kind = infer_column_kind(column);
}

static size_t get_array_length(const cJSON *array)
{
    return (size_t)cJSON_GetArraySize(array);
}

static void load_columns(ModelTable *table, Arena *arena, const cJSON *json)
{
    const cJSON *names = json_get_member(json, "columns"), *index;

    if (!names)
        return;
    table->columns = arena_allocate(arena, get_array_length(names) * sizeof *table->columns);
    for (const cJSON *name = names->child, *type = json_get_member(json, "columnTypes")->child;
         name; name = name->next, type = type->next)
        add_column(table, arena, name->valuestring, type->valuestring);
    cJSON_ArrayForEach (index, json_get_member(json, "notNull"))
        table->columns[(size_t)cJSON_GetNumberValue(index)].is_not_null = true;
    cJSON_ArrayForEach (index, json_get_member(json, "generated"))
        table->columns[(size_t)cJSON_GetNumberValue(index)].is_generated = true;
}

/* `names` is the JSON array of the columns of a primary key or a UNIQUE constraint. */
static void add_unique_key(ModelTable *table, const cJSON *names, bool is_primary_key)
{
    bool is_single_column = get_array_length(names) == 1;
    const cJSON *name;

    cJSON_ArrayForEach (name, names) {
        ModelColumn *column = find_column(table, name->valuestring);
        if (!column)
            continue;
        column->in_unique_key = true;
        column->is_unique |= is_single_column;
        column->in_primary_key |= is_primary_key;
        table->primary_key_width += is_primary_key;
        if (is_primary_key && is_single_column)
            table->id_column = column;
    }
}

/* An index may have expressions and a WHERE clause, so every column that `sql` names is flagged. */
static void add_unique_index(ModelTable *table, Arena *arena, const char *sql)
{
    Lexer lexer = lexer_init(sql, strlen(sql));

    for (Token token; (token = lexer_next(&lexer)).kind != TOKEN_END;) {
        ModelColumn *column = find_column(table, token_get_name(arena, token));
        if (column && token.kind != TOKEN_STRING)
            column->in_unique_key = true;
    }
}

static void add_foreign_key(SchemaModel *schema, Arena *arena, ModelColumn *column,
                            const cJSON *json)
{
    ModelForeignKey *foreign_key = arena_allocate(arena, sizeof *foreign_key);
    const cJSON *reference = json_get_member(json, "references")->child;

    *foreign_key = (ModelForeignKey){
        .child_column = column,
        .parent_name = arena_copy_string(arena, json_get_string(json, "table")),
        .parent_column_name = arena_copy_string(arena, cJSON_GetStringValue(reference)),
        .is_composite = get_array_length(json_get_member(json, "columns")) > 1,
        .next = schema->foreign_keys,
    };
    column->foreign_key = schema->foreign_keys = foreign_key;
}

/* Adds single-column keys in column order, and then composite keys. The order determines the order
 * of join paths and of value searches. */
static void load_foreign_keys(SchemaModel *schema, Arena *arena, ModelTable *table,
                              const cJSON *keys)
{
    const cJSON *key;

    for (size_t i = 0; i < table->column_count; i++) {
        cJSON_ArrayForEach (key, keys) {
            const cJSON *name = json_get_member(key, "columns")->child;
            if (name && !name->next && strcmp(name->valuestring, table->columns[i].name) == 0)
                add_foreign_key(schema, arena, &table->columns[i], key);
        }
    }
    cJSON_ArrayForEach (key, keys) {
        const cJSON *names = json_get_member(key, "columns");
        int count = cJSON_GetArraySize(names);
        ModelColumn *last_column =
            count > 1 ? find_column(table, cJSON_GetArrayItem(names, count - 1)->valuestring)
                      : nullptr;
        if (last_column)
            add_foreign_key(schema, arena, last_column, key);
    }
}

static const ModelColumn *find_text_column(const ModelTable *table, const char *names)
{
    for (size_t i = 0; i < table->column_count; i++)
        if (table->columns[i].kind == KIND_TEXT &&
            word_is_in_list(table->columns[i].unprefixed, names))
            return &table->columns[i];
    return nullptr;
}

static const ModelColumn *choose_label_column(Arena *arena, const ModelTable *table)
{
    const ModelColumn *name = find_text_column(table, "name|fullname");
    const ModelColumn *first = find_text_column(table, "firstname|givenname|forename");
    const ModelColumn *last = find_text_column(table, "lastname|familyname|surname");
    if (name)
        return name;
    if (first && last) {
        ModelColumn *full_name = arena_allocate(arena, sizeof *full_name);
        *full_name =
            (ModelColumn){.table = table, .name = "name", .words = "name", .normalized = "name"};
        full_name->unprefixed = full_name->normalized;
        full_name->sql = arena_format(arena, "(%s || ' ' || %s)", first->sql, last->sql);
        full_name->select_sql = arena_format(arena, "%s, %s", first->sql, last->sql);
        return full_name;
    }
    name = find_text_column(table, "companyname|displayname|username");
    name = name ? name : find_text_column(table, "title|label");
    return name || table->column_count > 3 ? name : find_text_column(table, "description");
}

static void load_table(SchemaModel *schema, Arena *arena, const cJSON *json)
{
    const cJSON *checks = json_get_member(json, "checks"), *element;
    const cJSON *row_count = json_get_member(json, "rowCount");
    const char *type = json_get_string(json, "type");
    ModelTable *table = &schema->tables[schema->table_count++];

    table->name = arena_copy_string(arena, json_get_string(json, "name"));
    table->sql = quote_copy(arena, '"', table->name);
    table->normalized = words_normalize(arena, table->name);
    table->is_view = type && strcmp(type, "view") == 0;
    table->row_count = row_count ? cJSON_GetNumberValue(row_count) : -1;
    load_columns(table, arena, json);
    table->label_column = choose_label_column(arena, table);

    add_unique_key(table, json_get_member(json, "primaryKey"), true);
    cJSON_ArrayForEach (element, json_get_member(json, "uniqueKeys"))
        add_unique_key(table, element, false);
    cJSON_ArrayForEach (element, json_get_member(json, "uniqueIndexes"))
        add_unique_index(table, arena, element->valuestring);
    load_foreign_keys(schema, arena, table, json_get_member(json, "foreignKeys"));
    table->checks = arena_allocate(arena, get_array_length(checks) * sizeof *table->checks);
    cJSON_ArrayForEach (element, checks)
        table->checks[table->check_count++] = arena_copy_string(arena, element->valuestring);
}

static void resolve_foreign_keys(SchemaModel *schema)
{
    for (ModelForeignKey *foreign_key = schema->foreign_keys; foreign_key;
         foreign_key = foreign_key->next) {
        foreign_key->parent = foreign_key->parent_name
                                  ? schema_model_find_table(schema, foreign_key->parent_name)
                                  : nullptr;
        if (foreign_key->parent && !foreign_key->is_composite)
            foreign_key->parent_column =
                foreign_key->parent_column_name
                    ? model_table_find_column(foreign_key->parent, foreign_key->parent_column_name)
                    : foreign_key->parent->id_column;
    }
}

/* Appends the page of tables at *offset to `tables`. Sets *offset to the offset of the next page,
 * or to 0 after the last page. */
static bool fetch_page(cJSON *tables, int *offset, Arena *arena, const ToolClient *client,
                       Error *err)
{
    ToolClient schema_client = *client;
    JsonSpan reply;
    cJSON *page;
    schema_client.call.is_schema_model_request = true;
    if (!tool_client_call(&reply, arena, &schema_client, "schema_snapshot",
                          arena_format(arena, "\"offset\":%d", *offset), err) ||
        !json_parse(&page, reply.text, reply.length, err))
        return false;

    const cJSON *next_offset = json_get_member(page, "nextOffset");
    cJSON *page_tables = cJSON_GetObjectItemCaseSensitive(page, "tables");
    for (cJSON *table; (table = cJSON_DetachItemFromArray(page_tables, 0));)
        cJSON_AddItemToArray(tables, table);
    *offset = next_offset ? (int)cJSON_GetNumberValue(next_offset) : 0;
    cJSON_Delete(page);
    return true;
}

bool schema_model_load(SchemaModel **out, Arena *arena, const ToolClient *client, Error *err)
{
    SchemaModel *schema = arena_allocate(arena, sizeof *schema);
    cJSON *tables = cJSON_CreateArray();
    const cJSON *table;
    int offset = 0;
    bool ok;

    do
        ok = fetch_page(tables, &offset, arena, client, err);
    while (ok && offset > 0);

    schema->client = client;
    schema->tables = arena_allocate(arena, (size_t)cJSON_GetArraySize(tables) * sizeof(ModelTable));
    cJSON_ArrayForEach (table, tables)
        load_table(schema, arena, table);
    resolve_foreign_keys(schema);
    cJSON_Delete(tables);
    *out = ok ? schema : nullptr;
    return ok;
}

bool schema_model_query(ResultCells *out, Arena *arena, const SchemaModel *schema, const char *sql,
                        bool is_probe, Error *err)
{
    ToolClient client = *schema->client;
    JsonSpan rows_json;
    cJSON *rows;
    const cJSON *row, *cell;
    client.call.is_probe = is_probe;
    if (!tool_client_query(&rows_json, arena, &client, sql, nullptr, err) ||
        !json_parse(&rows, rows_json.text, rows_json.length, err))
        return false;

    size_t count = (size_t)cJSON_GetArraySize(rows) * (size_t)cJSON_GetArraySize(rows->child);
    *out = (ResultCells){arena_allocate(arena, count * sizeof(char *)), 0};
    cJSON_ArrayForEach (row, rows)
        cJSON_ArrayForEach (cell, row)
            out->cells[out->count++] =
                arena_copy_string(arena, cJSON_IsNumber(cell) ? json_get_number_literal(cell)
                                                              : cJSON_GetStringValue(cell));
    cJSON_Delete(rows);
    return true;
}
