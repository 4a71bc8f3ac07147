#include "impact_trigger.h"

#include "safety/trigger_body.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    Arena arena;
    const Schema *schema;
    bool *is_visited; /* By index in `schema`. */
    LIST(const SchemaObject *) pending;
} TriggerSearch;

static TriggerReader open_trigger(const SchemaObject *trigger)
{
    return trigger_reader_init(trigger->sql, strlen(trigger->sql));
}

static void add_fired_triggers(TriggerSearch *search, const Statement *statement)
{
    for (size_t i = 0; i < search->schema->count; i++) {
        const SchemaObject *object = &search->schema->objects[i];
        if (object->type != OBJECT_TRIGGER || search->is_visited[i] ||
            !identifier_is_equal(object->table, statement->target))
            continue;
        StatementKind event = open_trigger(object).event;
        if (event == statement->kind || (event == STATEMENT_UPDATE && statement->is_upsert)) {
            search->is_visited[i] = true;
            LIST_PUSH(search->pending, object);
        }
    }
}

static bool clears_text_index(const Statement *statement)
{
    static const char command[] = "VALUES('delete-all')";
    return statement->kind == STATEMENT_INSERT &&
           lexer_contains(lexer_init(statement->sql, statement->length),
                          lexer_init(command, strlen(command)));
}

static bool reaches_unfiltered_write(const Schema *schema, const SchemaObject *trigger)
{
    TriggerSearch search = {.schema = schema};
    Statement statement;
    bool is_found = false;

    search.is_visited = arena_allocate(&search.arena, schema->count * sizeof(bool));
    LIST_PUSH(search.pending, trigger);
    while (!is_found && search.pending.count) {
        TriggerReader reader = open_trigger(search.pending.items[--search.pending.count]);
        while (!is_found && trigger_reader_next(&reader, &statement)) {
            statement_classify(&statement, &search.arena);
            is_found = statement.is_unfiltered || clears_text_index(&statement);
            add_fired_triggers(&search, &statement);
        }
    }
    free(search.pending.items);
    arena_free(&search.arena);
    return is_found;
}

static const char *get_old_name(const Rename *rename)
{
    return rename->column ? rename->column : rename->table;
}

/* A rename that passes through a placeholder name spans two entries. */
static bool is_renamed(const RenameLog *renames, const char *old_name, const char *new_name)
{
    const Rename *entries = renames->entries.items;
    for (size_t i = 0; i < renames->entries.count; i++) {
        if (!identifier_is_equal(get_old_name(&entries[i]), old_name))
            continue;
        if (identifier_is_equal(entries[i].new_name, new_name))
            return true;
        for (size_t j = i + 1; j < renames->entries.count; j++)
            if (identifier_is_equal(get_old_name(&entries[j]), entries[i].new_name) &&
                identifier_is_equal(entries[j].new_name, new_name))
                return true;
    }
    return false;
}

/* Ignores quoting, which ALTER TABLE also rewrites. */
static bool differs_only_by_renames(ObjectPair pair, const RenameLog *renames)
{
    Arena arena = {};
    Lexer before = lexer_init(pair.before->sql, strlen(pair.before->sql));
    Lexer after = lexer_init(pair.after->sql, strlen(pair.after->sql));
    Token old_token;
    bool is_equal;

    do {
        old_token = lexer_next(&before);
        Token new_token = lexer_next(&after);
        const char *old_name = token_get_name(&arena, old_token);
        const char *new_name = token_get_name(&arena, new_token);
        if (old_name && new_name)
            is_equal =
                identifier_is_equal(old_name, new_name) || is_renamed(renames, old_name, new_name);
        else
            is_equal = old_token.length == new_token.length &&
                       (!old_token.length ||
                        memcmp(old_token.text, new_token.text, old_token.length) == 0);
    } while (is_equal && old_token.kind != TOKEN_END);
    arena_free(&arena);
    return is_equal;
}

static bool has_user_object(const Schema *schema)
{
    for (size_t i = 0; i < schema->count; i++)
        if (schema_is_user_object(&schema->objects[i]))
            return true;
    return false;
}

bool trigger_adds_unfiltered_write(bool *out, Diff *diff, ObjectPair pair, Error *err)
{
    *out = pair.after && pair.after->type == OBJECT_TRIGGER &&
           has_user_object(&diff->before_schema) &&
           reaches_unfiltered_write(&diff->after_schema, pair.after);
    if (!*out || !pair.before)
        return true;

    RenameLog renames = {};
    bool ok = diff_list_renames(&renames, diff, err);
    *out = ok && !differs_only_by_renames(pair, &renames);
    rename_log_free(&renames);
    return ok;
}
