#include "engine/tools.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "engine/inputs.h"
#include "report/page.h"
#include "store/files.h"
#include "store/output.h"

/* Whether nothing would be lost: the file is absent or empty, or an earlier report made it. */
static bool is_replaceable(const char *path, const char *start)
{
    OCK_DESCRIPTOR file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return errno == ENOENT;
    char found[128] = "";
    return read(file, found, sizeof found - 1) == 0 || strncmp(found, start, strlen(start)) == 0;
}

static bool write_file(const char *path, const char *text)
{
    OCK_DESCRIPTOR file = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0666);
    return file >= 0 && ock_write_at(file, text, strlen(text), 0) && fsync(file) == 0;
}

static ock_status save(const ock_job *job, const char *name, const char *text, const char *start,
                       ock_error *error)
{
    OCK_SCOPED(ock_output, output);
    OCK_TRY(ock_output_name(name, job->overwrite, &output, error));
    OCK_TRY(ock_output_check(&output, (ock_names){1, &job->result}, error));
    if (!job->overwrite && !is_replaceable(output.path, start))
        return OCK_FAIL(error,
                        "%s exists, and no report made it; pass --overwrite to replace it, or name "
                        "another file",
                        name);
    if (write_file(output.temporary, text) && rename(output.temporary, output.path) == 0)
        return OCK_OK;
    const ock_status status = OCK_CANNOT_WRITE(error, name);
    unlink(output.temporary);
    return status;
}

static ock_status save_figures(const ock_job *job, const ock_gallery *gallery, ock_error *error)
{
    OCK_SCOPED(ock_arena, scratch);
    if (mkdir(job->figures, 0777) != 0 && errno != EEXIST)
        return OCK_CANNOT_WRITE(error, job->figures);
    for (const ock_figure *figure = gallery->figures; figure < gallery->figures + gallery->count;
         figure++) {
        const char *name = ock_arena_format(&scratch, "%s/%s.svg", job->figures, figure->name);
        OCK_CHECK_MEMORY(&scratch, error);
        OCK_TRY(save(job, name, figure->svg, OCK_FIGURE_START, error));
    }
    return OCK_OK;
}

ock_status ock_report(const ock_job *job, int threads, ock_result *result, ock_error *error)
{
    (void)threads;
    OCK_SCOPED(ock_result, file);
    OCK_SCOPED(ock_gallery, gallery);
    OCK_SCOPED(ock_buffer, page);
    const ock_result *stored = NULL;
    OCK_TRY(ock_job_result(job, &file, &stored, error));
    if (stored->table_count == 0)
        return OCK_FAIL(
            error, "%s is unfinished, so it has no results yet; run its job again to finish it",
            ock_job_result_name(job));
    OCK_TRY(ock_draw_figures(stored, &gallery, error));
    if (job->dry_run) {
        ock_buffer_print(&result->text, "Dry run of report: nothing was written.\nFigures: %zu\n",
                         gallery.count);
        return OCK_OK;
    }
    if (job->figures)
        OCK_TRY(save_figures(job, &gallery, error));
    if (!job->output)
        return job->figures ? OCK_OK : ock_write_page(stored, &gallery, &result->text, error);
    OCK_TRY(ock_write_page(stored, &gallery, &page, error));
    return save(job, job->output, page.data, OCK_PAGE_START, error);
}
