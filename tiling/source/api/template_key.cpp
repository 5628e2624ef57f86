#include "template_key.h"

#include <algorithm>
#include <cstring>
#include <list>
#include <string>
#include <utility>

#include "log.h"
#include "reply.h"

namespace tiletune {
namespace {
auto& Declarations() {
    static std::list<std::pair<const char*, std::vector<TemplateParameter>>> declarations;
    return declarations;
}

// A list is its values. Ranges are their count, and the first and last value of each. A mix is ranges, then a list.
std::vector<uint64_t> UnsignedValues(const std::vector<uint64_t>& declared) {
    std::vector<uint64_t> values;
    size_t next = 1;
    if (declared.at(0) != ASCENDC_TPL_UI_LIST) {
        for (next = 2; next < 2 + 2 * declared.at(1); next += 2) {
            for (uint64_t value = declared.at(next); value <= declared.at(next + 1); ++value) {
                values.push_back(value);
            }
        }
    }
    for (; declared[0] != ASCENDC_TPL_UI_RANGE && next < declared.size(); ++next) {
        values.push_back(declared[next]);
    }
    return values;
}

bool IsUnsigned(const TemplateParameter& parameter) { return std::strcmp(parameter.kind, "uint") == 0; }
}  // namespace

TemplateParameter::TemplateParameter(const char* name, const char* kind, unsigned bits,
                                     std::initializer_list<uint64_t> declared)
    : name(name), kind(kind), bits(bits), values(declared) {
    if (IsUnsigned(*this)) {
        values = UnsignedValues(values);
    }
}

TemplateParameters DeclareTemplate(const char* file, std::initializer_list<TemplateParameter> parameters) {
    return &Declarations().emplace_back(file, parameters).second;
}

uint64_t TemplateKey(TemplateParameters parameters, std::initializer_list<uint64_t> arguments) {
    uint64_t key = 0;
    unsigned shift = 0;
    for (size_t index = 0; index < std::min(parameters->size(), arguments.size()); ++index) {
        const TemplateParameter& parameter = (*parameters)[index];
        uint64_t packed = arguments.begin()[index];
        if (IsUnsigned(parameter)) {
            const auto found = std::find(parameter.values.begin(), parameter.values.end(), packed);
            if (found == parameter.values.end()) {
                LogError(nullptr, 0, "%s is not declared with the value %s", parameter.name,
                         std::to_string(packed).c_str());
                return INVALID_TILING_KEY;
            }
            packed = found - parameter.values.begin();
        }
        if (shift + parameter.bits > 64) {
            LogError(nullptr, 0, "the template arguments take more than 64 bits");
            return INVALID_TILING_KEY;
        }
        key |= packed << shift;
        shift += parameter.bits;
    }
    return key;
}

void DescribeTemplates() {
    int number = 0;
    for (const auto& [file, parameters] : Declarations()) {
        for (const TemplateParameter& each : parameters) {
            Line("template") << number << file << each.name << each.kind << each.bits << each.values;
        }
        ++number;
    }
}
}  // namespace tiletune
