#include "schema_source.h"

#include "base/deadline.h"

#include <string.h>

constexpr double COUNT_BUDGET_SECONDS = 0.15;
constexpr double SCHEMA_MODEL_COUNT_BUDGET_SECONDS = 0.002;

bool schema_source_open(SchemaSource *out, const Request *req, Error *err)
{
    double seconds =
        req->is_schema_model_request ? SCHEMA_MODEL_COUNT_BUDGET_SECONDS : COUNT_BUDGET_SECONDS;
    *out = (SchemaSource){.arena = req->arena,
                          .count_budget_seconds =
                              MIN_OF(seconds, deadline_get_remaining_seconds() / 4)};
    return (req->remote ? schema_source_open_server : schema_source_open_file)(out, req, err);
}

void schema_source_close(SchemaSource *source)
{
    source->methods->close(source);
}

/* A `match` with a wildcard must match the entire name; one without matches any substring. */
static const char *build_like_pattern(Arena *arena, const char *match)
{
    bool has_wildcard = strpbrk(match, "*%") != nullptr;
    char *pattern = arena_allocate(arena, 2 * strlen(match) + sizeof "%%");
    char *destination = pattern;
    if (!has_wildcard)
        *destination++ = '%';
    for (; *match; match++) {
        if (*match == '_' || *match == '\\')
            *destination++ = '\\';
        *destination++ = (char)(*match == '*' ? '%' : *match);
    }
    if (!has_wildcard)
        *destination = '%';
    return pattern;
}

const SchemaObject **schema_source_select_tables(const SchemaSource *source, const char *match)
{
    const Schema *schema = &source->schema;
    const char *pattern = build_like_pattern(source->arena, match ? match : "");
    const SchemaObject **selected =
        arena_allocate(source->arena, (schema->count + 1) * sizeof(SchemaObject *));
    size_t count = 0;
    for (size_t i = 0; i < schema->count; i++) {
        const SchemaObject *object = schema->by_name[i];
        if ((object->type == OBJECT_TABLE || object->type == OBJECT_VIEW) &&
            schema_is_user_object(object) && sqlite3_strlike(pattern, object->name, '\\') == 0)
            selected[count++] = object;
    }
    return selected;
}

const SchemaObject *schema_source_find_table(const SchemaSource *source, const char *name,
                                             Error *err)
{
    const SchemaObject *found = source->methods->find_table(source, name);
    if (found)
        return found;

    NameSuggestions suggestions = {.requested_name = name};
    for (const SchemaObject **table = schema_source_select_tables(source, nullptr); *table; table++)
        suggestions_add_candidate(&suggestions, (*table)->name);
    error_set(err, ERR_NOT_FOUND, "{Call:list_tables} for the names.", "no such table: %s", name);
    suggestions_prepend_hint(&suggestions, err);
    return nullptr;
}

bool schema_source_prefetch(SchemaSource *source, const SchemaObject **tables, Error *err)
{
    return !source->methods->prefetch || source->methods->prefetch(source, tables, err);
}

bool schema_source_load_table(TableSchema *out, SchemaSource *source, const SchemaObject *table,
                              Error *err)
{
    return source->methods->load_table(out, source, table, err);
}

bool schema_source_find_children(StringVector *out, SchemaSource *source, const SchemaObject *table,
                                 Error *err)
{
    return source->methods->find_children(out, source, table, err);
}

size_t schema_source_write_dialect(Buffer *out, const SchemaSource *source, const Request *req)
{
    size_t start = out->length;
    if (source->dialect)
        json_write_string(out, "dialect", source->dialect);
    return req->max_bytes - (out->length - start);
}

void schema_source_write_name(Buffer *out, const SchemaSource *source, const SchemaObject *table)
{
    const char *sql_name = schema_source_get_sql_name(source, table);
    json_write_string(out, "name", table->name);
    if (sql_name && strcmp(sql_name, table->name) != 0)
        json_write_string(out, "sqlName", sql_name);
}

const char *schema_source_get_type_name(const SchemaObject *table)
{
    return table->module ? "virtual" : schema_get_type_name(table->type);
}

bool schema_source_write_row_count(Buffer *out, SchemaSource *source, const SchemaObject *table,
                                   Error *err)
{
    RowCount count;
    bool is_view = table->type == OBJECT_VIEW;
    if (is_view || !source->methods->count_rows(&count, source, table, err)) {
        json_write_null(out, "rowCount");
        return is_view;
    }
    json_write_integer(out, "rowCount", count.count);
    if (count.is_estimate)
        json_write_bool(out, "estimated", true);
    return true;
}

void schema_source_write_error(Buffer *out, const Error *cause)
{
    char note[200];
    string_format(note, sizeof note, "Cannot be read: %s", cause->message);
    json_write_string(out, "note", note);
}
