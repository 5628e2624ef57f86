// Call sites, findings, and the reply that carries them.
//
// A site is a whole call stack. Kernels are compiled without optimisation and with frame pointers, so that it can be
// walked.
#include <link.h>
#include <unistd.h>

#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <set>
#include <tuple>
#include <unordered_map>

#include "runtime/launch.h"

namespace tiletune {
namespace {

constexpr size_t MOST_FRAMES = 48;
constexpr size_t MOST_FINDINGS = 400;
constexpr uintptr_t ADDRESS_BITS = (1ULL << 48) - 1;  // above them, aarch64 may sign a return address

struct CallStack {
    uint64_t hash;
    std::vector<uintptr_t> addresses;
};

std::vector<CallStack> stacks(1);
std::unordered_map<uint64_t, Site> siteOfHash;
std::set<std::tuple<const char*, Severity, Site, Site>> reported;
std::string findingsText;

// Addresses are reported as the program's file has them, so they do not depend on where it was loaded.
const uintptr_t LOAD_BIAS = [] {
    uintptr_t bias = 0;
    const auto first = [](dl_phdr_info* info, size_t, void* result) {
        *static_cast<uintptr_t*>(result) = info->dlpi_addr;
        return 1;
    };
    dl_iterate_phdr(first, &bias);
    return bias;
}();

std::string Quoted(const char* text) {
    std::string quoted = "\"";
    for (; *text != 0; ++text) {
        if (*text == '"' || *text == '\\') {
            quoted += '\\';
        }
        quoted += static_cast<unsigned char>(*text) < ' ' ? ' ' : *text;
    }
    return quoted + '"';
}

std::string StackText(Site site) {
    std::string text;
    for (const uintptr_t address : stacks[site].addresses) {
        text += (text.empty() ? "" : ",") + std::to_string(address);
    }
    return "[" + text + "]";
}

void Record(Severity severity, const char* kind, Site site, Site other, const char* format, va_list arguments) {
    const bool isFull = severity != Severity::ERROR && reported.size() >= MOST_FINDINGS;
    if (site != 0 && (isFull || !reported.emplace(kind, severity, site, other).second)) {
        return;
    }
    char message[512];
    vsnprintf(message, sizeof message, format, arguments);
    findingsText += std::string(findingsText.empty() ? "[" : ",[") + std::to_string(static_cast<int>(severity)) + "," +
                    Quoted(kind) + "," + Quoted(message) + "," + StackText(site) + "," + StackText(other) + "," +
                    std::to_string(stacks[site].hash) + "]";
}

void Send(const std::string& bytes) {
    const char* named = getenv("TILETUNE_REPLIES");
    const int channel = named == nullptr ? STDOUT_FILENO : static_cast<int>(strtol(named, nullptr, 10));
    for (size_t done = 0; done < bytes.size();) {
        const ssize_t sent = write(channel, bytes.data() + done, bytes.size() - done);
        if (sent <= 0) {
            _exit(1);
        }
        done += sent;
    }
}

}  // namespace

Site SiteOfStack(uintptr_t pc, uintptr_t frame) {
    uintptr_t addresses[MOST_FRAMES];
    size_t count = 0;
    if (pc != 0) {
        addresses[count++] = pc - LOAD_BIAS;
    }
    // On x86-64 and on aarch64, a frame starts with its caller's frame and the return address.
    while (count < MOST_FRAMES && frame >= currentStack.low && frame + 16 <= currentStack.high && frame % 8 == 0) {
        const auto* record = reinterpret_cast<const uintptr_t*>(frame);  // NOLINT(performance-no-int-to-ptr)
        if (record[0] <= frame || record[0] >= currentStack.high) {
            break;
        }
        addresses[count++] = (record[1] & ADDRESS_BITS) - 1 - LOAD_BIAS;
        frame = record[0];
    }
    uint64_t hash = 1;
    for (size_t at = 0; at < count; ++at) {
        hash = Chained(hash, addresses[at]);
    }
    static Site recent[256];  // by the top of the hash, which spares most calls the map
    Site& site = recent[hash >> 56];
    if (stacks[site].hash != hash) {
        const auto [known, isNew] = siteOfHash.try_emplace(hash, stacks.size());
        if (isNew) {
            stacks.push_back({hash, {addresses, addresses + count}});
        }
        site = known->second;
    }
    return site;
}

[[gnu::noinline]] void BeginCall() {
    SettleOverwrites();
    currentSite = SiteOfStack(0, reinterpret_cast<uintptr_t>(__builtin_frame_address(0)));
    WatchCall();
}

uint8_t GarbageHere() {
    return request.onlyFrom == 0 || request.onlyFrom == stacks[currentSite].hash ? request.garbage : 0;
}

void Report(Severity severity, const char* kind, Site site, Site other, const char* format, ...) {
    va_list arguments;
    va_start(arguments, format);
    Record(severity, kind, site, other, format, arguments);
    va_end(arguments);
    if (severity == Severity::ERROR && request.stopsAtError) {
        Finish(false);
    }
}

void Fail(const char* kind, Site site, Site other, const char* format, ...) {
    va_list arguments;
    va_start(arguments, format);
    Record(Severity::ERROR, kind, site, other, format, arguments);
    va_end(arguments);
    Finish(false);
}

void Refuse(const char* what) {
    BeginCall();
    Fail("not modelled", currentSite, 0, "tiletune does not model %s", what);
}

void Abort(const char* why) {
    BeginCall();
    Fail("crash", currentSite, 0, "%s", why);
}

// A frame of three parts, each after its length: a header in JSON, and the two tables of the recording.
void Finish(bool complete) {
#define TILETUNE_NAME(name) ",\"" #name "\""
    const char* workNames = TILETUNE_WORK(TILETUNE_NAME);
    const std::string head = std::string(R"({"complete":)") + (complete ? "true" : "false") + R"(,"calls":)" +
                             std::to_string(callCount) + R"(,"queues":)" + std::to_string(queueCount) +
                             R"(,"scalar_reads":)" + std::to_string(scalarReadCount) + R"(,"course":)" +
                             std::to_string(courseHash) + R"(,"work":[)" + (workNames + 1) + R"(],"findings":[)" +
                             findingsText + "]}";
    const Recording recording = complete ? Recorded() : Recording{};
    uint64_t lengths[] = {0, RoundUp(head.size(), 8), recording.instructions.size(), recording.steps.size()};
    lengths[0] = 3 * sizeof(uint64_t) + lengths[1] + lengths[2] + lengths[3];
    Send(std::string(reinterpret_cast<const char*>(lengths), sizeof lengths) + head +
         std::string(lengths[1] - head.size(), ' ') + recording.instructions);
    Send(recording.steps);
    _exit(REPLIED);
}

}  // namespace tiletune
