// An inverted index over a sliding window of documents, in standard containers.
// usage: index DOCUMENTS
#include <cstdio>
#include <cstdlib>
#include <list>
#include <string>
#include <unordered_map>
#include <vector>

int main(int, char **argv)
{
    std::unordered_map<std::string, std::list<int>> postings;
    std::list<std::vector<std::string>> window;
    unsigned state = 1;
    for (int document = 0, count = atoi(argv[1]); document < count; document++) {
        std::vector<std::string> words;
        for (int i = 0; i < 40; i++) {
            state = state * 1664525 + 1013904223 + postings.size();
            words.push_back("a-term-of-some-length-" + std::to_string(state >> 19));
            postings[words.back()].push_back(document);
        }
        window.push_back(words);
        if (window.size() <= 50)
            continue;
        for (const std::string &word : window.front()) {
            auto found = postings.find(word);
            found->second.pop_front();
            if (found->second.empty())
                postings.erase(found);
        }
        window.pop_front();
    }
    printf("%zu %u\n", postings.size(), state);
}
