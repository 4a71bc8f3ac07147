#include "source.h"

bool source_open(ImportSource *source, const ImportOptions *options, Warnings *warnings, Error *err)
{
    *source = (ImportSource){.options = options, .warnings = warnings};
    source->columns = arena_allocate(&source->arena, IMPORT_MAX_COLUMNS * sizeof(FileColumn));
    source->cells = arena_allocate(&source->arena, IMPORT_MAX_COLUMNS * sizeof(SourceCell));
    if (!input_open(&source->input, options->path, options->encoding, err))
        return false;
    if (options->format == FORMAT_CSV || options->format == FORMAT_TSV)
        return source_open_csv(source, err);
    source_open_json(source);
    return true;
}

bool source_rewind(ImportSource *source, Error *err)
{
    input_rewind(&source->input);
    return source->rewind(source, err);
}

bool source_read_row(ImportSource *source, bool *ok, Error *err)
{
    bool has_row = false;
    *ok = source->read_row(source, &has_row, err) &&
          (has_row || input_check_unchanged(&source->input, err));
    return *ok && has_row;
}

void source_close(ImportSource *source)
{
    csv_reader_free(&source->csv.reader);
    cJSON_Delete(source->json.object);
    arena_free(&source->json.row_arena);
    input_close(&source->input);
    arena_free(&source->arena);
}
