#include "log.h"

#include <cstdarg>
#include <cstdio>

#include "reply.h"

namespace tiletune {
void LogError(const char* file, int line, const char* format, ...) {
    constexpr int kMostErrors = 8;
    static int errors = 0;
    if (++errors > kMostErrors) {
        return;
    }
    char text[1024];
    va_list arguments;
    va_start(arguments, format);
    std::vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    Line("error") << (file == nullptr ? "" : file) << line << text;
}

void LogInvalid(const char* file, int line, const char* format, const Text& first, const Text& second,
                const Text& third) {
    LogError(file, line, format, first.text.c_str(), second.text.c_str(), third.text.c_str());
}

Text::Text(const char* text) : text(text == nullptr ? "" : text) {}
Text::Text(const std::string& text) : text(text) {}
Text::~Text() = default;

void Stop(const std::string& reason) {
    Line("stop") << reason;
    Finish();
}

void Unmodelled(const std::string& what) { Stop("it uses " + what + ", which tiletune's model of the host API lacks"); }

void LeftOut(const char* symbol) {
    Stop("it calls " + Demangled(symbol) + ", which neither its source for this chip nor tiletune defines");
}
}  // namespace tiletune
