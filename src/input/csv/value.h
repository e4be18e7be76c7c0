/* What a cell's text stands for. */
#ifndef OCK_INPUT_CSV_VALUE_H
#define OCK_INPUT_CSV_VALUE_H

#include "input/csv/syntax.h"

bool ock_cell_is_missing(ock_cell cell);

/* Whether --na-values lists the cell's text. */
bool ock_cell_is_listed_missing(const ock_csv *csv, ock_cell cell);
/* Whether the text is one of Stata's or SAS's extra missing codes: .a to .z, .A to .Z and ._ */
bool ock_is_dotted_missing_code(const char *text);

/* Whether the cell could list a survey's answers, as 1,3 could, but not -1,3 or 1,05 or 2,2. */
bool ock_cell_could_be_list(ock_cell cell);

/* Whether the whole cell, which lies in a source, is one number. */
bool ock_cell_number(ock_cell cell, char decimal, double *value);

/* The same for any string. */
bool ock_plain_number(const char *text, char decimal, double *value);
/* And for one that may also group its thousands, as in 1,234.5 or 1 234,5, or have full-width
 * digits. */
bool ock_grouped_number(const char *text, char decimal, double *value);

/* Whether the cell is like 1,234 or 12.500: a number under either decimal mark. */
bool ock_cell_could_be_thousands(ock_cell cell);

typedef enum { OCK_NOT_LOGICAL, OCK_TRUE_OR_FALSE, OCK_YES_OR_NO } ock_logical_kind;

ock_logical_kind ock_logical_word(const char *text, double *value);

static inline char ock_other_decimal(char decimal)
{
    return decimal == '.' ? ',' : '.';
}

#endif
