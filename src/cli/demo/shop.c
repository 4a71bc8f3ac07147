#include "cli/demo.h"

/* The MINSTD generator with a fixed seed, because SQLite's random() cannot be seeded. */
#define WITH_RANDOM_NUMBERS(count)                  \
    "WITH RECURSIVE random_numbers(n, seed) AS (\n" \
    "  SELECT 1, 1234567890 UNION ALL\n"            \
    "  SELECT n + 1, seed * 48271 % 2147483647 FROM random_numbers WHERE n < " #count ")\n"

const char demo_shop_sql[] =
    "CREATE TABLE customers (\n"
    "  id INTEGER PRIMARY KEY,\n"
    "  name TEXT NOT NULL,\n"
    "  email TEXT NOT NULL UNIQUE,\n"
    "  city TEXT NOT NULL);\n"
    "CREATE TABLE products (\n"
    "  id INTEGER PRIMARY KEY,\n"
    "  name TEXT NOT NULL,\n"
    "  category TEXT NOT NULL,\n"
    "  price REAL NOT NULL CHECK (price > 0));\n"
    "CREATE TABLE orders (\n"
    "  id INTEGER PRIMARY KEY,\n"
    "  customer_id INTEGER NOT NULL REFERENCES customers(id),\n"
    "  ordered_on TEXT NOT NULL,\n"
    "  status TEXT NOT NULL CHECK (status IN ('new', 'paid', 'shipped', 'cancelled')));\n"
    "CREATE TABLE order_items (\n"
    "  id INTEGER PRIMARY KEY,\n"
    "  order_id INTEGER NOT NULL REFERENCES orders(id) ON DELETE CASCADE,\n"
    "  product_id INTEGER NOT NULL REFERENCES products(id),\n"
    "  quantity INTEGER NOT NULL CHECK (quantity > 0),\n"
    "  unit_price REAL NOT NULL);\n"
    "CREATE INDEX orders_by_customer ON orders(customer_id);\n"
    "CREATE INDEX items_by_order ON order_items(order_id);\n"

    "INSERT INTO products (name, category, price) VALUES\n"
    "  ('Espresso beans', 'coffee', 14.5), ('Filter blend', 'coffee', 11.25),\n"
    "  ('Decaf', 'coffee', 12.75), ('Sencha', 'tea', 9.5), ('Assam', 'tea', 7.25),\n"
    "  ('Rooibos', 'tea', 6.5), ('Hand grinder', 'gear', 48), ('Kettle', 'gear', 39.5),\n"
    "  ('Mug', 'gear', 8), ('Paper filters', 'gear', 4.25);\n"

    WITH_RANDOM_NUMBERS(
        50) "INSERT INTO customers\n"
            "SELECT n, 'Customer ' || n, 'customer' || n || '@example.com',\n"
            "  '[\"Lisbon\",\"Osaka\",\"Nairobi\",\"Toronto\",\"Kraków\"]' ->> (seed % 5) "
            "FROM random_numbers;\n"

    WITH_RANDOM_NUMBERS(
        400) "INSERT INTO orders\n"
             "SELECT n, 1 + seed / 7 % 50, date('2025-01-01', (n * 364 / 400) || ' days'),\n"
             "  '[\"new\",\"paid\",\"paid\",\"shipped\",\"shipped\",\"shipped\",\"shipped\","
             "\"cancelled\"]'\n"
             "  ->> (seed / 1000 % 8) FROM random_numbers;\n"

    WITH_RANDOM_NUMBERS(
        1000) "INSERT INTO order_items\n"
              "SELECT n, 1 + (n - 1) * 2 / 5, products.id, 1 + seed / 100 % 4, price\n"
              "FROM random_numbers JOIN products ON products.id = 1 + seed % 10;\n";
