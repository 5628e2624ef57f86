#include "helpers.h"

#include <algorithm>

namespace Ops::Base {
uint64_t LastPow2(uint64_t value) { return uint64_t{1} << (63 - __builtin_clzll(value | 1)); }

std::string ToString(ge::DataType type) { return ge::TypeUtils::DataTypeToSerialString(type); }
std::string ToString(ge::Format format) { return ge::GetFormatName(format); }

std::string ToString(const gert::Shape& shape) {
    std::string sizes;
    for (size_t axis = 0; axis < shape.GetDimNum(); ++axis) {
        sizes += (axis == 0 ? "" : ", ") + std::to_string(shape[axis]);
    }
    return "[" + sizes + "]";
}

std::string ToString(const std::vector<const gert::Shape*>& shapes) {
    std::string list;
    for (const gert::Shape* shape : shapes) {
        list += (list.empty() ? "" : ", ") + ToString(*shape);
    }
    return "[" + list + "]";
}

void SetUnknownRank(gert::Shape& shape) { shape = {ge::UNKNOWN_DIM_NUM}; }
bool IsUnknownRank(const gert::Shape& shape) { return shape == gert::Shape{ge::UNKNOWN_DIM_NUM}; }

void SetUnknownShape(int64_t rank, gert::Shape& shape) {
    shape.SetScalar();
    for (int64_t axis = 0; axis < rank; ++axis) {
        shape.AppendDim(ge::UNKNOWN_DIM);
    }
}

bool IsUnknownShape(const gert::Shape& shape) {
    return std::count(&shape[0], &shape[0] + shape.GetDimNum(), ge::UNKNOWN_DIM) > 0;
}

bool CheckAxisBounds(int64_t rank, int64_t axis) { return axis == 0 || (-rank <= axis && axis < rank); }

const gert::Shape& EnsureNotScalar(const gert::Shape& shape) {
    static const gert::Shape one = {1};
    return shape.IsScalar() ? one : shape;  // NOLINT(bugprone-return-const-ref-from-parameter)
}

bool BroadcastShape(const gert::Shape* first, const gert::Shape* second, gert::Shape* result) {
    const bool is_first_longer = first->GetDimNum() >= second->GetDimNum();
    gert::Shape longer = is_first_longer ? *first : *second;
    const gert::Shape& shorter = is_first_longer ? *second : *first;
    for (size_t axis = 0; axis < shorter.GetDimNum(); ++axis) {
        int64_t& size = longer[axis + longer.GetDimNum() - shorter.GetDimNum()];
        if (size == 1) {
            size = shorter[axis];
        } else if (shorter[axis] != 1 && shorter[axis] != size) {
            tiletune::LogError(nullptr, 0, "%s do not broadcast", ToString({first, second}).c_str());
            return false;
        }
    }
    *result = longer;
    return true;
}

bool BroadcastShape(const std::vector<const gert::Shape*>& shapes, gert::Shape* result) {
    gert::Shape joint;
    for (const gert::Shape* shape : shapes) {
        if (shape == nullptr || !BroadcastShape(&joint, shape, &joint)) {
            return false;
        }
    }
    *result = joint;
    return !shapes.empty();
}

ge::graphStatus InferShape4Elewise(gert::InferShapeContext* context) { return InferShape4Broadcast(context, 1); }
ge::graphStatus InferShape4Broadcast(gert::InferShapeContext* context) { return InferShape4Broadcast(context, 2); }

ge::graphStatus InferShape4Broadcast(gert::InferShapeContext* context, size_t inputs) {
    std::vector<const gert::Shape*> shapes(inputs);
    for (size_t index = 0; index < inputs; ++index) {
        shapes[index] = context->GetInputShape(index);
    }
    return BroadcastShape(shapes, context->GetOutputShape(0)) ? ge::GRAPH_SUCCESS : ge::GRAPH_FAILED;
}

ge::graphStatus ReducedShape(const gert::Shape& shape, const std::vector<int64_t>& axes, bool keeps_axes,
                             gert::Shape& result) {
    const auto rank = static_cast<int64_t>(shape.GetDimNum());
    for (const int64_t axis : axes) {
        if (!CheckAxisBounds(std::max<int64_t>(rank, 1), axis)) {
            tiletune::LogError(nullptr, 0, "%s has no axis %s", ToString(shape).c_str(), std::to_string(axis).c_str());
            return ge::GRAPH_FAILED;
        }
    }
    gert::Shape reduced;
    for (int64_t axis = 0; axis < rank; ++axis) {
        if (std::count(axes.begin(), axes.end(), axis) + std::count(axes.begin(), axes.end(), axis - rank) == 0) {
            reduced.AppendDim(shape[axis]);
        } else if (keeps_axes) {
            reduced.AppendDim(1);
        }
    }
    result = reduced;
    return ge::GRAPH_SUCCESS;
}

ge::graphStatus InferShape4Reduce(gert::InferShapeContext* context) {
    gert::Shape axes;
    if (!GetConstIntToShape(context, 1, axes)) {
        return ge::GRAPH_FAILED;
    }
    const std::vector<int64_t> list(&axes[0], &axes[0] + axes.GetDimNum());
    return ReducedShape(*context->GetInputShape(0), list, *context->GetAttrs()->GetBool(0),
                        *context->GetOutputShape(0));
}

bool GetConstIntToShape(const gert::ExtendedKernelContext* context, int64_t index, gert::Shape& values) {
    const gert::Tensor* tensor = context->GetInputTensor(index);
    switch (tensor == nullptr ? ge::DT_UNDEFINED : tensor->GetDataType()) {
        case ge::DT_INT32:
            return GetValueToShape<int32_t>(tensor, values);
        case ge::DT_UINT32:
            return GetValueToShape<uint32_t>(tensor, values);
        case ge::DT_INT64:
        case ge::DT_UINT64:
            return GetValueToShape<int64_t>(tensor, values);
        default:
            return false;
    }
}

uint32_t GetUbSize(const void* /*context*/) {
    uint64_t bytes = 0;
    platform_ascendc::PlatformAscendCManager::GetInstance()->GetCoreMemSize(platform_ascendc::CoreMemType::UB, bytes);
    return bytes;
}

uint32_t GetWorkspaceSize(const void* /*context*/) {
    return platform_ascendc::PlatformAscendCManager::GetInstance()->GetLibApiWorkSpaceSize();
}
}  // namespace Ops::Base
