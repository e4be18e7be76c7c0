#include "work/stop.h"

static atomic_bool signalled;
static _Thread_local atomic_bool *run_flag;
static _Thread_local const atomic_bool *work_failed;

static atomic_bool *flag(void)
{
    return run_flag ? run_flag : &signalled;
}

void ock_request_stop(void)
{
    *flag() = true;
}

void ock_clear_stop(void)
{
    *flag() = false;
}

bool ock_stop_requested(void)
{
    return *flag() || (work_failed && *work_failed);
}

const char *ock_stop_cause(void)
{
    return run_flag ? "cancelled" : "stopped by a signal";
}

ock_status ock_check_stop(ock_error *error)
{
    if (!ock_stop_requested())
        return OCK_OK;
    ock_error_set(error, "%s", ock_stop_cause());
    return OCK_STOPPED;
}

ock_thread_state ock_thread_state_get(void)
{
    return (ock_thread_state){run_flag, work_failed, uselocale((locale_t)0)};
}

ock_thread_state ock_thread_state_set(ock_thread_state state)
{
    const ock_thread_state before = {run_flag, work_failed, uselocale(state.locale)};
    run_flag = state.stop;
    work_failed = state.failed;
    return before;
}
