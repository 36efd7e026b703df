#include "AOCLUtils/options.h"

#include <cstdlib>
#include <iostream>

namespace aocl_utils {

void Options::addFromCommandLine(int argc, char *argv[]) {
    for (int i = 1; i < argc; i++) {
        const std::string word = argv[i];
        const size_t name = word.find_first_not_of('-'), equals = word.find('=');
        if (name == 0 || name == std::string::npos)
            operands.push_back(word);
        else if (equals == std::string::npos)
            values[word.substr(name)] = "1";
        else
            values[word.substr(name, equals - name)] = word.substr(equals + 1);
    }
}

const std::string &Options::get(const std::string &name) const {
    if (!has(name))
        refuse(name, "is missing");
    return values.at(name);
}

void Options::refuse(const std::string &name, const char *problem) {
    std::cerr << "The option -" << name << " " << problem << ".\n";
    std::exit(EXIT_FAILURE);
}

} // namespace aocl_utils
