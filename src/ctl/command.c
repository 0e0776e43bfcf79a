#include "ctl/command.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "host/files.h"

void wsg_ctl_outcome_free(struct wsg_ctl_outcome *outcome)
{
    free(outcome->reach.members);
    free(outcome->calls);
    *outcome = (struct wsg_ctl_outcome){0};
}

static int find(pid_t pid, struct wsg_ctl_outcome *outcome, struct wsg_error *error)
{
    *outcome = (struct wsg_ctl_outcome){0};
    int result = wsg_ctl_reach_find(pid, &outcome->reach, error);
    if (result == 0 && !(outcome->calls = calloc(outcome->reach.count, sizeof *outcome->calls)))
        return wsg_error_set(error, ENOMEM, "out of memory");
    for (size_t i = 0; outcome->calls && i < outcome->reach.count; i++)
        outcome->calls[i].address = outcome->reach.members[i].listener.address;
    return result;
}

static bool is_stopped(pid_t pid)
{
    char status[256];
    return wsg_file_text(status, sizeof status, "/proc/%d/status", pid) && strstr(status, "\nState:\tT");
}

/* Readies a member's call, unless it is plain that it would be in vain. */
static void address(const struct wsg_ctl_command *command, struct wsg_ctl_outcome *outcome, size_t i,
                    enum wsg_ctl_verb verb)
{
    const struct wsg_ctl_member *member = &outcome->reach.members[i];
    struct wsg_ctl_call *call = &outcome->calls[i];
    const pid_t pid = member->listener.pid;
    uid_t user;
    call->request = (struct wsg_ctl_request){0};
    if (wsg_ctl_user_of(pid, &user) && user != geteuid())
        call->result =
            wsg_error_set(&call->reply.text, EACCES, "it belongs to user %u, who alone can control it", user);
    else if (is_stopped(pid))
        call->result = wsg_error_set(&call->reply.text, ETIMEDOUT, "it is stopped; 'kill -CONT %d' continues it", pid);
    else
        call->request =
            (struct wsg_ctl_request){.verb = verb,
                                     .for_ns = verb == WSG_CTL_START ? command->for_ns : 0,
                                     .root = member->in_part ? outcome->reach.root : (struct wsg_ctl_place){0}};
}

/* The recorders come first and the sockets are listed anew, so that a process that is just starting misses nothing. */
static int switch_all(const struct wsg_ctl_command *command, struct wsg_ctl_outcome *outcome, struct wsg_error *error)
{
    for (size_t i = 0; i < outcome->reach.count; i++)
        if (wsg_ctl_is_recorder(&outcome->calls[i].address))
            address(command, outcome, i, command->verb);
    wsg_ctl_call_all(outcome->calls, outcome->reach.count, command->patience_ns);

    struct wsg_ctl_outcome earlier = *outcome;
    int result = find(command->pid, outcome, error);
    for (size_t i = 0; result == 0 && i < outcome->reach.count; i++) {
        struct wsg_ctl_call *call = &outcome->calls[i];
        address(command, outcome, i, command->verb);
        for (size_t j = 0; wsg_ctl_is_recorder(&call->address) && j < earlier.reach.count; j++) {
            if (earlier.calls[j].address.token == call->address.token) {
                *call = earlier.calls[j];
                call->request.verb = 0;
            }
        }
    }
    wsg_ctl_outcome_free(&earlier);
    if (result == 0)
        wsg_ctl_call_all(outcome->calls, outcome->reach.count, command->patience_ns);
    return result;
}

static bool is_first_of_its_folder(const struct wsg_ctl_outcome *outcome, size_t i)
{
    for (size_t j = 0; j < i; j++)
        if (outcome->calls[j].request.verb == WSG_CTL_DUMP &&
            strcmp(outcome->calls[j].reply.folder, outcome->calls[i].reply.folder) == 0)
            return false;
    return true;
}

/* After a status. */
static void dump_or_flush(const struct wsg_ctl_command *command, struct wsg_ctl_outcome *outcome)
{
    for (size_t i = 0; i < outcome->reach.count; i++) {
        struct wsg_ctl_call *call = &outcome->calls[i];
        call->request.verb = 0;
        if (call->result == 0 && !call->reply.has_ring)
            address(command, outcome, i, WSG_CTL_FLUSH);
        else if (call->result == 0 && is_first_of_its_folder(outcome, i))
            address(command, outcome, i, WSG_CTL_DUMP);
    }
    wsg_ctl_call_all(outcome->calls, outcome->reach.count, command->patience_ns);
}

int wsg_ctl_command_run(const struct wsg_ctl_command *command, struct wsg_ctl_outcome *outcome, struct wsg_error *error)
{
    int result = find(command->pid, outcome, error);
    if (result < 0)
        return result;
    if (command->verb == WSG_CTL_START || command->verb == WSG_CTL_STOP)
        return switch_all(command, outcome, error);
    for (size_t i = 0; i < outcome->reach.count; i++)
        address(command, outcome, i, WSG_CTL_STATUS);
    wsg_ctl_call_all(outcome->calls, outcome->reach.count, command->patience_ns);
    if (command->verb == WSG_CTL_DUMP)
        dump_or_flush(command, outcome);
    return 0;
}
