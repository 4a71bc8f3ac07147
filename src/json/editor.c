/* An edit copies ranges of the source document to an output buffer, and writes new JSON between
 * them. Ranges are located in copies of the source whose comments and trailing commas are replaced
 * by spaces, so an offset is valid in all of them. */
#include "json/editor.h"

#include "base/string_utils.h"

#include <stdlib.h>
#include <string.h>

static const char WHITESPACE[] = " \t\r\n";
static const char UNMODIFIED_HINT[] =
    "The file was not modified. Correct it, or add the output of --print manually.";

typedef struct {
    Buffer *out;
    size_t length; /* The length of each of the three NUL-terminated strings. */
    const char *source;
    char *uncommented; /* Without the BOM and comments. */
    char *strict;      /* Also without trailing commas. */
} JsonEditor;

/* The offsets of one object member. Its range covers the comments above it, its key, value and
 * comma, and the remainder of the line if that has only a comment. */
typedef struct {
    size_t start;
    size_t value_start;
    size_t value_end;
    size_t comma; /* 0 if the member has none. */
    size_t end;
} MemberRange;

/* Stops at a NUL, even inside a comment, so that json_parse() rejects it. */
static char *strip_comments(const char *document, size_t length, JsonDialect dialect)
{
    char *copy = memcpy(memory_allocate(length + 1), length > 0 ? document : "", length);
    JsonTokenizer tokenizer = json_tokenizer_init(copy, strlen(copy), dialect);

    memset(copy, ' ', utf8_get_bom_length(copy, length));
    for (JsonToken token; (token = json_next_token(&tokenizer)).kind != JSON_TOKEN_END;)
        if (token.kind == JSON_TOKEN_COMMENT)
            memset(copy + (token.span.text - copy), ' ', token.span.length);
    return copy;
}

/* A comma that follows no value, as in "[,]", is left for json_parse() to reject. */
static void strip_trailing_commas(char *json)
{
    JsonTokenizer tokenizer = json_tokenizer_init(json, strlen(json), JSON_DIALECT_STRICT);
    bool is_after_value = false;
    char *comma = nullptr;

    for (JsonToken token; (token = json_next_token(&tokenizer)).kind != JSON_TOKEN_END;) {
        if (comma &&
            (token.kind == JSON_TOKEN_CLOSE_OBJECT || token.kind == JSON_TOKEN_CLOSE_ARRAY))
            *comma = ' ';
        comma = token.kind == JSON_TOKEN_COMMA && is_after_value ? json + (token.span.text - json)
                                                                 : nullptr;
        is_after_value = token.kind != JSON_TOKEN_COMMA && token.kind != JSON_TOKEN_OPEN_OBJECT &&
                         token.kind != JSON_TOKEN_OPEN_ARRAY;
    }
}

char *jsonc_convert_to_strict(const char *document, size_t length, JsonDialect dialect)
{
    char *strict = strip_comments(document, length, dialect);

    strip_trailing_commas(strict);
    return strict;
}

static bool is_blank(const char *json, size_t length)
{
    return strspn(json, WHITESPACE) == length;
}

bool jsonc_parse(cJSON **out, const Buffer *document, Error *err)
{
    char *strict = jsonc_convert_to_strict(document->data, document->length, JSON_DIALECT_COMMENTS);
    bool ok = is_blank(strict, document->length) ? json_parse(out, "{}", 2, err)
                                                 : json_parse(out, strict, document->length, err);

    free(strict);
    if (!ok)
        return error_set(err, ERR_BAD_FILE, UNMODIFIED_HINT, "%s", err->message);
    return cJSON_IsObject(*out) ||
           error_set(err, ERR_BAD_FILE, UNMODIFIED_HINT, "the top-level value is not an object");
}

/* `source` must be NUL-terminated and contain no other NUL. */
static JsonEditor open_editor(Buffer *out, const char *source, JsonDialect dialect)
{
    JsonEditor editor = {.out = out, .length = strlen(source), .source = source};

    editor.uncommented = strip_comments(source, editor.length, dialect);
    editor.strict = memory_copy_string(editor.uncommented);
    strip_trailing_commas(editor.strict);
    return editor;
}

static void close_editor(JsonEditor *editor)
{
    free(editor->uncommented);
    free(editor->strict);
}

static JsonSpan get_root_value(const JsonEditor *editor)
{
    JsonTokenizer tokenizer =
        json_tokenizer_init(editor->strict, editor->length, JSON_DIALECT_STRICT);
    return json_next_value(&tokenizer);
}

static size_t get_offset(const JsonEditor *editor, JsonSpan span)
{
    return (size_t)(span.text - editor->strict);
}

/* Returns the start of the next line if only whitespace and comments follow `offset` on its line,
 * and otherwise `offset`. Line breaks inside block comments do not count. */
static size_t skip_line_end(const JsonEditor *editor, size_t offset)
{
    const char *json = editor->uncommented;
    size_t end = offset + strspn(json + offset, " \t");

    if (json[end] != '\r' && json[end] != '\n')
        return offset;
    return end + (strncmp(json + end, "\r\n", 2) == 0 ? 2 : 1);
}

static size_t skip_whitespace_backward(const char *json, size_t offset)
{
    while (strchr(WHITESPACE, json[offset - 1]))
        offset--;
    return offset;
}

static void copy_range(const JsonEditor *editor, size_t start, size_t end)
{
    buffer_append(editor->out, editor->source + start, end - start);
}

static void write_line_break(const JsonEditor *editor)
{
    buffer_append_string(editor->out, strstr(editor->source, "\r\n") ? "\r\n" : "\n");
}

/* Returns the first indented line of `source` that starts with a quote, or else two spaces. */
static const char *find_indentation(const char *source)
{
    for (const char *line = strchr(source, '\n'); line; line = strchr(line + 1, '\n')) {
        size_t width = strspn(line + 1, " \t");
        if (width > 0 && line[1 + width] == '"')
            return line + 1;
    }
    return "  ";
}

static void start_line(const JsonEditor *editor, size_t depth)
{
    const char *indentation = find_indentation(editor->source);

    if (!strchr("\r\n", editor->out->data[editor->out->length - 1]))
        write_line_break(editor);
    while (depth-- > 0)
        buffer_append(editor->out, indentation, strspn(indentation, " \t"));
}

static void write_new_member(const JsonEditor *editor, const cJSON *member, bool is_last,
                             size_t depth);

/* NOLINTNEXTLINE(misc-no-recursion): bounded by JSON_MAX_DEPTH */
static void write_new_value(const JsonEditor *editor, const cJSON *value, size_t depth)
{
    if (cJSON_IsObject(value) && value->child) {
        buffer_append_byte(editor->out, '{');
        for (const cJSON *member = value->child; member; member = member->next)
            write_new_member(editor, member, !member->next, depth + 1);
        start_line(editor, depth);
        buffer_append_byte(editor->out, '}');
        return;
    }
    Buffer json = {};
    json_write_tree(&json, nullptr, value);
    buffer_append(editor->out, json.data, json.length);
    buffer_free(&json);
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static void write_new_member(const JsonEditor *editor, const cJSON *member, bool is_last,
                             size_t depth)
{
    Buffer key = {};

    json_write_string(&key, nullptr, member->string);
    start_line(editor, depth);
    buffer_format(editor->out, "%s: ", buffer_get_string(&key));
    write_new_value(editor, member, depth);
    buffer_append_string(editor->out, is_last ? "" : ",");
    write_line_break(editor);
    buffer_free(&key);
}

/* After members were inserted at `offset`, re-indents the remainder of the line that they split. */
static void finish_insertion(const JsonEditor *editor, size_t offset, size_t depth)
{
    if (!strchr("\r\n", editor->source[offset - 1]))
        start_line(editor, depth);
}

/* Writes the document with `key`: {} as the last member of `object`. The member follows any final
 * comments, and the comma that it needs precedes them. */
static void insert_empty_object(const JsonEditor *editor, JsonSpan object, const char *key,
                                size_t depth)
{
    size_t closing_brace = get_offset(editor, object) + object.length - 1;
    size_t members_end = skip_whitespace_backward(editor->uncommented, closing_brace);
    size_t offset = skip_line_end(editor, skip_whitespace_backward(editor->source, closing_brace));

    copy_range(editor, 0, members_end);
    if (!strchr("{,", editor->uncommented[members_end - 1]))
        buffer_append_byte(editor->out, ',');
    copy_range(editor, members_end, offset);
    write_new_member(editor, &(cJSON){.type = cJSON_Object, .string = (char *)key}, true,
                     depth + 1);
    finish_insertion(editor, offset, depth);
    copy_range(editor, offset, editor->length);
}

/* Writes the document with the first missing member of the path `keys` inserted. If none is
 * missing, writes it with the value at `keys` replaced by `value`, and sets *is_complete. */
static bool edit_path(bool *is_complete, const JsonEditor *editor, const char *const *keys,
                      const char *value, Error *err)
{
    JsonSpan member = get_root_value(editor);

    for (size_t depth = 0; keys[depth]; depth++) {
        JsonSpan object = member;
        if (!json_span_starts_with(object, '{'))
            return error_set(err, ERR_BAD_FILE, UNMODIFIED_HINT, "member '%s' is not an object",
                             keys[depth - 1]);
        member = json_span_get_member(object, keys[depth]);
        if (member.length == 0) {
            insert_empty_object(editor, object, keys[depth], depth);
            return true;
        }
    }
    copy_range(editor, 0, get_offset(editor, member));
    buffer_append_string(editor->out, value);
    copy_range(editor, get_offset(editor, member) + member.length, editor->length);
    *is_complete = true;
    return true;
}

static bool validate_document(const Buffer *document, Error *err)
{
    cJSON *tree = nullptr;
    bool ok = jsonc_parse(&tree, document, err);

    cJSON_Delete(tree);
    return ok;
}

bool jsonc_set_member(Buffer *document, const char *const *keys, const char *value, Error *err)
{
    char *uncommented = strip_comments(document->data, document->length, JSON_DIALECT_COMMENTS);
    bool ok = true, is_complete = false;

    if (is_blank(uncommented, document->length))
        buffer_append_string(document,
                             strchr(buffer_get_string(document), '/') ? "\n{}\n" : "{}\n");
    free(uncommented);

    /* edit_path() does not find a key that is written with escapes, and inserts it again. The
     * validation after each edit then reports the duplicate. */
    while (ok && (ok = validate_document(document, err)) && !is_complete) {
        Buffer edited = {};
        JsonEditor editor =
            open_editor(&edited, buffer_get_string(document), JSON_DIALECT_COMMENTS);
        ok = edit_path(&is_complete, &editor, keys, value, err);
        close_editor(&editor);
        if (ok) {
            buffer_free(document);
            *document = edited;
        }
    }
    return ok;
}

static MemberRange find_member_range(const JsonEditor *editor, size_t start, JsonSpan value)
{
    MemberRange range = {.start = start, .value_start = get_offset(editor, value)};

    range.value_end = range.value_start + value.length;
    size_t next = range.value_end + strspn(editor->uncommented + range.value_end, WHITESPACE);
    range.comma = editor->uncommented[next] == ',' ? next : 0;
    range.end = skip_line_end(editor, range.comma ? next + 1 : range.value_end);
    return range;
}

/* Copies what follows the member's value. A trailing comma in the source is preserved. */
static void copy_member_suffix(const JsonEditor *editor, MemberRange range, bool needs_comma)
{
    if (needs_comma || (range.comma && editor->strict[range.comma] != ','))
        buffer_append_byte(editor->out, ',');
    if (range.comma)
        copy_range(editor, range.value_end, range.comma);
    copy_range(editor, range.comma ? range.comma + 1 : range.value_end, range.end);
}

static void update_value(const JsonEditor *editor, JsonSpan span, const cJSON *current,
                         const cJSON *target, size_t depth);

/* NOLINTNEXTLINE(misc-no-recursion): bounded by JSON_MAX_DEPTH */
static void update_object(const JsonEditor *editor, JsonSpan span, const cJSON *current,
                          const cJSON *target, size_t depth)
{
    size_t start = get_offset(editor, span), offset = skip_line_end(editor, start + 1);
    int unwritten_count = cJSON_GetArraySize(target);
    JsonSpan key, value, remaining = span;

    copy_range(editor, start, offset);
    for (const cJSON *member = current->child; json_span_next_member(&key, &value, &remaining);
         member = member->next) {
        const cJSON *target_member = cJSON_GetObjectItemCaseSensitive(target, member->string);
        MemberRange range = find_member_range(editor, offset, value);
        offset = range.end;
        if (!target_member)
            continue;
        copy_range(editor, range.start, range.value_start);
        update_value(editor, value, member, target_member, depth + 1);
        copy_member_suffix(editor, range, --unwritten_count > 0);
    }
    if (unwritten_count > 0) {
        for (const cJSON *member = target->child; member; member = member->next)
            if (!cJSON_GetObjectItemCaseSensitive(current, member->string))
                write_new_member(editor, member, --unwritten_count == 0, depth + 1);
        finish_insertion(editor, offset, depth);
    }
    copy_range(editor, offset, start + span.length);
}

/* `span` is the source text of `current`. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static void update_value(const JsonEditor *editor, JsonSpan span, const cJSON *current,
                         const cJSON *target, size_t depth)
{
    if (cJSON_IsObject(current) && cJSON_IsObject(target))
        update_object(editor, span, current, target, depth);
    else if (cJSON_Compare(current, target, true))
        copy_range(editor, get_offset(editor, span), get_offset(editor, span) + span.length);
    else
        write_new_value(editor, target, depth);
}

void jsonc_update_document(Buffer *out, const Buffer *document, const cJSON *target)
{
    Arena arena = {};
    const char *source =
        document->length > 0 ? arena_copy(&arena, document->data, document->length) : "{}\n";
    JsonEditor editor = open_editor(out, source, JSON_DIALECT_HASH_COMMENTS);
    JsonSpan root = get_root_value(&editor);
    cJSON *current = nullptr;

    (void)json_parse(&current, root.text, root.length, &(Error){}); /* Valid by precondition. */
    copy_range(&editor, 0, get_offset(&editor, root));
    update_value(&editor, root, current, target, 0);
    copy_range(&editor, get_offset(&editor, root) + root.length, editor.length);
    cJSON_Delete(current);
    close_editor(&editor);
    arena_free(&arena);
}
