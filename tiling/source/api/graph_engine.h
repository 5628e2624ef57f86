// What a definition gives the graph engine, so that it can ask whether a node is supported. Such code compiles, and is
// never called, so these functions have no bodies.
#pragma once

#include "types.h"

namespace ge {
class TensorDesc {
public:
    Shape GetShape() const;
    Shape GetOriginShape() const;
    DataType GetDataType() const;
    Format GetFormat() const;
    Format GetOriginFormat() const;
};

class Operator {
public:
    size_t GetInputsSize() const;
    size_t GetOutputsSize() const;
    TensorDesc GetInputDesc(uint32_t index) const;
    TensorDesc GetInputDesc(const std::string& name) const;
    TensorDesc GetInputDescByName(const char* name) const;
    TensorDesc GetOutputDesc(uint32_t index) const;
    TensorDesc GetOutputDesc(const std::string& name) const;
    TensorDesc GetOutputDescByName(const char* name) const;
    template <typename T>
    graphStatus GetAttr(const std::string& name, T& value) const;
};
}  // namespace ge

#define FUNC_CHECK_SUPPORTED "check_supported"

namespace optiling {
using OP_CHECK_FUNC = ge::graphStatus (*)(const ge::Operator& node, ge::AscendString& result);

struct OpCheckFuncHelper {
    OpCheckFuncHelper(const char* /*kind*/, const char* /*type*/, OP_CHECK_FUNC /*function*/) {}
};
}  // namespace optiling
