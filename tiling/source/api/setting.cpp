// What a call is told of the chip, and the constants that it changes.
#include <map>
#include <set>

#include "constants.h"
#include "log.h"
#include "platform.h"
#include "reply.h"
#include "request.h"

namespace tiletune {
namespace {
std::map<int64_t, int64_t>& ChangedConstants() {
    static std::map<int64_t, int64_t> changed;
    return changed;
}
}  // namespace

void ApplySetting(Reader setting) {
    fe::PlatFormInfos& platform = ThePlatform();
    platform.name = setting.Bytes();
    platform.family = setting.Bytes();
    platform.vector_cores = setting.Integer();
    platform.cube_cores = setting.Integer();
    platform.reserved_bytes = setting.Integer();
    for (int memory = 0; memory < static_cast<int>(fe::LocalMemType::HBM); ++memory) {
        platform.memory_bytes[memory] = setting.Integer();
    }
    for (int64_t left = setting.Integer(); left > 0; --left) {
        const int64_t number = setting.Integer();
        ChangedConstants()[number] = setting.Integer();
    }
}

bool Require(bool holds, const char* message) {
    if (!holds) {
        Stop(std::string("a static_assert fails") + (*message != 0 ? ": " : "") + message);
    }
    return holds;
}

int64_t ReadConstant(int number, int64_t own, int64_t least, int64_t most) {
    static std::set<int> read;
    const auto changed = ChangedConstants().find(number);
    const int64_t value = changed == ChangedConstants().end() ? own : changed->second;
    if (value != own && (value < least || value > most)) {
        Stop("the type of a constant cannot hold " + std::to_string(value));
    }
    if (read.insert(number).second) {
        Line("constant") << number << value;
    }
    return value;
}
}  // namespace tiletune
