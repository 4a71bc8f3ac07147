#include "transfer/format.h"

#include "base/paths.h"
#include "config/files.h"

#include <sqlite3.h>
#include <string.h>

bool format_detect_from_path(FileFormat *out, const char *path, Error *err)
{
    static const struct {
        const char *extension;
        FileFormat format;
    } extensions[] = {{".csv", FORMAT_CSV},     {".txt", FORMAT_CSV},   {".tsv", FORMAT_TSV},
                      {".tab", FORMAT_TSV},     {".json", FORMAT_JSON}, {".jsonl", FORMAT_JSONL},
                      {".ndjson", FORMAT_JSONL}};
    const char *name = path_get_basename(path), *extension = strrchr(name, '.');
    for (size_t i = 0; extension && i < COUNT_OF(extensions); i++) {
        *out = extensions[i].format;
        if (sqlite3_stricmp(extension, extensions[i].extension) == 0)
            return true;
    }
    *out = FORMAT_SQLITE;
    return files_has_database_suffix(name) ||
           error_set(err, ERR_BAD_ARGUMENT, "Pass {param:format}. Save a spreadsheet as CSV first.",
                     "cannot determine the format (csv, tsv, json or jsonl) from the extension of "
                     "`path` '%s'",
                     name);
}
