#include "tools/resources.h"

#include "memo.h"
#include "schema_summary.h"

static bool append_ddl(Buffer *out, SchemaSource *source, size_t max_bytes, Error *err)
{
    static const char notice[] =
        "-- The rest does not fit: call schema_snapshot with ddl and offset";
    size_t max_length = out->length + max_bytes - sizeof notice - sizeof " 1000000000.\n";
    const SchemaObject **tables = schema_source_select_tables(source, nullptr);

    for (size_t i = 0; tables[i]; i++) {
        size_t previous_length = out->length;
        if (!schema_source_prefetch(source, tables + i, err))
            return false;
        schema_summary_append_ddl(out, source, tables[i]);
        if (out->length > max_length) {
            out->length = previous_length;
            buffer_format(out, "%s %zu.\n", notice, i);
            break;
        }
    }
    return true;
}

bool resources_append_schema(Buffer *out, Request *req, Error *err)
{
    SchemaSource source;
    bool ok =
        schema_source_open(&source, req, err) && append_ddl(out, &source, req->max_bytes, err);

    schema_source_close(&source);
    return ok;
}

bool resources_append_memo(Buffer *out, Request *req, Error *err)
{
    return memo_append_newest(out, req->repo, req->max_bytes, err);
}
