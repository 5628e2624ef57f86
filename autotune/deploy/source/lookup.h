// Tuned tilings, written by `tiletune patch`. Patch again instead of editing.
//
// ${summary}
// ${notice}
//
// TILETUNE_PATCH wraps the host's tiling function where it is registered. The host runs as before. Its answer is
// replaced only if the table has this very call, and the answer is the one that the entry was tuned against.
// The entries were checked against the kernel as it was: after a change to it, run `tiletune patch` again.
//   TILETUNE_DISABLE=1  every lookup misses
//   TILETUNE_LOG=1      each different call goes to standard error as a line of JSON that `tiletune tune` reads;
//                       a value that ends in .jsonl names a file to append to
//
// This is C++11, which is what projects made by msopgen are built as.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "exe_graph/runtime/tiling_context.h"
#include "tiling/platform/platform_ascendc.h"

#ifndef TILETUNE_PATCH
#define TILETUNE_PATCH(op, ...)                                              \
    [](gert::TilingContext* tiletune_##op##_context) {                       \
        return ::tiletune_##op::Serve(tiletune_##op##_context, __VA_ARGS__); \
    }
#endif

namespace tiletune_TYPE {
namespace {

using Word = std::uint32_t;

struct Input {
    const char* name;
    bool host_reads_values;
};

struct Attribute {
    const char* name;
    char type;  // b for bool, i for int, f for float, s for a string
    int depth;  // 1 for a list, and 2 for a list of lists
};

struct Chip {
    const char* name;
    std::uint64_t cores, ub_bytes;
};

// Entries of equal length. An entry is the words of a call, then of the host's own answer, and then of the tuned
// one. The rows are sorted by call, and hold only the words that differ between entries, each such column once.
struct Group {
    std::size_t call_words, own_bytes, tuned_bytes, rows, width;
    const Word* first;   // the whole first entry
    const Word* places;  // for each word, its place in a row from 1 on, or 0 if all entries have that of the first
    const Word* fields;  // the bits of the host's tiling data that are not padding
    const Word* cells;

    Word At(std::size_t row, std::size_t word) const {
        return places[word] == 0 ? first[word] : cells[row * width + places[word] - 1];
    }
};

// Each list ends with an item of zeros.$table

// $log
inline std::size_t WordsIn(std::size_t bytes) { return (bytes + sizeof(Word) - 1) / sizeof(Word); }

// A call, as words for the table and, if the log is on, as JSON.
class Call {
public:
    explicit Call(gert::TilingContext* context) : context_(context) {
        words_.reserve(64);
        ReadChip();
        ReadInputs();
        ReadOutputs();
        for (std::size_t index = 0; kAttributes[index].name != nullptr; ++index) {
            ReadAttribute(index);
        }
    }

    const std::vector<Word>& Words() const { return words_; }

    void Report(const char* outcome, const std::string& why) const {
        const std::string operands =
            ",\"shapes\":[" + shapes_ + "],\"dtype\":" + dtype_ + ",\"attrs\":{" + attrs_ + "}";
        Log("{\"op\":" + Quoted(kType) + operands + ",\"context\":\"in model\"" + platform_, outcome, chip_ + why);
    }

private:
    static void Append(std::string& list, const std::string& item) { list += (list.empty() ? "" : ",") + item; }

    static std::string NameOf(ge::DataType dtype) {
        const auto number = static_cast<std::size_t>(dtype);
        return Quoted(number < sizeof kDtypes / sizeof *kDtypes ? kDtypes[number] : "undefined");
    }

    template <class T>
    void Add(T number) {
        const auto bits = static_cast<std::uint64_t>(number);
        words_.push_back(static_cast<Word>(bits));
        if (sizeof number > sizeof(Word)) {
            words_.push_back(static_cast<Word>(bits >> 32U));
        }
    }

    void AddCount(std::size_t count) { words_.push_back(static_cast<Word>(count)); }

    void AddBytes(const void* data, std::size_t bytes) {
        AddCount(bytes);
        if (bytes > 0) {
            words_.resize(words_.size() + WordsIn(bytes));
            std::memcpy(&words_[words_.size() - WordsIn(bytes)], data, bytes);
        }
    }

    void ReadChip() {
        std::uint64_t cores = 0;
        std::uint64_t ub_bytes = 0;
        if (context_->GetPlatformInfo() != nullptr) {
            const platform_ascendc::PlatformAscendC platform(context_->GetPlatformInfo());
            cores = platform.GetCoreNumAiv();
            platform.GetCoreMemSize(platform_ascendc::CoreMemType::UB, ub_bytes);
        }
        AddCount(cores);
        AddCount(ub_bytes);
        Add(kHostAsksForDeterminism && context_->GetDeterministic() == 1);
        if (Logging()) {
            chip_ = std::to_string(cores) + " cores, " + std::to_string(ub_bytes) + " B of UB: ";
            for (const Chip* chip = kChips; chip->name != nullptr; ++chip) {
                if (chip->cores == cores && chip->ub_bytes == ub_bytes) {
                    platform_ = ",\"platform\":" + Quoted(chip->name);
                }
            }
        }
    }

    // Gives the shape for the log.
    std::string ReadTensor(const gert::StorageShape* tensor, const gert::CompileTimeTensorDesc* description) {
        if (tensor == nullptr || description == nullptr) {
            Add(-1);
            return "null";
        }
        const gert::Shape& shape = tensor->GetStorageShape();
        std::string sizes;
        AddCount(static_cast<std::size_t>(description->GetDataType()));
        AddCount(shape.GetDimNum());
        for (std::size_t axis = 0; axis < shape.GetDimNum(); ++axis) {
            Add(shape.GetDim(axis));
            if (Logging()) {
                Append(sizes, std::to_string(shape.GetDim(axis)));
            }
        }
        return Logging() ? "[" + sizes + "]" : sizes;
    }

    void ReadInputs() {
        std::string dtypes;
        AddCount(context_->GetComputeNodeInputNum());
        for (std::size_t input = 0; kInputs[input].name != nullptr; ++input) {
            std::size_t count = 0;
            while (context_->GetDynamicInputDesc(input, count) != nullptr) {
                ++count;
            }
            AddCount(count);
            for (std::size_t index = 0; index < count; ++index) {
                const auto* description = context_->GetDynamicInputDesc(input, index);
                const std::string shape = ReadTensor(context_->GetDynamicInputShape(input, index), description);
                if (kInputs[input].host_reads_values) {
                    ReadValues(kInputs[input].name, context_->GetDynamicInputTensor(input, index));
                }
                if (Logging()) {
                    Append(shapes_, shape);
                }
            }
            if (Logging() && count == 0) {
                Append(shapes_, "null");
                Append(dtypes, "null");
            } else if (Logging()) {
                Append(dtypes, NameOf(context_->GetDynamicInputDesc(input, 0)->GetDataType()));
                dtype_ = dtype_.empty() ? dtypes.substr(dtypes.find('"')) : dtype_;
            }
        }
        if (Logging()) {
            Append(attrs_, "\"input_dtypes\":[" + dtypes + "]");
        }
    }

    // Values that lie on the device count as none.
    void ReadValues(const char* name, const gert::Tensor* tensor) {
        const bool on_host = tensor != nullptr &&
                             (tensor->GetPlacement() == gert::kOnHost || tensor->GetPlacement() == gert::kFollowing);
        if (!on_host || tensor->GetShapeSize() < 1 || tensor->GetAddr() == nullptr) {
            AddCount(0);
            return;
        }
        const ge::DataType dtype = tensor->GetDataType();
        const auto count = static_cast<std::size_t>(tensor->GetShapeSize());
        const int size = ge::GetSizeByDataType(dtype);
        AddBytes(tensor->GetAddr(), size >= 1 && size <= 8 ? count * static_cast<std::size_t>(size) : 0);
        if (Logging() && (dtype == ge::DT_INT32 || dtype == ge::DT_INT64 || dtype == ge::DT_FLOAT)) {
            const char type = dtype == ge::DT_FLOAT ? 'f' : 'i';
            Append(attrs_,
                   Quoted(name) + ":[" + Numbers(type, static_cast<std::size_t>(size), tensor->GetAddr(), count) + "]");
        }
    }

    void ReadOutputs() {
        std::string shapes;
        std::string dtypes;
        AddCount(context_->GetComputeNodeOutputNum());
        for (std::size_t index = 0; index < context_->GetComputeNodeOutputNum(); ++index) {
            const auto* description = context_->GetOutputDesc(index);
            const std::string shape = ReadTensor(context_->GetOutputShape(index), description);
            if (Logging()) {
                Append(shapes, shape);
                Append(dtypes, description == nullptr ? "null" : NameOf(description->GetDataType()));
            }
        }
        if (Logging()) {
            Append(attrs_, "\"output_shapes\":[" + shapes + "],\"output_dtypes\":[" + dtypes + "]");
        }
    }

    void ReadAttribute(std::size_t index) {
        const Attribute& attribute = kAttributes[index];
        const gert::RuntimeAttrs* given = context_->GetAttrs();
        const void* value = given == nullptr ? nullptr : given->GetAttrPointer<char>(index);
        if (value == nullptr) {
            Add(-1);
            return;
        }
        std::string text;
        if (attribute.type == 's') {
            AddBytes(value, std::strlen(static_cast<const char*>(value)));
            text = Logging() ? Quoted(static_cast<const char*>(value)) : text;
        } else if (attribute.depth == 0) {
            text = ReadNumbers(attribute.type, value, 1);
        } else if (attribute.depth == 1) {
            text = ReadList(attribute.type, static_cast<const gert::ContinuousVector*>(value));
        } else {
            const auto* lists = static_cast<const gert::ContinuousVectorVector*>(value);
            AddCount(lists->GetSize());
            for (std::size_t at = 0; at < lists->GetSize(); ++at) {
                Append(text, ReadList(attribute.type, lists->Get(at)));
            }
            text = "[" + text + "]";
        }
        if (Logging()) {
            Append(attrs_, Quoted(attribute.name) + ":" + text);
        }
    }

    std::string ReadList(char type, const gert::ContinuousVector* list) {
        return "[" + ReadNumbers(type, list->GetData(), list->GetSize()) + "]";
    }

    std::string ReadNumbers(char type, const void* data, std::size_t count) {
        const std::size_t size = type == 'b' ? sizeof(bool) : type == 'f' ? sizeof(float) : sizeof(std::int64_t);
        AddBytes(data, count * size);
        return Logging() ? Numbers(type, size, data, count) : std::string();
    }

    static std::string Numbers(char type, std::size_t size, const void* data, std::size_t count) {
        std::string numbers;
        for (std::size_t at = 0; at < count; ++at) {
            if (type == 'f') {
                char digits[32];  // quoted, since JSON has no infinity
                std::snprintf(digits, sizeof digits, "%.9g", static_cast<double>(static_cast<const float*>(data)[at]));
                Append(numbers, std::strchr(digits, 'n') == nullptr ? digits : Quoted(digits));
            } else if (type == 'b') {
                Append(numbers, static_cast<const unsigned char*>(data)[at] != 0 ? "true" : "false");
            } else if (size == sizeof(std::int32_t)) {
                Append(numbers, std::to_string(static_cast<const std::int32_t*>(data)[at]));
            } else {
                Append(numbers, std::to_string(static_cast<const std::int64_t*>(data)[at]));
            }
        }
        return numbers;
    }

    gert::TilingContext* context_;
    std::vector<Word> words_;
    std::string shapes_, dtype_, attrs_, platform_, chip_;
};

// Reads one entry, from the end of its call on.
class Entry {
public:
    explicit Entry(const std::vector<Word>& call) : next_(call.size()) {
        for (const Group* group = kGroups; group->rows > 0 && group_ == nullptr; ++group) {
            std::size_t end = group->call_words == call.size() ? group->rows : 0;
            for (std::size_t begin = 0; begin < end && group_ == nullptr;) {
                row_ = (begin + end) / 2;
                std::size_t word = 0;
                while (word < call.size() && group->At(row_, word) == call[word]) {
                    ++word;
                }
                if (word == call.size()) {
                    group_ = group;
                } else if (group->At(row_, word) < call[word]) {
                    begin = row_ + 1;
                } else {
                    end = row_;
                }
            }
        }
    }

    bool Exists() const { return group_ != nullptr; }

    bool Fits(const gert::TilingData* data) const {
        return data != nullptr && data->GetData() != nullptr &&
               data->GetCapacity() >= std::max(group_->own_bytes, group_->tuned_bytes);
    }

    // Fields that the host never sets were zeros when it was tuned, and would otherwise hold what an earlier call
    // left.
    void Clear(gert::TilingData* data) const {
        if (data->GetDataSize() < group_->own_bytes) {
            std::memset(static_cast<char*>(data->GetData()) + data->GetDataSize(), 0,
                        group_->own_bytes - data->GetDataSize());
        }
    }

    bool HasBaseline(gert::TilingContext* context) {
        const gert::TilingData* data = context->GetRawTilingData();
        const std::size_t bytes = group_->own_bytes;
        if (Wide() != context->GetTilingKey() || Next() != context->GetBlockDim() || data->GetDataSize() != bytes) {
            return false;
        }
        for (std::size_t at = 0; at < bytes; at += sizeof(Word)) {
            Word word = 0;
            std::memcpy(&word, static_cast<const char*>(data->GetData()) + at, std::min(sizeof word, bytes - at));
            if ((word & group_->fields[at / sizeof(Word)]) != Next()) {
                return false;
            }
        }
        return true;
    }

    // After `HasBaseline`. The workspace only ever grows, by what the tuned tiling needs beyond the baseline.
    bool Apply(gert::TilingContext* context) {
        if (const std::uint64_t more_bytes = Wide()) {
            const std::size_t count = context->GetWorkspaceNum();
            std::size_t* sizes = context->GetWorkspaceSizes(std::max<std::size_t>(count, 1));
            if (sizes == nullptr) {
                return false;
            }
            sizes[0] = (count == 0 ? 0 : sizes[0]) + more_bytes;
        }
        context->SetTilingKey(Wide());
        context->SetBlockDim(Next());
        gert::TilingData* data = context->GetRawTilingData();
        const std::size_t bytes = group_->tuned_bytes;
        for (std::size_t at = 0; at < bytes; at += sizeof(Word)) {
            const Word word = Next();
            std::memcpy(static_cast<char*>(data->GetData()) + at, &word, std::min(sizeof word, bytes - at));
        }
        data->SetDataSize(bytes);
        return true;
    }

    // After `Apply`.
    const char* Evidence() { return Next() != 0 ? "measured on a device" : "simulated, not run on an NPU"; }

private:
    Word Next() { return group_->At(row_, next_++); }

    std::uint64_t Wide() {
        const std::uint64_t low = Next();
        return low | static_cast<std::uint64_t>(Next()) << 32U;
    }

    const Group* group_ = nullptr;
    std::size_t row_ = 0;
    std::size_t next_;
};

inline ge::graphStatus Serve(gert::TilingContext* context, ge::graphStatus (*host)(gert::TilingContext*)) {
    if (context == nullptr || context->GetNodeType() == nullptr || std::strcmp(context->GetNodeType(), kType) != 0) {
        return host(context);
    }
    const Call call(context);
    Entry entry(call.Words());
    const bool fits = !Disabled() && entry.Exists() && entry.Fits(context->GetRawTilingData());
    if (fits) {
        entry.Clear(context->GetRawTilingData());
    }
    const ge::graphStatus status = host(context);
    if (status != ge::GRAPH_SUCCESS) {
        return status;
    }
    const bool expected = fits && entry.HasBaseline(context);
    const bool applied = expected && entry.Apply(context);
    if (!Logging()) {
        return status;
    }
    if (applied) {
        const std::string key = std::to_string(context->GetTilingKey());
        call.Report("applied",
                    "key " + key + ", block dim " + std::to_string(context->GetBlockDim()) + "; " + entry.Evidence());
    } else if (Disabled() || !entry.Exists()) {
        call.Report("miss", Disabled() ? "TILETUNE_DISABLE is set" : "no entry");
    } else {
        call.Report("refused", fits && !expected ? "the host's own tiling is not the one that was tuned against"
                                                 : "the host has no room for the tiling data or the workspace");
    }
    return status;
}

}  // namespace
}  // namespace tiletune_TYPE
