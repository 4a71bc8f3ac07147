#include "request_hash.h"

#include "diff/pack.h"
#include "sql/lexer.h"

#include <string.h>

/* False for the parameters that a caller adds or changes when it confirms a request. */
static bool is_identifying(const Param *param)
{
    static const char *const ignored_names[] = {
        "confirmDestructive", "previewId", "preview", "resolve", "strategy",
        "discardLaterWrites", "message",   "verify",  "create",  "database",
    };

    for (size_t i = 0; i < COUNT_OF(ignored_names); i++)
        if (strcmp(param->name, ignored_names[i]) == 0)
            return false;
    return true;
}

/* Ignores white space, comments and semicolons, which a model may not repeat exactly. */
static void pack_sql(Buffer *out, const char *sql)
{
    Lexer lexer = lexer_init(sql, strlen(sql));

    for (Token token = lexer_next(&lexer); token.kind != TOKEN_END; token = lexer_next(&lexer))
        if (!token_is_symbol(token, ';'))
            pack_bytes(out, token.text, token.length);
}

void request_pack_argument(Buffer *out, const Param *param, const Argument *argument)
{
    if (!is_identifying(param))
        return;
    pack_number(out, (uint64_t)argument->integer + argument->boolean);
    if (argument->json && argument->json->child)
        json_write_tree(out, nullptr, argument->json);
    else if (argument->string && strcmp(param->name, "sql") == 0)
        pack_sql(out, argument->string);
    else if (!param->choices)
        pack_string(out, argument->string);
}

uint64_t request_hash_change(const Tool *tool, const Arguments *arguments)
{
    Buffer packed = {};

    pack_string(&packed, arguments->branch);
    for (size_t i = 0; tool->params[i].name; i++)
        request_pack_argument(&packed, &tool->params[i], &arguments->values[i]);
    pack_string(&packed, arguments_get(arguments, tool, "resolve").string);
    pack_string(&packed, arguments_get(arguments, tool, "strategy").string);
    uint64_t hash = pack_hash(&packed);
    buffer_free(&packed);
    return hash;
}
