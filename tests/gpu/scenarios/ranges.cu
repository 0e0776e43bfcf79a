// NVTX in all its forms. Each range holds a number of kernels of its own, by which a test knows it.
#include "scenario.cuh"

#include <cstring>
#include <thread>

static void ticks_in(const char *name, long count)
{
    Range range(name);
    ticks(count);
}

static nvtxEventAttributes_t named(const char *name)
{
    nvtxEventAttributes_t attributes = {};
    attributes.version = NVTX_VERSION;
    attributes.size = NVTX_EVENT_ATTRIB_STRUCT_SIZE;
    attributes.messageType = NVTX_MESSAGE_TYPE_ASCII;
    attributes.message.ascii = name;
    return attributes;
}

// The ranges have closed long before their kernels run.
static Scenario nested("nested", [](const Arguments &) {
    ticks(1);
    spin<<<1, 1>>>(300 * MS);
    for (int i = 0; i < 10; i++) {
        Range outer("outer");
        ticks(2);
        ticks_in("inner", 3);
    }
    ticks_in("inner", 7);
    finish();
    return 0;
});

static Scenario threads("threads", [](const Arguments &) {
    Range range("main");
    ticks(1);
    std::thread(ticks, 2, nullptr).join();
    std::thread(ticks_in, "own", 4).join();
    finish();
    return 0;
});

static void push_in_a_domain()
{
    nvtxDomainHandle_t domain = nvtxDomainCreateA("library");
    nvtxEventAttributes_t attributes = named("plain");
    nvtxDomainRangePushEx(domain, &attributes);
    ticks(2);
    nvtxDomainRangePop(domain);

    attributes.messageType = NVTX_MESSAGE_TYPE_REGISTERED;
    attributes.message.registered = nvtxDomainRegisterStringA(domain, "registered");
    nvtxDomainRangePushEx(domain, &attributes);
    nvtxRangePop(); // Another domain's pop leaves it open.
    ticks(3);
    nvtxDomainRangePop(domain);
}

static Scenario forms("forms", [](const Arguments &) {
    nvtxRangePop();
    ticks_in("before CUDA", 1);
    push_in_a_domain();

    nvtxRangePushW(L"wide \u00e9\u4e16\U0001F600");
    ticks(4);
    nvtxRangePop();

    nvtxRangeId_t handed_over = nvtxRangeStartA("handed over");
    usleep(20000);
    std::thread([=] { nvtxRangeEnd(handed_over); }).join();

    nvtxEventAttributes_t mark = named("mark");
    mark.category = 9;
    mark.payloadType = NVTX_PAYLOAD_TYPE_UNSIGNED_INT64;
    mark.payload.ullValue = 1234567890123;
    nvtxMarkEx(&mark);

    nvtxRangePushA("never closed");
    ticks(5);
    finish();
    return 0;
});

static Scenario names("names", [](const Arguments &) {
    ticks_in("say \"hi\", 'you' \\", 1);
    ticks_in("bell\a escape\x1b[2J line\n end", 2);
    ticks_in("broken \xff\xc3 end", 3);
    ticks_in(std::string(64 << 10, 'x').c_str(), 4);
    char reused[16];
    for (int count : {5, 6}) {
        snprintf(reused, sizeof reused, "reused %d", count);
        Range range(reused);
        strcpy(reused, "overwritten");
        ticks(count);
    }
    finish();
    return 0;
});
