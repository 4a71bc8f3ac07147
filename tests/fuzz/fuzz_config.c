/* The input is a configuration file. Every error must give a line, and every accepted configuration
 * must be consistent. */
#include "fuzz.h"

#include "base/string_utils.h"
#include "config/config.h"

static void check_environment(const Config *config, const Environment *environment)
{
    assert_ptr_equal(config_find_environment(config, environment->full_name), environment);
    assert_true((config_find_environment(config, environment->project) == environment) ==
                environment->is_default);
    if (environment->engine == ENGINE_SQLITE)
        assert_true(environment->path[0] == '/' && !environment->connection_string);
    else
        assert_true(environment->connection_string && !environment->path);
}

static void check_config(const char *input, size_t length)
{
    static const Settings settings = {.config_path = "/etc/c.json", .data_dir = "/data"};
    Config config;
    Error err;

    if (config_parse(&config, &settings, input, length, &err)) {
        for (const Environment *environment = config.environments; environment;
             environment = environment->next)
            check_environment(&config, environment);
    } else {
        assert_int_equal(err.code, ERR_BAD_FILE);
        assert_memory_equal(err.message, "line ", 5);
        assert_true(utf8_is_valid(err.message, strlen(err.message)));
    }
    config_free(&config);
}

static const Seed seeds[] = {
    SEED("\xEF\xBB\xBF// a\r\n{\"audit\":{\"enabled\":false,\"logPath\":\"a\\\\b\","
         "\"maxFileSizeMB\":1.5,\"maxRetentionDays\":3,},/* b */} # c"),
    SEED("{\"defaultDisabledKeywords\":[\"DROP\",],"
         "\"defaultDisabledKeywordsByType\":{\"mysql\":[\"LOAD DATA\"]}}"),
    SEED("{\"databases\":{\"a\":{\"displayName\":\"\\u00e9\",\"defaultEnvironment\":\"e\","
         "\"environments\":{\"e\":{\"path\":\"~/a.db\",\"hide\":[\"t.c\"],\"maxRows\":1e2},"
         "\"f\":{\"type\":\"oracle\",\"connectionString\":\"x\",\"readOnly\":true}}}}}"),
};

const FuzzTarget fuzz_target = {
    .run = check_config,
    .seeds = seeds,
    .seed_count = COUNT_OF(seeds),
    .dictionary = "{ } [ ] , : \" \\ \\u // /* */ # \r \n true null 1e999 \"isProduction\": "
                  "\"commandTimeout\": \"disabledKeywords\": \"g\":{\"path\":\"b\"},",
    .mutation_count = 10000,
};
