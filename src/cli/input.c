#include "cli/input.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analysis/warnings.h"
#include "base/array.h"
#include "base/units.h"
#include "cli/importing.h"
#include "cli/verbs.h"

const char wsg_input_help[] =
    "  -i, --input PATH      a recording, a trace or a folder; repeat to merge (default: " WSG_DEFAULT_RECORDING ")\n"
    "      --from TIME       only events that reach past TIME after the start, such as 1.5s\n"
    "      --to TIME         only events that begin before TIME\n"
    "      --process WHICH   a pid, rank:N, a host, HOST:PID or part of a program's name\n"
    "      --device WHICH    a GPU's number, the start of its UUID or part of its name\n"
    "      --region PATH     a region and all within it: step/attention, attention or 'layer*'\n"
    "      --name TEXT       part of a kernel's, copy's or call's name, or a pattern with *\n"
    "      --step REGION     the region whose ranges are the steps, if they are not found unaided\n"
    "      --line-in TEXT    charge a stack to its innermost frame whose file or function has TEXT\n"
    "      --line-outside TEXT  never to such a frame, as of a helper that every launch goes through\n"
    "      --symbols FOLDER  binaries and debug files for native frames, matched by build id\n";

static int out_of_memory(void)
{
    wsg_log(WSG_ERROR, "out of memory");
    return WSG_EXIT_FAILED;
}

static int add_path(struct wsg_input *input, const char *path)
{
    if (WSG_RESERVE(input->paths, input->path_capacity, input->path_count + 1) < 0)
        return out_of_memory();
    input->paths[input->path_count++] = path;
    return WSG_EXIT_OK;
}

static int add_term(struct wsg_input *input, enum wsg_filter_key key, const char *verb, const char *option)
{
    struct wsg_filter_request *request = &input->request;
    if (!*optarg)
        return wsg_usage_error(verb, "%s needs a value", option);
    if (WSG_RESERVE(request->terms, input->term_capacity, request->term_count + 1) < 0)
        return out_of_memory();
    request->terms[request->term_count++] = (struct wsg_filter_term){key, optarg};
    return WSG_EXIT_OK;
}

static int add_word(struct wsg_word_list *list, const char *verb, const char *option)
{
    if (!*optarg)
        return wsg_usage_error(verb, "%s needs a value", option);
    if (WSG_RESERVE(list->items, list->capacity, list->count + 1) < 0)
        return out_of_memory();
    list->items[list->count++] = optarg;
    return WSG_EXIT_OK;
}

static int add_source_folder(struct wsg_input *input, const char *verb)
{
    struct stat about;
    if (stat(optarg, &about) != 0 || !S_ISDIR(about.st_mode))
        return wsg_usage_error(verb, "--source-dir takes a folder, and '%s' is none", optarg);
    const int status = add_word(&input->source_folders, verb, "--source-dir");
    input->profile.source_folders = input->source_folders.items;
    input->profile.source_folder_count = input->source_folders.count;
    return status;
}

static int set_time(struct wsg_filter_request *request, bool end, const char *verb)
{
    struct wsg_error error;
    if (wsg_parse_duration(optarg, end ? &request->to_ns : &request->from_ns, &error) < 0)
        return wsg_usage_error(verb, "%s: %s", end ? "--to" : "--from", error.text);
    if ((end || request->to_ns) && request->to_ns <= request->from_ns)
        return wsg_usage_error(verb, "--to must be later than --from, which is 0 unless given");
    return WSG_EXIT_OK;
}

int wsg_input_option(struct wsg_input *input, int option, char **argv)
{
    switch (option) {
    case 'i':
        return add_path(input, optarg);
    case WSG_OPTION_FROM:
    case WSG_OPTION_TO:
        return set_time(&input->request, option == WSG_OPTION_TO, argv[0]);
    case WSG_OPTION_PROCESS:
        return add_term(input, WSG_BY_PROCESS, argv[0], "--process");
    case WSG_OPTION_DEVICE:
        return add_term(input, WSG_BY_DEVICE, argv[0], "--device");
    case WSG_OPTION_REGION:
        return add_term(input, WSG_BY_REGION, argv[0], "--region");
    case WSG_OPTION_NAME:
        return add_term(input, WSG_BY_NAME, argv[0], "--name");
    case WSG_OPTION_STEP:
        return add_term(input, WSG_BY_STEP, argv[0], "--step");
    case WSG_OPTION_SYMBOLS:
        if (access(optarg, F_OK) != 0)
            return wsg_usage_error(argv[0], "--symbols: '%s' is not there; name a folder or a debug file", optarg);
        return add_word(&input->names.site_options.symbol_folders, argv[0], "--symbols");
    case WSG_OPTION_SOURCE_DIR:
        return add_source_folder(input, argv[0]);
    case WSG_OPTION_LINE_IN:
        return add_word(&input->names.site_options.inside, argv[0], "--line-in");
    case WSG_OPTION_LINE_OUTSIDE:
        return add_word(&input->names.site_options.outside, argv[0], "--line-outside");
    default:
        return wsg_option_error(option, argv);
    }
}

int wsg_input_take_paths(struct wsg_input *input, int argc, char **argv)
{
    int status = WSG_EXIT_OK;
    for (; optind < argc && status == WSG_EXIT_OK; optind++)
        status = add_path(input, argv[optind]);
    if (status == WSG_EXIT_OK && input->path_count == 0)
        status = add_path(input, WSG_DEFAULT_RECORDING);
    return status;
}

int wsg_input_open(struct wsg_input *input, int argc, char **argv)
{
    int status = wsg_input_take_paths(input, argc, argv);
    if (status != WSG_EXIT_OK)
        return status;

    struct wsg_error error;
    if (wsg_open_showing_progress(input->paths, input->path_count, &input->recording, &error) < 0) {
        wsg_log(WSG_ERROR, "%s", error.text);
        return WSG_EXIT_FAILED;
    }
    input->names.recording = input->recording;
    if (wsg_filter_resolve(&input->filter, &input->request, &input->names, &error) < 0) {
        /* What was asked for may be among what was lost. */
        wsg_input_warn(input);
        wsg_log(WSG_ERROR, "%s", error.text);
        return WSG_EXIT_FAILED;
    }
    return WSG_EXIT_OK;
}

void wsg_input_warn(struct wsg_input *input)
{
    struct wsg_warnings warnings;
    wsg_warnings_gather(&warnings, &input->names);
    for (size_t i = 0; i < warnings.count; i++)
        wsg_log(WSG_WARNING, "%s", warnings.lines[i].text);
}

void wsg_input_close(struct wsg_input *input)
{
    wsg_profile_free(&input->profile);
    wsg_filter_free(&input->filter);
    wsg_names_free(&input->names);
    if (input->recording)
        wsg_recording_close(input->recording);
    free(input->request.terms);
    free((void *)input->names.site_options.symbol_folders.items);
    free((void *)input->names.site_options.inside.items);
    free((void *)input->names.site_options.outside.items);
    free((void *)input->source_folders.items);
    free((void *)input->paths);
    *input = (struct wsg_input){0};
}
