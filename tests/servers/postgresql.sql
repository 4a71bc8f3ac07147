CREATE TABLE "Odd Näme" ("select" INTEGER, "Two Words" TEXT);
CREATE TABLE exact (
  number DECIMAL(40, 20), big BIGINT, day DATE, moment TIMESTAMP(6), clock TIME(6),
  bytes BYTEA, words TEXT, ratio DOUBLE PRECISION, single REAL, flag BOOLEAN
);
INSERT INTO exact VALUES
  (-12345678901234567890.12345678901234567891, 9223372036854775807, '0001-01-01',
   '2024-02-29 23:59:59.123456', '01:02:03.000004', '\x00ff10', E'é猫🙂\r\n', 0.1::float8 + 0.2, 16777216, true);
CREATE VIEW ten_million AS SELECT generate_series(1, 10000000) AS n, repeat('x', 100) AS filler;
CREATE SEQUENCE tickets;
CREATE FUNCTION return_new_row() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NEW; END';
CREATE TRIGGER orders_checked BEFORE INSERT ON orders FOR EACH ROW
  WHEN (NEW.total::text <> ' ON ') EXECUTE FUNCTION return_new_row();
CREATE SCHEMA archive;
CREATE TABLE archive.orders (id INTEGER);

CREATE FUNCTION delete_orders() RETURNS INTEGER LANGUAGE sql AS 'DELETE FROM orders; SELECT 1';
CREATE FUNCTION rename_session() RETURNS TEXT LANGUAGE sql
  AS $$SELECT set_config('application_name', 'renamed', false)$$;
CREATE PROCEDURE count_orders(buyer INTEGER, INOUT found INTEGER) LANGUAGE sql
  AS 'SELECT COUNT(*)::INTEGER FROM orders WHERE customer_id = buyer';
CREATE PROCEDURE drop_orders() LANGUAGE sql AS 'DROP TABLE orders CASCADE';

CREATE ROLE writer LOGIN SUPERUSER PASSWORD 'p;a{s}s+%41 "wörd';
CREATE ROLE reader LOGIN PASSWORD 'reader-password';
GRANT USAGE ON SCHEMA public TO reader;
GRANT SELECT ON ALL TABLES IN SCHEMA public TO reader;
ALTER ROLE reader SET default_transaction_read_only = on;

-- The opposite of what the lexer assumes, to check that each connection overrides it.
ALTER ROLE writer SET standard_conforming_strings = off;
