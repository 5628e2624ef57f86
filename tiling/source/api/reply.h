// The reply to a call: lines of JSON, each a list that starts with a word. It is written to memory that the server
// shares, so what was said before a crash is not lost.
#pragma once

#include <cstddef>
#include <string>
#include <type_traits>
#include <vector>

namespace tiletune {
struct Reply {
    static constexpr size_t kCapacity = size_t{4} << 20;
    size_t size;
    char text[kCapacity];
};

Reply& TheReply();

class Line {
public:
    explicit Line(const char* word);
    ~Line();
    Line& operator<<(const std::string& text);
    template <typename Integer, typename = std::enable_if_t<std::is_integral_v<Integer> || std::is_enum_v<Integer>>>
    Line& operator<<(Integer number) {
        return Json(std::to_string(+number));
    }
    template <typename Integer>
    Line& operator<<(const std::vector<Integer>& numbers) {
        std::string list;
        for (const Integer number : numbers) {
            list += (list.empty() ? "" : ",") + std::to_string(+number);
        }
        return Json("[" + list + "]");
    }
    Line& Json(const std::string& value);

private:
    std::string text_;
};

std::string Quoted(const std::string& text);
std::string Demangled(const char* symbol);

// Ends the process without running the destructors of the host's statics.
[[noreturn]] void Finish();
}  // namespace tiletune
