#include "report/figures.h"

#include "base/util.h"
#include "report/figures/kinds.h"
#include "report/markup.h"

/* In the order of the page. */
static const struct {
    const char *name;
    void (*draw)(ock_canvas *canvas);
} kinds[] = {
    {"coefficients", ock_draw_coefficients},
    {"criteria", ock_draw_criteria},
    {"terms", ock_draw_terms},
    {"steps", ock_draw_steps},
    {"paths", ock_draw_paths},
    {"validation", ock_draw_validation},
    {"manhattan", ock_draw_manhattan},
    {"qq", ock_draw_qq},
    {"inclusion", ock_draw_inclusion},
    {"methods", ock_draw_methods},
    {"roc", ock_draw_roc},
    {"calibration", ock_draw_calibration},
    {"residuals", ock_draw_residuals},
    {"sweep-error", ock_draw_sweep_error},
    {"sweep-difference", ock_draw_sweep_difference},
    {"sweep-coverage", ock_draw_sweep_coverage},
    {"sweep-risk", ock_draw_sweep_risk},
    {"sweep-size", ock_draw_sweep_size},
    {"sweep-f1", ock_draw_sweep_f1},
    {"sweep-overfit", ock_draw_sweep_overfit},
    {"bias-variance", ock_draw_bias_variance},
    {"bands", ock_draw_bands},
};

static void wrap(const ock_canvas *canvas, ock_buffer *svg)
{
    ock_buffer_print(
        svg,
        OCK_FIGURE_START
        " width='%d' height='%.0f' "
        "viewBox='0 0 %d %.0f' role='img' font-size='12' fill='%s' "
        "font-family='Helvetica Neue,Helvetica,Arial,Liberation Sans,sans-serif'>\n<title>",
        OCK_FIGURE_WIDTH, canvas->height, OCK_FIGURE_WIDTH, canvas->height, OCK_INK);
    ock_markup_text(svg, canvas->title, OCK_NONE);
    ock_buffer_print(svg,
                     "</title>\n<rect width='%d' height='%.0f' fill='#fff'/>\n"
                     "<text x='%d' y='24' font-size='15' font-weight='bold'>",
                     OCK_FIGURE_WIDTH, canvas->height, OCK_FIGURE_MARGIN);
    ock_markup_text(svg, canvas->title, OCK_NONE);
    ock_buffer_print(svg, "</text>\n%s</svg>\n", ock_buffer_text(canvas->svg));
}

static ock_status draw_figure(const ock_result *result, size_t kind, ock_gallery *gallery,
                              ock_error *error)
{
    OCK_SCOPED(ock_arena, scratch);
    OCK_SCOPED(ock_buffer, body);
    OCK_SCOPED(ock_buffer, caption);
    OCK_SCOPED(ock_buffer, svg);
    ock_canvas canvas = {.result = result, .arena = &scratch, .svg = &body, .caption = &caption};
    kinds[kind].draw(&canvas);
    if (canvas.title) {
        wrap(&canvas, &svg);
        gallery->figures[gallery->count++] = (ock_figure){
            kinds[kind].name, ock_arena_string(&gallery->arena, caption.data, caption.size),
            ock_arena_string(&gallery->arena, svg.data, svg.size)};
    }
    if (scratch.failed || body.failed || caption.failed || svg.failed || gallery->arena.failed)
        return OCK_NO_MEMORY(error);
    return OCK_OK;
}

ock_status ock_draw_figures(const ock_result *result, ock_gallery *gallery, ock_error *error)
{
    gallery->figures = OCK_NEW(&gallery->arena, ock_figure, OCK_COUNT(kinds));
    OCK_CHECK_MEMORY(&gallery->arena, error);
    for (size_t kind = 0; kind < OCK_COUNT(kinds); kind++)
        OCK_TRY(draw_figure(result, kind, gallery, error));
    return OCK_OK;
}

void ock_gallery_free(ock_gallery *gallery)
{
    ock_arena_free(&gallery->arena);
    *gallery = (ock_gallery){0};
}
