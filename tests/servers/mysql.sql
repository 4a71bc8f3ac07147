CREATE TABLE `Odd Näme` (`select` INTEGER, `Two Words` TEXT);
CREATE TABLE exact (
  number DECIMAL(40, 20), big BIGINT, day DATE, moment DATETIME(6), clock TIME(6),
  bytes LONGBLOB, words LONGTEXT, ratio DOUBLE, single FLOAT, flag BIT(1)
);
INSERT INTO exact VALUES
  (-12345678901234567890.12345678901234567891, 9223372036854775807, '0001-01-01',
   '2024-02-29 23:59:59.123456', '01:02:03.000004', x'00ff10', 'é猫🙂\r\n', 0.1e0 + 0.2e0, 16777216, 1);
CREATE TABLE bits (no BIT(1), yes BIT(1));
INSERT INTO bits VALUES (0, 1);
CREATE VIEW ten_million AS SELECT seq AS n, REPEAT('x', 100) AS filler FROM seq_1_to_10000000;
CREATE SEQUENCE tickets;
CREATE TRIGGER orders_checked BEFORE INSERT ON orders FOR EACH ROW SET NEW.total = NEW.total;

DELIMITER //
CREATE FUNCTION delete_orders() RETURNS INTEGER BEGIN DELETE FROM orders; RETURN 1; END//
CREATE PROCEDURE count_orders(IN buyer INTEGER, IN unused INTEGER)
  SELECT COUNT(*) AS found FROM orders WHERE customer_id = buyer//
CREATE PROCEDURE drop_orders() DROP TABLE orders//
DELIMITER ;

CREATE USER writer@'127.0.0.1' IDENTIFIED BY 'p;a{s}s+%41 "wörd';
GRANT ALL ON *.* TO writer@'127.0.0.1';
CREATE USER reader@'127.0.0.1' IDENTIFIED BY 'reader-password';
GRANT SELECT, SHOW VIEW ON shop.* TO reader@'127.0.0.1';

-- The opposite of what the lexer assumes, to check that each connection overrides it.
SET GLOBAL sql_mode = 'ANSI,NO_BACKSLASH_ESCAPES';
