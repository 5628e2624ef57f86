#include "definition.h"

#include <algorithm>
#include <cmath>
#include <cstdio>

#include "reply.h"

namespace tiletune {
namespace {
std::map<std::string, NewDefinition>& Registered() {
    static std::map<std::string, NewDefinition> definitions;
    return definitions;
}

std::string Json(bool value) { return value ? "true" : "false"; }
std::string Json(int64_t value) { return std::to_string(value); }

std::string Json(double value) {
    if (!std::isfinite(value)) {
        return std::isnan(value) ? "NaN" : value < 0 ? "-Infinity" : "Infinity";
    }
    char text[32];
    std::snprintf(text, sizeof text, "%.17g", value);
    return text;
}

template <typename T>
std::string Json(const std::vector<T>& values) {
    std::string list;
    for (const T& value : values) {
        list += (list.empty() ? "" : ",") + Json(value);
    }
    return "[" + list + "]";
}

template <typename Entry>
Entry& Named(std::list<Entry>& entries, const char* name) {
    for (Entry& entry : entries) {
        if (entry.name == name) {
            return entry;
        }
    }
    entries.emplace_back().name = name;
    return entries.back();
}

// The general configuration is that of the chip with no name.
void DescribeChip(const std::string& chip, const ops::OpAICoreConfig& config) {
    Line("chip") << chip;
    for (const auto* operands : {&config.inputs, &config.outputs}) {
        for (const ops::OpParamDef& each : *operands) {
            Line line(operands == &config.inputs ? "input" : "output");
            line << chip << each.name << each.option << each.types << each.types_combine_freely << each.formats;
            (line << each.values_are_read << each.type_follows << each.shape_follows).Json(each.initial_value);
        }
    }
    for (const auto& [key, value] : config.entries) {
        Line("entry") << chip << key << value;
    }
}
}  // namespace

bool AddDefinition(const char* type, NewDefinition make) { return Registered().emplace(type, make).second; }
const std::map<std::string, NewDefinition>& Definitions() { return Registered(); }
}  // namespace tiletune

namespace ops {
using tiletune::Json;
using tiletune::Named;

OpParamDef& OpParamDef::ParamType(Option given) {
    option = given;
    return *this;
}

OpParamDef& OpParamDef::DataType(std::initializer_list<ge::DataType> given) { return DataType(std::vector(given)); }

OpParamDef& OpParamDef::DataType(const std::vector<ge::DataType>& given) {
    types = given;
    return *this;
}

OpParamDef& OpParamDef::DataTypeList(const std::vector<ge::DataType>& given) {
    types_combine_freely = true;
    return DataType(given);
}

OpParamDef& OpParamDef::Format(std::initializer_list<ge::Format> given) { return Format(std::vector(given)); }

OpParamDef& OpParamDef::Format(const std::vector<ge::Format>& given) {
    formats = given;
    return *this;
}

// Any of them goes with any type, so the plainest stands for all.
OpParamDef& OpParamDef::FormatList(const std::vector<ge::Format>& given) {
    const bool is_plain = given.empty() || std::find(given.begin(), given.end(), ge::FORMAT_ND) != given.end();
    return Format({is_plain ? ge::FORMAT_ND : given[0]});
}

OpParamDef& OpParamDef::ValueDepend(Option given, DependScope /*scope*/) {
    values_are_read = given != IGNORE;
    return *this;
}

OpParamDef& OpParamDef::Follow(const char* input, FollowType what) {
    if (what == FollowType::ALL || what == FollowType::DTYPE) {
        type_follows = input;
    }
    if (what == FollowType::ALL || what == FollowType::SHAPE) {
        shape_follows = input;
    }
    return *this;
}

OpParamDef& OpParamDef::InitValue(uint64_t value) {
    initial_value = std::to_string(value);
    return *this;
}

OpParamDef& OpParamDef::InitValue(const ScalarVar& value) {
    initial_value = Json(value.value);
    return *this;
}

// There is one for each type, and they are the same number.
OpParamDef& OpParamDef::InitValue(const std::vector<ScalarVar>& values) { return InitValue(values.at(0)); }

OpAttrDef& OpAttrDef::AttrType(Option option) {
    is_required = option == REQUIRED;
    return *this;
}

OpAttrDef& OpAttrDef::Typed(const char* type_name, const std::string& json) {
    type = type_name;
    default_value = json;
    return *this;
}

OpAttrDef& OpAttrDef::Bool() { return Typed("bool"); }
OpAttrDef& OpAttrDef::Bool(bool value) { return Typed("bool", Json(value)); }
OpAttrDef& OpAttrDef::Int() { return Typed("int"); }
OpAttrDef& OpAttrDef::Int(int64_t value) { return Typed("int", Json(value)); }
OpAttrDef& OpAttrDef::Float() { return Typed("float"); }
OpAttrDef& OpAttrDef::Float(float value) { return Typed("float", Json(value)); }
OpAttrDef& OpAttrDef::String() { return Typed("str"); }
OpAttrDef& OpAttrDef::String(const char* value) { return Typed("str", tiletune::Quoted(value)); }
OpAttrDef& OpAttrDef::ListBool() { return Typed("list of bool"); }
OpAttrDef& OpAttrDef::ListBool(const std::vector<bool>& values) { return Typed("list of bool", Json(values)); }
OpAttrDef& OpAttrDef::ListInt() { return Typed("list of int"); }
OpAttrDef& OpAttrDef::ListInt(const std::vector<int64_t>& values) { return Typed("list of int", Json(values)); }
OpAttrDef& OpAttrDef::ListFloat() { return Typed("list of float"); }
OpAttrDef& OpAttrDef::ListFloat(const std::vector<float>& values) { return Typed("list of float", Json(values)); }
OpAttrDef& OpAttrDef::ListListInt() { return Typed("list of list of int"); }

OpAttrDef& OpAttrDef::ListListInt(const std::vector<std::vector<int64_t>>& values) {
    return Typed("list of list of int", Json(values));
}

OpAICoreConfig::OpAICoreConfig(const char* /*chip*/) {}
OpAICoreConfig::OpAICoreConfig(const OpAICoreConfig& other) = default;
OpAICoreConfig& OpAICoreConfig::operator=(const OpAICoreConfig& other) = default;
OpAICoreConfig::~OpAICoreConfig() = default;
OpParamDef& OpAICoreConfig::Input(const char* name) { return Named(inputs, name); }
OpParamDef& OpAICoreConfig::Output(const char* name) { return Named(outputs, name); }

OpAICoreConfig& OpAICoreConfig::ExtendCfgInfo(const char* key, const char* value) {
    entries[key] = value;
    return *this;
}

OpAICoreDef& OpAICoreDef::SetTiling(tiletune::Functions::Tiling function) {
    functions->tiling = function;
    return *this;
}

OpAICoreDef& OpAICoreDef::AddConfig(const char* chip, const OpAICoreConfig& config) {
    chips[chip] = config;
    return *this;
}

OpDef::OpDef(const char* type) { core_.functions = &tiletune::FunctionsOf(type); }
OpDef::~OpDef() = default;
OpParamDef& OpDef::Input(const char* name) { return general_.Input(name); }
OpParamDef& OpDef::Output(const char* name) { return general_.Output(name); }
OpAttrDef& OpDef::Attr(const char* name) { return Named(attributes_, name); }

OpDef& OpDef::SetInferShape(tiletune::Functions::InferShape function) {
    core_.functions->infer_shape = function;
    return *this;
}

OpDef& OpDef::SetInferDataType(tiletune::Functions::InferDataType function) {
    core_.functions->infer_data_type = function;
    return *this;
}

void OpDef::Describe() const {
    tiletune::DescribeChip("", general_);
    for (const auto& [chip, config] : core_.chips) {
        tiletune::DescribeChip(chip, config);
    }
    for (const OpAttrDef& each : attributes_) {
        tiletune::Line line("attribute");
        (line << each.name << each.type << each.is_required).Json(each.type.empty() ? "null" : each.default_value);
    }
}
}  // namespace ops
