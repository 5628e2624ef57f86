// Log and check macros. Errors are kept, since they name the wrong input or attribute. Other levels are off, and as
// on a device their arguments are then not evaluated.
#pragma once

#include <cstdint>
#include <string>

namespace tiletune {
void LogError(const char* file, int line, const char* format, ...);

// End the call with a message.
[[noreturn]] void Stop(const std::string& reason);
[[noreturn]] void Unmodelled(const std::string& what);
[[noreturn]] void LeftOut(const char* symbol);

// An argument of a log macro.
struct Text {
    Text(const char* text);
    Text(const std::string& text);
    template <typename Number, typename = decltype(std::to_string(Number()))>
    Text(Number number) : text(std::to_string(number)) {}
    ~Text();
    std::string text;
};

void LogInvalid(const char* file, int line, const char* format, const Text& first, const Text& second = "",
                const Text& third = "");
}  // namespace tiletune

enum { DLOG_DEBUG, DLOG_INFO, DLOG_WARN, DLOG_ERROR, DLOG_NULL, DLOG_EVENT = 16 };
enum { DLOG_TYPE_DEBUG };
enum { OP = 63 };  // the module that logs
constexpr int32_t OP_MODULE_ID = OP;
inline int32_t CheckLogLevel(int32_t /*module*/, int32_t level) { return level == DLOG_ERROR ? 1 : 0; }
inline int32_t AlogCheckDebugLevel(int32_t module, int32_t level) { return CheckLogLevel(module, level); }

#define TILETUNE_LOG(...)                                      \
    do {                                                       \
        ::tiletune::LogError(__FILE__, __LINE__, __VA_ARGS__); \
    } while (0)
#define TILETUNE_NO_LOG \
    do {                \
    } while (0)

#define OP_LOGE(who, ...) TILETUNE_LOG(__VA_ARGS__)
#define D_OP_LOGE(who, ...) TILETUNE_LOG(__VA_ARGS__)
#define OP_LOGE_WITHOUT_REPORT(who, ...) TILETUNE_LOG(__VA_ARGS__)
#define OP_LOGE_LIBOPAPI_REPORT(who, ...) TILETUNE_LOG(__VA_ARGS__)
#define OpLogErrSub(module, level, who, ...) TILETUNE_LOG(__VA_ARGS__)
#define AlogRecord(module, kind, level, ...) ::tiletune::LogError(nullptr, 0, __VA_ARGS__)
#define DlogRecord(module, level, ...) ::tiletune::LogError(nullptr, 0, __VA_ARGS__)
#define dlog_error(module, ...) ::tiletune::LogError(nullptr, 0, __VA_ARGS__)
#define dlog_warn(...) TILETUNE_NO_LOG
#define dlog_info(...) TILETUNE_NO_LOG
#define dlog_debug(...) TILETUNE_NO_LOG
#define OpLogSub(...) TILETUNE_NO_LOG
#define OP_LOGD(...) TILETUNE_NO_LOG
#define OP_LOGI(...) TILETUNE_NO_LOG
#define OP_LOGW(...) TILETUNE_NO_LOG
#define OP_EVENT(...) TILETUNE_NO_LOG
#define D_OP_LOGD(...) TILETUNE_NO_LOG
#define D_OP_LOGI(...) TILETUNE_NO_LOG
#define D_OP_LOGW(...) TILETUNE_NO_LOG
// These repeat what has just been logged.
#define REPORT_INNER_ERR_MSG(...) TILETUNE_NO_LOG
#define REPORT_INNER_ERROR(...) TILETUNE_NO_LOG
#define REPORT_CALL_ERROR(...) TILETUNE_NO_LOG

// Build scripts define these.
#define OPS_UTILS_LOG_SUB_MOD_NAME ""
#define OPS_UTILS_LOG_PACKAGE_TYPE ""

#define likely(condition) (condition)
#define unlikely(condition) (condition)

#define OP_CHECK_IF(condition, log, action) \
    do {                                    \
        if (condition) {                    \
            log;                            \
            action;                         \
        }                                   \
    } while (0)
#define OP_CHECK_NULL_WITH_CONTEXT(context, pointer) \
    OP_CHECK_IF((pointer) == nullptr, TILETUNE_LOG("%s is null", #pointer), return ge::GRAPH_FAILED)

#define TILETUNE_INVALID(format, who, ...) ::tiletune::LogInvalid(__FILE__, __LINE__, format, __VA_ARGS__)
#define TILETUNE_EXPECTED(what, ...) TILETUNE_INVALID("%s has the " what " %s, where %s is expected", __VA_ARGS__)
#define TILETUNE_BECAUSE(what, ...) TILETUNE_INVALID("%s has the " what " %s: %s", __VA_ARGS__)
#define OP_LOGE_WITH_INVALID_INPUT(...) TILETUNE_INVALID("the input %s is missing", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_ARGUMENT_WITH_REASON(...) TILETUNE_INVALID("%s is not valid: %s", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_CONFIG_WITH_REASON(who, file, ...) TILETUNE_BECAUSE("value", who, __VA_ARGS__)
#define OP_LOGE_WITH_INVALID_ATTR(...) TILETUNE_EXPECTED("value", __VA_ARGS__)
#define OP_LOGE_WITH_INVALID_ATTR_SIZE(...) TILETUNE_EXPECTED("length", __VA_ARGS__)
#define OP_LOGE_WITH_INVALID_INPUT_SHAPE(...) TILETUNE_EXPECTED("shape", __VA_ARGS__)
#define OP_LOGE_WITH_INVALID_INPUT_SHAPESIZE(...) TILETUNE_EXPECTED("size", __VA_ARGS__)
#define OP_LOGE_WITH_INVALID_INPUT_FORMAT(...) TILETUNE_EXPECTED("format", __VA_ARGS__)
#define OP_LOGE_WITH_INVALID_INPUT_DTYPE(...) TILETUNE_EXPECTED("dtype", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_SHAPE(...) TILETUNE_EXPECTED("shape", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_SHAPE_WITH_REASON(...) TILETUNE_BECAUSE("shape", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_SHAPES_WITH_REASON(...) TILETUNE_BECAUSE("shapes", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_SHAPEDIM(...) TILETUNE_EXPECTED("rank", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_SHAPEDIM_WITH_REASON(...) TILETUNE_BECAUSE("rank", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_SHAPEDIMS_WITH_REASON(...) TILETUNE_BECAUSE("ranks", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_SHAPESIZE(...) TILETUNE_EXPECTED("size", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_SHAPESIZE_WITH_REASON(...) TILETUNE_BECAUSE("size", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_SHAPESIZES_WITH_REASON(...) TILETUNE_BECAUSE("sizes", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_FORMAT(...) TILETUNE_EXPECTED("format", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_FORMAT_WITH_REASON(...) TILETUNE_BECAUSE("format", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_FORMATS_WITH_REASON(...) TILETUNE_BECAUSE("formats", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_DTYPE(...) TILETUNE_EXPECTED("dtype", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_DTYPE_WITH_REASON(...) TILETUNE_BECAUSE("dtype", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_DTYPES_WITH_REASON(...) TILETUNE_BECAUSE("dtypes", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_TENSORNUM(...) TILETUNE_EXPECTED("length", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_TENSORNUMS_WITH_REASON(...) TILETUNE_BECAUSE("lengths", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_LISTSIZE(...) TILETUNE_EXPECTED("length", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_LISTSIZE_WITH_REASON(...) TILETUNE_BECAUSE("length", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_VALUE(...) TILETUNE_EXPECTED("value", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_VALUE_WITH_REASON(...) TILETUNE_BECAUSE("value", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_VALUES_WITH_REASON(...) TILETUNE_BECAUSE("values", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_STRIDE(...) TILETUNE_EXPECTED("stride", __VA_ARGS__)
