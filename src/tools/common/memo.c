#include "memo.h"

static constexpr char OMISSION_NOTICE[] = "(Earlier insights do not fit here.)\n";

bool memo_append_newest(Buffer *out, Repository *repo, size_t max_bytes, Error *err)
{
    Buffer memo = {};
    bool ok = repository_read_memo(&memo, repo, err);
    const char *content = buffer_get_string(&memo);

    size_t start = memo.length;
    size_t encoded_length = sizeof OMISSION_NOTICE;
    for (size_t offset = memo.length; offset > 0; offset--) {
        char byte = content[offset - 1];
        encoded_length += byte == '"' || byte == '\\' || byte == '\n' ? 2 : 1;
        if (encoded_length > max_bytes)
            break;
        if (offset == 1 || content[offset - 2] == '\n')
            start = offset - 1;
    }
    buffer_format(out, "%s%s", start > 0 ? OMISSION_NOTICE : "", content + start);
    buffer_free(&memo);
    return ok;
}
