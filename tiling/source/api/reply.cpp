#include "reply.h"

#include <cxxabi.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdio>
#include <cstring>

namespace tiletune {
Reply& TheReply() {
    static void* const shared = mmap(nullptr, sizeof(Reply), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    return *static_cast<Reply*>(shared);
}

Line::Line(const char* word) : text_("[" + Quoted(word)) {}

Line::~Line() {
    Reply& reply = TheReply();
    if (reply.size + text_.size() + 2 <= Reply::kCapacity) {
        std::memcpy(reply.text + reply.size, text_.data(), text_.size());
        reply.size += text_.size();
        reply.text[reply.size++] = ']';
        reply.text[reply.size++] = '\n';
    }
}

Line& Line::operator<<(const std::string& text) { return Json(Quoted(text)); }

Line& Line::Json(const std::string& value) {
    text_ += "," + value;
    return *this;
}

std::string Quoted(const std::string& text) {
    std::string quoted = "\"";
    for (const char letter : text) {
        if (letter == '"' || letter == '\\') {
            quoted += '\\';
        }
        quoted += static_cast<unsigned char>(letter) < ' ' ? ' ' : letter;
    }
    return quoted + '"';
}

std::string Demangled(const char* symbol) {
    const char* name = abi::__cxa_demangle(symbol, nullptr, nullptr, nullptr);
    return name == nullptr ? symbol : name;  // NOLINT(clang-analyzer-unix.Malloc): the process is about to end
}

void Finish() {
    Line("done") << true;
    std::fflush(nullptr);
    _exit(0);
}
}  // namespace tiletune
