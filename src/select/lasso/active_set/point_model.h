/* A solution of the active set as a model, in the data's own units. */
#ifndef OCK_SELECT_LASSO_ACTIVE_SET_POINT_MODEL_H
#define OCK_SELECT_LASSO_ACTIVE_SET_POINT_MODEL_H

#include "model/path.h"
#include "select/lasso/active_set/solver.h"

/* Lists the columns that any class uses, in order, and returns how many there are. `columns` has
 * room for the point's coefficients. */
size_t ock_point_columns(const ock_smooth *smooth, const ock_point *point, size_t *columns);

/* Appends a model with the point's columns, slopes and levels; NULL on failure. It uses the
 * solver's scratch. */
ock_model *ock_add_point(ock_descent *solver, const ock_point *point, size_t position,
                         ock_path *path);

#endif
