/* What a public function does about its caller's mistakes and settings. */
#ifndef OCK_BASE_CALLER_H
#define OCK_BASE_CALLER_H

#include <locale.h>

#include "base/error.h"

/* Starts a public function. It also gives `error`, which may be NULL, somewhere to point. */
#define OCK_REQUIRE(condition, error)                                                              \
    ock_error unread_error;                                                                        \
    (error) = (error) ? (error) : &unread_error;                                                   \
    if (!(condition))                                                                              \
    return OCK_MISUSE((error), "%s: an argument is NULL or out of range; it requires %s",          \
                      __func__, #condition)

/* The C locale, in which numbers are read and written with a point. It is never freed. */
locale_t ock_c_locale(void);

static inline void ock_restore_locale(const locale_t *before)
{
    uselocale(*before);
}

/* Gives this thread the C locale until the scope ends. */
#define OCK_USE_C_LOCALE()                                                                         \
    __attribute__((cleanup(ock_restore_locale), unused)) const locale_t callers_locale =           \
        uselocale(ock_c_locale())

#endif
