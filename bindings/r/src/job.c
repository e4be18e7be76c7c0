/* Setting up a job, and running it so that R can interrupt it. */
#include <setjmp.h>
#include <stdbool.h>

#include "glue.h"

static void destroy(SEXP job)
{
    ock_job_destroy(R_ExternalPtrAddr(job));
}

SEXP job_create(void)
{
    return new_owner(ock_job_create(), destroy);
}

SEXP job_set(SEXP job, SEXP key, SEXP value)
{
    CHECK(ock_job_set(R_ExternalPtrAddr(job), utf8_of(key), utf8_of(value), &error));
    return R_NilValue;
}

SEXP job_set_list(SEXP job, SEXP key, SEXP items)
{
    CHECK(ock_job_set_list(R_ExternalPtrAddr(job), utf8_of(key), utf8_of_each(items),
                           Rf_xlength(items), &error));
    return R_NilValue;
}

/* A path stays in the system's encoding. */
SEXP job_set_paths(SEXP job, SEXP key, SEXP paths)
{
    const R_xlen_t count = Rf_xlength(paths);
    const char **items = (const char **)R_alloc(count, sizeof *items);
    for (R_xlen_t i = 0; i < count; i++)
        items[i] = Rf_translateChar(STRING_ELT(paths, i));
    CHECK(count == 1
              ? ock_job_set(R_ExternalPtrAddr(job), utf8_of(key), items[0], &error)
              : ock_job_set_list(R_ExternalPtrAddr(job), utf8_of(key), items, count, &error));
    return R_NilValue;
}

SEXP job_set_data(SEXP job, SEXP key, SEXP data)
{
    keep_with(job, data);
    CHECK(ock_job_set_data(R_ExternalPtrAddr(job), utf8_of(key), R_ExternalPtrAddr(data), &error));
    return R_NilValue;
}

SEXP job_set_result(SEXP job, SEXP stored)
{
    SEXP owner = PROTECT(owner_of_stored(stored));
    keep_with(job, owner);
    CHECK(ock_job_set_result(R_ExternalPtrAddr(job), R_ExternalPtrAddr(owner), &error));
    UNPROTECT(1);
    return R_NilValue;
}

SEXP job_load(SEXP job, SEXP path)
{
    CHECK(ock_job_load(R_ExternalPtrAddr(job), path_of(path), &error));
    return R_NilValue;
}

SEXP job_save(SEXP job, SEXP path, SEXP overwrite)
{
    CHECK(ock_job_save(R_ExternalPtrAddr(job), path_of(path), Rf_asLogical(overwrite) == TRUE,
                       &error));
    return R_NilValue;
}

/* An interrupt, or an error in `show`, must not jump out of the library while its threads work. The
 * jump is held in `continuation`, the run is cancelled, and the jump then goes on. */
typedef struct {
    SEXP show, continuation;
    const ock_progress_report *report;
    jmp_buf held;
    bool has_jumped;
} watcher;

static SEXP call_r(void *argument)
{
    const watcher *self = argument;
    R_CheckUserInterrupt();
    if (Rf_isNull(self->show))
        return R_NilValue;
    SEXP progress =
        PROTECT(Rf_mkNamed(VECSXP, (const char *[]){"step", "text", "fraction", "seconds", ""}));
    SET_VECTOR_ELT(progress, 0, utf8_string(self->report->step));
    SET_VECTOR_ELT(progress, 1, utf8_string(self->report->text));
    SET_VECTOR_ELT(progress, 2, Rf_ScalarReal(self->report->fraction));
    SET_VECTOR_ELT(progress, 3, Rf_ScalarReal(self->report->seconds));
    Rf_eval(PROTECT(Rf_lang2(self->show, progress)), R_GlobalEnv);
    UNPROTECT(2);
    return R_NilValue;
}

static void hold_jump(void *argument, Rboolean jumps)
{
    if (jumps)
        longjmp(((watcher *)argument)->held, 1);
}

static int watch(void *argument, const ock_progress_report *report)
{
    watcher *self = argument;
    self->report = report;
    if (setjmp(self->held))
        self->has_jumped = true;
    if (!self->has_jumped)
        R_UnwindProtect(call_r, self, hold_jump, self, self->continuation);
    return self->has_jumped;
}

SEXP job_run(SEXP job, SEXP show)
{
    watcher self = {.show = show, .continuation = PROTECT(R_MakeUnwindCont())};
    ock_context *context = ock_context_create();
    ock_result *result = NULL;
    ock_error error;
    ock_status status = ock_context_set_progress(context, watch, &self, &error);
    if (status == OCK_OK)
        status = ock_run_in(context, R_ExternalPtrAddr(job), &result, &error);
    ock_context_destroy(context);
    if (status != OCK_OK || self.has_jumped)
        ock_result_destroy(result);
    if (self.has_jumped)
        R_ContinueUnwind(self.continuation);
    if (status != OCK_OK)
        fail(error.message);
    UNPROTECT(1);
    return new_stored(result);
}
