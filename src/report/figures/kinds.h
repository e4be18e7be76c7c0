/* Each kind of figure. One that finds nothing to show leaves the canvas untitled. */
#ifndef OCK_REPORT_FIGURES_KINDS_H
#define OCK_REPORT_FIGURES_KINDS_H

#include "report/figures/plot.h"

/* tuning.c */
/* Models grow from left to right, as they do against size. */
ock_axis ock_lambda_axis(void);
/* What the held-out error measures. */
const char *ock_loss_title(const ock_result *result);
void ock_draw_criteria(ock_canvas *canvas);
void ock_draw_validation(ock_canvas *canvas);

/* search.c */
void ock_draw_terms(ock_canvas *canvas);
void ock_draw_steps(ock_canvas *canvas);

/* paths.c */
void ock_draw_paths(ock_canvas *canvas);

/* tests.c */
void ock_draw_manhattan(ock_canvas *canvas);
void ock_draw_qq(ock_canvas *canvas);

/* rankings.c */
void ock_draw_inclusion(ock_canvas *canvas);
void ock_draw_methods(ock_canvas *canvas);

/* effects.c */
void ock_draw_coefficients(ock_canvas *canvas);

/* assessment.c */
void ock_draw_roc(ock_canvas *canvas);
void ock_draw_calibration(ock_canvas *canvas);
void ock_draw_residuals(ock_canvas *canvas);

/* sweeps.c */
void ock_draw_sweep_error(ock_canvas *canvas);
void ock_draw_sweep_risk(ock_canvas *canvas);
void ock_draw_sweep_size(ock_canvas *canvas);
void ock_draw_sweep_difference(ock_canvas *canvas);
void ock_draw_sweep_coverage(ock_canvas *canvas);
void ock_draw_sweep_f1(ock_canvas *canvas);
void ock_draw_sweep_overfit(ock_canvas *canvas);
void ock_draw_bias_variance(ock_canvas *canvas);
void ock_draw_bands(ock_canvas *canvas);

#endif
