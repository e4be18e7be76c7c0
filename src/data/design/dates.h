/* Recognises dates, so that a column of them is not taken for a factor. */
#ifndef OCK_DATA_DESIGN_DATES_H
#define OCK_DATA_DESIGN_DATES_H

#include <stdbool.h>

/* Whether the text is a day or a month of some year, such as 2024-01-31, 1/31/24, 31JAN2024 or
 * Jan 2024, with or without a weekday and a time. */
bool ock_word_is_date(const char *text);

#endif
