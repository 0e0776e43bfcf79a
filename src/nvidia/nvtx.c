#include "nvidia/nvtx.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

#include "base/text.h"
#include "nvidia/nvtx_payload.h"

static const struct wsg_nvtx_hooks *_Atomic hooks;

/* Domain names and registered strings. A handle is the address of its text, so using one takes no lock. */
static pthread_mutex_t registry_lock = PTHREAD_MUTEX_INITIALIZER;
static struct wsg_strings registry;

/* An annotation with room for the texts that have to be made. */
struct draft {
    struct wsg_annotation annotation;
    char *long_name;
    char name[256], payload_text[512];
};

static struct wsg_text narrow_text(const char *text)
{
    return (struct wsg_text){text ? text : "", text ? strlen(text) : 0};
}

static struct wsg_text wide_text(struct draft *draft, const wchar_t *text)
{
    size_t count = text ? wcslen(text) : 0, length = 0;
    char *out = draft->name;
    if (count > sizeof draft->name / 4) {
        int saved_errno = errno;
        draft->long_name = malloc(count * 4);
        errno = saved_errno;
        if (draft->long_name)
            out = draft->long_name;
        else
            count = sizeof draft->name / 4;
    }
    for (size_t i = 0; i < count; i++)
        length += wsg_utf8_encode((uint32_t)text[i], out + length);
    return (struct wsg_text){out, length};
}

static struct draft *begin(struct draft *draft, nvtxDomainHandle_t domain)
{
    draft->annotation = (struct wsg_annotation){.domain = (const char *)domain, .name = {"", 0}};
    draft->long_name = NULL;
    return draft;
}

static struct draft *from_narrow(struct draft *draft, const char *name)
{
    begin(draft, NULL)->annotation.name = narrow_text(name);
    return draft;
}

static struct draft *from_wide(struct draft *draft, const wchar_t *name)
{
    begin(draft, NULL);
    draft->annotation.name = wide_text(draft, name);
    return draft;
}

static struct draft *add_payloads(struct draft *draft, const nvtxPayloadData_t *payloads, size_t count)
{
    struct wsg_annotation *annotation = &draft->annotation;
    struct wsg_text message = annotation->name;
    size_t length = wsg_nvtx_payload_format(annotation->domain, payloads, count, draft->payload_text,
                                            sizeof draft->payload_text, &message);
    annotation->payload_text = (struct wsg_text){draft->payload_text, length};
    if (!annotation->name.length)
        annotation->name = message;
    return draft;
}

static void set_payload(struct wsg_annotation *annotation, enum wsg_payload_type type, uint64_t value)
{
    annotation->payload_type = type;
    annotation->payload = value;
}

static void read_payload(struct draft *draft, const nvtxEventAttributes_t *event)
{
    struct wsg_annotation *annotation = &draft->annotation;
    double real;
    switch (event->payloadType) {
    case NVTX_PAYLOAD_TYPE_UNSIGNED_INT64:
        set_payload(annotation, WSG_PAYLOAD_UNSIGNED, event->payload.ullValue);
        break;
    case NVTX_PAYLOAD_TYPE_UNSIGNED_INT32:
        set_payload(annotation, WSG_PAYLOAD_UNSIGNED, event->payload.uiValue);
        break;
    case NVTX_PAYLOAD_TYPE_INT64:
        set_payload(annotation, WSG_PAYLOAD_SIGNED, (uint64_t)event->payload.llValue);
        break;
    case NVTX_PAYLOAD_TYPE_INT32:
        set_payload(annotation, WSG_PAYLOAD_SIGNED, (uint64_t)(int64_t)event->payload.iValue);
        break;
    case NVTX_PAYLOAD_TYPE_DOUBLE:
    case NVTX_PAYLOAD_TYPE_FLOAT:
        real = event->payloadType == NVTX_PAYLOAD_TYPE_FLOAT ? event->payload.fValue : event->payload.dValue;
        annotation->payload_type = WSG_PAYLOAD_DOUBLE;
        memcpy(&annotation->payload, &real, sizeof real);
        break;
    case NVTX_PAYLOAD_TYPE_EXT:
        /* NOLINTNEXTLINE(performance-no-int-to-ptr): NVTX passes the address as a number */
        add_payloads(draft, (const nvtxPayloadData_t *)(uintptr_t)event->payload.ullValue,
                     event->reserved0 > 0 ? (size_t)event->reserved0 : 0);
        break;
    default:
        break;
    }
}

static struct draft *from_event(struct draft *draft, nvtxDomainHandle_t domain, const nvtxEventAttributes_t *event)
{
    begin(draft, domain);
    if (!event)
        return draft;
    if (event->messageType == NVTX_MESSAGE_TYPE_ASCII)
        draft->annotation.name = narrow_text(event->message.ascii);
    else if (event->messageType == NVTX_MESSAGE_TYPE_REGISTERED)
        draft->annotation.name = narrow_text((const char *)event->message.registered);
    else if (event->messageType == NVTX_MESSAGE_TYPE_UNICODE)
        draft->annotation.name = wide_text(draft, event->message.unicode);
    draft->annotation.category = event->category;
    read_payload(draft, event);
    return draft;
}

/* ---- What is done with a draft. Each frees it. ---- */

static void mark(struct draft *draft)
{
    hooks->mark(&draft->annotation);
    free(draft->long_name);
}

/* Answers as NVTX does without a tool, so that the program sees no change. */
static int push(struct draft *draft)
{
    hooks->push(&draft->annotation);
    free(draft->long_name);
    return NVTX_NO_PUSH_POP_TRACKING;
}

static nvtxRangeId_t start(struct draft *draft)
{
    uint64_t id = hooks->start(&draft->annotation);
    free(draft->long_name);
    return id;
}

static void name_thread(uint32_t thread, struct draft *draft)
{
    hooks->name_thread(thread, draft->annotation.name);
    free(draft->long_name);
}

static void *keep(struct draft *draft)
{
    int saved_errno = errno;
    pthread_mutex_lock(&registry_lock);
    int64_t id = wsg_strings_intern(&registry, draft->annotation.name.bytes, draft->annotation.name.length);
    const char *kept = id > 0 ? wsg_strings_get(&registry, (uint64_t)id).bytes : NULL;
    pthread_mutex_unlock(&registry_lock);
    free(draft->long_name);
    errno = saved_errno;
    return (void *)kept;
}

/* ---- NVTX's entry points: every way to give an annotation, for each thing that can be done with one ---- */

#define ENTRY_POINT(type, give, name, parameters, ...)                                                                 \
    static type name parameters                                                                                        \
    {                                                                                                                  \
        struct draft draft;                                                                                            \
        give __VA_ARGS__; /* NOLINT(bugprone-macro-parentheses): `give` is a keyword or nothing */                     \
    }
#define ENTRY_POINTS(type, give, verb)                                                                                 \
    ENTRY_POINT(type, give, verb##_narrow, (const char *name), verb(from_narrow(&draft, name)))                        \
    ENTRY_POINT(type, give, verb##_wide, (const wchar_t *name), verb(from_wide(&draft, name)))                         \
    ENTRY_POINT(type, give, verb##_event, (const nvtxEventAttributes_t *event), verb(from_event(&draft, NULL, event))) \
    ENTRY_POINT(type, give, verb##_in_domain, (nvtxDomainHandle_t domain, const nvtxEventAttributes_t *event),         \
                verb(from_event(&draft, domain, event)))                                                               \
    ENTRY_POINT(type, give, verb##_payload, (nvtxDomainHandle_t domain, const nvtxPayloadData_t *data, size_t count),  \
                verb(add_payloads(begin(&draft, domain), data, count)))

ENTRY_POINTS(void, , mark)
ENTRY_POINTS(int, return, push)
ENTRY_POINTS(nvtxRangeId_t, return, start)
ENTRY_POINT(void, , name_thread_narrow, (uint32_t thread, const char *name),
            name_thread(thread, from_narrow(&draft, name)))
ENTRY_POINT(void, , name_thread_wide, (uint32_t thread, const wchar_t *name),
            name_thread(thread, from_wide(&draft, name)))
ENTRY_POINT(nvtxDomainHandle_t, return, create_domain_narrow, (const char *name), keep(from_narrow(&draft, name)))
ENTRY_POINT(nvtxDomainHandle_t, return, create_domain_wide, (const wchar_t *name), keep(from_wide(&draft, name)))
ENTRY_POINT(nvtxStringHandle_t, return, register_narrow, (nvtxDomainHandle_t domain, const char *text),
            ((void)domain, keep(from_narrow(&draft, text))))
ENTRY_POINT(nvtxStringHandle_t, return, register_wide, (nvtxDomainHandle_t domain, const wchar_t *text),
            ((void)domain, keep(from_wide(&draft, text))))

static int pop_in_domain(nvtxDomainHandle_t domain)
{
    hooks->pop((const char *)domain);
    return NVTX_NO_PUSH_POP_TRACKING;
}

static int pop(void)
{
    return pop_in_domain(NULL);
}

/* A range's own payload is settled at its push, so this one, such as a new NCCL communicator's, is a mark within it. */
static int pop_payload(nvtxDomainHandle_t domain, const nvtxPayloadData_t *data, size_t count)
{
    struct draft draft;
    add_payloads(begin(&draft, domain), data, count)->annotation.name = (struct wsg_text){"payload", 7};
    if (draft.annotation.payload_text.length)
        mark(&draft);
    return pop_in_domain(domain);
}

static void end(nvtxRangeId_t id)
{
    hooks->end(id);
}

static void end_in_domain(nvtxDomainHandle_t domain, nvtxRangeId_t id)
{
    (void)domain;
    end(id);
}

static void end_payload(nvtxDomainHandle_t domain, nvtxRangeId_t id, const nvtxPayloadData_t *data, size_t count)
{
    (void)domain, (void)data, (void)count;
    end(id);
}

static uint8_t is_enabled(nvtxDomainHandle_t domain)
{
    (void)domain;
    return 1;
}

static uint64_t register_schema(nvtxDomainHandle_t domain, const nvtxPayloadSchemaAttr_t *schema)
{
    int saved_errno = errno;
    pthread_mutex_lock(&registry_lock);
    uint64_t id = wsg_nvtx_payload_register((const char *)domain, schema);
    pthread_mutex_unlock(&registry_lock);
    errno = saved_errno;
    return id;
}

#define SLOT(id, function) [id] = (NvtxFunctionPointer)(void (*)(void))(function)

static const NvtxFunctionPointer core[NVTX_CBID_CORE_SIZE] = {
    SLOT(NVTX_CBID_CORE_MarkEx, mark_event),
    SLOT(NVTX_CBID_CORE_MarkA, mark_narrow),
    SLOT(NVTX_CBID_CORE_MarkW, mark_wide),
    SLOT(NVTX_CBID_CORE_RangeStartEx, start_event),
    SLOT(NVTX_CBID_CORE_RangeStartA, start_narrow),
    SLOT(NVTX_CBID_CORE_RangeStartW, start_wide),
    SLOT(NVTX_CBID_CORE_RangeEnd, end),
    SLOT(NVTX_CBID_CORE_RangePushEx, push_event),
    SLOT(NVTX_CBID_CORE_RangePushA, push_narrow),
    SLOT(NVTX_CBID_CORE_RangePushW, push_wide),
    SLOT(NVTX_CBID_CORE_RangePop, pop),
    SLOT(NVTX_CBID_CORE_NameOsThreadA, name_thread_narrow),
    SLOT(NVTX_CBID_CORE_NameOsThreadW, name_thread_wide),
};

static const NvtxFunctionPointer domains[NVTX_CBID_CORE2_SIZE] = {
    SLOT(NVTX_CBID_CORE2_DomainMarkEx, mark_in_domain),
    SLOT(NVTX_CBID_CORE2_DomainRangeStartEx, start_in_domain),
    SLOT(NVTX_CBID_CORE2_DomainRangeEnd, end_in_domain),
    SLOT(NVTX_CBID_CORE2_DomainRangePushEx, push_in_domain),
    SLOT(NVTX_CBID_CORE2_DomainRangePop, pop_in_domain),
    SLOT(NVTX_CBID_CORE2_DomainRegisterStringA, register_narrow),
    SLOT(NVTX_CBID_CORE2_DomainRegisterStringW, register_wide),
    SLOT(NVTX_CBID_CORE2_DomainCreateA, create_domain_narrow),
    SLOT(NVTX_CBID_CORE2_DomainCreateW, create_domain_wide),
};

static const NvtxFunctionPointer payloads[] = {
    SLOT(NVTX3EXT_CBID_nvtxPayloadSchemaRegister, register_schema),
    SLOT(NVTX3EXT_CBID_nvtxMarkPayload, mark_payload),
    SLOT(NVTX3EXT_CBID_nvtxRangePushPayload, push_payload),
    SLOT(NVTX3EXT_CBID_nvtxRangePopPayload, pop_payload),
    SLOT(NVTX3EXT_CBID_nvtxRangeStartPayload, start_payload),
    SLOT(NVTX3EXT_CBID_nvtxRangeEndPayload, end_payload),
    SLOT(NVTX3EXT_CBID_nvtxDomainIsEnabled, is_enabled),
};

static void unlock_in_child(void)
{
    registry_lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
}

static void set_hooks(const struct wsg_nvtx_hooks *given)
{
    if (!atomic_exchange(&hooks, given))
        pthread_atfork(NULL, NULL, unlock_in_child);
}

static bool fill_module(const NvtxExportTableCallbacks *exports, NvtxCallbackModule module,
                        const NvtxFunctionPointer *functions, unsigned count)
{
    NvtxFunctionTable table = NULL;
    unsigned size = 0;
    if (!exports->GetModuleFunctionTable(module, &table, &size) || !table)
        return false;
    for (unsigned id = 0; id < count && id <= size; id++)
        if (functions[id] && table[id])
            *table[id] = functions[id];
    return true;
}

bool wsg_nvtx_install(const void *(*get_export_table)(uint32_t), const struct wsg_nvtx_hooks *given)
{
    const NvtxExportTableCallbacks *exports = get_export_table ? get_export_table(NVTX_ETID_CALLBACKS) : NULL;
    if (!exports)
        return false;
    set_hooks(given);
    fill_module(exports, NVTX_CB_MODULE_CORE2, domains, NVTX_CBID_CORE2_SIZE);
    return fill_module(exports, NVTX_CB_MODULE_CORE, core, NVTX_CBID_CORE_SIZE);
}

bool wsg_nvtx_install_extension(void *module_info, const struct wsg_nvtx_hooks *given)
{
    /* Before 0x0103 the payload structs were laid out otherwise. */
    const nvtxExtModuleInfo_t *module = module_info;
    if (!module || module->moduleId != NVTX_EXT_PAYLOAD_MODULEID || module->compatId >> 8 != 1 ||
        module->compatId < 0x0103 || !module->segmentsCount)
        return false;
    set_hooks(given);
    for (size_t id = 0; id < sizeof payloads / sizeof *payloads && id < module->segments->slotCount; id++)
        if (payloads[id])
            module->segments->functionSlots[id] = (intptr_t)payloads[id];
    return true;
}
