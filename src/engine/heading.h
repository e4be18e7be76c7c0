/* The first lines of the readable output: what is fitted, and to which rows. */
#ifndef OCK_ENGINE_HEADING_H
#define OCK_ENGINE_HEADING_H

#include "engine/run.h"

void ock_print_heading(const ock_run_context *run);

#endif
