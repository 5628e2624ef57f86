// The events in the simulator's form: a table of the distinct instructions, and the steps that run them.
#include <string_view>
#include <unordered_map>

#include "runtime/launch.h"

namespace tiletune {
namespace {

struct Instruction {
    uint64_t strideBytes;
    uint32_t rowBytes;
    uint32_t units;
    int32_t tensor;
    uint16_t pipe;
    uint16_t work;

    bool operator==(const Instruction&) const = default;
};

struct Step {
    uint32_t block;
    uint32_t phase;
    uint32_t instruction;
    Clock awaits;  // how many instructions of each pipe, in this block and phase
};

template <class T>
std::string_view BytesOfValue(const T& value) {
    return {reinterpret_cast<const char*>(&value), sizeof value};
}

struct HashOfInstruction {
    size_t operator()(const Instruction& each) const { return std::hash<std::string_view>{}(BytesOfValue(each)); }
};

}  // namespace

Recording Recorded() {
    Recording recording;
    recording.steps.reserve(events.size() * sizeof(Step));
    std::unordered_map<Instruction, uint32_t, HashOfInstruction> numbers;
    std::vector<int32_t> placeInPipe(events.size());
    Clock issued{};
    for (size_t at = 1; at < events.size(); ++at) {
        const Event& event = events[at];
        if (event.block != events[at - 1].block || event.phase != events[at - 1].phase) {
            issued = {};
        }
        placeInPipe[at] = ++issued[event.pipe];
        const Instruction instruction{event.units > 1 ? event.strideBytes : event.rowBytes,
                                      event.rowBytes,
                                      event.units,
                                      event.tensor,
                                      event.pipe,
                                      static_cast<uint16_t>(event.work)};
        const auto [known, isNew] = numbers.try_emplace(instruction, numbers.size());
        if (isNew) {
            recording.instructions += BytesOfValue(instruction);
        }
        Step step{event.block, event.phase, known->second, {}};
        for (int pipe = 0; pipe < PIPES; ++pipe) {
            step.awaits[pipe] = placeInPipe[event.awaits[pipe]];
        }
        recording.steps += BytesOfValue(step);
    }
    return recording;
}

}  // namespace tiletune
