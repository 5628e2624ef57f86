// The program's main loop. It forks for each request, so that a launch starts clean and may crash.
// launches.py writes the requests: numbers of 8 bytes, and strings that follow their length.
#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>

#include "runtime/gm.h"

namespace tiletune {
namespace {

bool Receive(int channel, void* data, uint64_t bytes) {
    for (auto* next = static_cast<char*>(data); bytes > 0;) {
        const ssize_t received = read(channel, next, bytes);
        if (received <= 0) {
            return false;
        }
        next += received;
        bytes -= received;
    }
    return true;
}

class Reader {
public:
    explicit Reader(const std::string& frame) : next_(frame.data()) {}

    uint64_t Number() {
        uint64_t number = 0;
        memcpy(&number, next_, sizeof number);
        next_ += sizeof number;
        return number;
    }

    std::string Text() {
        const uint64_t bytes = Number();
        next_ += bytes;
        return {next_ - bytes, bytes};
    }

    std::vector<uint64_t> Numbers() {
        std::vector<uint64_t> numbers(Number());
        for (uint64_t& number : numbers) {
            number = Number();
        }
        return numbers;
    }

private:
    const char* next_;
};

[[noreturn]] void Launch(const std::string& frame) {
    Reader in(frame);
    const int file = open(in.Text().c_str(), O_RDWR);
    request.mode = static_cast<Mode>(in.Number());
    for (uint64_t* field : {&request.key, &request.blocks, &request.cores, &request.ubBytes, &request.mostSeconds,
                            &request.mostCalls, &request.seed, &request.onlyFrom}) {
        *field = in.Number();
    }
    request.reversed = in.Number() != 0;
    request.garbage = in.Number();
    request.stopsAtError = in.Number() != 0;
    request.scalars = in.Text();
    request.arguments = in.Numbers();
    for (uint64_t count = in.Number(); count > 0; --count) {
        request.regions.push_back({in.Text(), static_cast<Role>(in.Number()), in.Number(), in.Number(), in.Number(),
                                   in.Text(), in.Numbers()});
    }
    if (request.ubBytes > PRIVATE_START) {
        Fail("not modelled", 0, 0, "tiletune does not model a UB of more than %u B", PRIVATE_START);
    }
    close(STDOUT_FILENO);     // for a kernel that prints
    events.reserve(1 << 21);  // only the pages that are used cost anything
    MapRegions(file);
    StartWatchdog();
    RunBlocks();
    CheckTensors();
    Finish(true);
}

}  // namespace

void* PointerArgument(uint32_t index) {
    if (index >= request.arguments.size()) {
        Fail("arguments", 0, 0, "the kernel takes more pointers than its operands, workspace and tiling data");
    }
    return request.arguments[index] == 0 ? nullptr : request.regions[request.arguments[index] - 1].start;
}

void ScalarArgument(void* target, uint32_t bytes, uint32_t alignment, uint32_t& offset) {
    offset = RoundUp(offset, alignment) + bytes;
    if (offset > request.scalars.size()) {
        Fail("arguments", 0, 0, "the kernel's scalar arguments need more than the %zu B given", request.scalars.size());
    }
    memcpy(target, request.scalars.data() + offset - bytes, bytes);
}

uint8_t* Workspace() {
    for (const Region& region : request.regions) {
        if (region.role == Role::WORKSPACE) {
            return region.start;
        }
    }
    return nullptr;
}

}  // namespace tiletune

int main() {
    const char* named = getenv("TILETUNE_REQUESTS");
    const int channel = named == nullptr ? STDIN_FILENO : static_cast<int>(strtol(named, nullptr, 10));
    for (uint64_t bytes = 0; tiletune::Receive(channel, &bytes, sizeof bytes);) {
        std::string frame(bytes, '\0');
        if (!tiletune::Receive(channel, frame.data(), bytes)) {
            break;
        }
        const pid_t child = fork();
        if (child == 0) {
            tiletune::Launch(frame);
        }
        int status = 0;
        if (child < 0 || waitpid(child, &status, 0) < 0 || status != tiletune::REPLIED << 8) {
            return 1;
        }
    }
}
