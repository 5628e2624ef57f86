// OpDef: an operator's operands, their types, and its attributes. Calls that only steer code generation do nothing.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <list>
#include <map>
#include <string>
#include <vector>

#include "graph_engine.h"
#include "registry.h"

#define TILETUNE_IGNORED(Class, Method) \
    template <typename... Arguments>    \
    Class& Method(Arguments&&...) {     \
        return *this;                   \
    }

namespace ops {
enum Option { IGNORE, OPTIONAL, REQUIRED, DYNAMIC, VIRTUAL };
enum class DependScope { ALL, TILING };
enum class FollowType { ALL, DTYPE, FORMAT, SHAPE };
enum class FormatCheckOption { DEFAULT, STRICT };
enum class ScalarType { UINT64, INT64, UINT32, INT32, UINT16, INT16, UINT8, INT8, FLOAT32, FLOAT16 };

struct ScalarVar {
    ScalarType type;
    double value;
};

class OpParamDef {
public:
    OpParamDef& ParamType(Option option);
    OpParamDef& DataType(std::initializer_list<ge::DataType> types);
    OpParamDef& DataType(const std::vector<ge::DataType>& types);
    OpParamDef& DataTypeList(const std::vector<ge::DataType>& types);
    OpParamDef& Format(std::initializer_list<ge::Format> formats);
    OpParamDef& Format(const std::vector<ge::Format>& formats);
    OpParamDef& FormatList(const std::vector<ge::Format>& formats);
    OpParamDef& ValueDepend(Option option, DependScope scope = DependScope::ALL);
    OpParamDef& Follow(const char* input, FollowType what = FollowType::ALL);
    OpParamDef& InitValue(uint64_t value);
    OpParamDef& InitValue(const ScalarVar& value);
    OpParamDef& InitValue(const std::vector<ScalarVar>& values);
    OpParamDef& UnknownShapeFormat(std::initializer_list<ge::Format>) { return *this; }
    OpParamDef& UnknownShapeFormat(const std::vector<ge::Format>&) { return *this; }
    OpParamDef& DataTypeForBinQuery(const std::vector<ge::DataType>&) { return *this; }
    OpParamDef& FormatForBinQuery(const std::vector<ge::Format>&) { return *this; }
    TILETUNE_IGNORED(OpParamDef, AutoContiguous)
    TILETUNE_IGNORED(OpParamDef, IgnoreContiguous)
    TILETUNE_IGNORED(OpParamDef, Scalar)
    TILETUNE_IGNORED(OpParamDef, ScalarList)
    TILETUNE_IGNORED(OpParamDef, To)
    TILETUNE_IGNORED(OpParamDef, Version)
    TILETUNE_IGNORED(OpParamDef, Comment)
    TILETUNE_IGNORED(OpParamDef, OutputShapeDependOnCompute)

    std::string name;
    int option = -1;  // unset, so that a chip's override keeps the general one
    std::vector<ge::DataType> types;
    bool types_combine_freely = false;  // or else the nth type goes with the nth of each other operand
    std::vector<ge::Format> formats;
    bool values_are_read = false;
    std::string type_follows;
    std::string shape_follows;
    std::string initial_value = "null";  // as JSON; the runtime fills the output with it before the kernel starts
};

class OpAttrDef {
public:
    OpAttrDef& AttrType(Option option);
    OpAttrDef& Bool();
    OpAttrDef& Bool(bool value);
    OpAttrDef& Int();
    OpAttrDef& Int(int64_t value);
    OpAttrDef& Float();
    OpAttrDef& Float(float value);
    OpAttrDef& String();
    OpAttrDef& String(const char* value);
    OpAttrDef& ListBool();
    OpAttrDef& ListBool(const std::vector<bool>& values);
    OpAttrDef& ListInt();
    OpAttrDef& ListInt(const std::vector<int64_t>& values);
    OpAttrDef& ListFloat();
    OpAttrDef& ListFloat(const std::vector<float>& values);
    OpAttrDef& ListListInt();
    OpAttrDef& ListListInt(const std::vector<std::vector<int64_t>>& values);
    TILETUNE_IGNORED(OpAttrDef, Version)
    TILETUNE_IGNORED(OpAttrDef, Comment)

    std::string name;
    bool is_required = true;
    std::string type;
    std::string default_value;  // as JSON

private:
    OpAttrDef& Typed(const char* type_name, const std::string& json = "null");
};

// What differs on one family of chips.
class OpAICoreConfig {
public:
    OpAICoreConfig(const char* chip = nullptr);
    OpAICoreConfig(const OpAICoreConfig& other);
    OpAICoreConfig& operator=(const OpAICoreConfig& other);
    ~OpAICoreConfig();
    OpParamDef& Input(const char* name);
    OpParamDef& Output(const char* name);
    OpAICoreConfig& ExtendCfgInfo(const char* key, const char* value);
    TILETUNE_IGNORED(OpAICoreConfig, DynamicCompileStaticFlag)
    TILETUNE_IGNORED(OpAICoreConfig, DynamicFormatFlag)
    TILETUNE_IGNORED(OpAICoreConfig, DynamicRankSupportFlag)
    TILETUNE_IGNORED(OpAICoreConfig, DynamicShapeSupportFlag)
    TILETUNE_IGNORED(OpAICoreConfig, NeedCheckSupportFlag)
    TILETUNE_IGNORED(OpAICoreConfig, PrecisionReduceFlag)

    std::list<OpParamDef> inputs;
    std::list<OpParamDef> outputs;
    std::map<std::string, std::string> entries;
};

class OpAICoreDef {
public:
    OpAICoreDef& SetTiling(tiletune::Functions::Tiling function);
    OpAICoreDef& AddConfig(const char* chip, const OpAICoreConfig& config = {});
    optiling::OP_CHECK_FUNC GetCheckSupport() const { return nullptr; }
    TILETUNE_IGNORED(OpAICoreDef, SetCheckSupport)
    TILETUNE_IGNORED(OpAICoreDef, SetOpSelectFormat)
    TILETUNE_IGNORED(OpAICoreDef, SetOpSupportInfo)
    TILETUNE_IGNORED(OpAICoreDef, SetOpSpecInfo)
    TILETUNE_IGNORED(OpAICoreDef, SetParamGeneralize)
    TILETUNE_IGNORED(OpAICoreDef, LaunchWithZeroEleOutputTensors)

    tiletune::Functions* functions = nullptr;
    std::map<std::string, OpAICoreConfig> chips;
};

class OpDef {
public:
    explicit OpDef(const char* type);
    ~OpDef();
    OpParamDef& Input(const char* name);
    OpParamDef& Output(const char* name);
    OpAttrDef& Attr(const char* name);
    OpAICoreDef& AICore() { return core_; }
    OpDef& SetInferShape(tiletune::Functions::InferShape function);
    OpDef& SetInferDataType(tiletune::Functions::InferDataType function);
    TILETUNE_IGNORED(OpDef, SetInferShapeRange)
    TILETUNE_IGNORED(OpDef, FormatMatchMode)
    TILETUNE_IGNORED(OpDef, EnableFallBack)
    TILETUNE_IGNORED(OpDef, Comment)

    void Describe() const;

private:
    OpAICoreConfig general_;
    std::list<OpAttrDef> attributes_;
    OpAICoreDef core_;
};
}  // namespace ops

namespace tiletune {
using NewDefinition = ops::OpDef* (*)(const char* type);
bool AddDefinition(const char* type, NewDefinition make);
const std::map<std::string, NewDefinition>& Definitions();
}  // namespace tiletune

#define OP_ADD(type, ...)                                     \
    static const bool TILETUNE_UNIQUE(tiletune_definition_) = \
        ::tiletune::AddDefinition(#type, [](const char* name) -> ::ops::OpDef* { return new type(name); })
