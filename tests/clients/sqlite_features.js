// The features in SQLite's release notes since 3.40 that a schema can depend on. In each, `schema` is
// run by the application, `write` by localdb, and `read` by both.

// Uses an expression of the column `a` in each kind of schema object. `value` is SQL for the rows.
function defineExpressionFeature(expression, value, otherValue = value) {
  const substitute = (operand) => expression.replace(/\ba\b/g, operand);
  return {
    schema: `
      CREATE TABLE t(id INTEGER PRIMARY KEY, a CHECK ((${expression}) NOT NULL),
        by_default DEFAULT (${substitute(`(${value})`)}),
        stored AS (${expression}) STORED, computed AS (${expression}) VIRTUAL);
      CREATE INDEX by_expression ON t(${expression});
      CREATE INDEX partial ON t(id) WHERE (${expression}) NOT NULL;
      CREATE TABLE log(entry);
      CREATE TRIGGER log_insert AFTER INSERT ON t BEGIN INSERT INTO log VALUES (${substitute("new.a")}); END;
      CREATE VIEW v AS SELECT id, ${expression} AS in_view FROM t;
      INSERT INTO t(a) VALUES (${value}), (${value})`,
    write: `INSERT INTO t(a) VALUES (${otherValue}); UPDATE t SET a = ${otherValue} WHERE id = 1; DELETE FROM t WHERE id = 2`,
    read: `SELECT id, quote(by_default), quote(stored), quote(computed), quote(in_view) FROM t JOIN v USING (id)
      UNION ALL SELECT rowid, quote(entry), 0, 0, 0 FROM log`,
  };
}

const defineViewFeature = (select) => ({
  schema: `CREATE TABLE t(a, b); INSERT INTO t VALUES (1, 9), (2, 8); CREATE VIEW v AS ${select}`,
  write: "INSERT INTO t VALUES (7, 1)",
  read: "SELECT * FROM v",
});

const defineFullTextFeature = (options, setup = "") => ({
  schema: `CREATE VIRTUAL TABLE f USING fts5(body, ${options}); ${setup};
    INSERT INTO f(rowid, body) VALUES (1, 'red apple'), (2, 'green apple')`,
  write: "INSERT INTO f(rowid, body) VALUES (3, 'apple pie'); DELETE FROM f WHERE rowid = 1",
  read: "SELECT rowid FROM f('apple') ORDER BY rowid",
});

const DATES = ["'2024-01-31 13:05:09.250'", "'2026-12-31 00:00:01.500'"];
const DOCUMENTS = [`'{"k":[1,2.5,"x"]}'`, `'{"k":[3,0.1]}'`];

export const FEATURES = {
  "3.41 unhex()": defineExpressionFeature("unhex(a, '-')", "'ab-cd'", "'01'"),
  "3.42 JSON5": defineExpressionFeature("json(a)", "'{k: 0x10, /* c */ l: [.5,],}'", "'[+1]'"),
  "3.42 json_error_position()": defineExpressionFeature("json_error_position(a)", "'[1,,'", "'{}'"),
  "3.42 subsec modifier": defineExpressionFeature("unixepoch(a, 'subsec')", ...DATES),
  "3.42 comma flag for floats": defineExpressionFeature(
    "format('%,.2f', a)",
    "1234567.891",
    "2.675",
  ),
  "3.42 FTS5 secure-delete": defineFullTextFeature(
    "tokenize=ascii",
    "INSERT INTO f(f, rank) VALUES ('secure-delete', 1)",
  ),
  "3.43 FTS5 contentless_delete": defineFullTextFeature("content='', contentless_delete=1"),
  "3.43 time shift modifier": defineExpressionFeature(
    "datetime(a, '+0001-02-03 04:05:06')",
    ...DATES,
  ),
  "3.43 timediff()": defineExpressionFeature("timediff(a, '2020-02-29')", ...DATES),
  "3.43 octet_length()": defineExpressionFeature("octet_length(a)", "'é'", "'日本'"),
  "3.44 ORDER BY in an aggregate": defineViewFeature("SELECT group_concat(a ORDER BY b) FROM t"),
  "3.44 string_agg()": defineViewFeature("SELECT string_agg(a, '+') FROM t"),
  "3.44 concat()": defineExpressionFeature("concat(a, NULL, '!')", "'x'", "7"),
  "3.44 concat_ws()": defineExpressionFeature("concat_ws('-', a, 'z')", "'x'", "''"),
  "3.44 strftime() conversions": defineExpressionFeature(
    "strftime('%e %F %I %k %l %p %P %R %T %u', a)",
    ...DATES,
  ),
  "3.45 JSONB": defineExpressionFeature("jsonb_set(jsonb(a), '$.n', jsonb_array(1))", ...DOCUMENTS),
  "3.45 JSONB column": defineExpressionFeature(
    "a ->> '$.k[0]'",
    ...DOCUMENTS.map((json) => `jsonb(${json})`),
  ),
  "3.45 json_valid() flags": defineExpressionFeature("json_valid(a, 8)", "jsonb('[1]')", "'[1]'"),
  "3.45 FTS5 tokendata": defineFullTextFeature("tokendata=1"),
  "3.46 strftime() week conversions": defineExpressionFeature(
    "strftime('%G %g %U %V', a)",
    ...DATES,
  ),
  "3.46 floor and ceiling modifiers": defineExpressionFeature(
    "date(a, '+1 month', 'floor') || date(a, '+2 month', 'ceiling')",
    ...DATES,
  ),
  "3.46 digit separators": defineExpressionFeature("a < 1_000_000", "5", "2_000_000"),
  "3.46 json_pretty()": defineExpressionFeature("json_pretty(a)", ...DOCUMENTS),
  "3.46 numeric text after ->>": defineExpressionFeature("a ->> '0'", `'{"0":"x"}'`, `'{"0":"y"}'`),
  "3.46 large hexadecimal default": {
    schema: "CREATE TABLE t(a, b DEFAULT 0x7fffffffffffffff)",
    write: "INSERT INTO t(a) VALUES (1)",
    read: "SELECT quote(b) FROM t",
  },
  "3.47 expression in RAISE()": {
    schema: `CREATE TABLE t(a);
      CREATE TRIGGER positive BEFORE INSERT ON t WHEN new.a < 0 BEGIN SELECT RAISE(ABORT, 'negative: ' || new.a); END`,
    write: "INSERT INTO t VALUES (1)",
    read: "SELECT a FROM t",
  },
  "3.47 negative index after ->>": defineExpressionFeature("a ->> -1", "'[1,2]'", "'[3,4,5]'"),
  "3.47 FTS5 locale": {
    ...defineFullTextFeature("locale=1"),
    write:
      "INSERT INTO f(rowid, body) VALUES (3, fts5_locale('de', 'apple')); DELETE FROM f WHERE rowid = 1",
  },
  "3.47 FTS5 contentless_unindexed": defineFullTextFeature(
    "note UNINDEXED, content='', contentless_delete=1, contentless_unindexed=1",
  ),
  "3.48 if() and two-argument iif()": defineExpressionFeature(
    "if(a > 0, 'x') || iif(a > 0, a)",
    "1",
    "2",
  ),
  "3.49 variadic iif()": defineExpressionFeature(
    "iif(a = 1, 'one', a = 2, 'two', 'many')",
    "1",
    "2",
  ),
  "3.50 unistr()": defineExpressionFeature("unistr(a)", String.raw`'\u00e9'`, String.raw`'\u0009'`),
  "3.50 unistr_quote() and %#Q": defineExpressionFeature(
    "unistr_quote(a) || format('%#Q', a)",
    "char(1)",
    "char(27)",
  ),
  "3.51 jsonb_each() and jsonb_tree()": defineViewFeature(
    "SELECT count(*), sum(e.value) FROM t, jsonb_each(jsonb_array(a, b)) e, jsonb_tree('[1]')",
  ),
  "3.51 percentile functions": defineViewFeature(
    "SELECT median(a), percentile(b, 25), percentile_disc(a, 0.5) FROM t",
  ),
  "3.51 %#f": defineExpressionFeature("format('%#.2f', a)", "-0.001", "-1.5"),
  "3.51 STRICT generated column": {
    schema: "CREATE TABLE t(a INT, b TEXT AS (a * 2) STORED, c REAL AS (a) VIRTUAL UNIQUE) STRICT",
    write: "INSERT INTO t VALUES (4)",
    read: "SELECT quote(b), quote(c) FROM t",
  },
  "3.53 json_array_insert()": defineExpressionFeature(
    "json_array_insert(a, '$.k[0]', 9)",
    ...DOCUMENTS,
  ),
  "3.53 17-digit floats": defineExpressionFeature(
    "a || ' ' || json_array(a) || quote(a)",
    "1.0 / 3",
    "0.1 + 0.2",
  ),
  "3.53 constraints added by ALTER TABLE": {
    schema: `CREATE TABLE t(a, b); ALTER TABLE t ALTER COLUMN a SET NOT NULL;
      ALTER TABLE t ADD CONSTRAINT positive CHECK (b > 0)`,
    write: "INSERT INTO t VALUES (1, 2)",
    read: "SELECT a, b FROM t",
  },
};

// Returns one feature per kind of schema object. `probe` returns a different result on an engine
// without the feature, and the error must then name `object`.
function defineNewerFeatures(name, expression, value) {
  const substitute = (operand) => expression.replace(/\ba\b/g, operand);
  const definitions = {
    default: ["'t.b'", `b DEFAULT (${substitute(value)}))`],
    CHECK: ["'in_range'", `b, CONSTRAINT in_range CHECK (${expression} > ''))`],
    "stored column": ["'t.b'", `b AS (${expression}) STORED)`],
    "indexed virtual column": ["'t.b'", `b AS (${expression})); CREATE INDEX by_b ON t(b)`],
    "expression index": ["'by_a'", `b); CREATE INDEX by_a ON t(${expression})`],
    "partial index": ["'by_a'", `b); CREATE INDEX by_a ON t(a) WHERE ${expression} > ''`],
    trigger: [
      "'set_b'",
      `b); CREATE TRIGGER set_b AFTER INSERT ON t BEGIN UPDATE t SET b = ${expression}; END`,
    ],
  };
  return Object.entries(definitions).map(([kind, [object, definition]]) => [
    `${name} in ${kind}`,
    {
      schema: `CREATE TABLE other(a); CREATE TABLE t(a, ${definition}`,
      write: `INSERT INTO t(a) VALUES (${value})`,
      read: "SELECT a, b FROM t",
      probe: `SELECT ${substitute(value)}`,
      unrelatedWrite: "INSERT INTO other VALUES (date('now', '+1 day'))",
      object,
    },
  ]);
}

export const NEWER_FEATURES = Object.fromEntries([
  ...defineNewerFeatures("3.54 'end of' modifier", "date(a, 'end of month')", "'2024-02-10'"),
  ...defineNewerFeatures("3.54 computed modifier", "date('2024-02-10', 'end of ' || a)", "'year'"),
  ...defineNewerFeatures("3.54 negative weekday", "date(a, 'weekday -1')", "'2024-02-10'"),
  ...defineNewerFeatures("3.54 weekday -0", "date(a, 'weekday -0')", "'2024-02-10'"),
  ...defineNewerFeatures("3.54 %J conversion", "format('[%J]', a)", "'text'"),
]);
