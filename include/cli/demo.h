/* demo.h: the sample shop database and its evaluation cases. */
#ifndef CLI_DEMO_H
#define CLI_DEMO_H

#include "planner/eval.h"

/* Creates and fills customers, products, orders and order_items. The rows are deterministic. */
extern const char demo_shop_sql[];

/* Evaluation cases for that database. A language model wrote the questions and reference SQL. */
extern const EvalCaseList demo_cases;

#endif
