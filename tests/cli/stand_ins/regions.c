/* Stands in for libwarpsight.so's regions, and lets the program ask where work launched now would be put. */
#define _GNU_SOURCE
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct stack {
    char path[4096];
    size_t starts[64], depth;
};

static struct stack main_stack;
static _Thread_local struct stack other_stack;

static struct stack *own_stack(void)
{
    return gettid() == getpid() ? &main_stack : &other_stack;
}

void wsg_region_push_bytes(const char *name, size_t length, unsigned inherit)
{
    struct stack *stack = own_stack();
    if (stack == &other_stack && stack->depth == 0)
        snprintf(stack->path, sizeof stack->path, "%s", inherit ? main_stack.path : "");
    size_t used = strlen(stack->path);
    stack->starts[stack->depth++] = used;
    snprintf(stack->path + used, sizeof stack->path - used, "%s%.*s", used ? "/" : "", (int)length, name);
}

void wsg_region_pop(void)
{
    struct stack *stack = own_stack();
    if (stack->depth == 0)
        abort();
    stack->path[stack->starts[--stack->depth]] = '\0';
}

const char *current_path(void)
{
    return own_stack()->depth ? own_stack()->path : main_stack.path;
}
