/* Model-labelled: a language model wrote both the questions and their reference SQL. */
#include "cli/demo.h"

static const EvalCase cases[] = {
    {"lookup", "Show me all the products", "SELECT * FROM products"},
    {"lookup", "How much does the Kettle cost?",
     "SELECT price FROM products WHERE name = 'Kettle'"},
    {"lookup", "What's the email of customer 17?", "SELECT email FROM customers WHERE id = 17"},
    {"lookup", "Which cities do we have customers in?", "SELECT DISTINCT city FROM customers"},
    {"lookup", "list product names and prices", "SELECT name, price FROM products"},
    {"lookup", "What is the status of order 250?", "SELECT status FROM orders WHERE id = 250"},

    {"filter", "customers in Lisbon", "SELECT * FROM customers WHERE city = 'Lisbon'"},
    {"filter", "Names of the products under $10", "SELECT name FROM products WHERE price < 10"},
    {"filter", "Give me the ids of orders that are still new or paid",
     "SELECT id FROM orders WHERE status IN ('new', 'paid')"},
    {"filter", "What are the names of our teas that cost more than 7?",
     "SELECT name FROM products WHERE category = 'tea' AND price > 7"},
    {"filter", "emails of everyone who doesn't live in Osaka",
     "SELECT email FROM customers WHERE city <> 'Osaka'"},
    {"filter", "Which product names have the word filter in them?",
     "SELECT name FROM products WHERE name LIKE '%filter%'"},

    {"count", "How many customers do we have?", "SELECT count(*) FROM customers"},
    {"count", "number of cancelled orders",
     "SELECT count(*) FROM orders WHERE status = 'cancelled'"},
    {"count", "How many different product categories are there?",
     "SELECT count(DISTINCT category) FROM products"},
    {"count", "Count the customers from Kraków",
     "SELECT count(*) FROM customers WHERE city = 'Kraków'"},
    {"count", "How many people have cancelled an order at least once?",
     "SELECT count(DISTINCT customer_id) FROM orders WHERE status = 'cancelled'"},
    {"count", "How many products cost between 8 and 15?",
     "SELECT count(*) FROM products WHERE price BETWEEN 8 AND 15"},

    {"aggregate", "What's the average product price?", "SELECT avg(price) FROM products"},
    {"aggregate", "How many units have been ordered altogether?",
     "SELECT sum(quantity) FROM order_items"},
    {"aggregate", "lowest and highest price in the catalogue",
     "SELECT min(price), max(price) FROM products"},
    {"aggregate", "What do all our orders add up to, in money?",
     "SELECT sum(quantity * unit_price) FROM order_items"},
    {"aggregate", "average price of coffee products",
     "SELECT avg(price) FROM products WHERE category = 'coffee'"},
    {"aggregate", "What's the total for order 12?",
     "SELECT sum(quantity * unit_price) FROM order_items WHERE order_id = 12"},

    {"group", "How many orders are there per status?",
     "SELECT status, count(*) FROM orders GROUP BY status"},
    {"group", "Break down the number of customers by city",
     "SELECT city, count(*) FROM customers GROUP BY city"},
    {"group", "average price for each category",
     "SELECT category, avg(price) FROM products GROUP BY category"},
    {"group", "Which categories have more than three products?",
     "SELECT category FROM products GROUP BY category HAVING count(*) > 3"},
    {"group", "ids of customers with at least 12 orders",
     "SELECT customer_id FROM orders GROUP BY customer_id HAVING count(*) >= 12"},
    {"group", "For each product id, the total quantity ordered",
     "SELECT product_id, sum(quantity) FROM order_items GROUP BY product_id"},

    {"rank", "What's the name of our most expensive product?",
     "SELECT name FROM products ORDER BY price DESC LIMIT 1"},
    {"rank", "the 3 cheapest products", "SELECT * FROM products ORDER BY price LIMIT 3"},
    {"rank", "List the product names alphabetically", "SELECT name FROM products ORDER BY name"},
    {"rank", "Names and prices of gear, dearest first",
     "SELECT name, price FROM products WHERE category = 'gear' ORDER BY price DESC"},
    {"rank", "What's the second highest price?",
     "SELECT DISTINCT price FROM products ORDER BY price DESC LIMIT 1 OFFSET 1"},
    {"rank", "Name our three best sellers by revenue, best first",
     "SELECT p.name FROM products p JOIN order_items i ON i.product_id = p.id GROUP BY p.id ORDER "
     "BY sum(i.quantity * i.unit_price) DESC LIMIT 3"},

    {"date", "How many orders came in during March 2025?",
     "SELECT count(*) FROM orders WHERE ordered_on LIKE '2025-03-%'"},
    {"date", "When did we get our first order?", "SELECT min(ordered_on) FROM orders"},
    {"date", "orders placed after 2025-12-20",
     "SELECT * FROM orders WHERE ordered_on > '2025-12-20'"},
    {"date", "Orders per month, with the month as YYYY-MM",
     "SELECT strftime('%Y-%m', ordered_on), count(*) FROM orders GROUP BY 1"},
    {"date", "How many orders were placed on a weekend?",
     "SELECT count(*) FROM orders WHERE strftime('%w', ordered_on) IN ('0', '6')"},
    {"date", "How many orders from Q2 2025 got cancelled?",
     "SELECT count(*) FROM orders WHERE status = 'cancelled' AND ordered_on BETWEEN '2025-04-01' "
     "AND '2025-06-30'"},

    {"join", "What's the name of the customer who placed order 100?",
     "SELECT c.name FROM customers c JOIN orders o ON o.customer_id = c.id WHERE o.id = 100"},
    {"join", "How many orders came from customers in Toronto?",
     "SELECT count(*) FROM customers c JOIN orders o ON o.customer_id = c.id WHERE c.city = "
     "'Toronto'"},
    {"join", "Product names and quantities in order 7",
     "SELECT p.name, i.quantity FROM products p JOIN order_items i ON i.product_id = p.id WHERE "
     "i.order_id = 7"},
    {"join", "revenue by product category",
     "SELECT p.category, sum(i.quantity * i.unit_price) FROM products p JOIN order_items i ON "
     "i.product_id = p.id GROUP BY p.category"},
    {"join", "How many mugs have we shipped?",
     "SELECT sum(i.quantity) FROM products p JOIN order_items i ON i.product_id = p.id JOIN orders "
     "o ON o.id = i.order_id WHERE p.name = 'Mug' AND o.status = 'shipped'"},
    {"join", "Sales value per city, leaving out cancelled orders",
     "SELECT c.city, sum(i.quantity * i.unit_price) FROM customers c JOIN orders o ON "
     "o.customer_id = c.id JOIN order_items i ON i.order_id = o.id WHERE o.status <> 'cancelled' "
     "GROUP BY c.city"},

    {"subquery", "Names of products priced above average",
     "SELECT name FROM products WHERE price > (SELECT avg(price) FROM products)"},
    {"subquery", "Who has never cancelled an order? Just the names.",
     "SELECT name FROM customers WHERE id NOT IN (SELECT customer_id FROM orders WHERE status = "
     "'cancelled')"},
    {"subquery", "Name everything that costs less than the Mug",
     "SELECT name FROM products WHERE price < (SELECT price FROM products WHERE name = 'Mug')"},
    {"subquery", "What's our average order value?",
     "SELECT avg(total) FROM (SELECT sum(quantity * unit_price) AS total FROM order_items GROUP BY "
     "order_id)"},
    {"subquery", "How many orders contain both a tea and a coffee?",
     "SELECT count(*) FROM (SELECT i.order_id FROM products p JOIN order_items i ON i.product_id = "
     "p.id WHERE p.category = 'tea' INTERSECT SELECT i.order_id FROM products p JOIN order_items i "
     "ON i.product_id = p.id WHERE p.category = 'coffee')"},
    {"subquery", "How many other customers live in the same city as customer 5?",
     "SELECT count(*) FROM customers WHERE id <> 5 AND city = (SELECT city FROM customers WHERE id "
     "= 5)"},

    {"analysis", "What percentage of orders get cancelled, to one decimal?",
     "SELECT round(100.0 * sum(status = 'cancelled') / count(*), 1) FROM orders"},
    {"analysis", "For each category, the name of its priciest product",
     "SELECT category, name FROM (SELECT *, rank() OVER (PARTITION BY category ORDER BY price "
     "DESC) AS place FROM products) WHERE place = 1"},
    {"analysis", "Running total of orders by month (YYYY-MM), oldest first",
     "SELECT strftime('%Y-%m', ordered_on) AS month, sum(count(*)) OVER (ORDER BY "
     "strftime('%Y-%m', ordered_on)) FROM orders GROUP BY month ORDER BY month"},
    {"analysis", "Label each product name 'budget' if it is under 10, otherwise 'premium'",
     "SELECT name, CASE WHEN price < 10 THEN 'budget' ELSE 'premium' END FROM products"},
    {"analysis", "Which month (YYYY-MM) brought in the most money?",
     "SELECT strftime('%Y-%m', o.ordered_on) FROM orders o JOIN order_items i ON i.order_id = o.id "
     "GROUP BY 1 ORDER BY sum(i.quantity * i.unit_price) DESC LIMIT 1"},
    {"analysis", "How many days passed between customer 1's first and last order?",
     "SELECT julianday(max(ordered_on)) - julianday(min(ordered_on)) FROM orders WHERE customer_id "
     "= 1"},
};

const EvalCaseList demo_cases = {cases, COUNT_OF(cases)};
