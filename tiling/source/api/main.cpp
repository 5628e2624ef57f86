// One call, in a process of its own: describe the operator, infer its outputs, or run its tiling function.
#include <algorithm>
#include <cstdio>
#include <exception>
#include <map>
#include <string>

#include "context.h"
#include "definition.h"
#include "log.h"
#include "registry.h"
#include "reply.h"
#include "request.h"
#include "template_key.h"
#include "tiling_data.h"

namespace tiletune {
namespace {
std::map<const void*, const char*>& TilingTypes() {
    static std::map<const void*, const char*> types;
    return types;
}

void ReadOperands(Reader& call, Operands& operands) {
    for (int64_t left = call.Integer(); left > 0; --left) {
        const size_t count = call.Integer();
        operands.declared.push_back({operands.tensors.size(), count});
        for (size_t index = 0; index < count; ++index) {
            gert::Tensor& tensor = operands.tensors.emplace_back();
            tensor.name = call.Bytes();
            tensor.SetDataType(static_cast<ge::DataType>(call.Integer()));
            tensor.SetStorageFormat(static_cast<ge::Format>(call.Integer()));
            for (int64_t axes = call.Integer(); axes > 0; --axes) {
                tensor.GetShape().MutableOriginShape().AppendDim(call.Integer());
            }
            tensor.GetShape().MutableStorageShape() = tensor.GetOriginShape();
            tensor.needs_values = call.Integer() != 0;
            tensor.values = call.Integer() != 0 ? call.Bytes() : nullptr;
        }
    }
}

gert::ContinuousVector ReadList(Reader& call) {
    const size_t size = call.Integer();
    return {size, call.Bytes()};
}

// An attribute starts with how deeply its lists are nested.
const void* ReadAttribute(Reader& call) {
    const int64_t depth = call.Integer();
    if (depth == 0) {
        return call.Bytes();
    }
    if (depth == 1) {
        return new gert::ContinuousVector(ReadList(call));
    }
    const size_t size = call.Integer();
    auto* lists = new gert::ContinuousVector[size];
    for (size_t index = 0; index < size; ++index) {
        lists[index] = ReadList(call);
    }
    return new gert::ContinuousVectorVector{size, lists};
}

void ReadNode(Reader& call, gert::ComputeNodeInfo& node) {
    ReadOperands(call, node.inputs);
    ReadOperands(call, node.outputs);
    for (int64_t left = call.Integer(); left > 0; --left) {
        node.attrs.values.push_back(ReadAttribute(call));
    }
}

void Check(ge::graphStatus status) {
    if (status != ge::GRAPH_SUCCESS) {
        Line("refused") << status;
        Finish();
    }
}

void Describe(const ops::OpDef& definition, const Functions& functions) {
    definition.Describe();
    DescribeTilingStructs();
    DescribeTemplates();
    Line("functions") << (functions.tiling != nullptr) << (functions.infer_shape != nullptr)
                      << (functions.infer_data_type != nullptr) << functions.inputs_read;
}

bool IsLeftAlone(const gert::Tensor& output) {
    return output.GetOriginShape().IsScalar() && output.GetOriginShape().awaits_rank;
}

// The reply has no shapes if the function sets none.
void InferShapes(const gert::ComputeNodeInfo& node, const Functions& functions) {
    gert::InferShapeContext context(&node);
    std::vector<gert::Tensor>& outputs = node.outputs.tensors;
    for (gert::Tensor& output : outputs) {
        output.GetShape().MutableOriginShape().awaits_rank = true;
    }
    Check(functions.infer_shape(&context));
    if (std::all_of(outputs.begin(), outputs.end(), IsLeftAlone)) {
        return;
    }
    for (const gert::Tensor& output : outputs) {
        const gert::Shape& shape = output.GetOriginShape();
        const size_t rank = std::min(shape.GetDimNum(), gert::Shape::kMaxDimNum);
        Line("shape") << std::vector<int64_t>(&shape[0], &shape[0] + rank);
    }
}

void InferTypes(const gert::ComputeNodeInfo& node, const Functions& functions) {
    gert::InferDataTypeContext context(&node);
    Check(functions.infer_data_type(&context));
    for (const gert::Tensor& output : node.outputs.tensors) {
        Line("type") << output.GetDataType();
    }
}

std::string Hexadecimal(const gert::TilingData& data) {
    if (data.GetDataSize() > data.GetCapacity()) {
        Stop("its tiling data is larger than " + std::to_string(data.GetCapacity()) + " bytes");
    }
    std::string digits;
    for (size_t index = 0; index < data.GetDataSize(); ++index) {
        const uint8_t byte = static_cast<const uint8_t*>(data.GetData())[index];
        digits += "0123456789abcdef"[byte / 16];
        digits += "0123456789abcdef"[byte % 16];
    }
    return digits;
}

// Many hosts take the core count from their compile info, so it is parsed again for each pretended chip.
void Tile(const gert::ComputeNodeInfo& node, const Functions& functions) {
    void* compile_info = nullptr;
    if (functions.parse != nullptr) {
        compile_info = functions.new_compile_info();
        gert::TilingParseContext parsing(&node, compile_info);
        Check(functions.parse(&parsing));
    }
    gert::TilingContext context(&node, compile_info);
    Check(functions.tiling(&context));
    const size_t count = context.GetWorkspaceNum();
    const size_t* workspaces = context.GetWorkspaceSizes(count);
    const std::string data = Hexadecimal(*context.GetRawTilingData());
    const char* type = TilingTypes()[context.GetRawTilingData()->GetData()];
    const bool is_mangled =
        type != nullptr && (std::isdigit(type[0]) != 0 || (type[0] == 'N' && std::isdigit(type[1]) != 0));
    Line("tiling") << context.GetTilingKey() << context.GetBlockDim() << data
                   << std::vector<size_t>(workspaces, workspaces + count)
                   << (is_mangled        ? Demangled(type)
                       : type == nullptr ? ""
                                         : type)
                   << context.GetScheduleMode() << context.NeedAtomic();
}

void Answer(Reader& call) {
    const std::string_view task = call.Blob();
    gert::ComputeNodeInfo node;
    node.type = call.Bytes();
    const auto found = Definitions().find(node.type);
    if (found == Definitions().end()) {
        for (const auto& [type, make] : Definitions()) {
            Line("defined") << type;
        }
        return;
    }
    // Constructing the definition registers the functions that it names.
    const ops::OpDef* definition = found->second(node.type);
    const Functions& functions = FunctionsOf(node.type);
    if (task == "describe") {
        Describe(*definition, functions);
        return;
    }
    ReadNode(call, node);
    if (task == "shapes") {
        InferShapes(node, functions);
    } else if (task == "types") {
        InferTypes(node, functions);
    } else {
        Tile(node, functions);
    }
}
}  // namespace

void NoteTilingType(const void* address, const char* name) { TilingTypes()[address] = name; }
}  // namespace tiletune

int main() {  // NOLINT(bugprone-exception-escape): the server reports an abort
    try {
        tiletune::Answer(tiletune::TheCall());
    } catch (const std::bad_alloc&) {
        tiletune::Stop("it ran out of memory");
    } catch (const std::exception& error) {
        tiletune::Stop(std::string("it threw an exception: ") + error.what());
    }
    tiletune::Finish();
}
