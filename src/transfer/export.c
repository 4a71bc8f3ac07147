#include "transfer/export.h"

#include "base/deadline.h"
#include "base/hex.h"
#include "base/platform.h"
#include "db/connection.h"
#include "db/pages.h"
#include "db/vfs/file.h"
#include "transfer/csv_write.h"

#include <string.h>

typedef struct {
    FileExport *export;
    sqlite3_file *file;
    Buffer output;
    Arena arena;
    Value *names;
    Value *values;
    size_t column_count;
} ExportWriter;

static bool check_destination(const FileExport *export, Error *err)
{
    return export->may_overwrite || platform_stat(nullptr, export->path) == FILE_MISSING ||
           error_set(err, ERR_BAD_FILE, "Choose another path, or pass {param:overwrite}.",
                     "`path` '%s' already exists", export->path);
}

static bool create_temp_file(const FileExport *export, Error *err)
{
    return check_destination(export, err) && (platform_make_private_file(export->temp_path, err) ||
                                              error_add_context(err, "'%s'", export->path));
}

static bool finish_temp_file(const FileExport *export, bool ok, Error *err)
{
    ok = ok && check_destination(export, err) && deadline_disable_cancellation(err) &&
         platform_rename(export->temp_path, export->path, err);
    if (!ok)
        platform_remove(export->temp_path);
    return ok;
}

static bool flush_output(ExportWriter *writer, Error *err)
{
    const Buffer *output = &writer->output;
    for (size_t offset = 0; offset < output->length; offset += PAGE_BATCH_BYTES)
        if (!file_write(writer->file, output->data + offset,
                        MIN_OF(output->length - offset, PAGE_BATCH_BYTES),
                        writer->export->byte_count + offset, err))
            return false;
    writer->export->byte_count += output->length;
    buffer_reset(&writer->output);
    deadline_set_progress("exporting rows", (uint64_t)writer->export->row_count, 0);
    return deadline_check(err);
}

/* Many JSON parsers, including json_parse(), reject \u0000. */
static void write_text_as_hex(Buffer *out, const char *key, const Value *text)
{
    json_open_object(out, key);
    json_write_raw(out, "textHex", "\"", 1);
    hex_append(out, text->bytes, text->length);
    buffer_append_string(out, "\"}");
}

static void write_object(ExportWriter *writer)
{
    Buffer *out = &writer->output;
    buffer_append_byte(out, '{');
    for (size_t i = 0; i < writer->column_count; i++) {
        const char *key = writer->names[i].bytes;
        const Value *value = &writer->values[i];
        if (value->type == SQLITE_INTEGER)
            json_write_integer(out, key, value->integer);
        else if (value->type == VALUE_DECIMAL)
            json_write_raw(out, key, value->bytes, value->length);
        else if (value->type == SQLITE_TEXT && memchr(value->bytes, '\0', value->length))
            write_text_as_hex(out, key, value);
        else
            value_write_json(out, key, value, SIZE_MAX);
    }
    buffer_append_byte(out, '}');
}

static char get_delimiter(FileFormat format)
{
    return format == FORMAT_TSV ? '\t' : ',';
}

static void write_row(ExportWriter *writer)
{
    FileFormat format = writer->export->format;
    if (format == FORMAT_JSON)
        buffer_append_string(&writer->output, writer->export->row_count ? ",\n" : "\n");
    if (format == FORMAT_JSON || format == FORMAT_JSONL)
        write_object(writer);
    else
        csv_write_row(&writer->output, writer->values, writer->column_count, get_delimiter(format));
    if (format == FORMAT_JSONL)
        buffer_append_byte(&writer->output, '\n');
    writer->export->row_count++;
}

static bool check_names_unique(const ExportWriter *writer, Error *err)
{
    for (size_t i = 1; i < writer->column_count; i++)
        for (size_t j = 0; j < i; j++)
            if (sqlite3_stricmp(writer->names[i].bytes, writer->names[j].bytes) == 0)
                return error_set(
                    err, ERR_BAD_ARGUMENT, "Give each column a unique name with AS.",
                    "duplicate column name '%s': the keys of a JSON object must be unique",
                    writer->names[i].bytes);
    return true;
}

static bool write_header(ExportWriter *writer, RowSource source, Error *err)
{
    FileFormat format = writer->export->format;
    writer->column_count = source.get_column_count(source.context);
    writer->names = arena_allocate(&writer->arena, writer->column_count * sizeof(Value));
    writer->values = arena_allocate(&writer->arena, writer->column_count * sizeof(Value));
    for (size_t i = 0; i < writer->column_count; i++)
        writer->names[i] = value_from_string(
            arena_copy_string(&writer->arena, source.get_column_name(source.context, i)));
    if (format == FORMAT_JSON)
        buffer_append_byte(&writer->output, '[');
    if (format == FORMAT_JSON || format == FORMAT_JSONL)
        return check_names_unique(writer, err);
    csv_write_header(&writer->output, writer->names, writer->column_count, get_delimiter(format));
    return true;
}

static bool write_rows(ExportWriter *writer, RowSource source, Error *err)
{
    /* The first step may recompile the statement, which can change its columns. */
    bool ok, has_row = source.next_row(source.context, &ok, err);
    if (!ok || !write_header(writer, source, err))
        return false;
    for (; has_row; has_row = source.next_row(source.context, &ok, err)) {
        for (size_t i = 0; i < writer->column_count; i++)
            if (!source.get_cell(&writer->values[i], source.context, i, err))
                return false;
        write_row(writer);
        if (writer->output.length >= (size_t)4 * PAGE_BATCH_BYTES && !flush_output(writer, err))
            return false;
    }
    if (writer->export->format == FORMAT_JSON)
        buffer_append_string(&writer->output, "\n]\n");
    return ok && flush_output(writer, err);
}

bool export_rows(FileExport *export, RowSource source, Error *err)
{
    if (!create_temp_file(export, err))
        return false;
    /* Sync only when replacing a file, so that a power failure cannot lose both versions. */
    ExportWriter writer = {.export = export};
    bool ok = file_open(&writer.file, export->temp_path, true, err) &&
              write_rows(&writer, source, err) &&
              (platform_stat(nullptr, export->path) == FILE_MISSING || file_sync(writer.file, err));
    file_close(writer.file);
    buffer_free(&writer.output);
    arena_free(&writer.arena);
    return finish_temp_file(export, ok, err);
}

/* The copy inherits the source's WAL flag, which takes effect when it is reopened. */
static bool disable_wal_mode(const char *path, Error *err)
{
    sqlite3 *db;
    bool ok = connection_open(&db, path, ACCESS_WRITE, nullptr, err) &&
              connection_exec(db, err, "PRAGMA locking_mode=EXCLUSIVE; PRAGMA journal_mode=DELETE");
    sqlite3_close(db);
    return ok;
}

bool export_database(FileExport *export, sqlite3 *db, Error *err)
{
    if (!create_temp_file(export, err))
        return false;
    sqlite3 *copy;
    FileMetadata metadata;
    deadline_pause();
    bool ok = connection_open(&copy, export->temp_path, ACCESS_WRITE, nullptr, err) &&
              connection_exec(copy, err, "PRAGMA journal_mode=MEMORY") &&
              connection_copy(copy, db, err);
    sqlite3_close(copy);
    ok = ok && disable_wal_mode(export->temp_path, err);
    deadline_resume();
    platform_stat(&metadata, export->temp_path);
    export->byte_count = metadata.size;
    return finish_temp_file(export, ok, err);
}
