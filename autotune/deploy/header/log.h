// The switch and the log.

inline bool IsSet(const char* variable) {
    const char* value = std::getenv(variable);
    return value != nullptr && *value != '\0' && std::strcmp(value, "0") != 0;
}

inline bool Disabled() {
    static const bool disabled = IsSet("TILETUNE_DISABLE");
    return disabled;
}

inline bool Logging() {
    static const bool logging = IsSet("TILETUNE_LOG");
    return logging;
}

// As a string of JSON.
inline std::string Quoted(const std::string& text) {
    std::string quoted = "\"";
    for (const char letter : text) {
        const auto code = static_cast<unsigned char>(letter);
        if (code >= 32 && letter != '"' && letter != '\\') {
            quoted += letter;
        } else {
            quoted.append("\\u00").append(1, "0123456789abcdef"[code / 16]).append(1, "0123456789abcdef"[code % 16]);
        }
    }
    return quoted + '"';
}

inline std::FILE* OpenLog() {
    const char* value = std::getenv("TILETUNE_LOG");
    const char* ending = value == nullptr ? nullptr : std::strrchr(value, '.');
    if (ending == nullptr || std::strcmp(ending, ".jsonl") != 0) {
        return stderr;
    }
    std::FILE* file = std::fopen(value, "a");
    if (file == nullptr) {
        std::perror("tiletune: cannot open TILETUNE_LOG, so the log goes to standard error");
    }
    return file == nullptr ? stderr : file;
}

// A server repeats its launches, so a line that was written is remembered and not written again.
inline void Log(const std::string& row, const char* outcome, const std::string& why) {
    constexpr std::size_t kMostRemembered = 65536;
    static std::FILE* const file = OpenLog();
    static std::mutex mutex;
    static std::set<std::size_t> written;
    const std::string line = row + ",\"outcome\":" + Quoted(outcome) + ",\"detail\":" + Quoted(why) + "}\n";
    const std::lock_guard<std::mutex> lock(mutex);
    if (written.size() == kMostRemembered) {
        written.clear();
    }
    if (written.insert(std::hash<std::string>()(line)).second) {
        std::fputs(line.c_str(), file);
        std::fflush(file);
    }
}
