/* The one table of options. It drives the command line, job files, --help and the reference. */
#ifndef OCK_JOB_OPTIONS_H
#define OCK_JOB_OPTIONS_H

#include "job/job.h"

typedef enum {
    OCK_OPTION_FLAG,    /* bool */
    OCK_OPTION_TEXT,    /* const char * */
    OCK_OPTION_PATH,    /* const char *; in a job file, relative to that file */
    OCK_OPTION_WORD,    /* int or enum: an index into `words` */
    OCK_OPTION_COUNT,   /* size_t; `words`, if any, holds one word that stands for 0 */
    OCK_OPTION_REAL,    /* double */
    OCK_OPTION_NAMES,   /* ock_names */
    OCK_OPTION_NUMBERS, /* ock_numbers */
} ock_option_kind;

typedef enum {
    OCK_GROUP_OPERANDS,
    OCK_GROUP_COLUMNS,
    OCK_GROUP_ROWS,
    OCK_GROUP_FILES,
    OCK_GROUP_GENOTYPES,
    OCK_GROUP_CHOICE,
    OCK_GROUP_RESAMPLING,
    OCK_GROUP_SEARCH,
    OCK_GROUP_PATHS,
    OCK_GROUP_TESTS,
    OCK_GROUP_STUDIES,
    OCK_GROUP_SWEEPS,
    OCK_GROUP_RUNNING, /* this and the next never change a result */
    OCK_GROUP_SLURM,
    OCK_GROUP_COUNT
} ock_option_group;

/* The values that a number may take. */
typedef struct {
    double least, most;
    bool open;  /* the ends are excluded */
    bool whole; /* in a list of numbers; a count is whole anyway */
} ock_range;

typedef struct {
    const char *name;
    ock_option_group group;
    unsigned commands; /* a bit for each ock_command that takes it */
    ock_option_kind kind;
    size_t offset;           /* in ock_job */
    const char *placeholder; /* for its value in the help */
    const char *help;
    const char *fallback; /* the default, or NULL for zero */
    const char *const *words;
    ock_range range;
    char letter;
    bool several; /* it takes several paths, joined by OCK_PATH_SEPARATOR */
} ock_option;

extern const ock_option ock_options[];
extern const size_t ock_option_count;

/* Ignores letter case, and takes "_" for "-" and an option's letter for its name. An unknown name
 * gets a suggestion if a known one is close. */
ock_status ock_option_find(const char *name, const ock_option **option, ock_error *error);

static inline bool ock_option_applies(const ock_option *option, ock_command command)
{
    return option->commands >> command & 1U;
}

static inline bool ock_option_is_list(const ock_option *option)
{
    return option->kind == OCK_OPTION_NAMES || option->kind == OCK_OPTION_NUMBERS;
}

/* Appends the words that the option takes, separated by `separator`. */
void ock_option_list_words(const ock_option *option, const char *separator, ock_buffer *text);

#endif
