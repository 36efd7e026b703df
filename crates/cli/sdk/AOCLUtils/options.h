// Command lines of the form `-name=value`, where `-name` alone stands for `-name=1`.
#pragma once

#include <map>
#include <sstream>
#include <string>
#include <vector>

namespace aocl_utils {

class Options {
  public:
    Options() {}
    Options(int argc, char *argv[]) { addFromCommandLine(argc, argv); }
    void addFromCommandLine(int argc, char *argv[]);

    bool has(const std::string &name) const { return values.count(name) != 0; }
    std::string &get(const std::string &name) { return values[name]; }
    // Exits if the option is absent.
    const std::string &get(const std::string &name) const;

    // Exits if the option is absent, or is no T.
    template <typename T> T get(const std::string &name) const {
        std::istringstream text(get(name));
        T value{};
        if (!(text >> value) || text.peek() != std::istringstream::traits_type::eof())
            refuse(name, "has the wrong type");
        return value;
    }

    template <typename T> void set(const std::string &name, const T &value) {
        std::ostringstream text;
        text << value;
        values[name] = text.str();
    }

    const std::vector<std::string> &getNonOptions() const { return operands; }
    size_t getNonOptionCount() const { return operands.size(); }
    const std::string &getNonOption(size_t index) const { return operands.at(index); }

  private:
    [[noreturn]] static void refuse(const std::string &name, const char *problem);

    std::map<std::string, std::string> values;
    std::vector<std::string> operands;
};

template <> inline bool Options::get<bool>(const std::string &name) const { return has(name) && get(name) == "1"; }
template <> inline std::string Options::get<std::string>(const std::string &name) const { return get(name); }

} // namespace aocl_utils
