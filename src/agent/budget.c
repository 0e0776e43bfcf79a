#include "agent/budget.h"

struct wsg_budget_state wsg_budget_state(void)
{
    return (struct wsg_budget_state){0};
}

void wsg_budget_burst(uint64_t duration_ns)
{
    (void)duration_ns;
}
